"""`mdpkit solve`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from mdpkit.cli import options
from mdpkit.cli.output import DigitsOption, FormatOption, SaveOption, check_save, print_solution, solution_format
from mdpkit.cli.plots import FigureOption, PlotOption, check_plot, draw_plot
from mdpkit.cli.status import interruptible
from mdpkit.engine import using_threads
from mdpkit.errors import ModelError
from mdpkit.planning.solve import solve as solve_model


def solve(
    model: options.ModelArgument,
    /,
    *,
    discount: options.DiscountOption = None,
    criterion: options.CriterionOption = None,
    horizon: options.HorizonOption = None,
    minimize: options.MinimizeOption = None,
    maximize: options.MaximizeOption = None,
    at_most: options.AtMostOption = None,
    at_least: options.AtLeastOption = None,
    logit: Annotated[float | None, Parameter(help="Use the soft maximum, with noise of this scale.")] = None,
    reach: options.ReachOption = None,
    avoid: options.AvoidOption = None,
    worst: options.WorstOption = False,
    method: options.MethodOption = "auto",
    assume: Annotated[
        str | None, Parameter(help="monotone: trust that the best action rises along the last axis of a large model.")
    ] = None,
    tolerance: options.ToleranceOption = None,
    exact: options.ExactOption = False,
    settings: options.SetOption = None,
    format: FormatOption = None,
    output: options.OutputOption = None,
    save: SaveOption = None,
    plot: PlotOption = None,
    figure: FigureOption = None,
    digits: DigitsOption = None,
    encoding: options.EncodingOption = "utf-8",
    threads: options.ThreadsOption = None,
    mpi: Annotated[
        bool, Parameter(help="Split an .npz or .py model over the ranks of mpiexec, one thread each.")
    ] = False,
    checkpoint: Annotated[Path | None, Parameter(help="With --mpi, a folder to save to and to resume from.")] = None,
) -> None:
    """Find the optimal values and policy of a model, with a guaranteed error bound."""
    objective = options.parse_objective(minimize, maximize)
    question: dict[str, Any] = options.parse_limits(at_most, at_least) | ({} if logit is None else {"logit": logit})
    question |= {"assume": assume} if assume else {}
    if reach and objective:
        raise ModelError("--reach asks for a chance, so leave out --minimize and --maximize. --worst finds the least.")
    if mpi:
        from mdpkit.cli.mpi import solve_over_ranks

        if reach or avoid or worst or objective or question:
            raise ModelError("--reach, --logit, --assume and measures need the whole model, so leave out --mpi.")
        if exact or plot or figure or save:
            raise ModelError("--exact, --save, --plot and --figure need the whole model, so leave out --mpi.")
        asked = {"criterion": criterion, "horizon": horizon, "method": method, "tolerance": tolerance}
        changes = options.parse_changes(settings, discount)
        solve_over_ranks(model, changes, format, output, digits, checkpoint=checkpoint, threads=threads, **asked)
        return
    if checkpoint:
        raise ModelError("--checkpoint needs --mpi, which also runs as a single process, without mpiexec.")
    chosen = solution_format(format, output, model)
    check_plot(plot, figure)
    check_save(save, model)
    with using_threads(threads):
        mdp = options.open_model(model, settings, discount, encoding, quiet=True)
        goal = options.parse_reach(mdp, reach, avoid, worst)
        with interruptible(method):
            solution = solve_model(mdp, method, tolerance, criterion, horizon, exact, **goal, **objective, **question)
        if chosen not in ("table", "json"):
            options.print_notes(solution.mdp)
        print_solution(solution, chosen, output, digits)
        if save:
            solution.save(save)
        draw_plot(solution, plot, figure)
