"""`mdpkit evaluate`."""

from typing import Annotated

from cyclopts import Parameter

from mdpkit.cli import options
from mdpkit.cli.output import DigitsOption, FormatOption, print_solution, solution_format
from mdpkit.cli.plots import FigureOption, PlotOption, check_plot, draw_plot
from mdpkit.engine import using_threads
from mdpkit.formats.policies import read_policy
from mdpkit.planning.evaluate import evaluate as evaluate_policy
from mdpkit.planning.solve import solve

PolicyOption = Annotated[
    str,
    Parameter(
        help="`uniform`, or a spreadsheet with the columns state, action and perhaps probability, as solve writes."
    ),
]


def evaluate(
    model: options.ModelArgument,
    /,
    *,
    policy: PolicyOption,
    discount: options.DiscountOption = None,
    criterion: options.CriterionOption = None,
    horizon: options.HorizonOption = None,
    minimize: options.MinimizeOption = None,
    maximize: options.MaximizeOption = None,
    reach: options.ReachOption = None,
    avoid: options.AvoidOption = None,
    worst: options.WorstOption = False,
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
    """Find what a given policy earns in each state, and what it loses against the optimum."""
    chosen = solution_format(format, output, model, policy)
    check_plot(plot, figure)
    with using_threads(threads):
        mdp = options.open_model(model, settings, discount, encoding, quiet=chosen in ("table", "json"))
        choices = policy if policy == "uniform" else read_policy(policy, mdp, encoding)
        goal = options.parse_reach(mdp, reach, avoid, worst) | options.parse_objective(minimize, maximize)
        earned = evaluate_policy(mdp, choices, tolerance, criterion, horizon, exact, **goal)
        optimum = solve(mdp, "auto", tolerance, criterion, horizon, exact, **goal)
        print_solution(earned, chosen, output, digits, optimum)
        draw_plot(earned, plot, figure)
