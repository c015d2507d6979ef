"""Tables made from some rows of another."""

import numpy as np

from mdpkit import engine
from mdpkit.kernels.graph import copy_rows
from mdpkit.kernels.table import INDEX, NONE, Array, Table, boundaries, pick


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


def restrict(table: Table, states: Array, rows: Array, counts: Array) -> Table:
    """Some states, each with so many of the rows. If there are any others, they become one last, terminal state."""
    node = np.full(table.n_states, len(states), INDEX)
    node[states] = np.arange(len(states), dtype=INDEX)
    offsets = boundaries(counts)
    return rebuild(table, rows, offsets if len(states) == len(node) else np.append(offsets, offsets[-1]), node)


def select(table: Table, rows: Array) -> Table:
    """The same states with only the given rows, which must be in order."""
    if len(rows) == len(table.rewards):
        return table
    return rebuild(table, rows, np.searchsorted(rows, table.offsets), np.arange(table.n_states, dtype=INDEX))


def chain_of(table: Table, policy: Array) -> Table:
    """The Markov chain that a policy makes."""
    acting = policy != NONE
    return rebuild(table, policy[acting], boundaries(acting), np.arange(table.n_states, dtype=INDEX))
