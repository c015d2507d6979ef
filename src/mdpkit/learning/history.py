"""How the episodes of a run went."""

from typing import NamedTuple

import numpy as np

from mdpkit.kernels.learning.loop import CUT_SHORT, EPISODES, STEPS, EpisodeLog
from mdpkit.kernels.table import Array
from mdpkit.rational import signed

MOST_POINTS = 2**20


class Curve(NamedTuple):
    """A point for each finished episode, in order. After a million, each is the mean of `episodes_each` in a row."""

    steps: Array  # taken by the end of the episode
    returns: Array
    lengths: Array
    episodes_each: int = 1

    @property
    def episodes(self) -> Array:
        """How many had finished at each point."""
        return np.arange(1, len(self.returns) + 1) * self.episodes_each

    def smoothed(self, marks: Array, clock: str = "steps") -> Array:
        """The mean return of the episodes that ended since the mark before; where none did, the last such mean."""
        if not len(self.returns):
            return np.full(len(marks), np.nan)
        ends = np.maximum(np.searchsorted(getattr(self, clock), marks, side="right"), 1)
        distinct = np.unique(ends)
        begins = np.concatenate([[0], distinct[:-1]])
        means = np.add.reduceat(self.returns[: distinct[-1]], begins) / (distinct - begins)
        return np.asarray(means[np.searchsorted(distinct, ends)])


class History:
    """Owns the loop's log, and keeps room in it."""

    def __init__(self, most_points: int = MOST_POINTS) -> None:
        self.most_points = most_points
        by_episode = np.zeros(256, int), np.zeros(256), np.zeros(256, int), np.full(256, -1)
        self.log = EpisodeLog(np.zeros(6, int), np.zeros(3), *by_episode, 0)

    @property
    def steps(self) -> int:
        return int(self.log.counts[STEPS])

    @property
    def episodes(self) -> int:
        return int(self.log.counts[EPISODES])

    @property
    def cut_short(self) -> int:
        return int(self.log.counts[CUT_SHORT])

    def recent_return(self) -> float | None:
        returns = self.log.returns[: self.episodes >> self.log.group_bits][-100:]
        return float(returns.mean()) / 2**self.log.group_bits if len(returns) else None

    def make_room(self) -> int:
        """The count of episodes that the log can now reach."""
        counts, score, ends, returns, lengths, first_rows, group_bits = self.log
        if self.episodes >> group_bits == (size := len(returns)):
            if size >= self.most_points:
                ends, returns, lengths = ends[1::2], returns[::2] + returns[1::2], lengths[::2] + lengths[1::2]
                first_rows, group_bits = first_rows[1::2], group_bits + 1
            ends, returns, lengths = (np.pad(array, (0, len(array))) for array in (ends, returns, lengths))
            first_rows = np.pad(first_rows, (0, len(first_rows)), constant_values=-1)
            self.log = EpisodeLog(counts, score, ends, returns, lengths, first_rows, group_bits)
        return len(returns) << group_bits

    def first_rows(self) -> Array:
        """For each point of the curve, the row of Q that its episode took first; -1 if none is known."""
        return self.log.first_rows[: self.episodes >> self.log.group_bits]

    def curve(self, sign: int) -> Curve:
        _, _, ends, returns, lengths, _, group_bits = self.log
        full, each = self.episodes >> group_bits, 2**group_bits
        lengths = lengths[:full] / each if group_bits else lengths[:full].copy()
        return Curve(ends[:full].copy(), signed(sign, returns[:full] / each), lengths, each)
