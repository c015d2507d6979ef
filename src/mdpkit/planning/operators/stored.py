"""The operator of a table."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from mdpkit import engine
from mdpkit.errors import RoundingError
from mdpkit.graphs.graph import Graph
from mdpkit.graphs.subtables import chain_of, isolate
from mdpkit.kernels import bellman as kernels
from mdpkit.kernels.pace import Pace
from mdpkit.kernels.table import INDEX, NONE, Array, Number, Table, frozen, largest, pick
from mdpkit.linalg import krylov
from mdpkit.linalg.solver import ROUNDING, TOO_LONG, LinearSolver
from mdpkit.linalg.sweeps import PackedPolicy
from mdpkit.linalg.systems import ChangingSystem
from mdpkit.models.checks import UNIT
from mdpkit.planning.operators import Operator, PolicyOperator, Step

MARGIN = 1 / 8  # of the allowance for rounding: a smaller gain does not change an action, or ties would cycle
LONG_ROW = 6  # entries; shorter rows cost no more to compute than to eliminate
ADVANTAGE_ROUNDOFF = 256 * UNIT  # of a compensated sum, whose probabilities may stand for nearby fractions


@dataclass(frozen=True, eq=False)
class StoredRows(Operator):
    """A table at a discount, and how far its floats may stray from the model that they stand for.

    A policy holds the row that each state takes, or NONE.
    """

    table: Table
    discount: Number
    roundoff: float = 100 * UNIT  # the relative error of an expectation over a row
    reward_error: float = 0.0
    always_ends: bool = False  # whether every policy is known to end

    @cached_property
    def terminal(self) -> Array:  # type: ignore[override]
        return self.table.terminal

    @cached_property
    def reward_scale(self) -> Number:
        return largest(self.table.rewards)

    @cached_property
    def small_reward(self) -> float:
        """A size that nearly all the rewards exceed, apart from those that are 0."""
        paid = abs(self.table.rewards[self.table.rewards != 0])
        return float(np.quantile(paid[:: len(paid) // 10_000 + 1], 0.05)) if len(paid) else 0.0

    @property
    def work(self) -> int:  # type: ignore[override]
        return self.table.size

    @property
    def exact(self) -> bool:
        return self.table.exact

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.table)

    def stored(self) -> Self:
        return self

    def backup(self, values: Array, held: Array | None = None, memo: Any = None) -> Step:
        table, before = self.table, largest(values)
        result, policy = np.empty_like(values), np.full(table.n_states, NONE, INDEX) if held is None else held.copy()
        rows, memo = self._rows(values, policy, self.rounding(before), memo)
        if not before:  # with nothing to expect, the outcomes need not be read
            rows = rows._replace(table=table._replace(starts=frozen(np.zeros(len(table.starts), INDEX))))
        arguments = rows, values, 0 if self.exact else MARGIN * self.rounding(before), result, policy
        parts = engine.run_split(kernels.backup, table.offsets, *arguments, work=self.work)
        lows, highs, scales, switched = zip(*parts, strict=True)
        low, high, scale = min(lows), max(highs), max(before, *scales)
        rounding = 0 if self.exact else (1 + MARGIN) * self.rounding(scale + (MARGIN * abs(memo.rise) if memo else 0))
        return Step(values, result, policy, low, high, self.residual(low, high), scale, rounding, sum(switched), memo)

    def _rows(self, values: Array, policy: Array, rounding: float, memo: Any) -> tuple[Any, Any]:
        """How a backup gets each Q, and what it leaves for the next."""
        table = self.table
        if self.exact or not table.n_states < len(table.rewards) <= len(table.successors) / LONG_ROW:
            return kernels.Stored(table, self.discount), None
        memo = memo or _Ceilings(self)
        return memo.rows(values, policy, rounding), memo

    def rewards(self, policy: Array) -> Array:
        return pick(self.table.rewards, policy, 0)

    def expectation(self, policy: Array, values: Array) -> Array:
        return self._moves.follow(policy, values)

    @cached_property
    def _moves(self) -> "StoredRows":
        return _unpaid(self.table)

    def follow(self, policy: Array, values: Array) -> Array:
        """The Q of any rows."""
        table, result = self.table, np.empty(len(policy), self.table.rewards.dtype)
        work = table.size * len(policy) // max(len(table.rewards), 1)
        engine.run_split(kernels.row_values, len(policy), table, self.discount, values, policy, result, work=work)
        return result

    def changes(self, policy: Array, values: Array) -> Array:
        result, work = np.empty_like(values), self.table.size * len(policy) // max(len(self.table.rewards), 1)
        arguments = self.table, self.discount, self.shortfall, values, policy, result
        engine.run_split(kernels.policy_advantages, len(policy), *arguments, work=work)
        return result

    def action_values(self, values: Array) -> Array:
        """The Q of every row."""
        table, result = self.table, np.empty_like(self.table.rewards)
        engine.run_split(kernels.action_values, table.starts, table, self.discount, values, result, work=table.size)
        return result

    def rounding(self, scale: float) -> Number:
        # Only a row that can win matters, and its reward is at most twice the scale.
        return 0 if self.exact else self.roundoff * (scale + min(self.reward_scale, 2 * scale)) + self.reward_error

    def policy_operator(self) -> "StoredPolicy":
        return StoredPolicy(self)

    def sweep(self, values: Array, times: int, in_place: bool = False) -> Array:
        even, rows = values.copy(), kernels.Stored(self.table, self.discount)
        odd, order = even if in_place else values.copy(), np.empty(0, INDEX)
        engine.run(kernels.sweep_repeatedly, rows, order, even, odd, times, work=times * self.table.size)
        return odd if times % 2 else even

    def relax(self, values: Array, times: int) -> Array:
        """Gauss-Seidel, forth and back by turns."""
        values, orders = values.copy(), (np.empty(0, INDEX), np.arange(len(values), dtype=INDEX)[::-1].copy())
        for turn in range(times):
            engine.run(
                kernels.sweep_repeatedly, self.leaving, orders[turn % 2], values, values, 1, work=self.table.size
            )
        return values

    @property
    def leaving(self) -> kernels.Leaving:
        return kernels.Leaving(self.table, self.discount, self.shortfall)

    def proper(self, policy: Array, fallback: Array | None = None) -> Array:
        if self.discount < 1 or self.always_ends or (ends := self.may_end(policy)).all():
            return policy
        return np.where(ends, policy, self.ending_policy if fallback is None else fallback)

    def may_end(self, policy: Array) -> Array:
        """Whether a policy has a chance to end from each state."""
        return Graph(chain_of(self.table, policy)).reach(self.terminal).found

    @cached_property
    def ending_policy(self) -> Array:
        return self.graph.towards(self.graph.reach(self.terminal))

    def remainder(self, values: Array, side: int = 0) -> Self:
        """Each row pays its advantage."""
        rewards, errors = self.advantages(values)
        if side:
            return self.paying(rewards + side * (errors + 2 * self.roundoff * abs(rewards)), reward_error=0.0)
        return self.paying(rewards, reward_error=0.0 if self.exact else float(errors.max(initial=0)))

    def advantages(self, values: Array) -> tuple[Array, Array]:
        """Q(s, a) - V(s) for each row, and its error apart from a share `roundoff` of its own size."""
        table, rewards, sizes = self.table, np.empty_like(self.table.rewards), np.empty_like(self.table.rewards)
        arguments = table, self.discount, self.shortfall, values, rewards, sizes
        engine.run_split(kernels.advantages, table.offsets, *arguments, work=table.size)
        if self.exact:
            return rewards, sizes
        summed = UNIT * np.diff(table.starts) * np.minimum(abs(table.rewards), sizes)  # a reward is a plain sum
        return rewards, self.reward_error + min(2 * self.roundoff, ADVANTAGE_ROUNDOFF) * sizes + summed

    def paying(self, rewards: Array, **changes: Any) -> Self:
        """The same moves with other rewards."""
        twin = replace(self, table=self.table.paying(rewards), **changes)
        twin.__dict__["graph"] = self.graph
        return twin

    def on(self, table: Table) -> "StoredRows":
        """Rows made from these."""
        return (
            self
            if table is self.table
            else StoredRows(table, self.discount, self.roundoff, self.reward_error, self.always_ends)
        )

    def isolate(self, states: Array, values: Array) -> tuple["StoredRows", Array]:
        """The problem on some states, and the rows that it is made of.

        Leaving those states pays the value of the state reached, and leads to one more state, which is terminal.
        """
        part, rows = isolate(self.table, states, values, self.discount)
        return self.on(part), rows

    def renumbered(self, order: Array) -> tuple["StoredRows", Array]:
        """The same problem with its states in this order, and the rows that it is made of."""
        _, rows, graph = self.graph.renumbered(order)
        copy = self.on(graph.table.paying(self.table.rewards.take(rows)))
        copy.__dict__["graph"] = graph
        return copy, rows

    def in_floats(self) -> "StoredRows":
        table = self.table
        return StoredRows(Table.of(*table[:3], *(array.astype(float) for array in table[3:])), float(self.discount))


class _Ceilings:
    """For action elimination. No Q rises by more than the values do, so a row that was far behind still loses."""

    def __init__(self, operator: StoredRows) -> None:
        self.operator, self.ceilings, self.rise = operator, np.full(len(operator.table.rewards), np.inf), 0.0
        self.floors = np.empty(operator.table.n_states)
        self.last: tuple[Array, Array] | None = None  # the values of the last backup, and its policy

    def rows(self, values: Array, policy: Array, rounding: float) -> kernels.Eliminating:
        operator = self.operator
        if self.last:
            self.rise += operator.discount * float((values - self.last[0]).max()) + 2 * rounding
        known = self.last[1] if self.last else np.full(len(policy), NONE, INDEX)
        self.last = values, policy
        return kernels.Eliminating(operator.table, operator.discount, self.ceilings, self.rise, known, self.floors)


class StoredPolicy(PolicyOperator):
    """Copies the policy's rows: packed for sweeps, or as a matrix to solve."""

    operator: StoredRows

    def __init__(self, operator: StoredRows) -> None:
        table = operator.table
        super().__init__(operator, table.n_states * (2 + len(table.successors) // max(len(table.rewards), 1)))
        self._solver = LinearSolver()
        self._solved = np.empty(0, INDEX)  # the policy that the solver had last

    @cached_property
    def packed(self) -> PackedPolicy:
        return PackedPolicy(self.operator.table, self.operator.discount)

    @cached_property
    def _systems(self) -> ChangingSystem:
        return ChangingSystem(self.operator.table, self.operator.discount)

    def sweep(self, policy: Array, constants: Array, values: Array, times: int) -> tuple[Array, float]:
        values, low, high = self.packed.sweep(policy, constants, values, times)
        return values, self.operator.residual(low, high)

    def solve(
        self, policy: Array, constants: Array, share: float = ROUNDING, damping: float = 0.0, pace: Pace | None = None
    ) -> Array:
        system = self._systems.of(policy)
        system = system._replace(diagonal=system.diagonal + damping) if damping else system
        if not pace:
            same, self._solved = np.array_equal(policy, self._solved), policy
            return self._solver.solve(system, constants, share, same)
        if not system.diagonal.all() or (solution := krylov.with_gauss_seidel(system, constants, share, pace)) is None:
            raise RoundingError(TOO_LONG)
        return solution


def _unpaid(table: Table) -> StoredRows:
    return StoredRows(table.paying(np.zeros(len(table.rewards), table.rewards.dtype)), 1 if table.exact else 1.0)


def expectations(table: Table, values: Array) -> Array:
    """The expected value of each row's successor."""
    return _unpaid(table).action_values(values)
