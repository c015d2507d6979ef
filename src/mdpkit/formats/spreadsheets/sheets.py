"""The named columns of a table, read as labels, numbers or flags. Errors name the row."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any
from unicodedata import normalize

import numpy as np

from mdpkit import engine
from mdpkit.engine.dispatch import Result
from mdpkit.engine.jobs import Threads
from mdpkit.errors import ModelError
from mdpkit.formats.numerals import format_number, shortened
from mdpkit.formats.spreadsheets.cells import unguarded
from mdpkit.formats.spreadsheets.columns import Cells, Column, Unreadable, distinct, tidy_text
from mdpkit.formats.spreadsheets.sheet_numbers import NumberReader, plain_floats
from mdpkit.kernels.table import Array
from mdpkit.models.labels import Labels

EXACT_ROWS = 200_000  # in a longer table every number is a float

# What a spreadsheet program exports for a formula that failed.
ERRORS = frozenset(["#REF!", "#N/A", "#NAME?", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"])
FLAGS = dict.fromkeys(["true", "t", "yes", "y", "1", "1.0", "vrai", "wahr"], True)
FLAGS |= dict.fromkeys(["false", "f", "no", "n", "0", "0.0", "faux", "falsch", ""], False)


@dataclass(frozen=True)
class Sheet:
    """The wanted columns of every row under the header, empty rows included. Arrays have an item for each row."""

    cells: Mapping[str, Cells]
    rows: Sequence[Any]  # what each row is called in the file: usually its number
    separator: str = ""  # of a text file
    typed: bool = False  # whether labels keep their types, as in Parquet and frames; elsewhere they are text
    unused: tuple[str, ...] = ()  # the headings of the other columns
    hidden: tuple[int, ...] = ()  # the numbers of a workbook's hidden rows, which are read like the rest
    headings: Mapping[str, str] = field(default_factory=dict)  # of the wanted columns, as the file has them
    has_carriage_returns: bool = False  # a spreadsheet program ends lines with them, and `mk.save` does not
    is_saved: bool = False  # by the first release, as far as can be told. A text such as #N/A is then a label

    def __contains__(self, name: str) -> bool:
        return name in self.cells

    def __len__(self) -> int:
        return len(self.rows)

    def place(self, *positions: Any) -> str:
        """Names some rows in a message, by their positions in the arrays."""
        rows = list(dict.fromkeys(self.rows[int(position)] for position in positions))
        if isinstance(rows[0], str):
            return rows[0]
        return f"{'Rows' if len(rows) > 1 else 'Row'} {Labels(rows).listing()}"

    @property
    def notes(self) -> tuple[str, ...]:
        """What a result should say about how the table was read."""
        return self.notes_without(self.unused)

    def notes_without(self, unused: Sequence[str]) -> tuple[str, ...]:
        notes = [f"Columns not used: {', '.join(unused)}"] if unused else []
        if self.hidden:
            notes.append(f"Hidden rows, which count: {Labels(self.hidden).listing()}")
        return tuple(notes)

    def labels(self, *names: str) -> list[Column]:
        """Columns of labels. Those read in one call share their codes, as states and next states should."""
        column = distinct([self.cells[name] for name in names])
        cells = column.cells
        if self.separator and (joined := "".join(cells)).isascii() and "'" not in joined and "#" not in joined:
            labels = list(map(str.strip, cells))  # what `_label` would give, but quicker
        else:
            labels = self._each(column, self._label, names)
        column = column.renamed(labels)
        return [Column(column.cells, codes) for codes in np.split(column.codes, len(names))]

    def check_spelling(self, kind: str, *columns: Column) -> None:
        """Refuse a label that is typed in two ways, where that would silently split its rows in two."""
        spellings: dict[str, str] = {}
        for code, label in enumerate(columns[0].labels):
            if not isinstance(label, str) or len(label) <= 2:  # genotypes such as AA and Aa do differ
                continue
            if (first := spellings.setdefault(normalize("NFKC", label).casefold().rstrip("."), label)) != label:
                row = next(column.first_row(code) for column in columns if code in column.codes)
                raise ModelError(
                    f"{self.place(row)}: the {kind} {label!r} looks like {first!r}. Spell them alike or, if they"
                    " differ, rename one."
                )

    def numbers(self, *names: str) -> list[Array]:
        """Columns as floats, with NaN for an empty cell, and with fractions where floats would not be exact.

        Read all of a table's numbers in one call: each column may show which decimal mark the others use.
        """
        exact = len(self) <= EXACT_ROWS
        plain = {name: found for name in names if (found := plain_floats(self.cells[name], exact))}
        columns = {name: distinct([self.cells[name]]) for name in names if name not in plain}
        texts = {name: plain[name].sample if name in plain else columns[name].cells for name in names}
        reader = NumberReader(texts, self.separator, exact)
        arrays = []
        for name in names:
            if name in plain:
                arrays.append(plain[name].floats)
                continue
            read = self._each(columns[name], partial(reader.number, name), [name])
            are_floats = not exact or all(isinstance(number, float) for number in read)
            arrays.append(np.array(read, float if are_floats else object)[columns[name].codes])
        return arrays

    @contextmanager
    def meanwhile(self, read: Callable[[], Result]) -> Iterator[Callable[[], Result]]:
        """A function that gives the result of `read`. A long table is read on another core, while the block runs."""
        if len(self) <= EXACT_ROWS or engine.thread_count() == 1:
            yield read
            return
        with Threads(2) as pool:
            yield pool.submit(read).result

    def flags(self, name: str) -> Array:
        """A column of true and false. An empty cell is false."""
        column = distinct([self.cells[name]])
        return np.asarray(np.array(self._each(column, _flag, [name]), bool)[column.codes])

    def complete(self, filled: Mapping[str, Array], advice: Callable[[list[str]], str] = lambda empty: "") -> Array:
        """Whether each row has all of these columns filled in. A row that has only some is refused."""
        whole = reduce(np.logical_and, filled.values())
        if (gaps := reduce(np.logical_or, filled.values()) & ~whole).any():
            empty = [name for name, cells in filled.items() if not cells[gaps.argmax()]]
            raise ModelError(f"{self.place(gaps.argmax())}: the {empty[0]} is missing.{advice(empty)}")
        return whole

    def _each(self, column: Column, read: Callable[[Any], Any], names: Sequence[str]) -> list[Any]:
        """Read each distinct cell of some columns. A refusal names the first row that holds it."""
        values = []
        try:
            for cell in column.cells:
                if isinstance(cell, Unreadable):
                    raise ModelError(cell.cause)
                values.append(read(cell))
        except ModelError as error:
            which, position = divmod(column.first_row(len(values)), len(self))
            raise ModelError(f"{self.place(position)}: the {names[which]} {error}") from None
        return values

    def _label(self, cell: Any) -> Any:
        if isinstance(cell, str):
            if (text := tidy_text(cell)) in ERRORS and not self.is_saved:
                raise ModelError(f"is the error {text}. Mend the formula that gave it.")
            return unguarded(text) if self.separator else text
        if not self.typed:
            return format_number(cell) if isinstance(cell, float | int) else str(cell)
        if cell != cell:
            return ""
        return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _flag(cell: Any) -> bool:
    if (text := "" if cell != cell else str(cell).strip().casefold()) not in FLAGS:
        raise ModelError(f"cell holds {shortened(cell)}. Write true or false, or 1 or 0.")
    return FLAGS[text]
