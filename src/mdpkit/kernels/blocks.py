"""One process's block of a model. Its ghosts are the states of other blocks that its rows lead to."""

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


def _ones(word: int) -> int:
    """The number of bits set in a word of 32."""
    pairs = word - ((word >> 1) & 0x55555555)
    fours = (pairs & 0x33333333) + ((pairs >> 2) & 0x33333333)
    return ((((fours + (fours >> 4)) & 0x0F0F0F0F) * 0x01010101) >> 24) & 0xFF
