"""`mdpkit solve`."""

from mdpkit.cli import options
from mdpkit.cli.output import DigitsOption, FormatOption, chosen_format, print_solution
from mdpkit.cli.plots import FigureOption, PlotOption, check_plot, draw_plot
from mdpkit.cli.status import interruptible
from mdpkit.engine import using_threads
from mdpkit.planning.solve import solve as solve_model


def solve(
    model: options.ModelArgument,
    /,
    *,
    discount: options.DiscountOption = None,
    criterion: options.CriterionOption = None,
    horizon: options.HorizonOption = None,
    method: options.MethodOption = "auto",
    tolerance: options.ToleranceOption = None,
    exact: options.ExactOption = False,
    settings: options.SetOption = None,
    format: FormatOption = None,
    output: options.OutputOption = None,
    plot: PlotOption = None,
    figure: FigureOption = None,
    digits: DigitsOption = None,
    encoding: options.EncodingOption = "utf-8",
    threads: options.ThreadsOption = None,
) -> None:
    """Find the optimal values and policy of a model, with a guaranteed error bound."""
    format = chosen_format(format, output, model)
    check_plot(plot, figure)
    with using_threads(threads):
        mdp = options.open_model(model, settings, discount, encoding)
        with interruptible(method):
            solution = solve_model(mdp, method, tolerance, criterion, horizon, exact)
        print_solution(solution, format, output, digits)
        draw_plot(solution, plot, figure)
