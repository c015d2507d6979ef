"""A document: headings, sentences, equations, tables and figures, and its worksheet."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

from mdpkit.worked.inline import Blank, Inline, Phrase
from mdpkit.worked.items import Answer
from mdpkit.worked.language import say

Block: TypeAlias = "Heading | Question | Paragraph | Equations | Table | Board | Figure | Space | Only"

BLANK_ROWS = 5  # a table whose length is part of the answer gets a multiple of this many rows


@dataclass(frozen=True)
class Heading:
    text: Inline


@dataclass(frozen=True)
class Question:
    number: str
    text: Inline
    exact: bool = False  # whether its results are fractions, even where the rest of the document has decimals


@dataclass(frozen=True)
class Paragraph:
    """Text, which is an answer unless it is `given`."""

    text: Inline
    given: bool = False


class Equation(NamedTuple):
    left: Inline
    rights: list[Inline]  # each is equal to the left, and has a line of its own


@dataclass(frozen=True)
class Equations:
    equations: list[Equation]
    given: bool = False


@dataclass(frozen=True)
class Formulas(Equations):
    """General formulas, such as the Bellman equation. An exam may leave them off its worksheet."""

    given: bool = True


@dataclass(frozen=True)
class Table:
    """A worksheet keeps the caption, the header and the first `given` columns. With none, it hides the length too."""

    header: list[Inline]
    rows: list[list[Inline]]
    caption: Inline = ""
    given: int = 1
    blank_rows: list[list[Inline]] | None = None  # what a worksheet shows, if not the same rows with blanks
    records: Sequence[Mapping[str, Any]] = ()  # a replay's updates as data


class Cell(NamedTuple):
    kind: str  # "open", "end" or "wall"
    label: Inline = ""
    content: Inline = ""


@dataclass(frozen=True)
class Board:
    """The cells of a grid world."""

    rows: list[list[Cell]]
    given: bool = False


@dataclass(frozen=True)
class Figure:
    """Something to draw. It is only data, and a format without pictures shows the `fallback`, if there is one."""

    subject: object
    caption: Inline
    fallback: Board | None = None
    given: bool = False


@dataclass(frozen=True)
class Space:
    """Room for a written answer."""


@dataclass(frozen=True)
class Only:
    """A block of one edition: "key" or "worksheet". The other has nothing in its place."""

    edition: str
    block: Block


@dataclass(frozen=True)
class Document:
    title: Inline
    blocks: list[Block]
    names: Mapping[object, Phrase] = field(default_factory=dict)  # what labels are called in other languages
    subject: object = None  # the problem itself, to draw if there is no figure
    edition: str | None = None  # "key" or "worksheet", which the title then says
    answers: Sequence[Answer] = ()

    @property
    def full_title(self) -> Inline:
        return say(f"title.{self.edition}", title=self.title) if self.title and self.edition else self.title

    def worksheet(self) -> "Document":
        """The same document with its answers left out."""
        blocks: list[Block] = []
        for block in self.blocks:
            blocks += [left for left in _without_answers(block) if blocks[-1:] != [left] or left != Space()]
        return replace(self, blocks=blocks, edition="worksheet", answers=())

    def updates(self) -> Iterator[dict[str, Any]]:
        """The records of the replays' tables, each with its question. A worksheet has none."""
        question = ""
        for block in () if self.edition == "worksheet" else self.blocks:
            shown = block.block if isinstance(block, Only) else block
            if isinstance(shown, Question):
                question = shown.number
            elif isinstance(shown, Table):
                yield from ({"question": question, **record} for record in shown.records)

    def main_figure(self) -> object:
        """What to draw, if only one thing is: the first figure of the answers, or else the problem."""
        blocks = (block.block if isinstance(block, Only) and block.edition == "key" else block for block in self.blocks)
        answers = (block.subject for block in blocks if isinstance(block, Figure) and not block.given)
        return next(answers, self.subject)

    def last_section(self) -> "Document":
        """What follows the last heading, with no title."""
        start = max(count for count, block in enumerate(self.blocks, 1) if isinstance(block, Heading))
        return replace(self, title="", blocks=self.blocks[start:])


def stated(block: Block) -> Block:
    """The block as part of a statement, of which a worksheet leaves nothing out."""
    if isinstance(block, Table):
        return replace(block, given=len(block.header))
    return replace(block, given=True) if isinstance(block, Paragraph | Equations | Board | Figure) else block


def _blanked(cell: Inline) -> Inline:
    return "" if cell == "" else Blank()


def _without_answers(block: Block) -> Iterator[Block]:
    match block:
        case Paragraph(given=False):
            yield Space()
        case Equations(equations, given=False):
            yield Equations([Equation(left, [Blank()]) for left, _ in equations])
        case Only("worksheet", inner) | Figure(fallback=Board() as inner, given=False):
            yield from _without_answers(inner)
        case Only() | Figure(given=False):
            pass
        case Table(header, rows, given=0):
            row: list[Inline] = [Blank()] * len(header)
            yield replace(block, rows=[row] * (len(rows) // BLANK_ROWS + 1) * BLANK_ROWS)
        case Table(header, given=given, blank_rows=list(rows)) if given < len(header):
            yield replace(block, rows=rows)
        case Table(_, rows, given=given):
            yield replace(block, rows=[[*row[:given], *map(_blanked, row[given:])] for row in rows])
        case Board(rows, given=False):
            yield Board([[cell._replace(content="") for cell in row] for row in rows])
        case _:
            yield block
