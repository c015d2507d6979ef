"""The axes of a model's states, and the numbering of their cells."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.kernels.table import Array
from mdpkit.models.labels import Labels

State = tuple[int, ...]

LARGEST = 2**62  # of a number on an axis, and of the number of cells
CHUNK = 65_536  # states made into tuples at once


class Shape(NamedTuple):
    """A grid as compiled code takes it."""

    firsts: State
    sizes: State
    strides: State
    steps: State | None  # None if all are 1
    line: int  # the length of the fastest axis
    along: State  # what a state gains from one cell of such a line to the next


@dataclass(frozen=True)
class Grid:
    """Cells count along the `fastest` axis first, and then from the last axis to the first."""

    names: tuple[str, ...]
    axes: tuple[range, ...]
    fastest: int

    @classmethod
    def of(cls, given: Any, argument: str) -> "Grid":
        if not isinstance(given, Mapping) or not given or not all(isinstance(name, str) for name in given):
            raise ModelError(f'{argument} must be {{name: range}}, such as {{"stock": range(21)}}, not {given!r}.')
        for name, axis in given.items():
            if not isinstance(axis, range) or not axis:
                raise ModelError(
                    f"The axis {name!r} must be a range that is not empty, such as range(21), not {axis!r}."
                )
            if max(abs(axis.start), abs(axis.stop)) >= LARGEST:
                raise ModelError(f"The axis {name!r} goes past the limit of {LARGEST:.1e}.")
        grid = cls(tuple(given), tuple(given.values()), len(given) - 1)
        if grid.size >= LARGEST:
            raise ModelError(f"The axes of {argument} span more than {LARGEST:.1e} cells, which is the limit.")
        return grid

    @property
    def size(self) -> int:
        return math.prod(map(len, self.axes))

    @cached_property
    def shape(self) -> Shape:
        sizes, steps = tuple(map(len, self.axes)), tuple(axis.step for axis in self.axes)
        others = [1 if axis == self.fastest else size for axis, size in enumerate(sizes)]
        strides = [sizes[self.fastest] * math.prod(others[axis + 1 :]) for axis in range(len(sizes))]
        strides[self.fastest] = 1
        firsts = tuple(axis.start for axis in self.axes)
        along = tuple(step if axis == self.fastest else 0 for axis, step in enumerate(steps))
        return Shape(firsts, sizes, tuple(strides), None if set(steps) == {1} else steps, sizes[self.fastest], along)

    def checked(self, given: Any) -> State:
        """As a tuple of integers. Raises a ValueError that says why it is not on the grid."""
        numbers = given.tolist() if isinstance(given, np.ndarray) else given
        numbers = (numbers,) if isinstance(numbers, Real) else numbers
        if not isinstance(numbers, tuple | list) or len(numbers) != len(self.axes):
            raise ValueError(f"is not a tuple of ({', '.join(self.names)})")
        for name, axis, number in zip(self.names, self.axes, numbers, strict=True):
            if type(number) is not int and not _is_whole(number):
                raise ValueError(f"has {name} = {number!r}, which is not a whole number")
            if int(number) not in axis:
                raise ValueError(f"has {name} = {number}, which is off its axis, {axis}")
        return tuple(map(int, numbers))

    def cell(self, state: State) -> int:
        steps = zip(state, self.axes, self.shape.strides, strict=True)
        return sum(axis.index(number) * stride for number, axis, stride in steps)

    def cells(self, states: Sequence[State]) -> Array:
        places = (np.array(states, np.int64) - self.shape.firsts) // [axis.step for axis in self.axes]
        return np.asarray(places @ self.shape.strides)

    def coordinates(self, cells: Array) -> Array:
        """A row of numbers for each cell."""
        places = cells[:, None].astype(np.int64) // self.shape.strides % self.shape.sizes
        return np.asarray(places * [axis.step for axis in self.axes] + self.shape.firsts)

    def states(self, cells: Array) -> list[State]:
        return list(zip(*self.coordinates(cells).T.tolist(), strict=True))

    def from_plain(self, cells: Array) -> Array:
        """The cells here of those in the plain order, in which the last axis is the fastest."""
        size, later = self.shape.sizes[self.fastest], math.prod(self.shape.sizes[self.fastest + 1 :])
        if later == 1:
            return cells
        upper = cells // later
        earlier = upper // size
        return np.asarray((cells + (earlier - upper) * later) * size + upper - earlier * size)


def _is_whole(number: Any) -> bool:
    return isinstance(number, Real | np.bool_) and float(number).is_integer()


class GridStates(Labels):
    """Some cells of a grid in the plain order, as labels that are made when they are asked for."""

    def __init__(self, grid: Grid, cells: Array) -> None:
        super().__init__(_Tuples(grid, cells))
        self.grid, self.cells = grid, cells

    def part(self, positions: slice) -> "GridStates":
        return GridStates(self.grid, self.cells[positions])

    def find(self, label: Any) -> int | None:
        try:
            cell = self.grid.cell(self.grid.checked(label))
        except ValueError:
            return None
        position = int(np.searchsorted(self.cells, self.cells.dtype.type(cell)))
        return position if position < len(self.cells) and self.cells[position] == cell else None


class _Tuples(Sequence[State]):
    def __init__(self, grid: Grid, cells: Array) -> None:
        self.grid, self.cells = grid, cells

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, position: Any) -> Any:
        if isinstance(position, slice):
            return tuple(self.grid.states(self.cells[position]))
        return self.grid.states(self.cells[[position]])[0]

    def __iter__(self) -> Iterator[State]:
        for first in range(0, len(self), CHUNK):
            yield from self[first : first + CHUNK]
