"""The Bellman operator, split over ranks. Arrays cover a block's own states; single numbers cover all states."""

from functools import cached_property
from itertools import cycle
from typing import Any

import numpy as np

from mdpkit import engine
from mdpkit.distributed.halo import Halo
from mdpkit.graphs.graph import Graph
from mdpkit.kernels.bellman import sweep_repeatedly
from mdpkit.kernels.linear import System
from mdpkit.kernels.table import INDEX, NONE, Array, Number
from mdpkit.linalg.ilu import factorise
from mdpkit.linalg.krylov import precondition
from mdpkit.linalg.solver import LEVELS
from mdpkit.linalg.sweeps import PackedPolicy
from mdpkit.linalg.systems import system_of
from mdpkit.planning.operators import Operator, PolicyOperator, Step
from mdpkit.planning.operators.stored import StoredRows


class BlockOperator(Operator):
    def __init__(self, local: StoredRows, halo: Halo) -> None:
        """`local` has the rows of the block's own states, with columns for the ghosts too."""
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

    def policy_operator(self) -> "BlockPolicy":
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
    """BiCGSTAB spans the ranks, and each preconditions its own block with incomplete factors (block Jacobi)."""

    operator: BlockOperator
    _factored: tuple[Array, System] | None = None

    @cached_property
    def _packed(self) -> PackedPolicy:
        return PackedPolicy(self.operator.local.table, self.operator.discount)

    def apply(self, policy: Array, constants: Array, values: Array) -> Array:
        return self._packed.sweep(policy, constants, self.operator.halo.extended(values), 1)[0]

    def precondition(self, policy: Array, constants: Array) -> Array:
        local, halo = self.operator.local, self.operator.halo
        ghosts = 0, halo.size - halo.own
        if not self._factored or self._factored[0] is not policy:
            system = system_of(halo.squared(local.table), local.discount, np.pad(policy, ghosts, constant_values=NONE))
            self._factored = policy, factorise(system, *LEVELS[0][:2]).triangles
        return precondition(self._factored[1], np.pad(constants, ghosts))[: halo.own]
