"""Bounds for when rounding times the number of steps is too wide. The optimum lies between those of two problems."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from mdpkit.errors import RoundingError
from mdpkit.graphs.end_components import EndComponents, end_components
from mdpkit.graphs.graph import Graph
from mdpkit.graphs.quotient import quotient
from mdpkit.graphs.subtables import select
from mdpkit.kernels.table import INDEX, Array, Table, largest
from mdpkit.models.checks import UNIT
from mdpkit.planning.bounds import SAFETY
from mdpkit.planning.operators import Answer, Operator, Step
from mdpkit.planning.operators.stored import StoredRows

TOLLS = (8.0, 8.0, 1e3, 1e5)  # for each step, in allowances for rounding; the first try shows how large values are
FLATNESSES = (1e-8, 1e-6)  # the share of the largest value by which a move on a plateau may rise, as tried in turn
LONG = 1e5  # steps that a policy must be able to stay on a plateau


def between_roundings(operator: Operator, near: Answer, solve: Callable[[Operator, Array], Answer]) -> Answer:
    """Round each row's advantage down, and then up, so that a coarse row counts only as often as it is visited."""
    below, above = operator.remainder(near.values, -1), operator.remainder(near.values, 1)
    if not below or not above:
        return near
    lower = solve(below, near.policy)
    upper = solve(above, lower.policy)
    values = near.values + (lower.values + upper.values) / 2
    bound = operator.largest(upper.values - lower.values) / 2 + 2 * max(lower.bound, upper.bound)
    return Answer(values, lower.policy, SAFETY * bound + 4 * UNIT * operator.largest(values))


def around_plateaus(
    operator: StoredRows, approach: Callable[[Operator, float], Step], solve: Callable[[StoredRows], Answer]
) -> Answer | None:
    """For totals where free moves tie among states of almost one value, and can go on for extremely many steps."""
    if not (operator.table.rewards == 0).any() or not (below := _hurried(operator, approach)):
        return None
    best = Answer(below.values, below.policy, math.inf)
    for flatness in FLATNESSES:
        with suppress(RoundingError):
            label = _plateaus(operator.table, below.values, flatness * below.scale, approach)
            upper = _above_plateaus(operator, label, solve)
            bound = SAFETY * largest(upper - below.values) / 2 + 4 * UNIT * below.scale
            best = min(best, Answer((below.values + upper) / 2, below.policy, bound), key=lambda each: each.bound)
        if best.bound <= flatness * below.scale * 100:
            break
    return best


def _hurried(operator: StoredRows, approach: Callable[[Operator, float], Step]) -> Step | None:
    """A toll on every step makes the policy hurry. If it outweighs the residual, the policy earns the values."""
    scale = operator.reward_scale
    for toll in TOLLS:
        with suppress(RoundingError):
            toll *= operator.rounding(scale)
            step = approach(operator.paying(operator.table.rewards - toll), toll / 4)
            if step.low - step.rounding > -toll:
                return step
            scale = max(scale, step.scale)
    return None


def _plateaus(table: Table, values: Array, flat: float, approach: Callable[[Operator, float], Step]) -> Array:
    """A label for each state. States share one if free moves that hardly change the value can go on among them."""
    sources = np.repeat(values[table.owners()], np.diff(table.starts))
    rises = np.maximum.reduceat(abs(values[table.successors] - sources), table.starts[:-1].astype(np.intp))
    level = select(table, np.flatnonzero((rises <= flat) & (table.rewards == 0)))
    steps = approach(StoredRows(level.paying(np.ones(len(level.rewards))), 1 - 1 / LONG**2), 0.1).values
    label = Graph(select(level, np.flatnonzero(steps[level.owners()] > LONG))).components.label
    if label.max() == len(label) - 1:
        raise RoundingError("There is no plateau.")
    return label


def _above_plateaus(operator: StoredRows, label: Array, solve: Callable[[StoredRows], Answer]) -> Array:
    """The optimum is no greater than if one could jump freely within each plateau. That leaves no long ties there."""
    table = operator.table
    inside = np.flatnonzero(operator.graph.staying(label) & (table.rewards <= 0)).astype(INDEX)
    first = quotient(operator.graph, table, EndComponents(label, inside, int(label.max()) + 1))
    graph = Graph(first.table)
    second = quotient(graph, first.table, end_components(graph, np.flatnonzero(first.table.rewards == 0)))
    merged = solve(replace(operator.on(second.table), always_ends=False))
    return np.where(operator.terminal, 0.0, first.spread(second.spread(merged.values)) + merged.bound)
