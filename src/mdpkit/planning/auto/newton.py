"""Newton's method on the Bellman equation: policy iteration that evaluates each policy only as well as it needs to.

An improvement looks one move ahead, so good news may take as many rounds as it has moves to travel. Gauss-Seidel
sweeps between the rounds carry it further, and unlike a linear solve they cannot fail.
"""

from collections.abc import Iterator

import numpy as np

from mdpkit.errors import RoundingError
from mdpkit.kernels.pace import Pace
from mdpkit.kernels.table import NONE, Array, largest, pick, ranks
from mdpkit.linalg import solver
from mdpkit.planning.auto import tuning
from mdpkit.planning.methods import Search
from mdpkit.planning.methods.modified_policy_iteration import Progress
from mdpkit.planning.operators import Operator, PolicyOperator, Step


def round_budget(operator: Operator) -> int:
    """The work that a cheap evaluation of one policy may take. It is the same on every process."""
    return tuning.BUDGET_BACKUPS * operator.work + tuning.BUDGET_SWEEPS * operator.policy_operator().work


def cheap_newton(operator: Operator, step: Step, search: Search) -> Iterator[Step]:
    """For as long as plain BiCGSTAB evaluates a policy for about what improving it costs."""
    iteration = 3 * operator.policy_operator().work + tuning.VECTOR_WORK * len(operator.terminal)
    iterations = round_budget(operator) / iteration
    if (iterations := min(operator.all_gather(iterations))) >= tuning.CHEAP_ITERATIONS:
        search.route["cheap newton"] = "policy iteration with BiCGSTAB, as it needs few iterations"
        yield from _rounds(operator, step, search, Pace(iterations / 6, iterations / 2))
        del search.route["cheap newton"]


def newton(operator: Operator, step: Step, search: Search) -> Iterator[Step]:
    search.route["newton"] = "policy iteration, as the model is small"
    return _rounds(operator, step, search)


def newton_in_order(operator: Operator, step: Step, search: Search, order: Array | None = None) -> Iterator[Step]:
    """On a copy with the states in this order; by default, in one that keeps neighbours close if theirs does not."""
    search.route["newton"] = "policy iteration with BiCGSTAB, as the model mixes slowly"
    stored = operator.stored()
    if not stored or (order := stored.graph.local_order() if order is None else order) is None:
        yield from _rounds(operator, step, search)
        return
    (copy, rows), rank = stored.renumbered(order), ranks(order)
    for step in _rounds(copy, copy.backup(step.values[order]), search):  # noqa: B020
        policy = pick(rows, step.policy[rank], NONE)
        yield step._replace(values=step.values[rank], backed_up=step.backed_up[rank], policy=policy, memo=None)


def _rounds(operator: Operator, step: Step, search: Search, pace: Pace | None = None) -> Iterator[Step]:
    """Ends when an evaluation cannot keep the `pace` or, without one, when nothing helps any more."""
    equations, progress = operator.policy_operator(), Progress(tuning.ROUNDS, step.residual)
    policy, earlier, loosest, sweeps, fruitless = None, np.inf, tuning.LOOSEST, 0, 0
    overall = Progress(Pace(tuning.LAST_ROUND + operator.n_states * tuning.CRAWL, tuning.LAST_ROUND), step.residual)
    while fruitless < tuning.FRUITLESS and overall.on_pace:
        last, policy = policy, operator.proper(step.policy, policy)
        share = min(loosest, _share_to_leave(equations, step, search.goal, earlier))
        growth = min(tuning.GROWTH * (tuning.LOOSEST / loosest) ** 2, tuning.MOST_GROWTH)
        try:
            values = _evaluate(equations, policy, step, share, growth, pace, may_shift=not sweeps)
        except RoundingError:
            if pace:
                return
            values, sweeps = step.backed_up, tuning.MOST_SWEEPS
        if sweeps and (step.switched or fruitless):
            search.route["relaxed"] = "with Gauss-Seidel sweeps between its rounds"
            values = operator.relax(values, sweeps)
        earlier, step = step.residual, operator.backup(values, policy, step.memo)
        yield step
        unchanged = last is not None and all(operator.all_gather(np.array_equal(last, policy)))
        fruitless = fruitless + 1 if unchanged and step.residual > earlier / 2 else 0
        if step.residual >= progress.best:
            loosest = max(tuning.TIGHTENING * loosest, solver.ROUNDING)
        progress.record(1, step.residual)
        overall.record(1, step.residual)
        if not progress.on_pace and not pace:
            progress, sweeps = Progress(tuning.ROUNDS, step.residual), min(2 * sweeps or 2, tuning.MOST_SWEEPS)
        elif step.residual < progress.first / 10:  # a great fall early on does not excuse a crawl later
            progress = Progress(tuning.ROUNDS, step.residual)
    if not pace and (operator.shortfall >= tuning.SWEEPABLE or not operator.stored()):
        yield from _sweeps_alone(operator, step)


def _sweeps_alone(operator: Operator, step: Step) -> Iterator[Step]:
    progress = Progress(tuning.LAST_SWEEPS, step.residual)
    while progress.on_pace and step.residual > tuning.NEAR_ROUNDING * step.rounding:
        yield (step := operator.backup(operator.relax(step.backed_up, tuning.MOST_SWEEPS), step.policy, step.memo))
        progress.record(tuning.MOST_SWEEPS, step.residual)


def _share_to_leave(equations: PolicyOperator, step: Step, goal: float, earlier: float) -> float:
    """How much of its residual an evaluation may leave, given the residual of the round before."""
    operator = equations.operator
    needed = max(goal, step.rounding) / (step.residual or 1) / 10
    restless = min(0.1, step.switched / operator.n_states / 2)  # such a policy is less likely to last
    if operator.work > tuning.COSTLY_BACKUP * equations.work:
        return float(max(needed, restless / 100))
    # Eisenstat and Walker's rule: going deeper than Newton's method is converging is wasted.
    return float(max(needed, restless, min(1, step.residual / (earlier or np.inf)) ** 2 if step.switched else 0))


def _evaluate(
    equations: PolicyOperator,
    policy: Array,
    step: Step,
    share: float,
    growth: float,
    pace: Pace | None,
    may_shift: bool,
) -> Array:
    """The policy's values, as a correction to those of the step."""
    operator = equations.operator
    # The solve multiplies the rounding of the changes by the number of steps to the end.
    rough = policy is step.policy and step.residual > tuning.FAR_FROM_ROUNDING * step.rounding
    changes = step.backed_up - step.values if rough else operator.changes(policy, step.values)
    # Without an end, a constant added to all values changes nothing that matters, and values near 0 round less.
    shifts = may_shift and operator.discount < 1 and not any(operator.all_gather(operator.terminal.any()))
    if shifts:
        changes -= sum(operator.all_gather(changes.sum())) / operator.n_states
    # No value can move by more than the largest change divided by the chance to end. That chance is raised to suit.
    change = max(operator.all_gather(largest(changes)))
    damping = max(0.0, change / (growth * (max(step.scale, change) or 1)) - operator.shortfall)
    if operator.n_states <= solver.DENSE_STATES:  # people compare the last digits of a small model with their own
        damping = 0.0
    values = step.values + equations.solve(policy, changes, min(share, 0.01) if pace else share, damping, pace)
    if shifts:
        values -= sum(operator.extremes(values)) / 2
    return np.asarray(values)
