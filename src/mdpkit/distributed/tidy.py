"""The table that a sweep gives."""

from collections.abc import Sequence
from importlib import import_module
from itertools import chain
from typing import Any

from mdpkit.errors import check_choice
from mdpkit.formats.files import FilePath, write_text
from mdpkit.formats.spreadsheets.cells import csv_cells, csv_lines

ERROR = "error"
MOST_SHOWN = 40  # rows

Row = dict[str, Any]


class TidyTable(Sequence[Any]):
    """A dict for each row, with `None` where it has no value. `table[name]` is a column, as a list."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.columns = [*dict.fromkeys(name for row in rows for name in row if name != ERROR), ERROR]
        self.rows = [{name: row.get(name) for name in self.columns} for row in rows]

    @property
    def failures(self) -> list[Row]:
        return [row for row in self.rows if row[ERROR] is not None]

    def to_frame(self) -> Any:
        """As a pandas frame."""
        return import_module("pandas").DataFrame(self.rows)

    def to_csv(self, path: FilePath) -> None:
        cells = [["" if cell is None else str(cell) for cell in [name, *self[name]]] for name in self.columns]
        write_text(path, csv_lines(list(map(csv_cells, cells))))

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return self.rows[key]
        check_choice("column", key, self.columns)
        return [row[key] for row in self.rows]

    def __len__(self) -> int:
        return len(self.rows)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TidyTable) and self.rows == other.rows

    def __repr__(self) -> str:
        from mdpkit.render.columns import lined_up

        lines = self._shown()
        return "\n".join(chain(lined_up(lines, [name != ERROR for name in lines[0]]), self._remainder()))

    def _repr_html_(self) -> str:
        from mdpkit.render.notebook import html_table

        names, *rows = self._shown()
        return "".join([html_table(names, rows, numeric=range(len(self.columns) - 1)), *self._remainder()])

    def _shown(self) -> list[list[str]]:
        names = self.columns if self.failures else self.columns[:-1]
        return [list(map(str, names)), *([_text(row[name]) for name in names] for row in self.rows[:MOST_SHOWN])]

    def _remainder(self) -> list[str]:
        return [f"... and {len(self) - MOST_SHOWN:,} more rows"] if len(self) > MOST_SHOWN else []


def _text(cell: Any) -> str:
    return "" if cell is None else f"{cell:.6g}" if isinstance(cell, float) else str(cell)
