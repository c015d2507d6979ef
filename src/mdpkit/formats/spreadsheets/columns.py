"""The cells of a column, each distinct one kept once."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias
from unicodedata import normalize

import numpy as np

from mdpkit.kernels.table import INDEX, Array

Cells: TypeAlias = Any  # a list, in which an empty cell is "", or a chunked Arrow array


class Unreadable(NamedTuple):
    """A cell of a workbook that holds no value, such as #REF!."""

    cause: str


class Column(NamedTuple):
    """Row `i` holds `cells[codes[i]]`. If some are empty, the last of `cells` is ""."""

    cells: list[Any]
    codes: Array

    @property
    def labels(self) -> tuple[Any, ...]:
        """The cells that are not empty, in the order of their first rows."""
        return tuple(self.cells[:-1] if self.cells[-1:] == [""] else self.cells)

    def filled(self) -> Array:
        return np.less(self.codes, len(self.cells) - (self.cells[-1:] == [""]))

    def first_row(self, code: int) -> int:
        return int((self.codes == code).argmax())

    def renamed(self, cells: list[Any]) -> "Column":
        """With other cells in place of its own. Those that are now equal become one."""
        if cells == self.cells and "" not in cells:
            return Column(cells, self.codes)
        merged: dict[Hashable, int] = {}
        _coded((cell for cell in cells if cell != ""), merged)  # so that "" comes last
        codes = _coded(cells, merged)[self.codes]
        return Column(list(merged), codes)


def distinct(parts: Sequence[Cells]) -> Column:
    """Some columns, end to end."""
    if all(not isinstance(part, list) and part.type == parts[0].type for part in parts):
        return _distinct_in_arrow(parts)
    cells: dict[Hashable, int] = {}
    codes = np.concatenate([_coded(as_list(part), cells) for part in parts])
    return Column(list(cells), codes)


def _coded(cells: Iterable[Hashable], codes: dict[Hashable, int]) -> Array:
    """Each cell's code. A new cell gets the next code."""
    return np.array([codes.setdefault(cell, len(codes)) for cell in cells], INDEX)


def _distinct_in_arrow(parts: Sequence[Cells]) -> Column:
    import pyarrow

    from mdpkit.formats.spreadsheets.dictionary import encoded

    whole = pyarrow.chunked_array([chunk for part in parts for chunk in part.chunks], parts[0].type)
    if not len(whole):
        return Column([], np.zeros(0, INDEX))
    cells, codes = encoded(whole)
    return Column(as_list(cells), codes)


def as_list(cells: Cells) -> list[Any]:
    if isinstance(cells, list):
        return cells
    listed: list[Any] = cells.to_pylist()
    return ["" if cell is None else cell for cell in listed] if cells.null_count else listed


def tidy_text(text: str) -> str:
    """Without the differences that nobody can see: spaces around it, and accents apart from their letters."""
    return text.strip() if text.isascii() else normalize("NFC", text.strip().strip("\u200b\ufeff").strip())
