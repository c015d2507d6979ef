"""What a sentence, a formula or a cell is made of. None of it has a language or a number format yet."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias

from mdpkit.kernels.table import Number
from mdpkit.models.labels import Label

# A string is plain text, a bare number is a result, and a list is one thing after another.
Inline: TypeAlias = (
    "str | float | Fraction | Given | Precise | Factor | Name | Formula | Script | Strong | Listing | Phrase | Blank"
    " | list[Inline]"
)


@dataclass(frozen=True)
class Given:
    """A number of the problem itself, written in full: 0.9, or 1/3."""

    value: Number
    padded: bool = False  # with zeros, to as many decimals as the results beside it
    places: int = 0  # or to this many


@dataclass(frozen=True)
class Precise:
    """A result that needs at least so many decimals to mean anything."""

    value: Number
    places: int


@dataclass(frozen=True)
class Factor:
    """A number in a product or a power, which takes brackets where it would be misread without."""

    number: "Number | Given"
    raised: bool = False


@dataclass(frozen=True)
class Name:
    """A user's label. It stays text, even in a formula."""

    label: Label


@dataclass(frozen=True)
class Formula:
    """Mathematics. In its strings a lone letter is a variable, and a longer word is a name such as max."""

    content: Inline


@dataclass(frozen=True)
class Script:
    mark: str  # "_" below the line, "^" above
    content: Inline


@dataclass(frozen=True)
class Strong:
    content: Inline


@dataclass(frozen=True)
class Listing:
    """Items with the language's own commas between them."""

    items: list[Inline]


@dataclass(frozen=True)
class Phrase:
    """A template in each language, with what goes in its placeholders."""

    templates: Mapping[str, str]
    fields: Mapping[str, Inline]


@dataclass(frozen=True)
class Blank:
    """Room for an answer."""

    wide: bool = False


_NAME = r"[^\W\d][\w.-]*(?:\([^{}`]*\))?"  # success, or Q(b, up)
_HAS_OPERATOR = r"(?=[^{}`]*[\w)%] *[-+*/^×−·]| *[-−] *[^\W\d])"
_BRACKETS = r"\((?:[^(){}`]|\([^(){}`]*\))*\)"
# Braces after _ or ^ are a group, as in V_{k+1}, and those with a comma are a set.
_ARITHMETIC = rf"(?<![_^]\{{){_HAS_OPERATOR}(?:[-+*/^×−·\w.% ]|{_BRACKETS})+"
_PLACEHOLDER = rf"\{{({_NAME}|{_ARITHMETIC})\}}"
_TEXT = re.compile(rf"(\{{\{{|\}}\}})|{_PLACEHOLDER}|`([^`]+)`")
_SCRIPT = re.compile(rf"{_PLACEHOLDER}|([_^])(\([^()]*\)|\{{[^{{}}]*\}}|\d+|\S)")


def fill(template: str, fields: Mapping[str, Inline]) -> Inline:
    """Read text in which {name} is a placeholder, {{ a brace, and what stands between backticks a formula."""
    parts: list[Inline] = []
    position = 0
    for match in _TEXT.finditer(template):
        brace, field, mathematics = match.groups()
        parts.append(template[position : match.start()])
        parts.append(brace[0] if brace else fields[field] if field else Formula(_scripts(mathematics, fields)))
        position = match.end()
    return [*parts, template[position:]]


def placeholders(template: str) -> list[str]:
    """The fields that `fill` will ask for."""
    found = _TEXT.findall(template)
    return [name for _, field, inner in found for name in ([field] if field else re.findall(_PLACEHOLDER, inner))]


def formula(template: str, /, **fields: Inline) -> Formula:
    """Mathematics in which _ and ^ lower or raise one character, a number, a {field} or a (group)."""
    return Formula(_scripts(template, fields))


def _scripts(template: str, fields: Mapping[str, Inline]) -> Inline:
    parts: list[Inline] = []
    position, marks = 0, ""  # the scripts, _ or ^, that the last symbol already has
    for match in _SCRIPT.finditer(template):
        field, mark, script = match.groups()
        parts.append(before := template[position : match.start()])
        marks = "" if field or before.strip() else marks
        if field:
            parts.append(fields[field])
        elif match[0] == "^*":  # the character * is already drawn above the line
            parts.append("*")
        else:
            is_group = len(script) > 1 and script[0] in "({" and (script[0] == "(" or script[1:-1] not in fields)
            shifted = Script(mark, _scripts(script[1:-1] if is_group else script, fields))
            parts += [Name(""), shifted] if mark in marks else [shifted]
            marks += mark
        position = match.end()
    return [*parts, template[position:]]


def literal(text: Mapping[str, str]) -> Phrase:
    """Words in each language, in which nothing is a placeholder or a formula."""
    return Phrase({lang: f"{{{lang}}}" for lang in text}, text)


def names(labels: Iterable[Label]) -> Listing:
    return Listing([Name(label) for label in labels])


def vector(items: Iterable[Inline]) -> Inline:
    """Numbers in brackets, or a lone number as it is."""
    listed = list(items)
    return listed[0] if len(listed) == 1 else formula("({items})", items=Listing(listed))


def joined(items: Iterable[Any], between: Inline) -> list[Inline]:
    return [part for item in items for part in (between, item)][1:]


def signed_sum(terms: Iterable[tuple[Number, Inline]], in_full: bool = False) -> Formula:
    """The sum of (coefficient, what follows it), with minus signs between terms and no term that is 0."""
    parts: list[Inline] = []
    for coefficient, rest in terms:
        if coefficient:
            shown = abs(coefficient) if parts else coefficient
            sign = "" if not parts else " + " if coefficient > 0 else " - "
            parts.append([sign, Given(shown, padded=True) if in_full else shown, rest])
    return Formula(parts or "0")


def polynomial(terms: Iterable[tuple[Number, Inline]]) -> Formula:
    """The sum of (coefficient, variables) as algebra writes it: 12 p - 4, or x - y."""
    parts: list[Inline] = []
    for coefficient, variables in terms:
        if coefficient:
            sign = (" + " if parts else "") if coefficient > 0 else (" - " if parts else "-")
            size: Inline = [Given(abs(coefficient)), " " if variables else ""]
            parts.append([sign, "" if abs(coefficient) == 1 and variables else size, variables])
    return Formula(parts or "0")
