"""How an observation becomes a state. `time` is the step of the episode at which it was made."""

from typing import NamedTuple

from mdpkit.kernels.learning.values import Values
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
    """Equal cells along some axes; the outer ones reach to infinity. Each array has an item for each such axis."""

    axes: Array
    lows: Array
    scales: Array  # cells for each unit
    counts: Array

    def cell(self, observation: Array, first: int, last: int) -> int:
        """The cell in the grid that the items `first:last` make."""
        cell = 0
        for item in range(first, last):
            position = (observation[self.axes[item]] - self.lows[item]) * self.scales[item]
            cell = cell * self.counts[item] + int(min(max(position, 0.0), self.counts[item] - 0.5))
        return cell

    def encode(self, observation: Array, time: int) -> int:
        return self.cell(observation, 0, len(self.axes))


class Tiles(NamedTuple):
    """Several grids, each shifted by part of a cell. The state is the line of `active` that lists its tiles."""

    grids: Bins  # one after another, each over the same number of axes
    first_rows: Array  # of each tiling's weights
    active: Array
    width: int  # the number of actions

    def encode(self, observation: Array, time: int) -> int:
        tilings = len(self.first_rows)
        n_axes = len(self.grids.axes) // tilings
        for tiling in range(tilings):
            cell = self.grids.cell(observation, tiling * n_axes, (tiling + 1) * n_axes)
            self.active[time * tilings + tiling] = self.first_rows[tiling] + cell * self.width
        return time


Coder = Numbered | Signs | Bins | Tiles


@takes_parts
def look_up(coder: Coder, q: Values, observation: Array, values: Array) -> int:
    """Fill in the value of each action, and give the row of the first."""
    state = coder.encode(observation, 0)
    for action in range(len(values)):
        values[action] = q.value(state, action)
    return q.row(state, 0)
