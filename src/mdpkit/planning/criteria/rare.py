"""Chances of any size at once, to a relative error, where a model is long and thin enough for exact factors.

Factors of a policy's equations add terms of one sign, so every value keeps its figures. Let each step win a tiny
share more than it should: the optimum of that problem lies above the true one. With a tiny share less, a policy's
values lie below its true ones.
"""

import numpy as np

from mdpkit.errors import RoundingError
from mdpkit.graphs.end_components import end_components
from mdpkit.kernels.linear import System
from mdpkit.kernels.table import NONE, Array
from mdpkit.linalg.ilu import factorise
from mdpkit.linalg.krylov import precondition
from mdpkit.linalg.systems import system_of
from mdpkit.planning.criteria.total import solve_merged
from mdpkit.planning.operators import Answer
from mdpkit.planning.operators.stored import StoredRows
from mdpkit.planning.policies import likeliest_rows

WIDEST = 100  # states at one distance from the goal
MOST_POLICIES, MOST_CORRECTIONS = 40, 8
SCALE = 1e150  # lifts the smallest chances that count far above underflow
SMALLEST, UNDERFLOW = 1e-300 * SCALE, 1e-290
GIVEN_UP = "The model does not suit exact factors."


def solve_relatively(operator: StoredRows) -> Answer:
    """The bound is relative to each value. The rewards have one sign, and no row of a cycle pays."""
    free = end_components(operator.graph)
    scaled = operator.paying(SCALE * operator.table.rewards)
    values, policy, bound = solve_merged(scaled, free, lambda merged, _: _in_order(merged), stay=np.zeros(free.number))
    return Answer(values / SCALE, policy, bound)


def _in_order(operator: StoredRows) -> Answer:
    """Numbering the states by their distance from the goal keeps the factors narrow."""
    table, paying = operator.table, np.zeros(operator.n_states, bool)
    paying[table.owners()[table.rewards != 0]] = True
    reach = operator.graph.reach(paying)
    if not (reach.found | operator.terminal).all() or np.bincount(reach.distance[reach.order]).max() > WIDEST:
        raise RoundingError(GIVEN_UP)
    states, values = reach.order, operator.zeros()
    policy = np.where(paying, likeliest_rows(table, table.rewards), operator.graph.towards(reach))
    part, rows = operator.isolate(states, values)
    first = np.append(policy[states] - table.offsets[states] + part.table.offsets[: len(states)], np.uint32(NONE))
    found = _bracketed(part, first)
    values[states], policy[states] = found.values[:-1], rows[found.policy[:-1]]
    return Answer(values, policy, found.bound)


def _bracketed(operator: StoredRows, policy: Array) -> Answer:
    """Policy iteration. It ends when no row beats the upper values, which proves them."""
    roundoff, acting = operator.roundoff, policy != NONE
    for _ in range(MOST_POLICIES):
        factors = factorise(system_of(operator.table, 1.0, policy), 0.0, 2 * WIDEST).triangles
        upper = _evaluated(operator, policy, factors, 8 * roundoff)
        q = operator.action_values(upper)
        best, better = likeliest_rows(operator.table, q), np.zeros_like(acting)
        better[acting] = q[best[acting]] > (upper - 2 * roundoff * abs(upper) + 2 * UNDERFLOW)[acting]
        if not better.any():
            lower = _evaluated(operator, policy, factors, -8 * roundoff)
            return Answer(
                (lower + upper) / 2, policy, float(((upper - lower) / np.maximum(abs(lower), SMALLEST)).max())
            )
        policy = np.where(better, best, policy)
    raise RoundingError(GIVEN_UP)


def _evaluated(operator: StoredRows, policy: Array, factors: System, bonus: float) -> Array:
    """The policy's values if each step also pays this share of the size of its Q."""
    values, sign = operator.zeros(), np.sign(operator.table.rewards.sum())
    with np.errstate(over="ignore", invalid="ignore"):
        for _ in range(MOST_CORRECTIONS):
            residual = (1 + sign * bonus) * operator.follow(policy, values) - values
            if (abs(residual) <= operator.roundoff * sign * values + UNDERFLOW).all():
                return values
            values = values + precondition(factors, residual)
    raise RoundingError(GIVEN_UP)
