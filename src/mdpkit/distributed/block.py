"""One rank's share of a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mdpkit.distributed.builder import Builder
from mdpkit.distributed.checksums import overall
from mdpkit.distributed.halo import Halo
from mdpkit.distributed.stored import Stored
from mdpkit.distributed.team import Team
from mdpkit.errors import ModelError
from mdpkit.kernels.table import Table
from mdpkit.models.checks import Numbers, check_start
from mdpkit.models.labels import Labels
from mdpkit.models.mdp import MDP


@dataclass(frozen=True)
class Block:
    """The states `first:first + len(states)` of a model, checked."""

    source: Stored | Builder
    team: Team
    first: int
    states: Labels
    mdp: MDP  # of these states and then their ghosts, which are terminal and have no labels
    halo: Halo
    start: dict[int, Any] | None  # the block's part of the model's start, by its own numbering
    fingerprint: list[int] | None  # of the whole model's numbers, whatever the number of ranks

    @classmethod
    def load(cls, team: Team, source: Stored | Builder, fingerprinted: bool) -> "Block":
        if not source.n_states:
            raise ModelError("The model has no states.")
        start = check_start(source.start, Labels(range(source.n_states)))
        cuts, parts = source.share(team)
        first, last = cuts[team.rank : team.rank + 2]
        fingerprint = _fingerprint(team, parts.numbers) if fingerprinted else None
        halo = Halo(team, cuts, parts.numbers.table.successors)
        square = halo.squared(parts.numbers.table)
        labels = parts.states or Labels([None])  # a model needs a state, but a block may have none
        local = parts._replace(states=labels, numbers=parts.numbers._replace(table=square))
        mdp = MDP(local, source.discount, minimize=source.minimize)
        start = start and {state - first: weight for state, weight in start.items() if first <= state < last}
        return cls(source, team, first, parts.states, mdp, halo, start, fingerprint)

    @property
    def table(self) -> Table:
        """The rows of the block's own states, with columns for the ghosts too."""
        return self.mdp.table._replace(offsets=self.mdp.table.offsets[: self.halo.own + 1])


def _fingerprint(team: Team, numbers: Numbers) -> list[int]:
    (offsets, starts, successors, probabilities, rewards), payoffs = numbers
    floats = (np.asarray(array, float) for array in (probabilities, rewards, () if payoffs is None else payoffs))
    return overall(team, [np.diff(offsets), np.diff(starts), successors, *floats])
