"""Numbers as a user gives them, read exactly."""

import math
from collections.abc import Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from typing import Any

from mdpkit.errors import ModelError
from mdpkit.rational import fraction, read_number

LARGEST = 10**100
SIMPLE = 10**6  # the largest denominator of a fraction that a float is taken to stand for


def number(given: Any, name: str) -> Fraction:
    """A finite number, or text such as "1/3", as a fraction."""
    if isinstance(given, bool) or not isinstance(given, Real | Decimal | str):
        raise ModelError(f"{name} must be a number, not {given!r}.")
    try:
        value = fraction(read_number(given) if isinstance(given, str) else given)
    except (ArithmeticError, ValueError) as error:
        cause = f", which {error}" if isinstance(given, str) else ""
        raise ModelError(f"{name} must be a finite number such as 0.25 or '1/4', not {given!r}{cause}.") from None
    if isinstance(given, float) and value.denominator > SIMPLE:
        value = Fraction(repr(float(given)))  # measured data: decimals share a denominator, so their sums stay short
    if abs(value) > LARGEST:
        raise ModelError(f"{name} must be at most 1e100 in size.")
    return value


def proportion(given: Any, name: str) -> Fraction:
    """A number from 0 to 1."""
    if not 0 <= (value := number(given, name)) <= 1:
        raise ModelError(f"{name} must be from 0 to 1, not {given}.")
    return value


def listed(given: Any, name: str) -> list[Any]:
    """The items of a list that may not be empty. A lone number or word is a list of one."""
    if isinstance(given, Mapping):
        raise ModelError(f"{name} must be a list, not a table.")
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not items:
        raise ModelError(f"{name} is empty.")
    return items


def numbers(given: Any, name: str) -> tuple[Fraction, ...]:
    """A list of numbers."""
    return tuple(number(item, f"Each of {name}") for item in listed(given, name))


def entries(given: Any, name: str) -> Mapping[Any, Any]:
    """A table of named things that may not be empty."""
    if not isinstance(given, Mapping) or not given:
        raise ModelError(f"{name} must be a table of names and values, not {given!r}.")
    return given


def whole_multiples(values: Iterable[Fraction]) -> tuple[list[int], int]:
    """Fractions over their common denominator, and that denominator."""
    values = list(values)
    common = math.lcm(*(value.denominator for value in values))
    return [int(value * common) for value in values], common
