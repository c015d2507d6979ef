"""Backups that take the best action to rise along the last axis, and so try only a few actions in each state.

The middle state of a line is solved first. Its action is a ceiling for the states before it and a floor for those
after it, and each half is divided again (Gordon and Qiu's binary monotonicity).
"""

from typing import Any

import numpy as np

from mdpkit.dynamics.compiled import Division
from mdpkit.dynamics.operator import RuleOperator
from mdpkit.dynamics.simulator import Simulator
from mdpkit.errors import ModelError
from mdpkit.kernels.table import INDEX, NONE, Array, largest


class NotMonotoneError(ModelError):
    pass


class MonotoneOperator(RuleOperator):
    """Its states are in the plain order. After each backup, some `watched` states are tried with all their actions."""

    def __init__(self, simulator: Simulator, discount: float, sign: int, watched: int) -> None:
        super().__init__(simulator, discount, sign, plain=True)
        self.watched, self.rng = watched, np.random.default_rng(0)
        self.live = np.flatnonzero(~self.terminal)
        lines = self.simulator.states.cells[self.live] // len(self.simulator.grid.axes[-1])
        order, before, after = _in_turn(lines)
        self.solved = self.live[order]  # the states, in the order in which they are solved
        self.solved_cells = self.cells[self.solved]
        origins = simulator.origins[self.solved] if len(simulator.origins) else np.zeros(len(order), np.int64)
        self.division = Division(np.append(_firsts(lines), len(lines)), before, after, origins)
        self.work = self.policy_work + 3 * len(self.cells) * len(simulator.grid.axes[-1]).bit_length()

    def improve(self, values: Array, held: Array, margin: float, memo: Any) -> tuple[Array, Array, None]:
        ahead, held = self.ahead(values, self.sign, self.discount), held[self.solved] if len(held) else held
        self.extents[0].widen(best := self.first.divide(self.solved_cells, *ahead, self.division, held, margin))
        backed_up, policy = self.zeros(), np.full(len(self.cells), NONE, INDEX)
        backed_up[self.solved], policy[self.solved] = best.q, best.slots
        self._last = (ahead[0].copy(), ahead[1]), backed_up.copy()
        self.check(self.watched)
        return backed_up, policy, None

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


def _firsts(lines: Array) -> Array:
    """Where each line begins, given the line of each state."""
    return np.flatnonzero(np.diff(lines.astype(np.int64), prepend=-1))


def _in_turn(lines: Array) -> tuple[Array, Array, Array]:
    """The order in which to solve the states; and for each in that order, the turns of the solved ones on either side.

    A span's middle comes first, then its lower half, then its upper half. Where there is no state on a side, the turn
    is n below and n + 1 above.
    """
    n, firsts = len(lines), _firsts(lines)
    order, floors, ceilings = np.empty((3, n), np.int64)
    ends, before, after = np.append(firsts[1:], n), np.full(len(firsts), n), np.full(len(firsts), n + 1)
    turns = firsts
    while len(firsts):
        middles = (firsts + ends) // 2
        order[turns], floors[turns], ceilings[turns] = middles, before, after
        lower = np.stack([firsts, middles, before, turns, turns + 1])
        upper = np.stack([middles + 1, ends, turns, after, turns + 1 + middles - firsts])
        halves = np.hstack([lower, upper])
        firsts, ends, before, after, turns = halves[:, halves[0] < halves[1]]
    return order, floors, ceilings
