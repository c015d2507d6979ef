"""Labels as TOML and JSON hold them: text, numbers, booleans, and lists for tuples."""

from fractions import Fraction
from typing import Any

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.formats.documents import MAX_DEPTH
from mdpkit.formats.numerals import parse_number, shortened
from mdpkit.models.labels import Label
from mdpkit.rational import fraction

_PLAIN = (str, int, bool, float)
_DEEPEST = MAX_DEPTH - 4  # leaves room for the lists that hold a label in a file


def stored(label: Any, depth: int = 0) -> Any:
    """A label as plain data. One that would not come back the same is refused."""
    if type(label) in _PLAIN and label == label:
        return label
    if isinstance(label, tuple) and depth < _DEEPEST:
        return [stored(part, depth + 1) for part in label]
    if isinstance(label, np.integer | np.floating | np.bool_ | np.str_):
        return stored(label.item())
    if isinstance(label, Fraction):
        return {"fraction": str(label)}
    raise ModelError(
        f"The label {shortened(label)} ({type(label).__name__}) cannot be saved:"
        " labels in a file are made of strings, numbers, booleans and tuples."
    )


def restored(value: Any, depth: int = 0) -> Label:
    """The label that plain data stands for."""
    if type(value) in _PLAIN and value == value:
        return value  # type: ignore[no-any-return]
    if isinstance(value, list) and depth < _DEEPEST:
        return tuple([restored(part, depth + 1) for part in value])
    match value:
        case Fraction():  # a long decimal
            return float(value)
        case {"fraction": str(text)}:
            return fraction(parse_number(text))
    raise ModelError(f"A label must be text, a number, true, false or a list of them, not {shortened(value)}.")
