"""`mdpkit trace`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from mdpkit.cli import options
from mdpkit.cli.output import chosen_format
from mdpkit.cli.plots import PlotOption, check_plot, draw_plot
from mdpkit.errors import ModelError
from mdpkit.formats.policies import read_policy
from mdpkit.formats.spreadsheets.cells import csv_table
from mdpkit.planning.evaluate import evaluate
from mdpkit.planning.results.solution import MAX_STEPS
from mdpkit.planning.solve import solve


def trace(
    model: options.ModelArgument,
    /,
    *,
    steps: Annotated[int | None, Parameter(help="How long to follow the policy. By default, the horizon.")] = None,
    every: Annotated[float, Parameter(help="In a model of rates, the time from one row to the next.")] = 1,
    episodes: Annotated[int | None, Parameter(help="List this many simulated trajectories instead.")] = None,
    seed: Annotated[int, Parameter(help="The seed of the trajectories.")] = 0,
    policy: Annotated[str | None, Parameter(help="As for evaluate. By default, the optimal policy.")] = None,
    discount: options.DiscountOption = None,
    criterion: options.CriterionOption = None,
    horizon: options.HorizonOption = None,
    settings: options.SetOption = None,
    output: options.OutputOption = None,
    plot: PlotOption = None,
    encoding: options.EncodingOption = "utf-8",
) -> None:
    """List, as CSV, the share of a cohort that is in each state at each step."""
    if output is not None and chosen_format(None, output, model, Path(policy or model)) == "json":
        raise ModelError("A trace is written as CSV. Choose a .csv file.")
    check_plot(plot, "trace" if plot else None)
    mdp = options.open_model(model, settings, discount, encoding)
    if policy is None:
        solution = solve(mdp, criterion=criterion, horizon=horizon)
    else:
        choices = policy if policy == "uniform" else read_policy(policy, mdp, encoding)
        solution = evaluate(mdp, choices, criterion=criterion, horizon=horizon)
    if episodes is None:
        shares = solution.distribution(steps, every=every)
        times = [f"{every * step:.10g}" for step in range(len(shares))]
        text = csv_table(["time", *mdp.states], [times, *shares.T.tolist()])
    else:
        limit = MAX_STEPS if steps is None else steps
        columns: Mapping[str, Any] = solution.simulate(episodes, seed, limit, trajectories=True).columns()
        text = csv_table(list(columns), [column.tolist() for column in columns.values()])
    options.emit(text, output)
    draw_plot(solution, plot, "trace", steps=steps, every=every)
