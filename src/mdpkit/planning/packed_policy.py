"""Sweeps a policy that changes."""

import numpy as np

from mdpkit import engine
from mdpkit.kernels import slices as kernels
from mdpkit.kernels.primitives import LANES
from mdpkit.kernels.slices import Slices
from mdpkit.kernels.table import INDEX, Array, Table
from mdpkit.planning.problem import Problem
from mdpkit.planning.systems import UNFILLED, room_for_any_policy

RAGGED = 2  # times the usual row of a slice, beyond which its longest makes packing it a waste
SPARE = 6  # entries, that may be wasted anyway


class PackedPolicy:
    """A copy of a policy's rows that sweeps stream through.

    Each state has room for its longest row, so that only the states whose action changed are copied again.
    """

    def __init__(self, problem: Problem) -> None:
        table, n = problem.table, problem.table.n_states
        longest, usual = _row_lengths_by_slice(table)
        fits = longest <= RAGGED * usual + SPARE
        starts = np.append(0, np.cumsum(LANES * longest * fits, dtype=np.int64))
        entries = np.empty(starts[-1], INDEX), np.empty(starts[-1])
        for array in entries:
            array[starts[n // LANES] :] = 0  # for the lanes that no state fills
        rows, rewards = np.full(n, UNFILLED, INDEX), np.zeros(LANES * len(fits))
        self.slices = Slices(table, float(problem.discount), rows, starts, *entries, rewards)
        self._costs = np.append(0, np.cumsum(LANES * (2 + np.where(fits, longest, 2 * usual)), dtype=np.int64))
        self.work = int(self._costs[-1])  # of a sweep
        self.policy: Array | None = None

    def follow(self, policy: Array, values: Array, sweeps: int = 1) -> tuple[Array, float, float]:
        """Some backups of the policy, and the least and greatest change in the last."""
        if policy is not self.policy:
            engine.run_split(kernels.pack, self._costs, policy, self.slices, work=self.work)
            self.policy = policy
        even = np.empty_like(self.slices.rewards)
        buffers = np.require(values, requirements=["C", "W"]), even, np.empty_like(even) if sweeps > 1 else even
        parts = engine.run_rounds(kernels.follow, self._costs, sweeps, self.slices, *buffers, work=self.work)
        lows, highs = zip(*parts, strict=True)
        return buffers[2 - sweeps % 2][: len(policy)], min(lows), max(highs)


def _row_lengths_by_slice(table: Table) -> tuple[Array, Array]:
    """The greatest and the mean."""
    room = np.append(room_for_any_policy(table), np.zeros(-table.n_states % LANES, INDEX))
    firsts = np.append(table.offsets[:-1:LANES], table.offsets[-1])
    longest = np.maximum.reduce([room[lane::LANES] for lane in range(LANES)]).astype(np.int64)
    return longest, np.diff(table.starts[firsts]) // np.maximum(np.diff(firsts), 1)
