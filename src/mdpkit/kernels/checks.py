"""The passes over a new model's rows: checking them, and finding equal ones."""

from typing import NamedTuple

from mdpkit.kernels.hints import any_order, read_ahead
from mdpkit.kernels.primitives import onwards
from mdpkit.kernels.table import Array, Table

PROBES = 4  # places tried in the hash table
REPEATS = 3  # rows for each distinct one, for sharing to be worth it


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


def mark_closed(first: int, last: int, table: Table, result: Array) -> None:
    """Whether no action leaves each state."""
    for state in onwards(first, last):
        entry, end = table.starts[table.offsets[state]] + 0, table.starts[table.offsets[state + 1]]
        while entry < end and table.successors[entry] == state:
            entry += 1
        result[state] = entry == end


def weigh_rewards(
    first: int, last: int, table: Table, payoffs: Array, margin: float, rewards: Array, doubtful: Array
) -> float:
    """Each row's expected reward, and whether its outcomes cancel to within the relative margin.

    Gives the largest amount that cancels in any other row.
    """
    cancelled = 0.0
    for row in range(first, last):
        total, magnitude = 0.0, 0.0
        for entry in range(table.starts[row], table.starts[row + 1]):
            term = table.probabilities[entry] * payoffs[entry]
            total += term
            magnitude += abs(term)
        rewards[row], doubtful[row] = total, abs(total) < margin * magnitude
        if not doubtful[row]:
            cancelled = max(cancelled, magnitude - abs(total))
    return cancelled


class Catalogue(NamedTuple):
    """The distinct rows found so far, copied close together. A call uses the stretch that matches its own rows."""

    slots: Array  # a hash table of kinds, each plus 1
    followers: Array  # the kind that came next last time, plus 1
    starts: Array
    lengths: Array
    successors: Array
    bits: Array  # of the probabilities


def find_equal_rows(first: int, last: int, table: Table, bits: Array, seen: Catalogue, kinds: Array) -> tuple[int, int]:
    """Give rows with the same entries the same kind. `bits` views the probabilities as integers.

    Kinds count up from `first`. Gives their range, which is empty if too few rows repeat.
    """
    count, kind, stored, size = first + 0, first + 0, table.starts[first] + 0, 1
    while 2 * size <= last - first:
        size *= 2
    for row in range(first, last):
        read_ahead(table.successors, bits, table.starts[row], table.starts[row + 1])
        previous, kind = kind, seen.followers[kind] - 1
        if kind < 0 or not _same_entries(table, bits, row, seen, kind):
            slot, kind = _fingerprint(table, bits, row), count
            for probe in range(PROBES):
                place = first + ((slot + probe) & (size - 1))
                if seen.slots[place] == 0:
                    seen.slots[place] = count + 1
                    break
                if _same_entries(table, bits, row, seen, seen.slots[place] - 1):
                    kind = seen.slots[place] - 1
                    break
            seen.followers[previous] = kind + 1
        kinds[row] = kind
        if kind == count:
            seen.starts[kind], seen.lengths[kind] = stored, table.starts[row + 1] - table.starts[row]
            for entry in range(table.starts[row], table.starts[row + 1]):
                seen.successors[stored], seen.bits[stored] = table.successors[entry], bits[entry]
                stored += 1
            count += 1
            if count - first > (last - first) * 2 // REPEATS:
                return first, first
    return first, count


def _fingerprint(table: Table, bits: Array, row: int) -> int:
    """A hash of a few of a row's numbers: reading them all is left to the comparison."""
    begin, end = table.starts[row] + 0, table.starts[row + 1] + 0
    if begin == end:
        return 0
    middle = (begin + end) >> 1
    mark = (bits[begin] >> 20) + 3 * (bits[middle] >> 20) + 40503 * table.successors[begin]
    mark += 12347 * table.successors[middle] + 7 * table.successors[end - 1]
    return int(mark ^ (mark >> 17))


def _same_entries(table: Table, bits: Array, row: int, seen: Catalogue, kind: int) -> bool:
    begin, other = table.starts[row], seen.starts[kind]
    if table.starts[row + 1] - begin != seen.lengths[kind]:
        return False
    differences = 0
    for k in range(seen.lengths[kind]):
        differences |= (table.successors[begin + k] ^ seen.successors[other + k]) + 0
        differences |= bits[begin + k] ^ seen.bits[other + k]
    return differences == 0
