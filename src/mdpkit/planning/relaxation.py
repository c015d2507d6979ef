"""Newton's method, helped by Gauss-Seidel sweeps where it needs help.

An improvement looks one move ahead, so good news may take as many steps as it has moves to travel. A sweep in the
right order carries it far, and unlike a linear solve it cannot fail.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np

from mdpkit import engine
from mdpkit.kernels.ordered import settle_components
from mdpkit.kernels.table import INDEX, Array
from mdpkit.planning.bellman import Bellman, Step
from mdpkit.planning.inexact_policy_iteration import inexact_policy_iteration
from mdpkit.planning.problem import Problem, RoundingError

IDLE = 2  # steps that Newton's method may take alone without halving the residual
MOST_SWEEPS = 32  # between two of its steps
RESCUES = (30, 100, 300, 1000)  # sweeps after each policy that is too poor to evaluate


def with_sweeps(bellman: Bellman, step: Step) -> Iterator[Step]:
    has_choices = len(bellman.table.rewards) > bellman.table.n_states
    rescues, aided = iter(RESCUES if has_choices and not bellman.warm else ()), count()
    best, idle, allowed = (
        np.inf,
        0,
        IDLE * min(8, max(1, bellman.table.size // bellman.work)),
    )  # sweeps cannot share rows

    def aid(values: Array) -> Array:
        return swept_in_order(bellman, values, _both_ways(bellman), min(2 + next(aided) // 8, MOST_SWEEPS))

    while True:
        try:
            for step in inexact_policy_iteration(bellman, step, aid if idle > allowed else None):  # noqa: B020
                yield step
                if idle <= allowed:
                    residual = bellman.residual(step.low, step.high)
                    best, idle = (residual, 0) if residual < best / 2 else (best, idle + 1)
                    if idle > allowed:
                        break
            else:
                return
        except RoundingError:
            if not (sweeps := next(rescues, 0)):
                raise
            bellman.reorder(bellman.order)  # gives every linear solver another chance
            yield (step := bellman.backup(swept_in_order(bellman, step.backed_up, _both_ways(bellman), sweeps)))


def _both_ways(bellman: Bellman) -> list[Array]:
    order = np.arange(bellman.table.n_states, dtype=INDEX) if bellman.order is None else bellman.order
    return [order, order[::-1].copy()]


def swept_in_order(bellman: Bellman, values: Array, orders: list[Array], sweeps: int) -> Array:
    """The values after Gauss-Seidel sweeps that take the orders in turn."""
    values = values.copy()
    for done in range(sweeps):
        sweep_in_place(bellman.problem, orders[done % len(orders)], values)
    return values


def sweep_in_place(problem: Problem, order: Array, values: Array) -> None:
    """One Gauss-Seidel sweep. The order also serves as the labels, which makes each state a component of its own."""
    arguments = problem.table, problem.discount, problem.leak, order, order, 0, np.inf, 1, values
    engine.run(settle_components, *arguments, work=problem.table.size)
