"""Fetches the values that a block's rows refer to, and no others."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from mdpkit import engine
from mdpkit.distributed.team import Team
from mdpkit.kernels.blocks import mark_ghosts, renumber
from mdpkit.kernels.table import INDEX, Array, Table, boundaries


class Halo:
    """A block's own states count from 0. Its ghosts, the other states that it leads to, follow them."""

    def __init__(self, team: Team, cuts: Sequence[int], successors: Array) -> None:
        """Rank r owns the states `cuts[r]:cuts[r + 1]`. The successors are renumbered in place."""
        first, last = cuts[team.rank : team.rank + 2]
        ghosts = _localise(successors, first, last, cuts[-1]) if last - first < cuts[-1] else np.empty(0, INDEX)
        self.team, self.own, self.size = team, last - first, last - first + len(ghosts)
        self.first, self.ghosts, self.exchanges = first, ghosts, 0
        bounds = np.searchsorted(ghosts, np.array(cuts, INDEX)).tolist()
        self._sources = {rank: slice(*span) for rank, span in enumerate(pairwise(bounds)) if span[0] < span[1]}
        counts = [needed[team.rank] for needed in team.shared(np.diff(bounds))]
        asked = {rank: np.empty(count, INDEX) for rank, count in enumerate(counts) if count}
        team.trade(self._by_source(ghosts), asked)
        self._asked = {rank: states.astype(np.intp) - first for rank, states in asked.items()}

    def squared(self, table: Table) -> Table:
        """The block's table with its ghosts as terminal states."""
        return Table.of(np.pad(table.offsets, (0, self.size - self.own), "edge"), *table[1:])

    def extended(self, values: Array) -> Array:
        """The block's own values, and then those of its ghosts."""
        if self.size > self.own:
            values, own = np.empty(self.size), values
            values[: self.own] = own
        self.fill(values)
        return values

    def fill(self, values: Array) -> None:
        """Bring the ghosts' values up to date."""
        self.exchanges += 1
        outgoing = {rank: values.take(states) for rank, states in self._asked.items()}
        self.team.trade(outgoing, self._by_source(values[self.own :]))

    def _by_source(self, of_ghosts: Array) -> dict[int, Array]:
        return {rank: of_ghosts[span] for rank, span in self._sources.items()}


def _localise(successors: Array, first: int, last: int, n_states: int) -> Array:
    """Renumber the successors, and list the ghosts. This takes two bits for each state of the whole model."""
    marks, work = np.zeros(n_states // 32 + 1, INDEX), 2 * len(successors)
    engine.run(mark_ghosts, successors, first, last, marks, work=work)
    words = np.flatnonzero(marks).astype(INDEX)
    bits = np.unpackbits(marks[words].astype("<u4").view(np.uint8), bitorder="little").view(bool)
    ghosts: Array = (32 * words[:, None] + np.arange(32, dtype=INDEX)).ravel()[bits]
    before = boundaries(np.bitwise_count(marks))
    engine.run_split(renumber, len(successors), successors, first, last, marks, before, work=work)
    return ghosts
