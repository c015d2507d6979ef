"""The Bellman operator, split over ranks. Arrays cover a block's own states; single numbers cover all states."""

from dataclasses import replace
from functools import cached_property
from itertools import cycle
from typing import Any

import numpy as np

from mdpkit import engine
from mdpkit.distributed.halo import Halo
from mdpkit.graphs.graph import Graph
from mdpkit.kernels.bellman import sweep_repeatedly
from mdpkit.kernels.pace import Pace
from mdpkit.kernels.table import INDEX, NONE, Array, Number, Table, boundaries
from mdpkit.linalg.ilu import factorise
from mdpkit.linalg.krylov import precondition
from mdpkit.linalg.solver import LEVELS, ROUNDING
from mdpkit.linalg.sweeps import PackedPolicy
from mdpkit.linalg.systems import system_of
from mdpkit.planning.operators import Operator, PolicyOperator, Step
from mdpkit.planning.operators.stored import StoredRows
from mdpkit.planning.run import Run


class BlockOperator(Operator):
    def __init__(self, local: StoredRows, halo: Halo) -> None:
        """`local` has the block's own states, and then its ghosts, which are left out here."""
        local = replace(local, table=local.table._replace(offsets=local.table.offsets[: halo.own + 1]))
        self.local, self.halo = local, halo
        self.discount, self.terminal = local.discount, local.terminal
        self.reward_scale, self.work = max(self.all_gather(local.reward_scale)), int(max(self.all_gather(local.work)))

    def all_gather(self, number: Number) -> list[Number]:
        return self.halo.team.all_gather(number)

    def backup(self, values: Array, held: Array | None = None, memo: Any = None) -> Step:
        own = self.local.backup(self.halo.extended(values), held, memo)
        *others, switched = self.halo.team.meet(-own.low, own.high, own.scale, own.rounding, own.switched)
        fall, high, scale, rounding = (float(numbers.max()) for numbers in others)
        measures = -fall, high, self.residual(-fall, high), scale, rounding, int(switched.sum())
        return Step(values, own.backed_up[: self.halo.own], own.policy, *measures, own.memo)

    def rewards(self, policy: Array) -> Array:
        return self.local.rewards(policy)

    def expectation(self, policy: Array, values: Array) -> Array:
        return self.local.expectation(policy, self.halo.extended(values))

    def rounding(self, scale: float) -> Number:
        return max(self.all_gather(self.local.rounding(scale)))

    def remainder(self, values: Array, side: int = 0) -> "BlockOperator":
        return BlockOperator(self.local.remainder(self.halo.extended(values), side), self.halo)

    def stored(self) -> StoredRows | None:
        return self.local if self.halo.team.size == 1 else None

    def solved_whole(self, goal: float) -> tuple[Array, Run]:
        """Values with this residual, from rank 0 solving all the blocks' rows as one table; and how it did that."""
        halo, team, run = self.halo, self.halo.team, Run()
        offsets, starts, successors, *numbers = self.local.table
        states = np.concatenate([np.arange(halo.first, halo.first + halo.own, dtype=INDEX), halo.ghosts])
        own = np.diff(offsets), np.diff(starts), states[successors], *numbers
        actions, outcomes, *entries = map(team.concatenated, own)
        values = np.zeros(0)
        if team.rank == 0:
            whole = StoredRows(Table.of(boundaries(actions), boundaries(outcomes), *entries), self.discount)
            values = run.approach(whole, goal).values
        return team.scattered(values, halo.own), team.shared(run)[0]

    def policy_operator(self) -> PolicyOperator:
        if self.stored():
            return self.local.policy_operator()
        return BlockPolicy(self, int(max(self.all_gather(self.local.policy_operator().work))))

    def relax(self, values: Array, times: int) -> Array:
        """Each rank sweeps its own block in place, with the ghosts of the sweep before."""
        values, orders = self.halo.extended(values.copy()), cycle(self._orders)
        for _ in range(times):
            engine.run(sweep_repeatedly, self.local.leaving, next(orders), values, values, 1, work=self.work)
            self.halo.fill(values)
        return values[: self.halo.own].copy()

    @cached_property
    def _orders(self) -> list[Array]:
        """Successors first, if the block has no large cycle; or else forth and back."""
        if found := Graph(self.halo.squared(self.local.table)).components_up_to(self.halo.own // 2):
            return [found.order[found.order < self.halo.own]]
        forth = np.arange(self.halo.own, dtype=INDEX)
        return [forth, forth[::-1].copy()]


class BlockPolicy(PolicyOperator):
    """BiCGSTAB spans the ranks, and each preconditions its own block (block Jacobi)."""

    operator: BlockOperator

    @cached_property
    def _packed(self) -> PackedPolicy:
        return PackedPolicy(self.operator.local.table, self.operator.discount)

    def apply(self, policy: Array, constants: Array, values: Array) -> Array:
        return self._packed.sweep(policy, constants, self.operator.halo.extended(values), 1)[0]

    def solve(
        self, policy: Array, constants: Array, share: float = ROUNDING, damping: float = 0.0, pace: Pace | None = None
    ) -> Array:
        local, halo = self.operator.local, self.operator.halo
        padded = np.pad(policy, (0, halo.size - halo.own), constant_values=NONE)
        system = system_of(halo.squared(local.table), local.discount, padded)
        # A cheap evaluation cannot afford factors. The matrix's own triangles make symmetric Gauss-Seidel.
        self._factors = system if pace else factorise(system, LEVELS[0].least, LEVELS[0].fill).triangles
        return super().solve(policy, constants, share, damping, pace)

    def precondition(self, policy: Array, constants: Array) -> Array:
        ghosts = 0, len(self._factors.diagonal) - len(constants)
        return precondition(self._factors, np.pad(constants, ghosts))[: len(constants)]
