"""The exact meaning of a number: 0.1 is 1/10, and 0.33333333333333337 is 1/3."""

import math
from fractions import Fraction
from functools import lru_cache
from numbers import Rational
from typing import Any

import numpy as np
from numpy.typing import NDArray

ULPS = 8  # enough for 1 - 0.95, which is 6 ulps from 1/20


def fraction(number: Any) -> Fraction:
    """A number as a fraction; for a float, the simplest one within a few ulps."""
    if isinstance(number, Fraction):
        return number
    if isinstance(number, Rational):
        return Fraction(int(number.numerator), int(number.denominator))
    if isinstance(number, float | np.floating):
        return _simplest_near(float(number))
    return Fraction(number)


def fractions(numbers: NDArray[Any]) -> NDArray[Any]:
    """An array of numbers as an array of fractions."""
    return np.array([fraction(number) for number in numbers.ravel().tolist()], object).reshape(numbers.shape)


@lru_cache(maxsize=4096)
def _simplest_near(number: float) -> Fraction:
    if number.is_integer():
        return Fraction(number)
    size, reach = abs(Fraction(number)), ULPS * Fraction(math.ulp(number))
    simplest = _simplest_between(max(size - reach, size / 2), size + reach)
    simplest = size if simplest == 1 and size < 1 else simplest  # a discount just below 1 stays below 1
    return simplest if number > 0 else -simplest


def _simplest_between(low: Fraction, high: Fraction) -> Fraction:
    """Follow the continued fractions of both ends until they part."""
    a, b, c, d = low.numerator, low.denominator, high.numerator, high.denominator
    top, bottom, last_top, last_bottom = 1, 0, 0, 1
    while (ceiling := -(-a // b)) * d > c:
        whole = ceiling - 1
        top, bottom, last_top, last_bottom = whole * top + last_top, whole * bottom + last_bottom, top, bottom
        a, b, c, d = d, c - whole * d, b, a - whole * b
    return Fraction(ceiling * top + last_top, ceiling * bottom + last_bottom)
