"""`mk.solve`."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from mdpkit import engine
from mdpkit.errors import ModelError, check_choice, check_count
from mdpkit.kernels.table import Array
from mdpkit.models.mdp import MDP
from mdpkit.planning.criteria import FINITE, Criterion, Source, check_answer
from mdpkit.planning.criteria.reach import reach_question
from mdpkit.planning.limits.posing import pose
from mdpkit.planning.operators import Answer
from mdpkit.planning.results.solution import Solution
from mdpkit.planning.run import METHODS, Run
from mdpkit.planning.tolerance import Tolerance


def solve(
    mdp: MDP,
    method: str = "auto",
    tolerance: float | None = None,
    criterion: str | None = None,
    horizon: int | None = None,
    exact: bool = False,
    *,
    reach: Any = None,
    avoid: Any = (),
    minimize: Any = None,
    maximize: Any = None,
    at_most: Mapping[str, Any] | None = None,
    at_least: Mapping[str, Any] | None = None,
    logit: float | None = None,
    final_values: Any = None,
    warm_start: Any = None,
    assume: str | None = None,
    threads: int | None = None,
    max_iterations: int | None = None,
) -> Solution:
    """The optimal values and policy, with a guaranteed bound on the error of every value.

    Args:
        mdp: The model.
        method: `auto`, `value-iteration`, `gauss-seidel`, `policy-iteration`, `modified-policy-iteration` or
            `linear-programming`.
        tolerance: The largest error allowed in any value. By default 1e-6, and at most 1e-8 of the largest value.
        criterion: `discounted`, `total` or `average`. By default the first, or the second at discount 1.
        horizon: The number of decisions, for a finite horizon.
        exact: Whether to solve in fractions.
        reach: Ask for the best chance of getting to these states: a state, a label, a list of them, a boolean for each
            state, or a function of the state. With no tolerance, every chance has six significant figures.
        avoid: With `reach`, the states that must not come first.
        minimize: A measure, or {measure: weight}, to minimize. With `reach`, whether to find the least chance.
        maximize: The same, to maximize.
        at_most: {measure: limit} on the totals from the start. The policy may then randomise.
        at_least: The same, from below.
        logit: The scale s of the soft maximum, V = s log sum exp(Q / s), to use instead of the maximum.
        final_values: What each state is worth when the horizon is reached: {state: value} or an array.
        warm_start: An earlier solution of a similar model, or an array of values, to start from.
        assume: `monotone` takes on trust that the best action rises along the last axis of a large model from
            `MDP.from_dynamics`. A sample is checked, and the solution's note says what its bound rests on.
        threads: By default `NUMBA_NUM_THREADS`, or else the cores available.
        max_iterations: Raise rather than iterate for longer.

    Raises:
        ModelError: An argument is invalid, or the total reward is undefined.
        ConvergenceError: The tolerance could not be guaranteed.
    """
    check_model(mdp)
    _refuse_mixed(reach=reach, limits=at_most or at_least or None, logit=logit)
    _refuse_mixed(reach=reach, maximize=maximize)
    _refuse_mixed(logit=logit, exact=exact or None)
    mdp, limits = pose(mdp, minimize, maximize, at_most, at_least) if reach is None else (mdp, ())
    mdp, asked = reach_question(mdp, reach, avoid, minimize, criterion, horizon, exact)
    mdp.check_objective()
    check_choice("method", method, tuple(METHODS))
    if assume is not None:
        check_choice("assumption", assume, ("monotone",))
    limit = None if max_iterations is None else check_count("max_iterations", max_iterations, least=1)
    run = Run(method, Tolerance.of(tolerance), limit)
    if asked.name == FINITE and method not in ("auto", "value-iteration"):
        raise ModelError(f"Method {method!r} cannot serve a finite horizon. Use 'value-iteration' or 'auto'.")
    start = None if warm_start is None or exact else _starting_values(mdp, warm_start)
    with engine.using_threads(threads):
        if limits:
            from mdpkit.planning.limits.solving import solve_within

            return solve_within(mdp, asked, run, limits, exact, final_values)
        if logit is not None:
            from mdpkit.planning.logit.solving import solve_logit

            return solve_logit(mdp, asked, run, logit, final_values, start)
        from_rules = None if exact else getattr(mdp, "solve_from_rules", None)
        if from_rules and (solution := from_rules(asked, run, final_values, start, assume)):
            return cast(Solution, solution)
        if assume:
            run.route["assumed"] = "every action was tried, so the bound does not rest on a monotone policy"
        return answered(mdp, asked, lambda exact: asked.operator(mdp, exact), run, exact, final_values, start)


def answered(
    mdp: MDP,
    criterion: Criterion,
    source: Source,
    run: Run,
    exact: bool,
    final_values: Any,
    start: Array | None = None,
    plan: Array | None = None,
    chances: Mapping[int, Array] | None = None,
) -> Solution:
    """Solve the problem that stands for the model, or for a policy in it."""
    if criterion.horizon is None:
        if final_values is not None:
            raise ModelError("final_values needs a horizon.")
        return Solution(mdp, criterion, run, criterion.answer(mdp, source, run, exact, start))
    stages = criterion.stages(mdp, source(exact), final_values, plan).randomising(chances or {})
    stage = stages.last()
    answer = Answer(stage.values, stage.policy, stage.bound)
    check_answer(answer, stages.operator, run)
    run.iterations = criterion.horizon
    run.route["backward induction"] = "backward induction"
    return Solution(mdp, criterion, run, answer, stages, stage.later, stages.chances.get(criterion.horizon))


def _refuse_mixed(**asked: Any) -> None:
    if len(given := [name for name, value in asked.items() if value is not None]) > 1:
        raise ModelError(f"A solve cannot take both {given[0]} and {given[1]}.")


def check_model(mdp: Any) -> None:
    if hasattr(mdp, "to_mdp") and not isinstance(mdp, MDP):
        raise ModelError(f"Expected an MDP, not {type(mdp).__name__}. Its to_mdp() gives one.")
    if not isinstance(mdp, MDP):
        builders = "mk.load, mk.example, mk.grid or a method such as mk.MDP.from_gymnasium"
        raise ModelError(f"Expected an MDP, not {type(mdp).__name__}. Build one with {builders}.")


def _starting_values(mdp: MDP, warm_start: Any) -> Array:
    values = np.array(warm_start.values if isinstance(warm_start, Solution) else warm_start, float).view(float)
    if values.shape != (len(mdp.states),):
        raise ModelError(f"warm_start must have a value for each of the {len(mdp.states)} states, not {values.size}.")
    return np.where(np.isfinite(values) & ~mdp.terminal, mdp.sign * values, 0.0)
