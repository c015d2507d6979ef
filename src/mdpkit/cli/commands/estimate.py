"""`mdpkit estimate`."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from mdpkit import estimation, formats
from mdpkit.cli import options
from mdpkit.cli.output import (
    DigitsOption,
    FormatOption,
    SaveOption,
    check_output,
    check_save,
    print_columns,
    solution_format,
)
from mdpkit.cli.plots import FigureOption, PlotOption, check_plot, draw_plot
from mdpkit.errors import check_choice
from mdpkit.estimation.caution import MIN_RECORDS
from mdpkit.render import estimates
from mdpkit.render.terminal import check_digits, decimal_places


def estimate(
    log: Annotated[
        str,
        Parameter(help="A table of (state, action, reward, next_state), or of (unit, time, state, action, cost)."),
    ],
    /,
    *,
    discount: Annotated[str, Parameter(help="For one step of the log, from 0 to 1.")],
    minimize: Annotated[bool, Parameter(help="The amounts are costs, whatever their heading.")] = False,
    terminal: Annotated[
        list[str] | None, Parameter(json_list=False, help="A state that is an end, or none. May be repeated.")
    ] = None,
    min_records: Annotated[int, Parameter(help="Never recommend an unusual action on fewer records.")] = MIN_RECORDS,
    max_gap: Annotated[float | None, Parameter(help="Do not pair rows further apart. Dates count in days.")] = None,
    date_order: Annotated[str | None, Parameter(help="dmy, mdy or ymd, where the dates do not settle it.")] = None,
    resamples: Annotated[int, Parameter(help="The number of resamples behind the intervals.")] = 200,
    seed: Annotated[int, Parameter(help="The seed of the resamples.")] = 0,
    settings: Annotated[
        list[str] | None,
        Parameter(name="--set", json_list=False, help="columns.NAME=HEADING, start=STATE or sheet=NAME."),
    ] = None,
    format: FormatOption = None,
    output: options.OutputOption = None,
    save: SaveOption = None,
    save_model: Annotated[Path | None, Parameter(help="Also write the counted model to this file.")] = None,
    plot: PlotOption = None,
    figure: FigureOption = None,
    digits: DigitsOption = None,
    encoding: options.EncodingOption = "utf-8",
) -> None:
    """Estimate a model from a log, recommend a policy, and say how sure that is."""
    chosen, changes = solution_format(format, output, log), options.parse_settings(settings)
    check_output(save_model, log)
    check_save(save, log)
    check_plot(plot, figure)
    check_digits(digits)
    columns = {name: None if heading == "none" else heading for name, heading in formats.pop_columns(changes).items()}
    for name in changes:
        check_choice("setting", name, ["start", "sheet", "columns.NAME"])
    fit = estimation.estimate(
        log,
        options.parse_discount(discount),
        columns,
        minimize,
        terminal=[] if terminal == ["none"] else terminal,
        min_records=min_records,
        max_gap=max_gap,
        date_order=date_order,
        encoding=encoding,
        **changes,
    )
    doubt = fit.bootstrap(resamples, seed)
    if chosen == "table":
        options.emit(estimates.as_text(fit, doubt, digits), output)
    else:
        summary = estimates.summary_of(fit, doubt) if chosen == "json" else {}
        print_columns(fit.model.states, estimates.columns_of(fit, doubt), summary, chosen, output)
    if chosen in ("csv", "xlsx"):  # which have no place for the intervals
        print(*estimates.summary_lines(fit, doubt, decimal_places(fit.policy.values)), sep="\n", file=sys.stderr)
    if save:
        fit.policy.save(save)
    if save_model:
        formats.save(fit.model, save_model)
    draw_plot(fit.policy, plot, figure)
