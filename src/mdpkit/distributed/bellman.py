"""The problem and its Bellman operator, split over ranks. Arrays cover a block's own states; figures, all states."""

from dataclasses import dataclass, field

import numpy as np

from mdpkit import engine, progress
from mdpkit.distributed.halo import Halo
from mdpkit.kernels.blocks import Peers, set_ghosts_aside
from mdpkit.kernels.parts import Callback
from mdpkit.kernels.table import NONE, Array, Number
from mdpkit.planning.bellman import Bellman, Step
from mdpkit.planning.krylov import iterate
from mdpkit.planning.linear import ROUNDING
from mdpkit.planning.problem import Problem


@dataclass(frozen=True)
class BlockProblem(Problem):
    halo: Halo = field(kw_only=True)

    def pooled(self, figure: Number) -> list[Number]:
        return self.halo.team.pooled(figure)

    def policy_values(self, policy: Array, values: Array) -> Array:
        return super().policy_values(policy, self.halo.extended(values))

    def relative_to(self, values: Array) -> Problem:
        return super().relative_to(self.halo.extended(values))


class BlockBellman(Bellman):
    problem: BlockProblem

    def backup(self, values: Array) -> Step:
        halo = self.problem.halo
        own = super().backup(halo.extended(values))
        lows, *others, switched = halo.team.meet(own.low, own.high, own.scale, own.noise, own.switched)
        high, scale, noise = (float(figures.max()) for figures in others)
        backed_up = own.backed_up[: halo.own]
        return Step(values, backed_up, own.policy, float(lows.min()), high, scale, noise, int(switched.sum()))

    def follow(self, policy: Array, values: Array, sweeps: int) -> tuple[Array, Number]:
        halo = self.problem.halo
        for _ in range(sweeps):
            values, *changes = self.packed.follow(policy, halo.extended(values))
        lows, highs = halo.team.meet(*changes)
        return values, self.residual(float(lows.min()), float(highs.max()))

    def accumulate(self, policy: Array, rewards: Array, reduction: float = ROUNDING) -> Array:
        """By BiCGSTAB over all ranks; or where that stalls, by sweeps, which cannot."""
        halo, reduction = self.problem.halo, max(reduction, ROUNDING)
        system = self.equations.of(policy)
        engine.run(set_ghosts_aside, system, work=len(system.weights))
        solution = iterate(system, rewards, reduction, _peers(halo))
        if solution is not None and all(self.problem.pooled(np.isfinite(solution).all())):
            return solution
        return self._swept(policy, rewards, reduction)

    def _swept(self, policy: Array, rewards: Array, reduction: float) -> Array:
        paid = np.zeros(len(self.table.rewards))
        paid[policy[policy != NONE]] = rewards[policy != NONE]
        bellman = BlockBellman(self.problem.paying(paid))
        values, first = bellman.follow(policy, self.problem.zeros(), 1)
        earlier, residual = np.inf, first
        while reduction * first < residual < earlier:  # only rounding can keep it from falling
            earlier, (values, residual) = residual, bellman.follow(policy, values, 1)
            progress.report(f"evaluating a policy: the residual is down to {residual / first:.1e}")
        return values


def _peers(halo: Halo) -> Peers:
    term, vector = np.empty(1), np.empty(halo.size)
    add_up = Callback(lambda _: term.fill(sum(halo.team.pooled(term[0]))))
    return Peers(add_up, term, Callback(lambda _: halo.fill(vector)), vector)
