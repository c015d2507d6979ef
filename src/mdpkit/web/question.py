"""What the page asks, of which nothing is trusted, and what it is told. Both are JSON objects."""

import json
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from mdpkit.errors import ModelError, check_choice, check_count
from mdpkit.formats.numerals import shortened
from mdpkit.web.messages import refusal
from mdpkit.words import LANGUAGES

Field = TypeVar("Field")
Reply = dict[str, Any]

LONGEST_TEXT = 200  # characters in one box of the page


class Question:
    def __init__(self, body: bytes | str) -> None:
        try:
            self._fields = json.loads(body)
        except (ValueError, RecursionError):
            self._fields = None
        if not isinstance(self._fields, dict):
            raise ModelError("The request is not a JSON object.")

    def get(self, name: str, default: Field) -> Field:
        """A field, which must be of the same type as its default."""
        if (value := self._fields.get(name)) is None:
            return default
        if type(value) is not type(default):
            raise refusal("setting", name=repr(name), value=shortened(value))
        return value

    def count(self, name: str, default: int, least: int = 0) -> int:
        """A whole number, from `least` up."""
        return default if (value := self._fields.get(name)) is None else check_count(name, value, least)

    def texts(self, name: str) -> dict[str, str]:
        """A table of short texts, as they were typed."""
        table: dict[str, Any] = self.get(name, {})
        for key, text in table.items():
            if not isinstance(text, str) or len(text) > LONGEST_TEXT:
                raise refusal("setting", name=shortened(key), value=shortened(text))
        return table

    def choice(self, name: str, choices: Sequence[str]) -> str:
        """One of some words; by default, the first."""
        check_choice(name, chosen := self.get(name, choices[0]), choices)
        return chosen

    def position(self, name: str, count: int) -> int:
        """A place among so many. The last stands in for any that is missing or out of range."""
        return chosen if 0 <= (chosen := self.get(name, -1)) < count else count - 1

    @property
    def lang(self) -> str:
        return self.choice("lang", LANGUAGES)


def sendable(numbers: Any) -> Any:
    """A number, or a list of them, for JSON. What is not finite goes as text that JavaScript's `Number` reads."""
    numbers = np.asarray(numbers, float)
    if (finite := np.isfinite(numbers)).all():
        return numbers.tolist()
    words = np.where(np.isnan(numbers), "NaN", np.where(numbers > 0, "Infinity", "-Infinity"))
    return np.where(finite, numbers.astype(object), words.astype(object)).tolist()
