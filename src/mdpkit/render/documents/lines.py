"""Writes one line of a document: it chooses the words and writes the numbers. By itself it gives plain text."""

import re
from fractions import Fraction
from math import isnan

from mdpkit.render.documents.style import Style
from mdpkit.words import translate
from mdpkit.worked.document import Document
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
_SMALL_DIGITS = {"_": str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"), "^": str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")}


class LineWriter:
    blank = "______"
    wide_blank = blank * 5

    def __init__(self, document: Document, style: Style) -> None:
        self.document, self.style = document, style

    def inline(self, item: Inline, math: bool = False) -> str:
        match item:
            case str():
                printable = _UNPRINTABLE.sub(" ", item)
                return self.symbols(printable) if math else self.text(printable)
            case list():
                written = "".join([self.inline(part, math) for part in item])
                if math and self.style.exact:  # "= ≈1.41" becomes "≈ 1.41"
                    return written.replace(f"= {self.symbols('≈')}", self.symbols("≈ "))
                return written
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
            case Blank(wide):
                return self.wide_blank if wide else self.blank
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
        kind = "number" if any(map(is_number, items)) else "argument" if math else "word"
        return translate("documents", f"format.{kind}-comma", self.style.lang)

    def _numeral(self, item: object) -> str:
        if isinstance(item, Given):
            return self.style.given(item.value, self.style.digits if item.padded else item.places)
        if isinstance(item, Precise):
            return self.style.decimal(item.value, max(item.places, self.style.digits))
        return self.style.result(item)

    def _number(self, numeral: str, math: bool) -> str:
        mantissa, _, power = numeral.partition("e")
        written = self.number(mantissa, math)
        if power:
            written += self.symbols("×10") + self.script("^", power)
        return written if math else self.formula(written)

    def text(self, text: str) -> str:
        """Text, with nothing in it that the format would act on."""
        return text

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

    def script(self, mark: str, written: str) -> str:
        if written.isdecimal():
            return written.translate(_SMALL_DIGITS[mark])
        return mark + (written if written.isalnum() else f"({written})")


def is_number(item: Inline) -> bool:
    if isinstance(item, Strong):
        return is_number(item.content)
    return isinstance(item, int | float | Fraction | Given | Precise)
