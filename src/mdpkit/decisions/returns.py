"""The discounted return of a known sequence of rewards."""

import math
from fractions import Fraction
from itertools import zip_longest
from typing import Any

from mdpkit.algebra.given import number, numbers, proportion
from mdpkit.algebra.polynomials import real_roots
from mdpkit.errors import ModelError

LONGEST_PLAN = 100


def discounted_return(rewards: Any, discount: Any) -> Fraction:
    """r₀ + γ r₁ + γ² r₂ + ...: the first reward is not discounted."""
    discount, total = proportion(discount, "The discount"), Fraction(0)
    for reward in reversed(numbers(rewards, "the rewards")):
        total = reward + discount * total
    return total


def return_bound(largest_reward: Any, discount: Any) -> Fraction | float:
    """Rmax/(1 - γ), which no return exceeds in size if no reward exceeds Rmax in size."""
    size, left = abs(number(largest_reward, "The largest reward")), 1 - proportion(discount, "The discount")
    if not left:
        return math.inf if size else size
    return size / left


def difference(first: Any, second: Any) -> list[Fraction]:
    """The first plan's return minus the second's, as a polynomial in the discount, from the constant term up."""
    plans = numbers(first, "the rewards"), numbers(second, "the rewards")
    return [one - other for one, other in zip_longest(*plans, fillvalue=Fraction(0))]


def break_even(first: Any, second: Any) -> list[Fraction | float]:
    """Every discount from 0 to 1 at which two plans have the same return: a fraction, or a float if irrational."""
    gap = difference(first, second)
    if len(gap) > LONGEST_PLAN:
        raise ModelError(f"Plans to compare may have up to {LONGEST_PLAN} rewards; one has {len(gap):,}.")
    if not any(gap):
        raise ModelError("The two plans pay the same rewards, so they break even at every discount.")
    return real_roots(gap, 0, 1)
