"""What every format does alike: choosing words, writing numbers and walking the document."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from math import isnan

from mdpkit.errors import ModelError
from mdpkit.render.documents.style import Style
from mdpkit.words import translate
from mdpkit.worked.document import Block, Board, Document, Equations, Figure, Heading, Paragraph, Question, Space, Table
from mdpkit.worked.inline import (
    Blank,
    Factor,
    Formula,
    Given,
    Inline,
    Listing,
    Name,
    Phrase,
    Precise,
    Script,
    Strong,
    fill,
    joined,
)
from mdpkit.worked.language import say

CJK = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff"
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Writer(ABC):
    """Writes one document in one format. A format gives the methods that are abstract here."""

    blank = ""

    def __init__(self, document: Document, style: Style, stem: str | None = None) -> None:
        self.document, self.style = document, style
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
            case Question(number, text):
                return self.question(self.inline(number), self.inline(text))
            case Paragraph(text):
                return self.paragraph(self.inline(text))
            case Equations():
                return self.equations(block)
            case Table():
                return self.table(block)
            case Board():
                return self.board(block)
            case Figure(fallback=fallback):
                with suppress(ModelError):  # what is too large to draw is still in the tables
                    if drawn := self.figure(block):
                        return drawn
                return self.board(fallback) if fallback else ""
            case Space():
                return self.space()

    def inline(self, item: Inline, math: bool = False) -> str:
        match item:
            case str():
                printable = _UNPRINTABLE.sub(" ", item)
                return self.symbols(printable) if math else self.text(printable)
            case list():
                written = "".join([self.inline(part, math) for part in item])
                return (
                    written.replace(f"= {self.symbols('≈')}", self.symbols("≈ "))
                    if math and self.style.exact
                    else written
                )
            case Name() | Phrase():
                text = self.inline(self.spelled(item))
                return self.upright(text) if math else text
            case Formula(content):
                return self.inline(content, True) if math else self.formula(self.inline(content, True))
            case Script(mark, content):
                return self.script(mark, self.inline(content, True))
            case Strong(content):
                return self.strong(self.inline(content, math))
            case Listing(items):
                return self.inline(joined(items, self._comma(items, math)), math)
            case Blank():
                return self.blank
            case float() if isnan(item):  # the mean of ∞ and -∞
                return self.inline(say("word.undefined"), math)
            case Factor(number, raised):
                numeral = self._numeral(number)
                misread = numeral[0] in "-≈" or (raised and bool({"/", "e"} & set(numeral)))
                return self.inline(["(", number, ")"] if misread else number, math)
            case _:
                return self._number(self._numeral(item), math)

    def spelled(self, item: Name | Phrase) -> Inline:
        """A label or a phrase in the document's language, or else in the first that its author wrote."""
        if isinstance(item, Phrase):
            lang = self.style.lang if self.style.lang in item.templates else next(iter(item.templates))
            return fill(item.templates[lang], item.fields)
        if item.label in self.document.names:
            return self.spelled(self.document.names[item.label])
        if isinstance(item.label, tuple):
            return ["(", joined(map(Name, item.label), ", "), ")"]
        return str(item.label)

    def _comma(self, items: list[Inline], math: bool) -> str:
        kind = "number" if any(map(_is_number, items)) else "argument" if math else "word"
        return translate("documents", f"format.{kind}-comma", self.style.lang)

    def _numeral(self, item: object) -> str:
        if isinstance(item, Given):
            return self.style.given(item.value, item.padded)
        if isinstance(item, Precise):
            return self.style.decimal(item.value, max(item.places, self.style.digits))
        return self.style.result(item)

    def _number(self, numeral: str, math: bool) -> str:
        mantissa, _, power = numeral.partition("e")
        written = self.number(mantissa, math)
        if power:
            written += self.symbols("×10") + self.script("^", power)
        return written if math else self.formula(written)

    def cells(self, table: Table) -> Iterator[list[str]]:
        """The header and then each row."""
        for row in [table.header, *table.rows]:
            yield [self.inline(cell) for cell in row]

    def picture(self, subject: object, format: str) -> bytes:
        from mdpkit.render.documents.text import plain
        from mdpkit.render.figures import picture

        names = {label: plain(Name(label), self.document, self.style) for label in self.document.names}
        return picture(subject, format, lang=self.style.lang, names=names)

    def picture_file(self, figure: Figure, format: str) -> str | None:
        """The name of a new file, beside the document, that holds the picture."""
        if self.stem is None:
            return None
        name = f"{self.stem}-figure-{len(self.files) + 1}.{format}"
        self.files[name] = self.picture(figure.subject, format)
        return name

    @abstractmethod
    def text(self, text: str) -> str:
        """Text, with nothing in it that the format would act on."""

    def symbols(self, text: str) -> str:
        return self.text(text)

    def number(self, numeral: str, math: bool) -> str:
        """A number, to be set as mathematics; `math` says whether it is part of a longer formula."""
        return numeral

    def upright(self, written: str) -> str:
        """Text in a formula."""
        return written

    def formula(self, written: str) -> str:
        return written

    def strong(self, written: str) -> str:
        return written

    @abstractmethod
    def script(self, mark: str, written: str) -> str: ...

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


def _is_number(item: Inline) -> bool:
    return (
        _is_number(item.content)
        if isinstance(item, Strong)
        else isinstance(item, int | float | Fraction | Given | Precise)
    )


def numeric_columns(table: Table) -> list[bool]:
    """Whether each column holds numbers, which line up on the right."""
    return [any(_is_number(row[column]) for row in table.rows) for column in range(len(table.header))]
