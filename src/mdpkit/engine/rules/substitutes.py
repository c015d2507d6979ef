"""What is compiled in place of some of Python's own functions, which Numba lacks or lets overflow."""

import math
from typing import Any


def _sum(items: Any, start: Any = 0) -> Any:
    total = start
    for item in items:
        total = total + item
    return total


def _prod(items: Any) -> Any:
    product = 1
    for item in items:
        product = product * item
    return product


def _any(items: Any) -> bool:
    found = False
    for item in items:
        found = found or bool(item)
    return found


def _all(items: Any) -> bool:
    found = True
    for item in items:
        found = found and bool(item)
    return found


def _factorial(n: int) -> int:
    if n < 0:
        raise ValueError
    product = 1
    for factor in range(2, n + 1):
        product *= factor
    return product


def _comb(n: int, k: int) -> int:
    if n < 0 or k < 0:
        raise ValueError
    ways = int(k <= n)
    for taken in range(min(k, n - k)):
        ways = ways * (n - taken) // (taken + 1)
    return ways


def _pow(base: Any, exponent: Any) -> Any:
    return base**exponent


def _tuple(items: Any) -> Any:
    """A compiled tuple has a fixed length, so a list stays a list. It may still be yielded as a state."""
    return items


SUBSTITUTES: dict[Any, Any] = {
    sum: _sum,
    any: _any,
    all: _all,
    pow: _pow,
    tuple: _tuple,
    math.prod: _prod,
    math.factorial: _factorial,
    math.comb: _comb,
}
