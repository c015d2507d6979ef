"""Backups that take the best action to rise along the last axis, and so try only a few actions in each state.

The middle state of a line is solved first. Its action is a ceiling for the states before it and a floor for those
after it, and each half is divided again (Gordon and Qiu's binary monotonicity).
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mdpkit.dynamics.operator import RuleOperator
from mdpkit.dynamics.simulator import Simulator
from mdpkit.errors import ModelError
from mdpkit.kernels.table import INDEX, NONE, Array, largest

FAR = 2**40  # beyond any action


class NotMonotoneError(ModelError):
    pass


class MonotoneOperator(RuleOperator):
    """Its states are in the plain order. After each backup, some `watched` states are tried with all their actions."""

    def __init__(self, simulator: Simulator, discount: float, sign: int, watched: int) -> None:
        super().__init__(simulator, discount, sign, plain=True)
        self.watched, self.rng = watched, np.random.default_rng(0)
        self.live = np.flatnonzero(~self.terminal)
        lines = self.simulator.states.cells[self.live] // len(self.simulator.grid.axes[-1])
        self.levels = [
            (states, self.cells[states], *others) for states, *others in _levels(self.live, lines, len(self.cells))
        ]
        self.work = self.policy_work + 3 * len(self.cells) * len(self.levels)

    def improve(self, values: Array, held: Array, margin: float, memo: Any) -> tuple[Array, Array, None]:
        ahead = self.ahead(values, self.sign, self.discount)
        backed_up, policy = self._divide(ahead, held, margin)
        self._last = (ahead[0].copy(), ahead[1]), backed_up.copy()
        self.check(self.watched)
        return backed_up, policy, None

    def _divide(self, ahead: tuple[Array, tuple[float, float]], held: Array, margin: float) -> tuple[Array, Array]:
        n, origins = len(self.cells), self.simulator.origins
        values, policy, actions = np.zeros(n), np.full(n, NONE, INDEX), np.empty(n + 2, np.int64)
        actions[n:] = -FAR, FAR  # of the neighbours that a line's ends lack
        for states, cells, before, after in self.levels:
            origin = origins[states] if len(origins) else 0
            floor, ceiling = actions[before], actions[after]
            window = tuple((each - origin).clip(0, NONE - 1) for each in (floor, np.maximum(floor, ceiling)))
            best = self.best(cells, ahead, window, held[states] if len(held) else held, margin)
            if len(lost := np.flatnonzero(best.slots == NONE)):  # no action in the window is allowed
                best.q[lost], best.slots[lost] = self.best(cells[lost], ahead)[:2]
            values[states], policy[states], actions[states] = best.q, best.slots, best.slots.astype(np.int64) + origin
        return values, policy

    def check(self, count: int) -> int:
        """Refuse unless the last backup is right in a sample of the states. Gives the size of the sample."""
        ahead, backed_up = self._last
        if not (count := min(count, len(self.live))):
            return 0
        states = self.live[((np.arange(count) + self.rng.random()) * len(self.live) / count).astype(int)]
        missed = self.best(self.cells[states], ahead).q - backed_up[states]
        if missed.max() > 4 * self.rounding(largest(backed_up)):
            state, axis = self.simulator.states[states[missed.argmax()]], self.simulator.grid.names[-1]
            raise NotMonotoneError(
                f"The best action does not rise with {axis!r}: in state {state!r}, one that a monotone policy would not"
                f' take is better by {missed.max():.2g}. Leave out assume="monotone".'
            )
        return count


def _levels(states: Array, lines: Array, n: int) -> Iterator[tuple[Array, Array, Array]]:
    """The states to solve in each round, and for each the solved ones on either side: n and n + 1 if there are none."""
    firsts = np.flatnonzero(np.diff(lines.astype(np.int64), prepend=-1))
    ends, before, after = np.append(firsts[1:], len(lines)), np.full(len(firsts), n), np.full(len(firsts), n + 1)
    while len(firsts):
        middles = (firsts + ends) // 2
        yield (solved := states[middles]), before, after
        halves = (firsts, middles + 1), (middles, ends), (before, solved), (solved, after)
        firsts, ends, before, after = (np.column_stack(pair).ravel() for pair in halves)
        left = firsts < ends
        firsts, ends, before, after = firsts[left], ends[left], before[left], after[left]
