"""The exact meaning of a number: 0.1 is 1/10, and 0.33333333333333337 is 1/3."""

import math
import re
import sys
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from numbers import Rational
from typing import Any

import numpy as np
from numpy.typing import NDArray

ULPS = 8  # enough for 1 - 0.95, which is 6 ulps from 1/20
LONGEST = 1000  # characters in a number
FLOAT_DIGITS = 15  # every decimal of up to this many digits survives the trip through a float
SHORT = 7  # a decimal of up to this many characters is the simplest fraction near its float

_DECIMAL = r"(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_NUMBER = re.compile(rf"([+-]?)\s*({_DECIMAL})\s*(?:(%)|/\s*({_DECIMAL}))?")
_HUGE_POWER = re.compile(r"[eE][+-]?0*[1-9]\d{3}")
_OUT_OF_RANGE = "is outside the range of a float, which is 5e-324 to 1.8e308 in size"
_TYPOGRAPHY = str.maketrans("−–－＋％／⁄．", "---+%//.")


def read_number(text: str) -> float | Fraction:
    """The number that someone typed as `0.8`, `80%` or `4/5`. A `ValueError` says what is wrong with the text.

    It comes as a float only where `fraction` gives that float the meaning of the text.
    """
    text = text.strip() if text.isascii() else text.strip().translate(_TYPOGRAPHY)
    if len(text) > LONGEST:
        raise ValueError(f"is over the limit of {LONGEST:,} characters for a number")
    if not (match := _NUMBER.fullmatch(text)):
        raise ValueError("is not a number")
    sign, digits, percent, divisor = match.groups()
    if not percent and not divisor and len(digits) <= SHORT and "e" not in digits.lower():
        return 0 + float(sign + digits)
    if not percent and not divisor and _printed_float(digits):
        return float(sign + digits)
    if _HUGE_POWER.search(text):  # a fraction would spell it out
        raise ValueError(_OUT_OF_RANGE)
    if not (denominator := 100 if percent else Fraction(Decimal(divisor or 1))):
        raise ValueError("divides by zero")
    number = Fraction(Decimal(sign + digits)) / denominator
    if number and not Fraction(math.ulp(0)) / 2 < abs(number) <= sys.float_info.max:
        raise ValueError(_OUT_OF_RANGE)
    return number


def _printed_float(digits: str) -> bool:
    """Whether a program wrote these digits for a float, such as 0.33333333333333337, which then stays that float."""
    if len(digits) <= FLOAT_DIGITS or digits.isdecimal() or not math.isfinite(number := float(digits)):
        return False
    shortest = repr(number)
    figures = len(shortest.partition("e")[0].replace(".", "").lstrip("0"))
    return figures > FLOAT_DIGITS and (shortest == digits or Decimal(shortest) == Decimal(digits))


def fraction(number: Any) -> Fraction:
    """A number as a fraction; for a float, the simplest one within a few ulps."""
    if isinstance(number, Fraction):
        return number
    if isinstance(number, Rational):
        return Fraction(int(number.numerator), int(number.denominator))
    if isinstance(number, float | np.floating):
        return _simplest_near(float(number))
    return Fraction(number)


def signed(sign: int, number: Any) -> Any:
    """`sign * number`, where 0 stays 0. Adding 0 turns -0.0, which would be printed with its sign, into 0.0."""
    return 0 + sign * number


@lru_cache(maxsize=64, typed=True)
def one_minus(discount: Any) -> Any:
    """1 - discount, to full precision even for a float close to 1."""
    return float(1 - fraction(discount)) if isinstance(discount, float) else 1 - discount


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
