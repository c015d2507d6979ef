"""The arrays that hold a model."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Number = Any  # a float, a Fraction, or a number that records its formula

INDEX = np.uint32  # unsigned, which spares compiled loops the check for negative indices
NONE = 2**32 - 1  # no state, row or component


class Table(NamedTuple):
    """One sparse row for each (state, action) pair. Rewards are maximised.

    The entries of a row are positive, in any order, and may repeat a successor. A state with no rows is terminal.
    """

    offsets: Array  # state s owns the rows offsets[s]:offsets[s + 1]
    starts: Array  # row r owns the entries starts[r]:starts[r + 1]
    successors: Array
    probabilities: Array
    rewards: Array  # expected, one for each row

    @classmethod
    def of(cls, offsets: Array, starts: Array, successors: Array, probabilities: Array, rewards: Array) -> "Table":
        """Read-only views in the one layout that kernels are compiled for."""
        return cls(_indices(offsets), _indices(starts), _indices(successors), frozen(probabilities), frozen(rewards))

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies are read-only too, or kernels would be compiled again for them."""
        return Table.of, tuple(self)

    @property
    def n_states(self) -> int:
        return len(self.offsets) - 1

    @property
    def size(self) -> int:
        """The work of one pass."""
        return len(self.successors) + len(self.offsets)

    @property
    def exact(self) -> bool:
        return self.rewards.dtype.hasobject

    @property
    def terminal(self) -> Array:
        """Whether each state is terminal."""
        return np.equal(self.offsets[1:], self.offsets[:-1])

    def owners(self) -> Array:
        """The state of each row."""
        return np.repeat(np.arange(self.n_states, dtype=INDEX), np.diff(self.offsets))

    def paying(self, rewards: Array) -> "Table":
        """The same moves with other rewards."""
        return Table(self.offsets, self.starts, self.successors, self.probabilities, frozen(rewards))


def frozen(array: Array) -> Array:
    """A contiguous, read-only view."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def boundaries(counts: Array) -> Array:
    """Where each run begins, given their lengths; the last number is the total."""
    result = np.zeros(len(counts) + 1, INDEX)
    np.cumsum(counts, dtype=INDEX, out=result[1:])
    return result


def spans(bounds: Array, items: Array) -> Array:
    """The positions `bounds[i]:bounds[i + 1]` of each of the items, joined."""
    firsts = bounds[items]
    counts = bounds[items + 1] - firsts
    ends = boundaries(counts)
    return np.asarray(np.repeat(firsts - ends[:-1], counts) + np.arange(ends[-1], dtype=INDEX))


def pick(array: Array, positions: Array, default: object) -> Array:
    """`array[positions]`, with the default wherever the position is NONE."""
    if not len(array):
        return np.full(len(positions), default, array.dtype)
    result = array.take(positions, mode="clip")
    result[positions == NONE] = default
    return result


def largest(numbers: Array) -> Number:
    """The greatest size among the numbers."""
    size = max(numbers.max(initial=0), -numbers.min(initial=0))
    return size if numbers.dtype.hasobject else float(size)


def ranks(order: Array) -> Array:
    """The inverse of a permutation."""
    rank = np.empty(len(order), INDEX)
    rank[order] = np.arange(len(order), dtype=INDEX)
    return frozen(rank)


def _indices(array: Array) -> Array:
    return frozen(array.view(INDEX) if array.dtype == np.int32 else array.astype(INDEX, copy=False))
