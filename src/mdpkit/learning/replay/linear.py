"""Q-learning where Q is a weighted sum of a user's features."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mdpkit.kernels.learning.rules.common import Learner, Step
from mdpkit.kernels.learning.rules.q_learning import q_learning
from mdpkit.kernels.learning.values import Tabular
from mdpkit.kernels.table import Number
from mdpkit.models.mdp import MDP

Features = Mapping[int, Sequence[Number]]  # by row of the model


class _Weighted(Tabular):
    """Values with a weight for each feature, in place of one for each row."""

    features: Features
    change: Number

    def value(self, state: int, action: int) -> Number:
        return np.dot(self.weights, self.features[self.row(state, action)])

    def add(self, state: int, action: int, change: Number) -> None:
        self.change = change
        self.weights[:] += change * np.array(self.features[self.row(state, action)])


class LinearUpdate(NamedTuple):
    """Costs are given as costs."""

    error: Number  # the TD error: the target, less Q(s, a)
    weights: list[Number]  # afterwards


def linear_update(
    mdp: MDP, step: Step, features: Features, weights: Sequence[Number], alpha: Number, discount: Number
) -> LinearUpdate:
    """One step of Q-learning from these weights."""
    unused: Any = np.zeros(len(mdp.table.rewards), bool)
    q = _Weighted(mdp.sign * np.array(weights, object), unused, unused, mdp.table.offsets.astype(int))
    q.features = features
    q_learning(Learner(q, unused, unused, discount, alpha, 0), step)
    return LinearUpdate(mdp.sign * q.change / alpha, list(mdp.sign * q.weights))
