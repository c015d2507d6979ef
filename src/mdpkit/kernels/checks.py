"""The passes over a new model's rows: checking them, and finding equal ones."""

from mdpkit.kernels.hints import any_order
from mdpkit.kernels.table import Array, Table

PROBES = 4  # places tried in the hash table
REPEATS = 3  # rows for each distinct one, for sharing to be worth it
GRACE = 20_000  # distinct rows allowed beyond that, as repeats may start late


@any_order
def survey_rows(first: int, last: int, table: Table) -> tuple[bool, float, int]:
    """Whether all entries are positive and lead to states, the worst distance of a sum from 1, and the longest row."""
    starts, successors, probabilities = table.starts, table.successors, table.probabilities
    n_states = len(table.offsets) - 1
    faults, drift, width = 0, 0.0, 0
    for entry in range(starts[first], starts[last]):
        faults += (successors[entry] >= n_states) | (not probabilities[entry] > 0)
    for row in range(first, last):
        total = 0.0
        for entry in range(starts[row], starts[row + 1]):
            total += probabilities[entry]
        drift = max(drift, abs(total - 1))
        width = max(width, starts[row + 1] - starts[row] + 0)
    return faults == 0, drift, width


def find_equal_rows(first: int, last: int, table: Table, slots: Array, kinds: Array, leaders: Array) -> tuple[int, int]:
    """Give rows with the same entries the same kind, and note the first row of each kind in `leaders`.

    Kinds count up from `first`, and `slots[first:last]` is this call's hash table. Gives the range of the kinds, which
    is empty if too few rows repeat.
    """
    count, size = first + 0, 1
    while 2 * size <= last - first:
        size *= 2
    for row in range(first, last):
        slot, kind = _fingerprint(table, row), count
        for probe in range(PROBES):
            place = first + ((slot + probe) & (size - 1))
            if slots[place] == 0:
                slots[place] = count + 1
                break
            if _same_entries(table, row, leaders[slots[place] - 1]):
                kind = slots[place] - 1
                break
        kinds[row] = kind
        if kind == count:
            leaders[count] = row
            count += 1
            if count - first > GRACE + (row - first) // REPEATS:
                return first, first
    return first, count


def _fingerprint(table: Table, row: int) -> int:
    """A hash of a few of a row's numbers: reading them all is left to the comparison."""
    begin, end = table.starts[row] + 0, table.starts[row + 1] + 0
    if begin == end:
        return 0
    middle = (begin + end) >> 1
    chance = table.probabilities[begin] + 3 * table.probabilities[middle]
    mark = int(chance * 1e9) if 0 <= chance <= 4 else 0
    return mark + 40503 * table.successors[begin] + 12347 * table.successors[middle] + 7 * table.successors[end - 1]


def _same_entries(table: Table, row: int, other: int) -> bool:
    begin, other_begin = table.starts[row], table.starts[other]
    length = table.starts[row + 1] - begin
    if length != table.starts[other + 1] - other_begin:
        return False
    same = True
    for k in range(length):
        same &= table.successors[begin + k] == table.successors[other_begin + k]
        same &= table.probabilities[begin + k] == table.probabilities[other_begin + k]
    return same
