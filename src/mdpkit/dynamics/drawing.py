"""What a learner needs of a model that is not written out: a row for each pair, and the outcomes of one at a time."""

from typing import NamedTuple

import numpy as np

from mdpkit.dynamics.simulator import Simulator, write
from mdpkit.dynamics.sizes import check_pairs
from mdpkit.kernels.learning.worlds import RuleWorld
from mdpkit.kernels.table import INDEX, NONE, Array, frozen


class Listing(NamedTuple):
    """A model's rows, without their outcomes. To make it runs every action with all checks."""

    offsets: Array
    slots: Array
    codes: Array
    width: int  # the most outcomes of a row

    @classmethod
    def of(cls, simulator: Simulator) -> "Listing":
        check_pairs(simulator.size.pairs)
        offsets, pairs = simulator.first.pairs(simulator.states.cells)
        codes = simulator.coded(pairs)[0]
        width = int(np.diff(pairs.ends, prepend=INDEX(0)).max(initial=1))
        return cls(frozen(offsets.astype(INDEX)), frozen(pairs.slots), frozen(codes), width)


def absorbing_states(simulator: Simulator, listing: Listing) -> Array:
    """Only a state whose first action waits for nothing can be one, so only those are written out whole."""
    cells, live = simulator.states.cells, ~simulator.terminal
    firsts = np.full(len(cells), NONE, INDEX)
    firsts[live] = listing.slots[listing.offsets[:-1][live]]
    rows = write(simulator.first, simulator.chance, cells, firsts, True, "Learning")
    waits = (rows.cells[rows.starts[:-1]] == cells[live]) & (rows.pairs.rewards == 0)
    return simulator.absorbing_among(np.flatnonzero(live)[waits])


def rule_world(simulator: Simulator, listing: Listing, sign: int, ends: Array, starts: Array) -> RuleWorld:
    """It serves one run, and only for as long as the simulator lives."""
    first = chance = simulator.first.runner(listing.width)
    if simulator.chance and simulator.positions is not None:
        chance = simulator.chance.runner(int(simulator.chance.count(simulator.positions).entries.max(initial=1)))
    origins = np.flatnonzero(starts)
    numbering = listing.offsets, listing.slots, frozen(simulator.states.cells), simulator.numbers
    episodes = ends, starts[origins].cumsum(dtype=float), origins
    return RuleWorld(np.zeros(1, int), first, chance, bool(simulator.chance), sign, *numbering, *episodes)
