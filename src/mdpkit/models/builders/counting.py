"""Estimates a model from records of (state, action, reward, next state), by counting them."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mdpkit.kernels.table import INDEX, Array
from mdpkit.models.builders.packing import Parts, pack_outcomes
from mdpkit.models.labels import Labels


class Counts(NamedTuple):
    """Each distinct (state, action, next state) of some records, in that order. Labels are given by position."""

    sources: Array
    actions: Array
    successors: Array
    counts: Array  # of the records
    rewards: Array  # their sum: floats, or fractions if the records had them
    of_record: Array  # for each record, its position in the arrays above

    def pair_counts(self) -> Array:
        """For each item, the number of records with its state and action."""
        changes = np.ones(len(self.sources), bool)
        changes[1:] = (self.sources[1:] != self.sources[:-1]) | (self.actions[1:] != self.actions[:-1])
        return np.asarray(np.add.reduceat(self.counts, np.flatnonzero(changes))[changes.cumsum() - 1])

    def parts(self, states: Labels, actions: Labels) -> Parts:
        """The maximum-likelihood model, for `MDP`. It lacks the pairs never seen, so a state never left is terminal."""
        counts = self.counts
        if self.rewards.dtype.hasobject:
            counts = np.array([*map(Fraction, counts.tolist())])
        probabilities, mean_rewards = counts / self.pair_counts(), self.rewards / counts
        return pack_outcomes(states, actions, self.sources, self.actions, self.successors, probabilities, mean_rewards)


def count_transitions(sources: Array, actions: Array, rewards: Array, successors: Array) -> Counts:
    """Count one or more records. States and actions are numbers from 0; rewards are floats or fractions."""
    n_actions, n_successors = int(actions.max()) + 1, int(successors.max()) + 1
    # Two stages, since one key made of all three numbers could overflow.
    pairs, pair_of_record = _distinct(sources.astype(np.int64) * n_actions + actions.astype(np.int64))
    outcomes, of_record = _distinct(pair_of_record * n_successors + successors.astype(np.int64))
    totals = np.zeros(len(outcomes), object if rewards.dtype.hasobject else float)
    np.add.at(totals, of_record, rewards.astype(totals.dtype, copy=False))
    pair, successor = np.divmod(outcomes, n_successors)
    source, action = np.divmod(pairs[pair], n_actions)
    positions = source.astype(INDEX), action.astype(INDEX), successor.astype(INDEX)
    return Counts(*positions, np.bincount(of_record), totals, of_record)


def _distinct(keys: Array) -> tuple[Array, Array]:
    """The distinct keys in order, and the position of each key among them."""
    if (size := int(keys.max()) + 1) > 2 * len(keys):
        return np.unique(keys, return_inverse=True)
    seen = np.zeros(size, bool)  # where the keys are small, marking them is much quicker than sorting
    seen[keys] = True
    return np.flatnonzero(seen), (seen.cumsum() - 1)[keys]
