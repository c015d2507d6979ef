"""Tables made from some rows of another."""

import numpy as np

from mdpkit import engine
from mdpkit.kernels.graph import copy_rows
from mdpkit.kernels.table import INDEX, NONE, Array, Table, boundaries, spans
from mdpkit.planning.problem import Problem


def pick(array: Array, positions: Array, default: object) -> Array:
    """`array[positions]`, with the default wherever the position is NONE."""
    if not len(array):
        return np.full(len(positions), default, array.dtype)
    result = array.take(positions, mode="clip")
    result[positions == NONE] = default
    return result


def row_lengths(table: Table, rows: Array, default: int) -> Array:
    return np.asarray(pick(table.starts[1:], rows, default) - pick(table.starts[:-1], rows, 0))


def rebuild(table: Table, rows: Array, offsets: Array, node: Array) -> Table:
    """A table of the given rows, with each successor renamed to its node.

    The row NONE pays nothing and moves to `node[-1]`.
    """
    rows = rows.astype(INDEX, copy=False)
    starts = boundaries(row_lengths(table, rows, 1))
    successors, probabilities = np.empty(starts[-1], INDEX), np.empty(starts[-1], table.probabilities.dtype)
    engine.run_split(copy_rows, starts, table, rows, node, starts, successors, probabilities, work=len(successors))
    return Table.of(offsets, starts, successors, probabilities, pick(table.rewards, rows, 0))


def select(table: Table, rows: Array) -> Table:
    """The same states with only the given rows, which must be in order."""
    if len(rows) == len(table.rewards):
        return table
    kept = np.zeros(len(table.rewards), bool)
    kept[rows] = True
    return rebuild(table, rows, boundaries(kept)[table.offsets], np.arange(table.n_states, dtype=INDEX))


def chain_of(table: Table, policy: Array) -> Table:
    """The Markov chain that a policy makes."""
    acting = policy != NONE
    return rebuild(table, policy[acting], boundaries(acting), np.arange(table.n_states, dtype=INDEX))


def isolate(problem: Problem, states: Array, values: Array) -> Problem:
    """The problem on some states, where leaving them pays the value of the state reached and ends.

    Its rows are `spans(offsets, states)`, and its last state is the end.
    """
    table = problem.table
    offsets = boundaries(np.append(table.offsets[states + 1] - table.offsets[states], 0))
    part = rebuild(table, spans(table.offsets, states), offsets, np.arange(table.n_states, dtype=INDEX))
    outside = values.copy()
    outside[states] = 0
    node = np.full(table.n_states, len(states), INDEX)
    node[states] = np.arange(len(states))
    rewards = problem.on(part).action_values(outside)
    return problem.on(Table.of(offsets, part.starts, node[part.successors], part.probabilities, rewards))
