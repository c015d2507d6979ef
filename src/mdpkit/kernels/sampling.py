"""Seeded random draws, which are the same interpreted and compiled."""

from random import Random

import numpy as np

from mdpkit.kernels.table import Array, Table

# SplitMix64 (Steele, Lea and Flood, 2014). Each constant is above 2**63, so Numba takes it as unsigned, and the mask
# makes Python's integers wrap as the machine's do.
_STRIDE, _FIRST_MIX, _SECOND_MIX = 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB
_WORD = 2**64 - 1
_STEP_OF_53_BITS = 2.0**-53


def generator(seed: int | None, stream: str = "") -> Array:
    """The state of a generator, which each draw advances. Streams of one seed are unrelated; `None` is a fresh seed."""
    return np.array([Random(None if seed is None else f"{seed} {stream}").getrandbits(64)], np.uint64)


def uniform(rng: Array) -> float:
    """A number from 0 up to, but not including, 1."""
    bits = (rng[0] + _STRIDE) & _WORD
    rng[0] = bits
    bits = ((bits ^ (bits >> 30)) * _FIRST_MIX) & _WORD
    bits = ((bits ^ (bits >> 27)) * _SECOND_MIX) & _WORD
    return float((bits ^ (bits >> 31)) >> 11) * _STEP_OF_53_BITS


def below(rng: Array, count: int) -> int:
    """One of 0, 1, ..., count - 1."""
    return int(uniform(rng) * count)


def draw_between(rng: Array, weights: Array, first: int, last: int) -> int:
    """A position in `first:last`, over which `weights` sum to 1. A sure thing uses no random number."""
    chosen = first + 0
    if last - first > 1:
        left = uniform(rng)
        for position in range(first + 0, last + 0):
            if weights[position] > 0:  # so that rounding in the sum never picks what cannot happen
                chosen = position
                left -= weights[position]
                if left < 0:
                    break
    return chosen


def draw_entry(rng: Array, table: Table, row: int) -> int:
    """An outcome of a row, as a position in `table.successors`."""
    return draw_between(rng, table.probabilities, table.starts[row], table.starts[row + 1])


def draw_start(rng: Array, cumulative: Array) -> int:
    """A state, given the running sum of the start weights: `mdp.start_weights().cumsum()`."""
    share = uniform(rng)
    low, high = 0, len(cumulative) - 1
    point, guess = share * cumulative[high], int(share * len(cumulative))
    if cumulative[guess] > point and (guess == 0 or cumulative[guess - 1] <= point):  # as when all are equally likely
        return guess
    while low < high:
        middle = (low + high) >> 1
        if cumulative[middle] > point:
            high = middle
        else:
            low = middle + 1
    return low
