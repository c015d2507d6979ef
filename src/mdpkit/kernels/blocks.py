"""One process's block of a model. Its ghosts are the states of other blocks that its rows lead to."""

from typing import NamedTuple

from mdpkit.kernels.hints import any_order
from mdpkit.kernels.linear import System, dot, multiply
from mdpkit.kernels.parts import Callback, call
from mdpkit.kernels.table import Array


def mark_ghosts(successors: Array, low: int, high: int, marks: Array) -> None:
    """Set the bit of each successor outside `low:high`, in words of 32."""
    for entry in range(len(successors)):
        state = successors[entry]
        marks[state >> 5] |= ((state < low) | (state >= high)) << (state & 31)


def renumber(first: int, last: int, successors: Array, low: int, high: int, marks: Array, before: Array) -> None:
    """Count the states `low:high` from 0, and then the ghosts, of which there are `before` each word of marks."""
    for entry in range(first, last):
        state = successors[entry]
        ghost = high - low + before[state >> 5] + _ones(marks[state >> 5] & ((1 << (state & 31)) - 1))
        own = (state >= low) & (state < high)
        successors[entry] = ghost + own * (state - low - ghost)  # no branch, as none could be predicted


def renumber_range(successors: Array, low: int, high: int, lowest: int) -> None:
    """The same, many times faster, where the block and its ghosts are all the states of a range from `lowest`."""
    for entry in range(len(successors)):
        state = successors[entry]
        successors[entry] = state - (lowest - (high - low) if state < low else low if state < high else lowest)


def _ones(word: int) -> int:
    """The number of bits set in a word of 32."""
    pairs = word - ((word >> 1) & 0x55555555)
    fours = (pairs & 0x33333333) + ((pairs >> 2) & 0x33333333)
    return ((((fours + (fours >> 4)) & 0x0F0F0F0F) * 0x01010101) >> 24) & 0xFF


def set_ghosts_aside(system: System) -> None:
    """Move the links to ghosts in between each row's earlier and later columns, where triangular solves skip them."""
    starts, _, highs, columns, weights, diagonal = system
    for i in range(len(diagonal)):
        for entry in range(highs[i], starts[i + 1]):
            if columns[entry] >= len(diagonal):
                gap = highs[i]
                columns[gap], columns[entry] = columns[entry], columns[gap]
                weights[gap], weights[entry] = weights[entry], weights[gap]
                highs[i] += 1


class Peers(NamedTuple):
    """The other processes of a BiCGSTAB solve, each of which preconditions its own block."""

    add_up: Callback  # replaces the term with its sum over all processes
    term: Array
    exchange: Callback  # fills in the ghosts of the vector
    vector: Array

    def pooled_sum(self, term: float) -> float:
        self.term[0] = term
        call(self.add_up, 0)
        total: float = self.term[0]
        return total

    def multiply(
        self, system: System, inverses: Array, vector: Array, upper: Array, lower: Array, result: Array
    ) -> None:
        multiply(system, inverses, vector, upper, lower, result)
        for i in range(len(upper)):
            self.vector[i] = upper[i]
        call(self.exchange, 0)
        if len(self.vector) > len(upper):
            _subtract_ghosts(system, inverses, self.vector, lower, result)


@any_order
def _subtract_ghosts(system: System, inverses: Array, vector: Array, lower: Array, result: Array) -> None:
    """Take off (D - L)^-1 G vector, where G holds the links to ghosts."""
    for i in range(len(result)):
        outside = dot(system, system.lows[i], system.highs[i], vector)
        lower[i] = inverses[i] * (outside + dot(system, system.starts[i], system.lows[i], lower))
        result[i] -= lower[i]
