"""The operator of the soft maximum: V = s log sum exp(Q / s)."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from mdpkit.errors import RoundingError
from mdpkit.kernels.pace import Pace
from mdpkit.kernels.table import INDEX, NONE, Array, Number, Table, boundaries
from mdpkit.linalg.solver import ROUNDING, TOO_LONG
from mdpkit.models.checks import UNIT
from mdpkit.planning.operators import Operator, PolicyOperator, Step
from mdpkit.planning.operators.stored import StoredRows, expectations

DENSE_STATES = 300  # up to here, and up to so many transitions, NumPy alone is quicker than loading compiled code
DENSE_WORK = 100_000
CHANGED = 0.01  # a state counts as switched if a probability moves by more


class SoftMaximum(Operator):
    """A policy holds the probability of each row, and earns `scale` times its entropy besides its rewards."""

    def __init__(self, rows: StoredRows, scale: float) -> None:
        self.rows, self.scale, table = rows, scale, rows.table
        self.discount, self.terminal, self.work = rows.discount, rows.terminal, rows.work
        self.acting = ~self.terminal
        self.firsts, self.counts = table.offsets[:-1][self.acting].astype(np.intp), np.diff(table.offsets)
        self.most_actions = int(self.counts.max(initial=1))
        self.most_bonus = scale * math.log(max(self.most_actions, 1))
        self.reward_scale = rows.reward_scale + self.most_bonus
        self.is_small = table.n_states <= DENSE_STATES and 0 < len(table.successors) <= DENSE_WORK

    def backup(self, values: Array, held: Array | None = None, memo: Any = None) -> Step:
        backed_up, logarithms = self.soft_maximum(self.action_values(values))
        policy = np.exp(logarithms)
        switched = len(values) if held is None else np.count_nonzero(abs(policy - held) > CHANGED) // 2
        return self.step(values, backed_up, policy, int(switched))

    def soft_maximum(self, q: Array) -> tuple[Array, Array]:
        """Each state's value, and the logarithm of each row's probability."""
        best = self._by_state(np.maximum, q)
        with np.errstate(over="ignore"):
            behind = (q - np.repeat(best, self.counts)) / self.scale  # at most 0, so that `exp` cannot overflow
        bonus = np.log(self.sums(np.exp(behind)) + self.terminal)
        return best + self.scale * bonus, behind - np.repeat(bonus, self.counts)

    def action_values(self, values: Array) -> Array:
        if self.is_small:
            return np.asarray(self.rows.table.rewards + self.discount * self.row_expectations(values))
        return self.rows.action_values(values)

    def row_expectations(self, values: Array) -> Array:
        table = self.rows.table
        if self.is_small:
            return np.add.reduceat(table.probabilities * values[table.successors], table.starts[:-1].astype(np.intp))
        return expectations(table, values)

    def sums(self, numbers: Array) -> Array:
        """Over each state's rows."""
        return self._by_state(np.add, numbers)

    def _by_state(self, operation: np.ufunc, numbers: Array) -> Array:
        result = np.zeros(len(self.terminal))
        result[self.acting] = operation.reduceat(numbers, self.firsts)
        return result

    def rewards(self, policy: Array) -> Array:
        return self.sums(policy * (self.rows.table.rewards - self.scale * np.log(policy + (policy == 0))))

    def expectation(self, policy: Array, values: Array) -> Array:
        return self.sums(policy * self.row_expectations(values))

    def rounding(self, scale: float) -> Number:
        # Each Q counts by its probability, and on that average it lies within the bonus of the value.
        summing = (self.most_actions + 16) * UNIT * (self.scale + self.most_bonus) if self.most_actions > 1 else 0
        return self.rows.rounding(scale + self.most_bonus) + 4 * UNIT * scale + summing

    def remainder(self, values: Array, side: int = 0) -> "SoftMaximum":
        return SoftMaximum(self.rows.remainder(values, side), self.scale)

    def policy_operator(self) -> "SoftPolicy":
        return SoftPolicy(self)

    @cached_property
    def cells(self) -> Array:
        """Where each entry of the table lies in a dense matrix of states."""
        table = self.rows.table
        return np.asarray(np.repeat(table.owners(), np.diff(table.starts)) * table.n_states + table.successors, np.intp)


class SoftPolicy(PolicyOperator):
    """Works on the Markov chain in which each state's rows are weighted and joined."""

    operator: SoftMaximum

    def __init__(self, operator: SoftMaximum) -> None:
        super().__init__(operator)
        self._policy: Array | None = None  # that `_chain` is for
        self._rows = np.where(operator.acting, boundaries(operator.acting)[:-1], INDEX(NONE))

    def sweep(self, policy: Array, constants: Array, values: Array, times: int) -> tuple[Array, float]:
        return self._chain_of(policy).sweep(self._rows, constants, values, times)

    def solve(
        self, policy: Array, constants: Array, share: float = ROUNDING, damping: float = 0.0, pace: Pace | None = None
    ) -> Array:
        """`constants` may also have a column for each of several systems."""
        if self.operator.is_small:
            n = len(constants)
            matrix: Array = np.bincount(self.operator.cells, -self.operator.discount * self._chances(policy), n * n)
            matrix[:: n + 1] += 1 + damping
            try:
                return np.linalg.solve(matrix.reshape(n, n), constants)
            except np.linalg.LinAlgError:
                raise RoundingError(TOO_LONG) from None
        if constants.ndim == 2:
            return np.transpose([self.solve(policy, each.copy(), share, damping, pace) for each in constants.T])
        return self._chain_of(policy).solve(self._rows, constants, share, damping, pace)

    def _chances(self, policy: Array) -> Array:
        table = self.operator.rows.table
        return np.asarray(table.probabilities * np.repeat(policy, np.diff(table.starts)))

    def _chain_of(self, policy: Array) -> PolicyOperator:
        if policy is not self._policy:
            soft, table = self.operator, self.operator.rows.table
            starts = np.append(table.starts[soft.firsts], table.starts[-1])
            chain = Table.of(
                boundaries(soft.acting), starts, table.successors, self._chances(policy), np.zeros(len(soft.firsts))
            )
            self._policy, self._chain = policy, soft.rows.on(chain).policy_operator()
        return self._chain
