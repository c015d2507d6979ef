"""Sweeps a policy that changes."""

import numpy as np

from mdpkit import engine
from mdpkit.kernels import slices as kernels
from mdpkit.kernels.primitives import LANES
from mdpkit.kernels.slices import Slices
from mdpkit.kernels.table import INDEX, Array, Table
from mdpkit.linalg.systems import UNFILLED, room_for_any_policy

RAGGED = 2  # times the usual row of a slice, beyond which its longest makes packing it a waste
SPARE = 6  # entries, that may be wasted anyway


class PackedPolicy:
    """A copy of a policy's rows that sweeps stream through, in the sliced ELLPACK layout.

    Each state has room for its longest row, so that only the states whose action changed are copied again.
    """

    def __init__(self, table: Table, discount: float) -> None:
        longest, usual = _row_lengths_by_slice(table)
        fits = longest <= RAGGED * usual + SPARE
        fits[table.n_states // LANES :] = False  # a last slice that is not full
        starts = np.append(0, np.cumsum(LANES * longest * fits, dtype=np.int64))
        entries = np.empty(starts[-1], INDEX), np.empty(starts[-1])
        self._slices = Slices(table, float(discount), np.full(table.n_states, UNFILLED, INDEX), starts, *entries)
        self._costs = np.append(0, np.cumsum(LANES * (2 + np.where(fits, longest, 2 * usual)), dtype=np.int64))
        self._policy: Array | None = None

    def sweep(self, policy: Array, constants: Array, values: Array, times: int) -> tuple[Array, float, float]:
        """The values after some sweeps, and the least and greatest change in the last."""
        work = int(self._costs[-1])
        if policy is not self._policy:
            engine.run_split(kernels.pack, self._costs, policy, self._slices, work=work)
            self._policy = policy
        even = np.empty(len(policy))
        buffers = np.require(values, requirements=["C", "W"]), even, np.empty_like(even) if times > 1 else even
        parts = engine.run_rounds(kernels.follow, self._costs, times, self._slices, constants, *buffers, work=work)
        lows, highs = zip(*parts, strict=True)
        return buffers[2 - times % 2], min(lows), max(highs)


def _row_lengths_by_slice(table: Table) -> tuple[Array, Array]:
    """The greatest and the mean."""
    room = np.append(room_for_any_policy(table), np.zeros(-table.n_states % LANES, INDEX))
    firsts = np.append(table.offsets[:-1:LANES], table.offsets[-1])
    longest = np.maximum.reduce([room[lane::LANES] for lane in range(LANES)]).astype(np.int64)
    return longest, np.diff(table.starts[firsts]) // np.maximum(np.diff(firsts), 1)
