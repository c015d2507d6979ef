"""Finds the rows that share one distribution, as all the ways to reach one stock level or one saving do."""

from typing import NamedTuple

import numpy as np

from mdpkit import engine
from mdpkit.kernels.checks import GRACE, REPEATS, find_equal_rows
from mdpkit.kernels.table import INDEX, Array, Table, boundaries, frozen, spans


class Sharing(NamedTuple):
    """The distinct rows of a table. Each is checked once, and has its expectation taken once."""

    distinct: Table  # with no rewards, and no states of its own
    names: Array  # the kind of each distinct row
    kinds: Array  # of each row of the table


def find_sharing(table: Table) -> Sharing | None:
    n_rows = len(table.rewards)
    if n_rows < GRACE // 4 or len(table.successors) < 2 * n_rows or n_rows < REPEATS * table.n_states // 2:
        return None
    slots, kinds, leaders = np.zeros(n_rows, INDEX), np.empty(n_rows, INDEX), np.empty(n_rows, INDEX)
    parts = engine.run_split(find_equal_rows, table.starts, table, slots, kinds, leaders, work=table.size)
    names = np.concatenate([np.arange(*part) for part in parts])
    if any(first == last for first, last in parts) or REPEATS * len(names) > n_rows:
        return None
    rows = leaders[names]
    entries, starts = spans(table.starts, rows), boundaries(table.starts[rows + 1] - table.starts[rows])
    distinct = Table.of(
        table.offsets, starts, table.successors[entries], table.probabilities[entries], np.zeros(len(rows))
    )
    return Sharing(distinct, names, frozen(kinds))
