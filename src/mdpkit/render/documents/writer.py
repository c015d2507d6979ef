"""What every format does alike: walking the document, and cutting what is too wide for a page."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from importlib.util import find_spec

from mdpkit.errors import ModelError
from mdpkit.render.columns import cell_len
from mdpkit.render.documents.lines import LineWriter, is_number
from mdpkit.render.documents.style import Style
from mdpkit.worked.document import (
    Block,
    Board,
    Document,
    Equation,
    Equations,
    Figure,
    Heading,
    Only,
    Paragraph,
    Question,
    Space,
    Table,
)
from mdpkit.worked.inline import Inline, Name, Precise

PAGE_WIDTH = 100  # characters of a table that fit across a printed page
CELL_WIDTH = 22  # characters; a longer cell of words takes several lines
NARROWEST_CELL = 18  # characters to which such a cell may be squeezed before the table is cut
BOARD_COLUMNS = 13  # cells across a printed page


class Writer(LineWriter, ABC):
    """Writes one document in one format. A format gives the methods that are abstract here."""

    def __init__(self, document: Document, style: Style, stem: str | None = None) -> None:
        super().__init__(document, style)
        self.usual_style = style  # a question may ask for fractions
        self.plain = LineWriter(document, style).inline
        self.stem = stem  # how the names of files beside the document begin; None if there can be none
        self.files: dict[str, bytes] = {}

    def write(self) -> str:
        return self.page(self.inline(self.document.full_title), self.blocks())

    def blocks(self) -> list[str]:
        return list(filter(None, map(self.block, self.document.blocks)))

    def block(self, block: Block) -> str:
        match block:
            case Heading(text):
                return self.heading(self.inline(text))
            case Only(edition, inner):
                return self.block(inner) if edition == "key" else ""
            case Question(number, text, exact):
                self.style = replace(self.usual_style, exact=exact or self.usual_style.exact)
                return self.question(self.inline(number), self.inline(text))
            case Paragraph(text):
                return self.paragraph(self.inline(text))
            case Equations(equations) if self.style != self.usual_style:
                return self.equations(
                    Equations([Equation(left, [*map(_with_decimals, rights)]) for left, rights in equations])
                )
            case Equations():
                return self.equations(block)
            case Table():
                return self.table(block)
            case Board():
                return self.board(block)
            case Figure(fallback=fallback):
                with suppress(ModelError):  # what is too large to draw is still in the tables
                    if find_spec("matplotlib") and (drawn := self.figure(block)):
                        return drawn
                return self.board(fallback) if fallback else ""
            case Space():
                return self.space()

    def cells(self, table: Table) -> Iterator[list[str]]:
        """The header and then each row."""
        for row in [table.header, *table.rows]:
            yield [self.inline(cell) for cell in row]

    def widths(self, table: Table) -> list[int]:
        """The characters in the longest cell of each column. A header over numbers takes several lines if it must."""
        widths = []
        for numeric, column in zip(numeric_columns(table), zip(table.header, *table.rows, strict=True), strict=True):
            header, *cells = (cell_len(self.plain(cell)) for cell in column)
            widths.append(max([min(header, CELL_WIDTH) if numeric else header, *cells]))
        return widths

    def table_parts(self, table: Table) -> list[Table]:
        """A table cut into parts that each fit across a page. Each repeats the columns that name the rows."""
        numeric = numeric_columns(table)
        # Each column has a margin of three characters.
        widths = [
            3 + (width if numeric[at] else min(width, NARROWEST_CELL)) for at, width in enumerate(self.widths(table))
        ]
        named = list(range(table.given if 0 < table.given <= 2 < len(widths) else 1))
        parts = [list(named)]
        for column in range(len(named), len(widths)):
            if parts[-1] != named and sum(widths[each] for each in [*parts[-1], column]) > PAGE_WIDTH:
                parts.append(list(named))
            parts[-1].append(column)
        return [
            Table(
                [table.header[column] for column in part],
                [[row[column] for column in part] for row in table.rows],
                "" if count else table.caption,
            )
            for count, part in enumerate(parts)
        ]

    def picture(self, subject: object, format: str) -> bytes:
        from mdpkit.render.figures import picture

        names = {label: self.plain(Name(label)) for label in self.document.names}
        return picture(subject, format, lang=self.style.lang, names=names)

    def picture_file(self, figure: Figure, format: str) -> str | None:
        """The name of a new file, beside the document, that holds the picture."""
        if self.stem is None:
            return None
        name = f"{self.stem}-figure-{len(self.files) + 1}.{format}"
        self.files[name] = self.picture(figure.subject, format)
        return name

    @abstractmethod
    def page(self, title: str, blocks: list[str]) -> str: ...

    @abstractmethod
    def heading(self, written: str) -> str: ...

    @abstractmethod
    def question(self, number: str, written: str) -> str: ...

    @abstractmethod
    def paragraph(self, written: str) -> str: ...

    @abstractmethod
    def equations(self, block: Equations) -> str: ...

    @abstractmethod
    def table(self, table: Table) -> str: ...

    @abstractmethod
    def board(self, board: Board) -> str: ...

    @abstractmethod
    def figure(self, figure: Figure) -> str:
        """Nothing, where the format can show no picture."""

    @abstractmethod
    def space(self) -> str: ...


def _with_decimals(result: Inline) -> Inline:
    """A lone fraction, followed by its decimals for comparing with the rest of the document."""
    return [result, " ≈ ", Precise(result, 0)] if isinstance(result, Fraction) and result.denominator > 1 else result


def numeric_columns(table: Table) -> list[bool]:
    """Whether each column holds numbers, which line up on the right."""
    return [any(is_number(row[column]) for row in table.rows) for column in range(len(table.header))]


def board_parts(board: Board, most_columns: int = BOARD_COLUMNS) -> list[Board]:
    """A board cut from left to right into parts of about the same width."""
    columns = len(board.rows[0])
    width = math.ceil(columns / math.ceil(columns / most_columns))
    return [replace(board, rows=[row[at : at + width] for row in board.rows]) for at in range(0, columns, width)]
