"""A backup of chances."""

from math import inf

from mdpkit.kernels.primitives import onwards
from mdpkit.kernels.table import Array, Table


def back_up_chances(first: int, last: int, table: Table, chances: Array, result: Array, policy: Array) -> None:
    """Each state's best expectation of the next chance.

    The division by the row's own sum, added in the same order, makes a sure thing exactly 1. No gain is too small to
    count, since a chance may be 1e-100.
    """
    for state in onwards(first, last):
        best = -inf
        for row in range(table.offsets[state], table.offsets[state + 1]):
            expected, total = 0.0, 0.0
            for entry in range(table.starts[row], table.starts[row + 1]):
                expected += table.probabilities[entry] * chances[table.successors[entry]]
                total += table.probabilities[entry]
            if expected / total > best:
                best, policy[state] = expected / total, row
        result[state] = best if best > -inf else 0.0
