"""Solves a model one strongly connected component at a time, each after all those that it leads to."""

from itertools import islice

import numpy as np

from mdpkit import engine
from mdpkit.kernels.ordered import settle_components
from mdpkit.kernels.table import Array
from mdpkit.planning.bellman import Bellman, Method
from mdpkit.planning.graph import Components
from mdpkit.planning.subtables import isolate

SWEEPS = 200  # a component that needs more is solved on its own
STEPS = 200  # allowed to each of those
WORK_EACH = 200_000  # what setting one apart costs, as a number of transitions
MOST_APART = 50


def by_components(bellman: Bellman, found: Components, values: Array, method: Method) -> Array:
    """Values close to the optimum, unless too many components need `method` to settle them."""
    problem, table, values = bellman.problem, bellman.table, values.copy()
    order, label = found.order, found.label[found.order]
    goal = max(bellman.goal / 2, problem.noise(problem.reward_scale))

    def settle(first: int, sweeps: int, goal: float) -> int:
        arguments = table, problem.discount, problem.leak, order, label, first, goal, sweeps, values
        return engine.run(settle_components, *arguments, work=table.size)

    position = settle(0, SWEEPS, goal)
    for _ in range(MOST_APART + table.size // WORK_EACH):
        if position == len(order):
            return values
        end = int(np.searchsorted(label, label[position], side="right"))
        states = np.sort(order[position:end])
        part = Bellman(isolate(problem, states, values))
        part.goal = goal / 2
        values[states] = _settled(part, method)[:-1]
        position = settle(end, SWEEPS, goal)
    settle(position, 1, np.inf)
    return values


def _settled(part: Bellman, method: Method) -> Array:
    for step in islice(method(part, part.problem.zeros()), STEPS):
        if max(step.high, -step.low) <= max(part.goal, step.noise):
            break
    return step.backed_up
