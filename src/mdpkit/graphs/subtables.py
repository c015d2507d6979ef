"""Tables made from some rows of another."""

import numpy as np

from mdpkit import engine
from mdpkit.kernels.graph import copy_rows, copy_states
from mdpkit.kernels.table import INDEX, NONE, Array, Number, Table, boundaries, pick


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
    node, offsets = _numbering(table, states, counts)
    return rebuild(table, rows, offsets, node)


def isolate(table: Table, states: Array, values: Array, discount: Number) -> tuple[Table, Array]:
    """Likewise with all their rows, which it lists too. A move to another state also pays that state's value."""
    firsts, lasts = table.offsets.take(states), table.offsets[1:].take(states)
    node, offsets = _numbering(table, states, lasts - firsts)
    bases, states = boundaries(table.starts.take(lasts) - table.starts.take(firsts)), states.astype(INDEX, copy=False)
    entries = np.empty(bases[-1], INDEX), np.empty(bases[-1], table.probabilities.dtype)
    part = Table(offsets, np.zeros(offsets[-1] + 1, INDEX), *entries, np.empty(offsets[-1], table.rewards.dtype))
    rows = np.empty(offsets[-1], INDEX)
    engine.run_split(
        copy_states, bases, table, states, node, values, discount, bases, part, rows, work=2 * int(bases[-1])
    )
    return Table.of(*part), rows


def _numbering(table: Table, states: Array, counts: Array) -> tuple[Array, Array]:
    """The new number of each state, and the offsets of the new table."""
    node, offsets = np.full(table.n_states, len(states), INDEX), boundaries(counts)
    node[states] = np.arange(len(states), dtype=INDEX)
    return node, offsets if len(states) == len(node) else np.append(offsets, offsets[-1])


def select(table: Table, rows: Array) -> Table:
    """The same states with only the given rows, which must be in order."""
    if len(rows) == len(table.rewards):
        return table
    return rebuild(table, rows, np.searchsorted(rows, table.offsets), np.arange(table.n_states, dtype=INDEX))


def chain_of(table: Table, policy: Array) -> Table:
    """The Markov chain that a policy makes."""
    acting = policy != NONE
    return rebuild(table, policy[acting], boundaries(acting), np.arange(table.n_states, dtype=INDEX))
