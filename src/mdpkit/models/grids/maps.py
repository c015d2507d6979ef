"""A grid's map: its walls, the names of its cells, and the labels of its states."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mdpkit.errors import ModelError, suggestion
from mdpkit.kernels.table import Array
from mdpkit.models.grids.layout import Cell, Layout
from mdpkit.models.labels import Label, Labels, end_label

WALL, PLAIN = "#", "."
MAX_CELLS = 50_000_000

_TYPED_CELL = re.compile(r"[(\[]?\s*(\d{1,9})\s*,\s*(\d{1,9})\s*[)\]]?")


class Map(NamedTuple):
    walls: Array
    names: dict[Cell, str]

    @classmethod
    def of(cls, map: Any, known: Collection[Any] = ()) -> "Map":
        """From text, a list of rows or (rows, columns). A line that is one of the `known` names is one cell."""
        if isinstance(map, Sequence) and len(map) == 2 and all(isinstance(size, int | np.integer) for size in map):
            if min(map) < 1 or int(map[0]) * int(map[1]) > MAX_CELLS:
                raise ModelError(f"A grid may have from 1 to {MAX_CELLS:,} cells, not {map[0]:,} x {map[1]:,}.")
            return cls(np.zeros((int(map[0]), int(map[1])), bool), {})
        is_table = isinstance(map, np.ndarray) and map.ndim == 2
        marks = np.asarray(map, str) if is_table else np.array(_rows(map, known), object)
        walls = marks == WALL
        if walls.all():
            raise ModelError("The map has no open cell.")
        named = ~walls & (marks != PLAIN)
        cells = zip(*(axis.tolist() for axis in named.nonzero()), strict=True)
        return cls(walls, dict(zip(cells, marks[named].tolist(), strict=True)))

    def cells(self, keys: Collection[Any]) -> dict[Any, list[Cell]]:
        """For each key, the cells with that name, or the one at that (row, column)."""
        named: dict[str, list[Cell]] = {}
        for cell, name in self.names.items():
            named.setdefault(name, []).append(cell)
        return {key: named.get(str(key)) or [self._cell(key)] for key in keys}

    def _cell(self, key: Any) -> Cell:
        cell = (
            tuple(map(int, typed.groups())) if isinstance(key, str) and (typed := _TYPED_CELL.fullmatch(key)) else key
        )
        if (inside := _inside(cell, self.walls)) is None:
            raise ModelError(f"The map has no cell {key!r}.{suggestion(key, self.names.values())}")
        if self.walls[inside]:
            raise ModelError(f"The cell {key!r} is an obstacle.")
        return inside


def _rows(map: Any, known: Collection[Any]) -> list[list[str]]:
    lines = map.splitlines() if isinstance(map, str) else map.tolist() if isinstance(map, np.ndarray) else map
    if not isinstance(lines, list | tuple) or not all(isinstance(line, str | list | tuple) for line in lines):
        raise ModelError("The map must be text, a list of rows, or the numbers of rows and columns.")
    rows = [line.split() if isinstance(line, str) else [str(mark) for mark in line] for line in lines]
    rows = [row for row in rows if row]
    unspaced = all(isinstance(line, str) for line in lines) and all(len(row) == 1 for row in rows)
    if unspaced and not any(row[0] in known for row in rows):
        rows = [list(row[0]) for row in rows]
    for number, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise ModelError(
                f"Row {number} of the map has {len(row)} cells, but row 0 has {len(rows[0])}."
                f' Put spaces between all cells, or between none, and write "{PLAIN}" for a plain one.'
            )
    return rows


def _inside(cell: Any, grid: Array) -> Cell | None:
    if isinstance(cell, tuple) and len(cell) == 2 and all(isinstance(index, int | np.integer) for index in cell):
        row, column = int(cell[0]), int(cell[1])
        if 0 <= row < grid.shape[0] and 0 <= column < grid.shape[1]:
            return row, column
    return None


class CellLabels(Labels):
    """A cell's name if it alone has it, or else its (row, column). Made on demand, so a large grid stores none."""

    def __init__(self, layout: Layout, with_end: bool) -> None:
        counts = Counter(layout.names.values())
        names = {int(layout.states[cell]): name for cell, name in layout.names.items() if counts[name] == 1}
        count = int(layout.states.max()) + 1
        if with_end:
            names[count] = end_label(counts)
        super().__init__(_Cells(layout, names, count + with_end))
        self._layout = layout
        self._named = {name: state for state, name in names.items()}

    def find(self, label: Any) -> int | None:
        if isinstance(label, str):
            return self._named.get(label)
        cell = _inside(label, self._layout.states)
        return None if cell is None or self._layout.states[cell] < 0 else int(self._layout.states[cell])


class _Cells(Sequence[Label]):
    def __init__(self, layout: Layout, names: Mapping[int, str], count: int) -> None:
        self.layout, self.names, self.positions = layout, names, range(count)

    @cached_property
    def cells(self) -> Array:
        return self.layout.cells

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, position: Any) -> Any:
        state = self.positions[position]
        if isinstance(state, range):
            return tuple(self[each] for each in state)
        return self.names.get(state) or tuple(self.cells[state].tolist())

    def __iter__(self) -> Iterator[Label]:
        labels: list[Label] = list(zip(*self.cells.T.tolist(), strict=True))
        labels += [None] * (len(self) - len(labels))
        for state, name in self.names.items():
            labels[state] = name
        return iter(labels)
