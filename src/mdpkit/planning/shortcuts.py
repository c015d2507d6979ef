"""Keeps up what lets each backup of a solve skip work without changing its result."""

import numpy as np

from mdpkit.kernels.bellman import Shortcuts
from mdpkit.kernels.table import INDEX, Array, frozen
from mdpkit.planning.problem import Problem

SCREENING_WIDTH = 6  # shorter rows cost no more to compute than to rule out
NOTHING = np.empty(0)
NO_INDICES = frozen(np.empty(0, INDEX))
NO_SHORTCUTS = Shortcuts(NOTHING, 0.0, NO_INDICES, NOTHING, NOTHING)


class ShortcutKeeper:
    """Takes each shared distribution's expectation once; or else eliminates actions.

    No Q can have risen by more than the values have, so a row that was far enough behind still loses.
    """

    def __init__(self, problem: Problem) -> None:
        table, self.sharing, self.discount = problem.table, problem.sharing, problem.discount
        rows = len(table.rewards)
        screening = table.n_states < rows <= len(table.successors) / SCREENING_WIDTH and not (
            self.sharing or table.exact
        )
        self.work = 2 * rows if self.sharing else table.size
        self._ceilings = np.full(rows if screening else 0, np.inf)
        self._expected = np.empty(rows if self.sharing else 0)
        self._rise = 0.0
        self._last: Array | None = None

    def for_values(self, values: Array, noise: float) -> Shortcuts:
        if self.sharing:
            self._expected[self.sharing.names] = Problem(self.sharing.distinct, 1.0).action_values(values)
        elif len(self._ceilings):
            if self._last is not None:
                self._rise += self.discount * float((values - self._last).max()) + 2 * noise
            self._last = values
        return Shortcuts(
            self._ceilings, self._rise, self.sharing.kinds if self.sharing else NO_INDICES, self._expected, NOTHING
        )
