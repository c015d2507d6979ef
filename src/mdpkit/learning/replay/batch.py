"""Batch TD(0) (Sutton and Barto, section 6.3)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mdpkit.kernels.learning.rules.common import Learner, Step
from mdpkit.kernels.learning.rules.sarsa import Sarsa
from mdpkit.kernels.learning.values import Tabular
from mdpkit.kernels.table import Array, Number
from mdpkit.models.mdp import MDP


class _Deferred(Tabular):
    """A table that stays as it is, and adds its changes to another."""

    updated: Array

    def add(self, state: int, action: int, change: Number) -> None:
        self.updated[self.row(state, action)] += change


def batch_pass(mdp: MDP, steps: Sequence[Step], values: Sequence[Number], alpha: Number, discount: Number) -> Array:
    """The values after one pass over all the steps. The model has one action, and so one row, for each live state."""
    unused: Any = np.zeros(len(values), bool)
    q = _Deferred(mdp.sign * np.array(values, object), unused, unused, mdp.table.offsets.astype(int))
    q.updated = q.weights.copy()
    for step in steps:
        Sarsa().update(Learner(q, unused, unused, discount, alpha, 0), step)  # with one action, SARSA is TD(0)
    return mdp.sign * q.updated
