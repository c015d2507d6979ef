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
    """A grid as compiled code takes it. `None` stands for 1, which is then compiled in."""

    firsts: State
    sizes: State
    strides: tuple[int | None, ...]
    steps: tuple[int | None, ...]
    line: int  # the length of the fastest axis
    fastest: int


@dataclass(frozen=True)
class Grid:
    """Cells count along the `fastest` axis first, and then along the others, the nearest to it first.

    Related numbers are usually listed side by side, so neighbouring cells then lead to neighbouring cells.
    """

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
    def strides(self) -> State:
        """The cells from one number of each axis to the next."""
        order = sorted(range(len(self.axes)), key=lambda axis: abs(axis - self.fastest))
        sizes = [len(self.axes[axis]) for axis in order]
        return tuple(math.prod(sizes[: order.index(axis)]) for axis in range(len(order)))

    @cached_property
    def shape(self) -> Shape:
        """One compilation serves it whichever axis is the fastest."""
        firsts, sizes = tuple(axis.start for axis in self.axes), tuple(map(len, self.axes))
        steps = tuple(None if axis.step == 1 else axis.step for axis in self.axes)
        return Shape(firsts, sizes, self.strides, steps, sizes[self.fastest], self.fastest)

    @cached_property
    def sweeping_shape(self) -> Shape:
        """With the fastest axis compiled in, for the loops that run most."""
        strides = tuple(None if axis == self.fastest else stride for axis, stride in enumerate(self.strides))
        return self.shape._replace(strides=strides)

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
        steps = zip(state, self.axes, self.strides, strict=True)
        return sum(axis.index(number) * stride for number, axis, stride in steps)

    def cells(self, states: Sequence[State]) -> Array:
        places = (np.array(states, np.int64) - self.shape.firsts) // [axis.step for axis in self.axes]
        return np.asarray(places @ self.strides)

    def coordinates(self, cells: Array) -> Array:
        """A row of numbers for each cell."""
        places = cells[:, None].astype(np.int64) // self.strides % self.shape.sizes
        return np.asarray(places * [axis.step for axis in self.axes] + self.shape.firsts)

    def states(self, cells: Array) -> list[State]:
        return list(zip(*self.coordinates(cells).T.tolist(), strict=True))

    def from_plain(self, cells: Array) -> Array:
        """The cells here of those in the plain order, in which the last axis is the fastest."""
        result = np.zeros_like(cells)
        for axis, stride in zip(reversed(self.axes), reversed(self.strides), strict=True):
            earlier = cells // len(axis)
            result += (cells - earlier * len(axis)) * stride
            cells = earlier
        return result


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
