"""Sweeps a policy that changes."""

import numpy as np

from mdpkit import engine
from mdpkit.kernels import slices as kernels
from mdpkit.kernels.primitives import LANES
from mdpkit.kernels.slices import Slices
from mdpkit.kernels.table import INDEX, Array
from mdpkit.planning.problem import Problem
from mdpkit.planning.systems import UNFILLED, room_for_any_policy


class PackedPolicy:
    """A copy of a policy's rows that sweeps stream through.

    Each state has room for its longest row, so that only the states whose action changed are copied again.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, n = problem, problem.table.n_states
        room = np.append(room_for_any_policy(problem.table), np.zeros(-n % LANES, INDEX))
        widths = np.maximum.reduce([room[lane::LANES] for lane in range(LANES)])
        starts = np.append(0, np.cumsum(LANES * widths, dtype=np.int64))
        entries = np.empty(starts[-1], INDEX), np.empty(starts[-1])
        for array in entries:
            array[starts[n // LANES] :] = 0  # for the lanes that no state fills
        self.slices = Slices(starts, *entries, np.zeros(len(room)))
        self.work = int(starts[-1]) + 2 * n  # of a sweep
        self.policy: Array | None = None
        self._packed = np.full(n, UNFILLED, INDEX)

    def follow(self, policy: Array, values: Array, sweeps: int = 1) -> tuple[Array, float, float]:
        """Some backups of the policy, and the least and greatest change in the last."""
        table, slices = self.problem.table, self.slices
        if policy is not self.policy:
            arguments = table, self.problem.discount, policy, self._packed, slices
            engine.run_split(kernels.pack, slices.starts, *arguments, work=self.work)
            self.policy = policy
        even = np.empty_like(slices.rewards)
        buffers = np.require(values, requirements=["C", "W"]), even, np.empty_like(even) if sweeps > 1 else even
        parts = engine.run_rounds(kernels.follow, slices.starts, sweeps, slices, len(policy), *buffers, work=self.work)
        lows, highs = zip(*parts, strict=True)
        return buffers[2 - sweeps % 2][: len(policy)], min(lows), max(highs)
