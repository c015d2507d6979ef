"""Bounds for when rounding times the number of steps is too wide. The optimum lies between those of two problems."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from mdpkit.errors import RoundingError
from mdpkit.kernels.table import INDEX, Array
from mdpkit.models.checks import UNIT
from mdpkit.planning.bounds import SAFETY
from mdpkit.planning.bounds.total import least_cost
from mdpkit.planning.operators import Answer, Operator, Step
from mdpkit.planning.operators.stored import StoredRows

TOLLS = (8, 1e3, 1e5)  # for each step, in allowances for rounding, as tried in turn
NEARLY = (1e-9, 1e-7, 1e-6, 1e-5, 5e-5)  # how close to the prize a value must be to count as the prize, likewise

Solve = Callable[[Operator, Array | None], Answer]  # from a first policy


def between_roundings(operator: Operator, near: Answer, solve: Solve) -> Answer:
    """Round each row's advantage down, and then up, so that a coarse row counts only as often as it is visited."""
    below, above = operator.remainder(near.values, -1), operator.remainder(near.values, 1)
    if not below or not above:
        return near
    lower = solve(below, near.policy)
    upper = solve(above, lower.policy)
    values = near.values + (lower.values + upper.values) / 2
    bound = operator.largest(upper.values - lower.values) / 2 + 2 * max(lower.bound, upper.bound)
    return Answer(values, lower.policy, SAFETY * bound + 4 * UNIT * operator.largest(values))


def below_the_prize(operator: StoredRows, solve: Solve, approach: Callable[[Operator, float], Step]) -> Answer | None:
    """For games of reaching a prize, in which a policy that almost surely wins may take extremely many steps."""
    cost, prize = least_cost(operator)
    if cost < 0 or not prize:
        return None
    # Below: a toll on every step makes the policy hurry. It outweighs the residual, so the policy earns `lower`.
    for toll in np.multiply(TOLLS, operator.rounding(prize)).tolist():
        with suppress(RoundingError):
            step = approach(operator.paying(operator.table.rewards - toll), toll / 4)
            if step.low - step.rounding > -toll:
                break
    else:
        return None
    lower, acting = step.values, ~operator.terminal
    # Above: no value exceeds the prize, so granting it to the states that nearly have it can only raise the rest.
    for nearly in NEARLY:
        others = np.flatnonzero(acting & (lower < prize * (1 - nearly))).astype(INDEX)
        upper = np.where(acting, prize, 0.0)
        with suppress(RoundingError):
            rest = solve(operator.isolate(others, upper)[0], None)
            if rest.bound <= nearly * prize:
                upper[others] = rest.values[:-1] + 2 * rest.bound
                return Answer((lower + upper) / 2, step.policy, SAFETY * float((upper - lower).max()) / 2 + toll)
    return None
