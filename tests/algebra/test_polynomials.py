import math
from fractions import Fraction as F

from hypothesis import given, settings
from hypothesis import strategies as st

from mdpkit.algebra.polynomials import real_roots


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.fractions(-2, 2, max_denominator=12), max_size=6))
def test_roots_are_found_exactly_even_when_repeated(roots):
    polynomial = [F(-1, 2), F(0), F(1)]  # its root is irrational
    for root in roots:
        polynomial = [low - root * high for low, high in zip([0, *polynomial], [*polynomial, 0], strict=True)]
    expected = sorted({math.sqrt(0.5), *(root for root in roots if 0 <= root <= 1)})
    assert repr(real_roots(polynomial, 0, 1)) == repr(expected)  # 1/2 must not come back as 0.5
