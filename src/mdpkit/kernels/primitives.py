"""The smallest operations. These definitions say what they do; `engine.intrinsics` gives their compiled forms."""

from mdpkit.kernels.table import Array, Number

LANES = 8  # numbers that one vector instruction handles


def weighted_sum(weights: Array, columns: Array, first: int, last: int, vector: Array) -> Number:
    """The product of a sparse row, whose entries are `first:last`, with a vector."""
    total = 0
    for entry in range(first, last):
        total += weights[entry] * vector[columns[entry]]
    return total


def weighted_sums(
    weights: Array, columns: Array, first: int, last: int, vector: Array, bases: Array, result: Array, row: int
) -> None:
    """Add to `bases` the products of `LANES` rows, from `row` on, whose entries take turns in `first:last`."""
    for lane in range(LANES):
        total = bases[row + lane]
        for entry in range(first + lane, last, LANES):
            total += weights[entry] * vector[columns[entry]]
        result[row + lane] = total


def unsigned(index: int) -> int:
    """An index that is not negative, and so is spared the check for counting from the end."""
    return index


def onwards(first: int, last: int) -> range:
    """A range of such indices."""
    return range(first, last)


def prefetch(array: Array, index: int) -> None:
    """Start loading `array[index]` into the cache."""


def latest(counters: Array, index: int) -> int:
    """A counter that other threads change, and with it all that they wrote before."""
    return int(counters[index])


def count_on(counters: Array, index: int, seen: int) -> bool:
    """Add 1 to a counter, unless another thread has changed it since it was `seen`."""
    unchanged = bool(counters[index] == seen)
    counters[index] += unchanged
    return unchanged
