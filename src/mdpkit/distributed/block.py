"""One rank's share of a model."""

import numpy as np

from mdpkit.distributed.builder import Builder
from mdpkit.distributed.checksums import checksum
from mdpkit.distributed.halo import Halo
from mdpkit.distributed.team import Team
from mdpkit.errors import ModelError
from mdpkit.kernels.table import Array
from mdpkit.models.builders.packing import by_name
from mdpkit.models.checks import Numbers, check_start
from mdpkit.models.labels import Labels
from mdpkit.models.mdp import MDP


class _WithGhosts(MDP):
    """Its table has the ghosts as further states, with no rows and no labels."""

    @property
    def terminal(self) -> Array:
        return self.table.terminal[: len(self.states)]


class Block:
    """Some consecutive `states` of a model, checked."""

    def __init__(self, team: Team, source: Builder, fingerprinted: bool) -> None:
        start = check_start(source.start, Labels(range(source.n_states)))
        cuts, parts = source.share(team)
        (first, last), (table, payoffs) = cuts[team.rank : team.rank + 2], _with_all_measures(team, parts.numbers)
        self.source, self.states = source, parts.states
        self.start = start and {state - first: weight for state, weight in start.items() if first <= state < last}
        self.fingerprint = _fingerprint(team, Numbers(table, payoffs)) if fingerprinted else None
        self.halo = Halo(team, cuts, successors := table.successors.copy())
        numbers = Numbers(self.halo.squared(table._replace(successors=successors)), payoffs)
        labels = parts.states or Labels([None])  # a model needs a state, but a block may have none
        local = parts._replace(states=labels, numbers=numbers)
        self.mdp = _WithGhosts(local, source.discount, minimize=source.minimize, time_limit=source.time_limit)
        self.mdp.check_objective()

    def from_start(self, values: Array) -> float:
        """The mean of the whole model's values under its start. All ranks must call this."""
        if self.start is not None:
            weights, values = np.array(list(self.start.values()), float), values[list(self.start)]
        else:
            weights = ~self.mdp.terminal
        total, weight = self.halo.team.meet((weights * values).sum(), weights.sum()).sum(axis=1)
        return float(0 + total / weight) if weight else 0.0


def _with_all_measures(team: Team, numbers: Numbers) -> Numbers:
    """A measure that only other blocks name is 0 in this one."""
    own = numbers.table.rewards.dtype.names or ()
    names = tuple(dict.fromkeys(name for theirs in team.shared(own) for name in theirs))
    if names == own:
        return numbers

    def widened(paid: Array) -> Array:
        if not own and paid.any():
            raise ModelError(
                "Some rewards are {measure: number} and others are plain numbers. Name the measure in all."
            )
        return by_name({name: paid[name] if name in own else np.zeros(len(paid)) for name in names})

    table, payoffs = numbers
    return Numbers(table.paying(widened(table.rewards)), None if payoffs is None else widened(payoffs))


def _fingerprint(team: Team, numbers: Numbers) -> list[int]:
    """Of the whole model's numbers, whatever the number of ranks."""
    (offsets, starts, successors, probabilities, rewards), payoffs = numbers
    paid = [rewards, rewards[:0] if payoffs is None else payoffs]
    if names := rewards.dtype.names:
        paid = [records[name] for records in paid for name in names]
    floats = (np.asarray(array, float) for array in (probabilities, *paid))
    return [checksum(team, array) for array in (np.diff(offsets), np.diff(starts), successors, *floats)]
