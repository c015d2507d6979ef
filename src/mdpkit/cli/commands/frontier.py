"""`mdpkit frontier`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from mdpkit.cli import options
from mdpkit.cli.output import DigitsOption, FormatOption, chosen_format
from mdpkit.cli.plots import check_plot, draw_plot
from mdpkit.engine import using_threads
from mdpkit.planning.limits.frontier import frontier as find_frontier
from mdpkit.render import frontiers

Names = Annotated[list[str] | None, Parameter(json_list=False)]


def frontier(
    model: options.ModelArgument,
    /,
    *,
    minimize: Names = None,
    maximize: Names = None,
    discount: options.DiscountOption = None,
    criterion: options.CriterionOption = None,
    horizon: options.HorizonOption = None,
    tolerance: float | None = None,
    exact: options.ExactOption = False,
    settings: options.SetOption = None,
    format: FormatOption = None,
    output: options.OutputOption = None,
    plot: Path | None = None,
    digits: DigitsOption = None,
    encoding: options.EncodingOption = "utf-8",
    threads: options.ThreadsOption = None,
) -> None:
    """Find every corner of the trade-off between two measures, each with its policy.

    Args:
        minimize: A measure of which less is better. Give it twice for two such measures.
        maximize: A measure of which more is better. Give it twice for two such measures.
        tolerance: Leave out corners where that moves the frontier by less than this.
        plot: Also draw the frontier in a .png, .svg or .pdf file.
    """
    chosen = chosen_format(format, output, model)
    check_plot(plot)
    with using_threads(threads):
        mdp = options.open_model(model, settings, discount, encoding, quiet=True)
        asked: dict[str, Any] = {"criterion": criterion, "horizon": horizon, "exact": exact, "tolerance": tolerance}
        found = find_frontier(mdp, minimize or (), maximize or (), **asked)
        writers = {"json": frontiers.as_json, "csv": frontiers.as_csv}
        options.emit(writers[chosen](found) if chosen in writers else frontiers.as_text(found, digits), output)
        draw_plot(found, plot)
