"""Where a model's states lie on a grid, for whatever draws it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mdpkit.kernels.table import Array, frozen
from mdpkit.models.labels import Label

Cell = tuple[int, int]  # (row, column), with row 0 on top
MOVES: dict[Label, Cell] = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}


class Layout(NamedTuple):
    """A grid. A state that lies in no cell, such as the end after an `exit`, comes after all those that do."""

    states: Array  # the position of each cell's state in `mdp.states`, or -1 for a wall
    moves: Mapping[Label, Cell]  # the step that each action aims for; an action such as `exit` has none
    names: Mapping[Cell, str]  # what is written in the cells that have a name

    @classmethod
    def of(cls, walls: Array, moves: Mapping[Label, Cell], names: Mapping[Cell, str]) -> "Layout":
        """A grid whose open cells are the first states, row by row."""
        numbers = np.cumsum(~walls, dtype=np.int32).reshape(walls.shape) - 1
        return cls(frozen(np.where(walls, -1, numbers)), moves, names)

    @property
    def shape(self) -> Cell:
        rows, columns = self.states.shape
        return rows, columns

    @property
    def walls(self) -> Array:
        return self.states < 0

    @property
    def cells(self) -> Array:
        """The (row, column) of each state that has one, in the order of the states."""
        return np.argwhere(self.states >= 0)

    def spread(self, per_state: Array, wall: object = np.nan) -> Array:
        """An array over the states, such as their values, laid out as the grid."""
        return np.where(self.walls, np.array(wall), np.asarray(per_state)[self.states])
