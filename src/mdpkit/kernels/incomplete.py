"""Modified incomplete LU (ILU): Gaussian elimination that drops its small entries, to precondition BiCGSTAB.

The factors are a `System` that stands for (D - L) D^-1 (D - U). A dropped move counts as staying in place. So the
factors end as rarely as the chain does, which is what Gauss-Seidel gets wrong about a slow chain.
"""

from typing import NamedTuple

from mdpkit.kernels.hints import any_order
from mdpkit.kernels.linear import System
from mdpkit.kernels.table import Array

LOST = 1e-6  # the share of what is dropped that does not stay, or dropping a rare way out could close a cycle
USUAL_WIDTH = 4  # in a longer row, every entry is smaller
TRACE = 1e-300  # keeps an entry that underflows from looking absent


class Work(NamedTuple):
    """The row being eliminated, and what those before it lose."""

    weights: Array  # by column; 0 where the row has none
    earlier: Array  # its columns before the diagonal
    later: Array  # and after it
    losses: Array  # by how much each finished row's pivot exceeds the sum of its later entries


def factorise(system: System, least: float, fill: int, work: Work, factors: System) -> int:
    """Fill `factors`, with up to `fill` entries a row more than the system, none below the share `least` of its row.

    Each pivot is the sum of what its row passes on and what it loses, so no digits cancel. Gives the entries
    handled; or -1 at a row that passes on more than its diagonal, and at a pivot of 0.
    """
    effort = factors.starts[0] = 0
    for i in range(len(system.diagonal)):
        earlier, later, passed = _add(system, system.starts[i], system.starts[i + 1], 1.0, i, work, 0, 0)
        work.losses[i], room = max(system.diagonal[i] - passed, 0.0), system.starts[i + 1] + fill * (i + 1)
        small = least * system.diagonal[i] * min(1.0, USUAL_WIDTH / (earlier + later + 1))
        later, handled = _eliminate(i, earlier, later, small, room, work, factors)
        effort += handled + later
        _finish(i, later, min(small, 2 * least * _nearest_first(work, later)), room, work, factors)
        if passed > (1 + 1e-9) * system.diagonal[i] or not factors.diagonal[i] >= TRACE:
            return -1
    return effort


def _eliminate(
    i: int, earlier: int, later: int, small: float, room: int, work: Work, factors: System
) -> tuple[int, int]:
    """Replace each earlier column of row `i` by that column's own row. Counts later columns and entries handled."""
    stored, handled, k, scans = factors.starts[i] + 0, 0, 0, False
    while earlier:
        scans |= earlier * earlier > 4 * i + 1000  # in a very long row, trying every column beats searching the list
        if scans:
            while work.weights[k] == 0:
                k += 1
        else:
            handled, k = handled + earlier, _take_least(work.earlier, earlier)
        earlier -= 1
        weight, work.weights[k] = work.weights[k], 0
        first, last = factors.highs[k], factors.starts[k + 1]
        if weight < small and first < last:  # a way to an end is always kept, as it makes no more entries
            work.losses[i] += LOST * weight
        elif stored + later >= room:
            work.losses[i] += weight
        else:
            factors.columns[stored], factors.weights[stored] = k, weight
            share, stored = factors.weights[stored] / factors.diagonal[k], stored + 1
            earlier, later, _ = _add(factors, first, last, share, i, work, earlier, later)
            work.losses[i] += share * work.losses[k]
            handled += last - first + 0
    factors.lows[i] = factors.highs[i] = stored
    return later, handled


def _finish(i: int, later: int, small: float, room: int, work: Work, factors: System) -> None:
    """Store the later columns of row `i`, and its pivot."""
    stored, kept = factors.highs[i] + 0, 0.0
    for place in range(later - 1, -1, -1):  # so the value that a backward sweep has only just found is read last
        k = work.later[place]
        weight, work.weights[k] = work.weights[k], 0
        if weight < small or stored >= room:
            work.losses[i] += LOST * weight if weight < small else weight
        else:
            factors.columns[stored], factors.weights[stored] = k, weight
            kept, stored = kept + factors.weights[stored], stored + 1
    factors.starts[i + 1], factors.diagonal[i] = stored, work.losses[i] + kept


@any_order
def _add(
    source: System, first: int, last: int, share: float, i: int, work: Work, earlier: int, later: int
) -> tuple[int, int, float]:
    """Add a share of some entries to row `i`. Gives its new numbers of earlier and later columns, and the sum added."""
    total = 0.0
    for entry in range(first, last):
        j, weight = source.columns[entry], share * source.weights[entry] + TRACE
        if j != i:
            work.earlier[earlier] = work.later[later] = j  # kept only if it is new, which spares two branches
            new = work.weights[j] == 0
            earlier, later = earlier + (new & (j < i)), later + (new & (j > i))
            work.weights[j] += weight
            total += weight
    return earlier, later, total


def _nearest_first(work: Work, later: int) -> float:
    """Move the least of the later columns to their front. Gives their largest weight."""
    largest = 0.0
    for place in range(later):
        k = work.later[place]
        largest = max(largest, work.weights[k])
        if k < work.later[0]:
            work.later[0], work.later[place] = k, work.later[0]
    return largest


def _take_least(columns: Array, count: int) -> int:
    """Remove the least of the first `count` columns."""
    place, least = 0, columns[0]
    for other in range(1, count):
        if columns[other] < least:
            place, least = other, columns[other]
    columns[place] = columns[count - 1]
    return int(least)
