"""A variant as the HTML of a quiz question. Moodle and Canvas drop style sheets, so it needs none."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby

from mdpkit.course.assignment import Variant
from mdpkit.course.handouts import with_boards
from mdpkit.render.documents.html import HtmlWriter
from mdpkit.worked.document import Block, Board, Equations, Figure, Paragraph, Question, Space, Table
from mdpkit.worked.inline import Inline, Listing, Name, Phrase, formula
from mdpkit.worked.items import Answer, symbol_formula
from mdpkit.worked.language import say

MOST_ACROSS = 7  # boxes in a row
PICTURES = "@@PLUGINFILE@@"  # the place of a question's pictures, as Moodle names it

_CELL = "border: 1px solid #888; padding: 4px 8px; text-align: center"
_SHADES = {"wall": "; background-color: #777", "end": "; background-color: #ddd"}
# What HTML acts on; and what opens a box, a file's address or a formula in Moodle or Canvas.
_ACTIVE = re.compile(r"[&<>\"'{}\[\]@$\\]")


def infinities(value: float) -> list[str]:
    """The ways in which a student may type an infinite answer."""
    return [("-" if value < 0 else "") + word for word in ("∞", "inf", "infinity")]


def entities(text: str, active: re.Pattern[str] = _ACTIVE) -> str:
    return active.sub(lambda match: f"&#{ord(match[0])};", text)


class Quiz:
    """One variant of a pool. It goes by its number, since any student may draw it."""

    def __init__(self, variant: Variant, number: int) -> None:
        self.variant, self.number = variant, number
        self.style = variant.assignment.style
        self.answers = [answer for answer in variant.document.answers if answer.points]
        self.key = with_boards(variant.document)
        writer = _QuizWriter(self)
        self.plain, self.html = writer.plain, writer.inline
        self.title = self.plain(variant.document.title)
        self.pictures: dict[int, tuple[str, bytes]] = {}  # the name and the PNG of each thing drawn, by its id
        self.feedback = cache(self._feedback)

    def _feedback(self) -> str:
        """The whole key."""
        return _wrapped(_QuizWriter(self).blocks())

    def body(self, answers: Sequence[Answer], box: Callable[[Answer], str]) -> str:
        """The statement, and the questions that these answers belong to, with a `box` for each."""
        writer = _QuizWriter(self)
        statement, questions = _sections(self.key.worksheet().blocks)
        rounding = Paragraph(say("course.rounding", digits=str(self.style.digits)))
        written = [writer.heading(writer.inline(self.key.title))]
        written += map(writer.block, [*statement, rounding])
        for number, asked in groupby(answers, lambda answer: answer.question):
            written += map(writer.block, questions.get(number, []))
            written += (_boxes(writer, table, box) for table in _tables(list(asked)))
        return _wrapped(written)

    def files(self, html: str) -> dict[str, bytes]:
        """The pictures that some HTML shows."""
        return {name: picture for name, picture in self.pictures.values() if f'/{name}"' in html}


def _wrapped(blocks: list[str]) -> str:
    return "\n".join(['<div class="nolink tex2jax_ignore mathjax_ignore">', *filter(None, blocks), "</div>"])


def _sections(blocks: list[Block]) -> tuple[list[Block], dict[str, list[Block]]]:
    """A worksheet's statement and each of its questions, without the room for writing."""
    statement: list[Block] = []
    questions: dict[str, list[Block]] = {}
    section = statement
    for block in blocks:
        if isinstance(block, Question):
            section = questions.setdefault(block.number, [])
        if isinstance(block, Equations) and not block.given and section and _leads_in(section[-1]):
            section.pop()
        section += _stated(block)
    return statement, questions


def _stated(block: Block) -> Iterator[Block]:
    match block:
        case Table(header, rows, given=given) if given < len(header):
            if given > 2:  # more than the names of its rows
                yield replace(block, header=header[:given], rows=[row[:given] for row in rows if row[given - 1]])
        case Paragraph(Phrase() as text) if _is_for_paper(text):
            pass
        case Space() | Equations(given=False) | Board(given=False):
            pass
        case _:
            yield block


def _is_for_paper(text: Phrase) -> bool:
    """Whether a sentence is a line for a name or a letter, or the total, which counts what a quiz leaves out."""
    return text.templates in [say(f"exam.{line}").templates for line in ("name", "answer", "total")]


def _leads_in(block: Block) -> bool:
    return (
        isinstance(block, Paragraph)
        and isinstance(block.text, Phrase)
        and block.text.templates.get("en", "").endswith(":")
    )


def _tables(answers: list[Answer]) -> Iterator[list[list[Answer]]]:
    """Answers in rows and tables, as the sheet has them: a row holds those of one state, and a table one sweep."""
    rows: list[list[Answer]] = []
    for answer in answers:
        if rows and len(rows[-1]) < MOST_ACROSS and _shares_row(rows[-1][-1], answer):
            rows[-1].append(answer)
        else:
            rows.append([answer])
    for _, table in groupby(rows, lambda row: [_column(answer) for answer in row]):
        yield list(table)


def _shares_row(answer: Answer, following: Answer) -> bool:
    if not answer.item.arguments:  # an update's target goes with its result
        return answer.item.symbol.partition("_")[2] == following.item.symbol.partition("_")[2] != ""
    return answer.item.arguments[:1] == following.item.arguments[:1]


def _column(answer: Answer) -> tuple[str, bool, tuple[object, ...]]:
    return answer.item.symbol, bool(answer.item.arguments), answer.item.arguments[1:]


def _boxes(writer: "_QuizWriter", rows: list[list[Answer]], box: Callable[[Answer], str]) -> str:
    def label(item: Inline) -> str:
        return writer.inline(item, math=True)

    if len(rows) == 1 or len(rows[0]) == 1 or not rows[0][0].item.arguments:
        gap = "<br>" if len(rows) > 1 or len(rows[0]) > 2 else " &emsp; "
        return writer.paragraph(gap.join(f"{label(each.item.label)} = {box(each)}" for row in rows for each in row))
    header = [
        label(formula("{f}({of})", f=symbol_formula(symbol), of=Listing(["·", *map(Name, others)])))
        for symbol, _, others in map(_column, rows[0])
    ]
    lines = [[writer.inline(Name(row[0].item.arguments[0])), *map(box, row)] for row in rows]
    return writer.grid([["", *header], *lines])


class _QuizWriter(HtmlWriter):
    blank = wide_blank = "______"

    def __init__(self, quiz: Quiz) -> None:
        super().__init__(quiz.key, quiz.style)
        self.quiz = quiz

    def text(self, text: str) -> str:
        return entities(text)

    def symbols(self, text: str) -> str:
        return entities(text.replace("-", "−"))

    def number(self, numeral: str, math: bool) -> str:
        return numeral.replace("-", "−")

    def formula(self, written: str) -> str:
        return written

    def heading(self, written: str) -> str:
        return f"<h3>{written}</h3>"

    def question(self, number: str, written: str) -> str:
        return f"<hr><p><strong>{number}</strong>&emsp;{written}</p>"

    def equations(self, block: Equations) -> str:
        lines = [" = ".join(self.inline(side, True) for side in [left, *rights]) for left, rights in block.equations]
        return f'<p style="margin-left: 2em">{"<br>".join(lines)}</p>'

    def table(self, table: Table) -> str:
        caption = self.paragraph(self.inline(table.caption)) if table.caption else ""
        return caption + self.grid(list(self.cells(table)))

    def grid(self, cells: list[list[str]]) -> str:
        header, *rows = cells
        lines = ["".join(f"<th>{cell}</th>" for cell in header)]
        lines += ("".join(f"<td>{cell}</td>" for cell in row) for row in rows)
        return _table(lines)

    def board(self, board: Board) -> str:
        return _table(
            [
                "".join(
                    f'<td style="{_CELL}; width: 5em; height: 4em{_SHADES.get(kind, "")}">'
                    f"<small>{self.inline(label)}</small><br>{self.inline(content)}</td>"
                    for kind, label, content in row
                )
                for row in board.rows
            ]
        )

    def figure(self, figure: Figure) -> str:
        pictures, caption = self.quiz.pictures, entities(self.plain(figure.caption))
        if id(figure.subject) not in pictures:
            name = f"variant-{self.quiz.number}-figure-{len(pictures) + 1}.png"
            pictures[id(figure.subject)] = name, self.picture(figure.subject, "png")
        source = f"{PICTURES}/{pictures[id(figure.subject)][0]}"
        return f'<p><img src="{source}" alt="{caption}" style="max-width: 100%; max-height: 24em"><br>{caption}</p>'

    def space(self) -> str:
        return ""


def _table(rows: list[str]) -> str:
    opening = '<table border="1" cellpadding="5" style="border-collapse: collapse; margin: 1em 0; text-align: center">'
    return "".join([opening, *(f"<tr>{row}</tr>" for row in rows), "</table>"])
