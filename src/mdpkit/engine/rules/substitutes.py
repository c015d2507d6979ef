"""What is compiled in place of some of Python's own functions, which Numba lacks or lets overflow."""

import bisect
import math
from collections.abc import Iterator
from typing import Any

import numpy as np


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


def _clip(a: Any, a_min: Any, a_max: Any) -> Any:
    return np.minimum(np.maximum(a, a_min), a_max)


def _isclose(a: Any, b: Any, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> bool:
    gap = abs(a - b)
    return bool(a == b or (gap < math.inf and gap <= max(rel_tol * max(abs(a), abs(b)), abs_tol)))


def _bisect_left(a: Any, x: Any) -> Any:
    return np.searchsorted(np.asarray(a), x)


def _bisect_right(a: Any, x: Any) -> Any:
    return np.searchsorted(np.asarray(a), np.nextafter(x, math.inf))


def log_to_base(x: Any, base: Any) -> float:
    return math.log(x) / math.log(base)


def max_or_default(items: Any, default: Any) -> Any:
    return max(items) if len(items) else default


def min_or_default(items: Any, default: Any) -> Any:
    return min(items) if len(items) else default


def pairs(firsts: Any, seconds: Any) -> Iterator[Any]:
    """`itertools.product` of two, whose items may differ in type."""
    later = list(seconds)
    for first in firsts:
        for second in later:
            yield first, second


def triples(firsts: Any, seconds: Any, thirds: Any) -> Iterator[Any]:
    for pair, third in pairs(pairs(firsts, seconds), thirds):
        yield pair[0], pair[1], third


def combinations(choices: Any) -> Iterator[Any]:
    """`itertools.product(*choices)`, with lists for its tuples."""
    options = [list(each) for each in choices]
    total = math.prod([len(each) for each in options])
    for number in range(total):
        chosen, stride = [], total
        for each in options:
            stride //= len(each)
            chosen.append(each[number // stride % len(each)])
        yield chosen


def repetitions(items: Any, repeat: int) -> Any:
    return combinations([list(items)] * repeat)


SUBSTITUTES: dict[Any, Any] = {
    sum: _sum,
    any: _any,
    all: _all,
    pow: _pow,
    tuple: _tuple,
    math.prod: _prod,
    math.factorial: _factorial,
    math.comb: _comb,
    math.isclose: _isclose,
    np.clip: _clip,
    bisect.bisect_left: _bisect_left,
    bisect.bisect_right: _bisect_right,
}
