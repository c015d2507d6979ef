"""TOML documents of any kind, within limits of size and nesting, with exact decimals."""

import re
import tomllib
from collections.abc import Collection, Mapping
from fractions import Fraction
from typing import Any

from mdpkit.errors import ModelError, suggestion
from mdpkit.formats.files import FilePath, read_text
from mdpkit.formats.numerals import parse_number, shortened
from mdpkit.rational import LONGEST

MAX_BYTES = 2**24
MAX_DEPTH = 32

# The parser's time and memory grow with the square of a dotted key's length, so a long one must not reach it.
# A row of a grid's map, such as ". . . .", must not be mistaken for such a key.
_KEY = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_PART = rf"(?:{_KEY}\.)"
_LONG_KEY = re.compile(rf"(?:^|[\[{{,]){_PART}{{{MAX_DEPTH}}}(?:{_PART}{{4000}}|{_PART}*+{_KEY}[=\]])")


def read_toml(path: FilePath, encoding: str = "utf-8") -> dict[str, Any]:
    """The document in a file."""
    return parse_toml(read_text(path, encoding, MAX_BYTES))


def parse_toml(text: str) -> dict[str, Any]:
    """The document in a text. A decimal becomes a float where exact solving reads that as typed, or else a fraction."""
    too_deep = ModelError(f"The file is nested more than {MAX_DEPTH} levels deep.")
    if len(text) > MAX_BYTES:
        raise ModelError(f"The text is over the limit of {MAX_BYTES >> 20} MiB.")
    if any(line.count(".") >= MAX_DEPTH and _LONG_KEY.search(line) for line in text.split("\n")):
        raise too_deep
    try:
        document = tomllib.loads(text.removeprefix("\ufeff"), parse_float=_decimal)
    except RecursionError:
        raise too_deep from None
    except ModelError:
        raise
    except ValueError as error:
        if not isinstance(error, tomllib.TOMLDecodeError):  # Python refuses to read a very long integer
            raise ModelError(f"A whole number is over the limit of {LONGEST:,} characters.") from None
        raise ModelError(f"This is not valid TOML: {error}.") from None
    if nested_too_deep(document):
        raise too_deep
    return document


def _decimal(text: str) -> float | Fraction:
    return float(text) if text.endswith(("inf", "nan")) or text == "-0.0" else parse_number(text.replace("_", ""))


def nested_too_deep(value: Any) -> bool:
    """Whether lists and tables hold one another more than `MAX_DEPTH` levels deep."""
    level = [value]
    for _ in range(MAX_DEPTH):
        inside = (each.values() if isinstance(each, dict) else each for each in level)
        if not (level := [item for items in inside for item in items if isinstance(item, dict | list)]):
            return False
    return True


def check_keys(table: Any, known: Collection[str], required: Collection[str] = (), where: str = "the file") -> None:
    """Refuse anything but a table that has the required keys, and only known ones."""
    if not isinstance(table, Mapping):
        raise ModelError(f"Expected a table of keys and values for {where}, not {shortened(table)}.")
    for key in table:
        if key not in known:
            advice = suggestion(key, known) or f" The keys are: {', '.join(known)}."
            raise ModelError(f"Unknown key {shortened(key)} in {where}.{advice}")
    for key in required:
        if key not in table:
            raise ModelError(f"The key {key!r} is missing from {where}.")
