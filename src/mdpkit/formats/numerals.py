"""Numbers as people type them. A decimal means exactly what it says."""

import math
import re
import sys
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.kernels.table import Array
from mdpkit.models.builders.packing import compact
from mdpkit.rational import fraction

MANY = 20_000  # floats to format
LONGEST = 1000  # characters in a number
FLOAT_DIGITS = 15  # every decimal of up to this many digits survives the trip through a float
SHORT = 7  # a decimal of up to this many characters is the simplest fraction near its float

_DECIMAL = r"(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?"
_NUMBER = re.compile(rf"([+-]?)\s*({_DECIMAL})\s*(?:(%)|/\s*({_DECIMAL}))?")
_TYPOGRAPHY = str.maketrans("−–－＋％／⁄．", "---+%//.")


@lru_cache(maxsize=1024)
def parse_number(text: str) -> float | Fraction:
    """`0.8`, `80%` or `4/5`: as a float where that loses nothing, or else as a fraction."""
    text = text.strip() if text.isascii() else text.strip().translate(_TYPOGRAPHY)
    if len(text) > LONGEST or not (match := _NUMBER.fullmatch(text)):
        raise ModelError(f"{shortened(text)} is not a number.")
    sign, digits, percent, divisor = match.groups()
    if not percent and not divisor and len(digits) <= SHORT and "e" not in digits.lower():
        return 0 + float(sign + digits)
    if not percent and not divisor and _printed_float(digits):
        return float(sign + digits)
    if not (denominator := 100 if percent else Fraction(Decimal(divisor or 1))):
        raise ModelError(f"{text!r} divides by zero.")
    number = Fraction(Decimal(sign + digits)) / denominator
    if number and not Fraction(math.ulp(0)) / 2 < abs(number) <= sys.float_info.max:
        raise ModelError(f"{shortened(text)} is outside the range of a float.")
    return compact(number) if 1e-300 < abs(number) < 1e300 else float(number)


def _printed_float(digits: str) -> bool:
    """Whether a program wrote these digits for a float, such as 0.33333333333333337, which then stays that float."""
    if len(digits) <= FLOAT_DIGITS or digits.isdecimal() or not math.isfinite(number := float(digits)):
        return False
    shortest = repr(number)
    figures = len(shortest.partition("e")[0].replace(".", "").lstrip("0"))
    return figures > FLOAT_DIGITS and (shortest == digits or Decimal(shortest) == Decimal(digits))


def format_number(number: Any) -> str:
    """The text that `parse_number` reads back as the same number."""
    if isinstance(number, float | np.floating):
        return repr(float(number)).removesuffix(".0")
    number = fraction(number)
    short = f"{float(number):.{FLOAT_DIGITS}g}"
    return short if Fraction(short) == number else str(number)


def format_floats(numbers: Array) -> list[str]:
    """Each float in the fewest digits that read back as it. Arrow is several times quicker at that, once imported."""
    if len(numbers) < MANY or not find_spec("pyarrow"):
        return list(map(repr, numbers.tolist()))
    import pyarrow

    floats = pyarrow.py_buffer(np.ascontiguousarray(numbers, float))
    return list(pyarrow.Array.from_buffers(pyarrow.float64(), len(numbers), [None, floats]).cast("string").to_pylist())


def shortened(value: Any) -> str:
    """A user's value, cut to fit in a message."""
    shown = repr(value)
    return shown if len(shown) <= 60 else shown[:57] + "..."
