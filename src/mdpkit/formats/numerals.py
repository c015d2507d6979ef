"""Numbers as people type them. A decimal means exactly what it says."""

from fractions import Fraction
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.kernels.table import Array
from mdpkit.models.builders.packing import compact
from mdpkit.rational import FLOAT_DIGITS, fraction, read_number

MANY = 20_000  # floats to format


@lru_cache(maxsize=1024)
def parse_number(text: str) -> float | Fraction:
    """`0.8`, `80%` or `4/5`: as a float where that loses nothing, or else as a fraction."""
    try:
        number = read_number(text)
    except ValueError as error:
        raise ModelError(f"{shortened(text.strip())} {error}.") from None
    return compact(number) if isinstance(number, Fraction) and 1e-300 < abs(number) < 1e300 else float(number)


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
