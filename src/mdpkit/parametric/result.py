"""The optimal policy over the range of one parameter."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mdpkit.algebra.lines import Line
from mdpkit.display import Displayable
from mdpkit.errors import ModelError
from mdpkit.kernels.table import NONE, Array, Number
from mdpkit.models.labels import Label
from mdpkit.models.mdp import MDP
from mdpkit.rational import fraction

LEAST_ERROR = 1e-9


class Parameter(NamedTuple):
    """What varies."""

    kind: str  # "discount"; "named" by the model; some outcomes' "reward"; an amount "added" to it; "probability"
    where: dict[str, Label]  # its "name", or the "state", "action" and "next_state" that pick the outcomes
    current: Number


class Interval(NamedTuple):
    """A range of the parameter on which the same actions are best. An end may be infinite."""

    low: Number
    high: Number
    rows: Array  # an optimal policy, as the row of each state; NONE where it is terminal or its total is infinite
    best: Array  # whether each row is optimal all over the range
    value: Line | None = None  # of the start, as a function of a reward; under the average criterion, its gain
    slopes: Array = np.zeros(0)  # of each state's value, against a reward
    error: float = 0  # in floats, how far off the end nearer to the current value may be


def alike(one: Interval, other: Interval) -> bool:
    """Whether each one's policy is optimal on the other."""
    acting = one.rows != NONE
    if not np.array_equal(acting, other.rows != NONE):
        return False
    return bool(other.best[one.rows[acting]].all() and one.best[other.rows[acting]].all())


class Change(NamedTuple):
    """The best actions of a state on each side of a threshold."""

    threshold: Number
    state: Label
    below: list[Label]
    above: list[Label]


@dataclass(frozen=True, repr=False, eq=False)
class Sensitivity(Displayable):
    """The `intervals` of a parameter, rising, with the optimal policy on each."""

    mdp: MDP
    criterion: str
    parameter: Parameter
    intervals: list[Interval]
    exact: bool  # whether the thresholds are fractions
    complete: bool  # false if the search stopped at the thresholds nearest to the current value
    spacing: float | None = None  # where the model was solved at steps: a change undone within one may be missed

    @property
    def precision(self) -> float:
        """The most that any threshold may be off."""
        return max((self.error_between(*pair) for pair in pairwise(self.intervals)), default=0.0)

    def error_between(self, below: Interval, above: Interval) -> float:
        """The most that the threshold between two intervals may be off, as a power of ten."""
        error = max(below.error, above.error, LEAST_ERROR)
        return 0.0 if self.exact else float(f"1e{math.ceil(math.log10(error))}")

    @property
    def thresholds(self) -> list[Number]:
        """The values at which a best action changes. A point past which totals are merely infinite is not one."""
        return [above.low for below, above in pairwise(self.intervals) if len(self.changed_states(below, above))]

    @property
    def changes(self) -> list[Change]:
        """Each state whose best actions change, threshold by threshold."""
        return [
            Change(above.low, self.mdp.states[state], self.best_actions(below, state), self.best_actions(above, state))
            for below, above in pairwise(self.intervals)
            for state in self.changed_states(below, above).tolist()
        ]

    def interval(self, value: Number) -> Interval:
        """The interval that holds a value of the parameter; at a threshold, the one below."""
        low, high = self.intervals[0].low, self.intervals[-1].high
        if not low <= (value := fraction(value) if self.exact and math.isfinite(value) else value) <= high:
            raise ModelError(f"The analysis covers {float(low):g} to {float(high):g}, not {float(value):g}.")
        return next(interval for interval in self.intervals if value <= interval.high)

    def policy(self, value: Number) -> dict[Label, Label]:
        """An optimal policy at a value of the parameter, for the states that have a finite value and an action."""
        return self.policy_on(self.interval(value))

    def policy_on(self, interval: Interval) -> dict[Label, Label]:
        rows = interval.rows
        states = np.flatnonzero(rows != NONE)
        actions = self.mdp.action_labels.array()[self.mdp.action_codes(rows[states])]
        return dict(zip(self.mdp.states.array()[states].tolist(), actions.tolist(), strict=True))

    def best_actions(self, interval: Interval, position: int) -> list[Label]:
        """The actions that are best all over an interval, in the state at a position."""
        first, last = self.mdp.table.offsets[position : position + 2].tolist()
        codes = self.mdp.action_codes(first + np.flatnonzero(interval.best[first:last]))
        return [self.mdp.action_labels[code] for code in codes.tolist()]

    def changed_states(self, below: Interval, above: Interval) -> Array:
        """The positions of the states whose best actions differ between two intervals."""
        states = np.unique(self.mdp.table.owners()[below.best != above.best])
        if not self.exact:  # in floats, ties come and go with the rounding
            states = states[below.rows[states] != above.rows[states]]
        return np.asarray(states[(below.rows[states] != NONE) & (above.rows[states] != NONE)])

    def __repr__(self) -> str:
        shown = ", ".join(f"{float(threshold):.6g}" for threshold in self.thresholds) or "none"
        return f"<Sensitivity, {self.criterion}: thresholds {shown}{'' if self.complete else ' and more'}>"
