"""The real roots of a polynomial with rational coefficients. Coefficients are listed from the constant term up."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import pairwise

from mdpkit.algebra.given import whole_multiples

Polynomial = list[int]


def real_roots(coefficients: Sequence[Fraction], low: Fraction | int, high: Fraction | int) -> list[Fraction | float]:
    """The distinct roots from `low` to `high`, sorted: fractions where they are rational, or else floats."""
    polynomial = _primitive(whole_multiples(coefficients)[0])
    if len(polynomial) < 2:
        return []
    chain = _sturm_chain(polynomial)
    if len(chain[-1]) > 1:  # the chain ends with the repeated factors, so divide them out
        chain = _sturm_chain(_divide(polynomial, chain[-1])[0])
    low, high = Fraction(low), Fraction(high)
    brackets = _isolate(chain, low, high, _variations(chain, low), _variations(chain, high))
    roots = [_refine(chain[0], *bracket) for bracket in brackets]
    return [low, *roots] if _sign(polynomial, low) == 0 else roots


def _primitive(polynomial: Polynomial) -> Polynomial:
    """The primitive part: the polynomial without leading zeros, divided by the common factor of its coefficients."""
    degree = max((power for power, coefficient in enumerate(polynomial) if coefficient), default=-1)
    common = math.gcd(*polynomial)
    return [coefficient // common for coefficient in polynomial[: degree + 1]]


def _divide(dividend: Polynomial, divisor: Polynomial) -> tuple[Polynomial, Polynomial]:
    """The quotient and the remainder, each up to a positive factor."""
    steps = len(dividend) - len(divisor) + 1
    scale = abs(divisor[-1]) ** steps
    quotient, rest = [0] * steps, [coefficient * scale for coefficient in dividend]
    for shift in reversed(range(steps)):
        quotient[shift] = rest[shift + len(divisor) - 1] // divisor[-1]
        for power, coefficient in enumerate(divisor, shift):
            rest[power] -= quotient[shift] * coefficient
    return _primitive(quotient), _primitive(rest)


def _sturm_chain(polynomial: Polynomial) -> list[Polynomial]:
    chain = [polynomial, [power * coefficient for power, coefficient in enumerate(polynomial)][1:]]
    while remainder := _divide(chain[-2], chain[-1])[1]:
        chain.append([-coefficient for coefficient in remainder])
    return chain


def _sign(polynomial: Polynomial, point: Fraction) -> int:
    total, scale = 0, 1
    for coefficient in reversed(polynomial):
        total, scale = total * point.numerator + coefficient * scale, scale * point.denominator
    return (total > 0) - (total < 0)


def _variations(chain: list[Polynomial], point: Fraction) -> int:
    """The number of sign changes in the chain at a point. By Sturm's theorem, it falls by one at each root."""
    signs = [sign for polynomial in chain if (sign := _sign(polynomial, point))]
    return sum(left != right for left, right in pairwise(signs))


def _isolate(
    chain: list[Polynomial], low: Fraction, high: Fraction, at_low: int, at_high: int
) -> Iterator[tuple[Fraction, Fraction]]:
    """Brackets (low, high] that hold one root each."""
    pending = [(low, high, at_low, at_high)]
    while pending:
        low, high, at_low, at_high = pending.pop()
        if at_low - at_high == 1:
            yield low, high
        elif at_low > at_high:
            middle = (low + high) / 2
            at_middle = _variations(chain, middle)
            pending += [(middle, high, at_middle, at_high), (low, middle, at_low, at_middle)]


def _refine(polynomial: Polynomial, low: Fraction, high: Fraction) -> Fraction | float:
    """The one root in (low, high], by bisection."""
    lead, above = abs(polynomial[-1]), _sign(polynomial, high)
    if above == 0:
        return high
    if low < 0 < high and polynomial[0] == 0:
        return Fraction(0)
    while (high - low) * lead >= 1 or (high - low) * 2**60 > abs(high):
        middle = (low + high) / 2
        if not (sign := _sign(polynomial, middle)):
            return middle
        low, high = (low, middle) if sign == above else (middle, high)
    # A rational root is a multiple of 1/lead, and the bracket now holds at most one of those.
    candidate = Fraction(math.floor(high * lead), lead)
    return candidate if candidate > low and _sign(polynomial, candidate) == 0 else float(high)
