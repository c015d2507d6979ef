"""A bound for games of reaching a prize, in which a policy that is all but sure to win may dawdle for aeons.

No bound on the number of steps helps there. The optimum is instead squeezed between two problems that end soon.
"""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from mdpkit.kernels.table import INDEX
from mdpkit.planning.bellman import Bellman
from mdpkit.planning.bounds import SAFETY, least_cost
from mdpkit.planning.problem import Answer, Problem, RoundingError
from mdpkit.planning.run import Run
from mdpkit.planning.subtables import isolate

TOLLS = (8, 1e3, 1e5)  # for each step, in allowances for rounding, as tried in turn
NEARLY = (
    1e-9,
    1e-7,
    1e-6,
    1e-5,
    5e-5,
)  # how close to the prize a value must be to count as the prize, as tried in turn


def squeeze(problem: Problem, run: Run, optimise: Callable[[Problem, Run], Answer]) -> Answer | None:
    """An answer, if only ending pays and the two problems agree closely."""
    cost, prize = least_cost(problem)
    if cost < 0 or not prize:
        return None
    # Below: a toll on every step makes the policy hurry, and outweighs the residual, so it earns at least `lower`.
    for toll in np.multiply(TOLLS, problem.noise(prize)).tolist():
        with suppress(RoundingError):
            step = Run().approach(Bellman(problem.paying(problem.table.rewards - toll)), toll / 4)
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
            rest = optimise(isolate(problem, open_states, upper), Run(tolerance=run.tolerance))
            if rest.bound <= nearly * prize:
                upper[open_states] = rest.values[:-1] + 2 * rest.bound
                return Answer((lower + upper) / 2, step.policy, SAFETY * float((upper - lower).max()) / 2 + toll)
    return None
