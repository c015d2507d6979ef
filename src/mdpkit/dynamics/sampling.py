"""Tries a rule on a sample of states and actions: for the model's size, and to see that compiled code agrees."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from mdpkit.dynamics.rules import Outcome, Rule
from mdpkit.kernels.table import Array

MOST_TRIALS, ENOUGH_OUTCOMES = 256, 4000


class Trial(NamedTuple):
    cell: int
    slot: int
    action: Any
    offered: int  # the number of the state's actions
    outcomes: list[Outcome]


class Sample(NamedTuple):
    trials: list[Trial]
    n_states: int  # that were tried, with those that offer no action

    @property
    def actions_per_state(self) -> float:
        return sum(trial.offered for trial in self.trials) / self.n_states

    @property
    def rows_per_state(self) -> float:
        return sum(trial.offered for trial in self.trials if trial.outcomes) / self.n_states

    @property
    def outcomes_per_state(self) -> float:
        return sum(trial.offered * len(trial.outcomes) for trial in self.trials) / self.n_states

    def liveliest_axis(self, n_axes: int) -> int:
        """The axis along which the outcomes of an action differ most often. The last, unless another is far ahead."""
        neighbours = [(one[0], other[0]) for trial in self.trials for one, other in pairwise(trial.outcomes)]
        changes = np.count_nonzero(np.diff(np.reshape(neighbours, (-1, 2, n_axes)), axis=1), axis=(0, 1))
        return int(changes.argmax()) if changes.max() > 4 * changes[-1] else n_axes - 1


def take_sample(rule: Rule, cells: Array | range) -> Sample:
    """The last state with its last action, since numbers tend to be largest there; the first; then some at random."""
    shares = np.concatenate([[[1 - 1e-12] * 2, [0, 0]], np.random.default_rng(0).random((MOST_TRIALS, 2))])
    chosen = [int(cells[int(share * len(cells))]) for share in shares[:, 0]]
    trials, n_states, n_outcomes = [], 0, 0
    for cell, state, share in zip(chosen, rule.source.states(np.array(chosen)), shares[:, 1].tolist(), strict=True):
        n_states += 1
        if actions := rule.actions_of(state):
            slot = int(share * len(actions))
            trials.append(Trial(cell, slot, actions[slot], len(actions), rule.outcomes(state, actions[slot])))
            n_outcomes += len(trials[-1].outcomes)
        if n_outcomes > ENOUGH_OUTCOMES and n_states >= 32:
            break
    return Sample(trials, n_states)
