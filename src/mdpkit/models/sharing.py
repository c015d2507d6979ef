"""Finds the rows that share one distribution, as all the ways to reach one stock level or one saving do."""

from typing import NamedTuple

import numpy as np

from mdpkit import engine
from mdpkit.kernels.checks import REPEATS, Catalogue, find_equal_rows
from mdpkit.kernels.table import INDEX, Array, Table, boundaries, frozen

SMALLEST = 100_000  # transitions: looking costs a smaller model more than it could save
SPARED = 60  # transitions for each distinct row, as finding one costs more than reading a few


class Sharing(NamedTuple):
    """The distinct rows of a table. Each is checked once, and has its expectation taken once."""

    distinct: Table  # with no rewards, and no states of its own
    names: Array  # the kind of each distinct row
    kinds: Array  # of each row of the table


def find_sharing(table: Table) -> Sharing | None:
    n_rows = len(table.rewards)
    if table.size < SMALLEST or len(table.successors) < 2 * n_rows or not _seems_to_repeat(table):
        return None
    kinds, size = np.empty(n_rows, INDEX), len(table.successors)
    # Only the few pages that get written take up memory.
    seen = Catalogue._make([*np.zeros((4, n_rows), INDEX), np.empty(size, INDEX), np.empty(size, np.int64)])
    bits = table.probabilities.view(np.int64)
    parts = engine.run_split(find_equal_rows, table.starts, table, bits, seen, kinds, work=table.size)
    names = np.concatenate([np.arange(*part) for part in parts])
    if any(first == last for first, last in parts) or 2 * len(names) > min(n_rows, 4 * size // SPARED):
        return None
    stretches = [slice(seen.starts[first], seen.starts[last - 1] + seen.lengths[last - 1]) for first, last in parts]
    successors, bits = (np.concatenate([array[part] for part in stretches]) for array in (seen.successors, seen.bits))
    distinct = Table.of(
        table.offsets, boundaries(seen.lengths[names]), successors, bits.view(float), np.zeros(len(names))
    )
    return Sharing(distinct, names, frozen(kinds))


def _seems_to_repeat(table: Table) -> bool:
    """Estimate the number of distinct rows from the repeats in a sample, by the Chao1 estimator."""
    n_rows = len(table.rewards)
    rows = np.unique(np.random.default_rng(0).integers(n_rows, size=int(4 * n_rows**0.5)))
    firsts, lasts = table.starts[rows], table.starts[rows + 1].astype(int) - 1
    successors, bits = table.successors, table.probabilities.view(np.int64)
    marks = (
        bits.take(firsts, mode="clip") + successors.take(firsts, mode="clip") + (successors[lasts].astype(int) << 32)
    )
    seen = np.unique(marks, return_counts=True)[1]
    once, twice = np.count_nonzero(seen == 1), np.count_nonzero(seen == 2)
    distinct = len(seen) + once * (once - 1) / (2 * twice + 2)
    return bool(REPEATS * distinct < n_rows and SPARED * distinct < len(successors))
