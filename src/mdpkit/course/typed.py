"""Reads numbers, choices and the names of items as students type them."""

import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Generic, NamedTuple, TypeVar
from unicodedata import normalize

from mdpkit.errors import ModelError
from mdpkit.formats.numerals import parse_number
from mdpkit.models.grids.cells import ARROWS
from mdpkit.models.grids.layout import MOVES
from mdpkit.models.labels import Label
from mdpkit.render.documents.lines import LineWriter
from mdpkit.render.documents.style import Style
from mdpkit.words import LANGUAGES
from mdpkit.worked.document import Document
from mdpkit.worked.inline import Name
from mdpkit.worked.items import Item, spelled

LONGEST = 500  # characters in a response that can be read
Thing = TypeVar("Thing")

_INFINITY = re.compile(r"([+-]?)(?:∞|inf|infinity|infini)")
_BETWEEN_CHOICES = re.compile(r"\s*(?:[,;|/、&]|\b(?:or|and|ou|et)\b|或|和|または|と)\s*")


class Numeral(NamedTuple):
    value: float
    places: int | None  # the decimals written; None for a fraction, which claims to be exact


@lru_cache(maxsize=4096)
def read_numerals(response: str) -> list[Numeral]:
    """What a response may mean: nothing if it is no number, and two numbers if it is as ambiguous as 1,250.

    Working may come first, as in `0.8 × 0.9 = 0.72`.
    """
    last = re.split("[=≈~]", normalize("NFKC", response[-LONGEST:]))[-1]
    text = re.sub("[−–—ー]", "-", "".join(last.split())).strip("'\"").rstrip(".…;").casefold()
    if infinite := _INFINITY.fullmatch(text):
        return [Numeral(-math.inf if infinite[1] == "-" else math.inf, None)]
    spellings = [text.replace(",", ".")]
    if re.fullmatch(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", text):
        spellings.append(text.replace(",", ""))
    elif re.fullmatch(r"[+-]?[1-9]\d{0,2}(\.\d{3})+,\d*", text):
        spellings = [text.replace(".", "").replace(",", ".")]
    numerals = []
    for spelling in spellings:
        with suppress(ModelError):
            numerals.append(Numeral(float(parse_number(spelling)), _places(spelling)))
    return numerals


def _places(numeral: str) -> int | None:
    if re.search("[/⁄]", numeral):
        return None
    digits, _, power = numeral.rstrip("%").partition("e")
    return len(digits.partition(".")[2]) - int(power or 0) + 2 * numeral.endswith("%")


def fewest_places(value: float, decimals: int) -> int:
    """The fewest decimals that a number may be rounded to. A large one needs fewer: with 2, 1.53, 15.3 and 153."""
    return max(0, decimals + 1 - len(str(int(abs(value)))))


def tolerance(value: float, places: int | None, decimals: int, digits: int) -> float:
    """Half a unit in the last place written. In the last of the key's own `digits`, a whole unit is allowed."""
    if math.isinf(value):
        return 0
    fewest = fewest_places(value, decimals)
    places = digits if places is None else min(max(places, fewest), digits)
    return (1 if places == digits > fewest else 0.5) * 10.0**-places + 1e-12 * max(abs(value), 1)


def simplified(text: str) -> str:
    """A name without what people vary in typing it: V_{2}(a), V2 (a) and V₂(a) are one."""
    text = re.sub(r"\\?\bpi(?![a-z])", "π", normalize("NFKC", text), flags=re.IGNORECASE)
    return re.sub(r"[\s_{}^$]", "", text).translate(str.maketrans(";、[]∗", ",,()*"))


class Vocabulary:
    """The ways to write the labels of a document, in any of its languages."""

    def __init__(self, document: Document) -> None:
        self._writers = [LineWriter(document, Style(lang)) for lang in LANGUAGES]
        self._names = document.names

    def spellings(self, label: Label) -> list[str]:
        """A label as it is in the file, and then in each language."""
        if label not in self._names:
            return [spelled(label)] * (1 + len(LANGUAGES))
        return [spelled(label), *(writer.inline(Name(label)) for writer in self._writers)]

    def item_names(self, item: Item) -> list[str]:
        if not any(argument in self._names for argument in item.arguments):
            return [item.name]
        translations = zip(*map(self.spellings, item.arguments), strict=True)
        return [f"{item.symbol}({', '.join(arguments)})" for arguments in translations]

    def choices(self, response: str, item: Item) -> tuple[Label, ...]:
        """The choices that a response names; none, if any part of it is not one."""
        text = normalize("NFKC", response[:LONGEST]).strip()
        if text in (exact := {spelled(choice): choice for choice in item.choices}):
            return (exact[text],)
        known = Lookup((name, choice) for choice in item.choices for name in self._choice_names(choice))
        text = text.rpartition("=")[2].strip(" .'\"{}")
        for parts in ([text], _BETWEEN_CHOICES.split(text), text.split(), list(text.replace(" ", ""))):
            found = [known.get(part) for part in parts]
            if found and None not in found:
                return tuple(dict.fromkeys(found))
        return ()

    def _choice_names(self, choice: Label) -> list[str]:
        arrow = [ARROWS[MOVES[choice]]] if choice in MOVES else []
        return [*self.spellings(choice), *arrow]


class Lookup(Generic[Thing]):
    """Finds things by name. Spaces and letter case count only where they tell two names apart."""

    def __init__(self, named: Iterable[tuple[str, Thing]]) -> None:
        self._exact: dict[str, Thing] = {}
        for name, thing in named:
            self._exact.setdefault(name, thing)
        self._loose: list[Mapping[str, Thing]] = []

    def get(self, name: str) -> Thing | None:
        if name in self._exact:
            return self._exact[name]
        if not self._loose:
            self._loose = [self._unambiguous(False), self._unambiguous(True)]
        simple = simplified(name)
        return self._loose[0].get(simple, self._loose[1].get(simple.casefold()))

    def _unambiguous(self, fold: bool) -> dict[str, Thing]:
        things: dict[str, set[Thing]] = {}
        for name, thing in self._exact.items():
            things.setdefault(simplified(name).casefold() if fold else simplified(name), set()).add(thing)
        return {name: found.pop() for name, found in things.items() if len(found) == 1}
