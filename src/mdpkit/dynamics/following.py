"""One policy's operator, for compiled rules. It stores as much of the policy's moves as repays the writing."""

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from mdpkit.dynamics.compiled import Counts
from mdpkit.dynamics.simulator import distinct_cells, numbering, write
from mdpkit.dynamics.sizes import most_stored
from mdpkit.errors import RoundingError
from mdpkit.kernels.pace import Pace
from mdpkit.kernels.table import INDEX, NONE, Array, Table
from mdpkit.linalg.solver import ROUNDING
from mdpkit.planning.operators import PolicyOperator
from mdpkit.planning.operators.stored import StoredPolicy, StoredRows

if TYPE_CHECKING:
    from mdpkit.dynamics.operator import RuleOperator

MOST_KEPT = 40_000_000  # entries, for sweeps alone
WRITING = 5  # sweeps through the rules take as long as writing a policy out
SHRINKS = 3  # times, at least, when outcomes with one next state are added up: then stored sweeps are far quicker
QUICK_SOLVE = Pace(10, 10)  # of plain BiCGSTAB; slower equations are written out, to be preconditioned


class RulePolicy(PolicyOperator):
    operator: "RuleOperator"
    _solved: tuple[Array, StoredPolicy] | None = None  # the last policy whose equations were written out

    def chain(self, policy: Array) -> Table:
        """A policy's moves, written out, with no rewards."""
        operator, simulator = self.operator, self.operator.simulator
        rows = write(operator.first, simulator.chance, operator.cells, policy, True, "A policy's matrix")
        successors = rows.cells if operator.covers_grid else numbering(operator.cells, simulator.grid.size)[rows.cells]
        return Table.of(rows.offsets, rows.starts, successors, rows.probabilities, np.zeros(len(rows.pairs.slots)))

    @cached_property
    def rows(self) -> Array:
        """Each state's row in any chain."""
        live = ~self.operator.terminal
        return np.where(live, live.cumsum() - 1, NONE).astype(INDEX)

    def solve(
        self, policy: Array, constants: Array, share: float = ROUNDING, damping: float = 0.0, pace: Pace | None = None
    ) -> Array:
        n, pairs, outcomes = self.operator.simulator.size
        if pace or n * outcomes / max(pairs, 1) > most_stored() / 2:
            return super().solve(policy, constants, share, damping, pace)
        if not self._solved:
            with suppress(RoundingError):
                return super().solve(policy, constants, share, damping, QUICK_SOLVE)
        if not self._solved or not np.array_equal(self._solved[0], policy):
            self._solved = policy, StoredRows(self.chain(policy), self.operator.discount).policy_operator()
        return self._solved[1].solve(self.rows, constants, share, damping)


class StepPolicy(RulePolicy):
    """Sweeps through the rules; or through an earlier policy's chain, and the rules where this one differs from it."""

    _policy: Array | None = None
    _kept: tuple[Array, StoredRows] | None = None
    _changed: Array | None = None  # the states in which the policy differs from the one that is kept
    _spent = 0.0  # sweeps' worth of calls of the rules, since a chain was last written

    @cached_property
    def _worth_keeping(self) -> bool:
        assert self._policy is not None
        operator, stride = self.operator, 1 + len(self._policy) // 1000
        cells, slots = operator.cells[::stride], self._policy[::stride]
        merged = stride * operator.first.count(cells, slots, merge=True).entries.sum()
        unmerged = stride * operator.first.count(cells, slots).entries.sum()
        return bool(merged <= min(MOST_KEPT, unmerged / SHRINKS))

    def apply(self, policy: Array, constants: Array, values: Array) -> Array:
        operator = self.operator
        if policy is not self._policy:
            self._policy, self._changed = policy, np.flatnonzero(policy != self._kept[0]) if self._kept else None
        if self._spent > WRITING and self._worth_keeping:
            self._kept = None  # frees its memory first
            self._kept = policy, StoredRows(self.chain(policy), operator.discount)
            self._changed, self._spent = np.empty(0, np.intp), 0.0
        if not self._kept or self._changed is None:
            self._spent += 1
            return self._follow(slice(None), policy, constants, values)
        result = self._kept[1].follow(self.rows, values)
        result += constants
        if len(self._changed):
            result[self._changed] = self._follow(self._changed, policy, constants, values)
        self._spent += len(self._changed) / len(policy)
        return result

    def _follow(self, states: Array | slice, policy: Array, constants: Array, values: Array) -> Array:
        operator = self.operator
        cells, ahead = operator.cells[states], operator.by_cell(values)
        return operator.first.follow(cells, policy[states], constants[states], ahead, operator.discount)


class DecisionPolicy(RulePolicy):
    """Stores the position that each state's decision leads to, so that a sweep needs only chance, and only there."""

    _policy: Array | None = None

    def apply(self, policy: Array, constants: Array, values: Array) -> Array:
        operator = self.operator
        if policy is not self._policy:
            self._decide(policy)
        if half := operator.simulator.stored_chance:
            worth = StoredRows(half.table, operator.discount).follow(self._rows, operator.by_cell(values))
        else:
            worth = operator.ahead(values, 0, operator.discount)[0][self._reached]
        result: Array = worth.take(self._taken) if len(worth) else operator.zeros()
        result[operator.ends] = 0
        result += constants
        return result

    def _decide(self, policy: Array) -> None:
        operator, positions = self.operator, self.operator.simulator.positions
        assert positions is not None
        live = (~operator.terminal).astype(np.int64)  # one row and one entry each, which spares counting them
        rows = operator.first.write(operator.cells, policy, True, Counts(live, live, live))
        self._policy, self._taken = policy, np.zeros(len(live), np.intp)
        self._reached, self._taken[~operator.terminal] = distinct_cells(rows.cells)
        self._rows = np.searchsorted(positions, self._reached).astype(INDEX)
