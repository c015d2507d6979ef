"""Bounds for totals whose policies take so long to end that the residual times their steps is too wide.

The optimum is instead squeezed between those of two other problems.
"""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from mdpkit.kernels.table import INDEX, Array
from mdpkit.models.checks import UNIT
from mdpkit.planning.bellman import Bellman
from mdpkit.planning.bounds import SAFETY, least_cost
from mdpkit.planning.linear import FACTORISED_STATES
from mdpkit.planning.problem import Answer, Problem, RoundingError, largest
from mdpkit.planning.run import Run
from mdpkit.planning.subtables import isolate
from mdpkit.planning.tolerance import Tolerance

TOLLS = (8, 1e3, 1e5)  # for each step, in allowances for rounding, as tried in turn
NEARLY = (
    1e-9,
    1e-7,
    1e-6,
    1e-5,
    5e-5,
)  # how close to the prize a value must be to count as the prize, as tried in turn


Optimise = Callable[[Problem, Run, Array | None], Answer]  # from some first values


def between_roundings(problem: Problem, run: Run, near: Answer, optimise: Optimise) -> Answer:
    """Round each row's advantage down, and then up, so that a coarse row counts only as often as it is visited."""
    rewards, errors = problem.advantages(near.values)
    errors += 2 * problem.roundoff * abs(rewards)
    target = run.tolerance.target(largest(near.values), problem.reward_scale)
    sides = (Problem(problem.table.paying(rewards + side * errors), 1.0, problem.roundoff) for side in (-1, 1))
    lower, upper = (optimise(side, Run(tolerance=Tolerance(target / 4)), side.zeros()) for side in sides)
    values = near.values + (lower.values + upper.values) / 2
    bound = largest(upper.values - lower.values) / 2 + 2 * max(lower.bound, upper.bound)
    return Answer(values, lower.policy, SAFETY * bound + 4 * UNIT * largest(values))


def squeeze(problem: Problem, run: Run, optimise: Optimise) -> Answer | None:
    """For games of reaching a prize, in which a policy that is all but sure to win may dawdle for aeons."""
    cost, prize = least_cost(problem)
    if cost < 0 or not prize:
        return None
    # Below: a toll on every step makes the policy hurry, and outweighs the residual, so it earns at least `lower`.
    method = "policy-iteration" if problem.table.n_states <= FACTORISED_STATES else "auto"
    for toll in np.multiply(TOLLS, problem.noise(prize)).tolist():
        with suppress(RoundingError):
            bellman = Bellman(problem.paying(problem.table.rewards - toll))
            bellman.equations.solver.distrust()
            step = Run(method).approach(bellman, toll / 4)
            if step.low - step.noise > -toll:
                break
    else:
        return None
    lower, acting = step.values, ~problem.table.terminal
    # Above: no value exceeds the prize, so granting it to the states that nearly have it can only raise the rest.
    for nearly in NEARLY:
        open_states = np.flatnonzero(acting & (lower < prize * (1 - nearly))).astype(INDEX)
        upper = np.where(acting, prize, 0.0)
        with suppress(RoundingError):
            rest = optimise(isolate(problem, open_states, upper), Run(tolerance=run.tolerance), None)
            if rest.bound <= nearly * prize:
                upper[open_states] = rest.values[:-1] + 2 * rest.bound
                return Answer((lower + upper) / 2, step.policy, SAFETY * float((upper - lower).max()) / 2 + toll)
    return None
