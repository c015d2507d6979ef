"""How an observation becomes a state. `time` is the step of the episode at which it was made."""

from typing import NamedTuple

from mdpkit.kernels.learning.values import Values, unsigned
from mdpkit.kernels.parts import takes_parts
from mdpkit.kernels.table import Array


class Numbered(NamedTuple):
    """The observation is the state's number."""

    def encode(self, observation: Array, time: int) -> int:
        return int(observation[0])


class Signs(NamedTuple):
    """Bit i of the state is set when observation i is not negative."""

    def encode(self, observation: Array, time: int) -> int:
        state = 0
        for axis in range(len(observation)):
            state += (1 << axis) if observation[axis] >= 0 else 0
        return state


class Bins(NamedTuple):
    """Equal cells along some axes; the outer ones reach to infinity. Tuples let compiled code unroll the loop."""

    axes: tuple[int, ...]
    lows: tuple[float, ...]
    scales: tuple[float, ...]  # cells for each unit
    counts: tuple[int, ...]

    def encode(self, observation: Array, time: int) -> int:
        return _cell(self, observation, 0, len(self.axes))


class Tiles(NamedTuple):
    """Several grids, each shifted by part of a cell. The state is the line of `active` that lists its tiles."""

    axes: Array  # this and the next three are as for bins, with one tiling after another
    lows: Array
    scales: Array
    counts: Array
    first_rows: Array  # of each tiling's weights
    active: Array
    width: int  # the number of actions

    def encode(self, observation: Array, time: int) -> int:
        tilings = len(self.first_rows)
        n_axes = len(self.axes) // tilings
        for tiling in range(tilings):
            cell = _cell(self, observation, tiling * n_axes, (tiling + 1) * n_axes)
            self.active[time * tilings + tiling] = self.first_rows[tiling] + cell * self.width
        return time


def _cell(grid: Bins | Tiles, observation: Array, first: int, last: int) -> int:
    """The cell in the grid that the items `first:last` make."""
    cell = 0
    for item in range(first, last):
        position = (observation[unsigned(grid.axes[item])] - grid.lows[item]) * grid.scales[item]
        cell = cell * grid.counts[item] + int(min(max(position, 0.0), grid.counts[item] - 0.5))
    return cell


Coder = Numbered | Signs | Bins | Tiles


@takes_parts
def look_up(coder: Coder, q: Values, observation: Array, values: Array) -> int:
    """Fill in the value of each action, and give the row of the first."""
    state = coder.encode(observation, 0)
    for action in range(len(values)):
        values[action] = q.value(state, action)
    return q.row(state, 0)
