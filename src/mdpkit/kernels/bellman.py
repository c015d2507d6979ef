"""Bellman backups."""

from math import inf
from typing import NamedTuple

from mdpkit.kernels.hints import LEAD, any_order, in_order, prefetch, read_ahead
from mdpkit.kernels.table import NONE, Array, Number, Table

Changes = tuple[Number, Number, Number, int]  # the least and greatest change, the largest value, the actions switched


class Shortcuts(NamedTuple):
    """What spares a backup some of its work. Empty arrays turn a shortcut off."""

    ceilings: Array  # a row's Q is at most its ceiling plus `rise`, so rows that cannot win are skipped
    rise: float
    kinds: Array  # rows of one kind share a distribution
    expected: Array  # the expected value under each kind
    held: Array  # the Q of each state's present action


@in_order
def action_value(table: Table, discount: Number, values: Array, row: int) -> Number:
    """Q(s, a) = R(s, a) + discount * E[V(s')]."""
    expected = 0
    for entry in range(table.starts[row], table.starts[row + 1]):
        expected += table.probabilities[entry] * values[table.successors[entry]]
    return table.rewards[row] + discount * expected


@any_order
def action_values(first: int, last: int, table: Table, discount: Number, values: Array, result: Array) -> None:
    for row in range(first, last):
        read_ahead(table.successors, table.probabilities, table.starts[row], table.starts[row + 1])
        result[row] = action_value(table, discount, values, row)


@any_order
def backup(
    first: int,
    last: int,
    table: Table,
    discount: Number,
    values: Array,
    margin: Number,
    shortcuts: Shortcuts,
    result: Array,
    policy: Array,
) -> Changes:
    """Fill `result` with the best Q of each state. The policy changes only for a gain above `margin`."""
    ceilings, rise = shortcuts.ceilings, shortcuts.rise
    screening = len(ceilings) > 0
    low, high, scale, switched, skipped = inf, -inf, 0, 0, 0
    for state in range(first, last):
        best = 0
        if table.offsets[state] < table.offsets[state + 1]:
            if skipped < 2 and not len(shortcuts.kinds):  # the last state's rows were nearly all needed
                entries = table.starts[table.offsets[state]], table.starts[table.offsets[state + 1]]
                read_ahead(table.successors, table.probabilities, entries[0], min(entries[1] + 0, entries[0] + LEAD))
            skipped = -1
            held = policy[state] if policy[state] != NONE else table.offsets[state]
            kept = best = shortcuts.held[state] if len(shortcuts.held) else _q(table, discount, values, shortcuts, held)
            winner = held
            for row in range(table.offsets[state], table.offsets[state + 1]):
                if row == held or (screening and ceilings[row] + rise + margin < best):
                    skipped += 1
                    continue
                q = _q(table, discount, values, shortcuts, row)
                if screening:
                    ceilings[row] = q - rise
                if q > best:
                    result[state] = best = q  # the store keeps this a branch, which is rarely taken
                    winner = row
            if screening:
                ceilings[held] = kept - rise
            winner = winner if best > kept + margin else held
            switched += winner != policy[state]
            policy[state] = winner
        result[state] = best
        change = best - values[state]
        low, high, scale = min(low, change), max(high, change), max(scale, abs(best))
    return low, high, scale, switched


@any_order
def _q(table: Table, discount: Number, values: Array, shortcuts: Shortcuts, row: int) -> Number:
    if len(shortcuts.kinds):
        return table.rewards[row] + discount * shortcuts.expected[shortcuts.kinds[row]]
    return action_value(table, discount, values, row)


def prefetch_row(table: Table, row: int) -> None:
    """Ask for a row ahead of its use: the hardware cannot guess jumps between rows."""
    entry = table.starts[row]
    prefetch(table.successors, entry)
    prefetch(table.probabilities, entry)
    prefetch(table.probabilities, entry + 8)
    prefetch(table.successors, entry + 15)
    prefetch(table.probabilities, entry + 16)


@any_order
def sweep(first: int, last: int, table: Table, discount: Number, values: Array, result: Array) -> None:
    """Only the best Q of each state. This is Gauss-Seidel when `result` is `values`."""
    for state in range(first, last):
        if table.offsets[state] < table.offsets[state + 1]:
            best = -inf
            for row in range(table.offsets[state], table.offsets[state + 1]):
                best = max(best, action_value(table, discount, values, row))
            result[state] = best


@any_order
def sweep_repeatedly(table: Table, discount: Number, values: Array, spare: Array, sweeps: int) -> None:
    """Sweep back and forth between two arrays, which may be the same one."""
    for _ in range(sweeps):
        sweep(0, len(values), table, discount, values, spare)
        values, spare = spare, values


def advantages(
    first: int, last: int, table: Table, discount: Number, leak: Number, values: Array, result: Array, sizes: Array
) -> None:
    """Q(s, a) - V(s) for each row, and the sum of the sizes of its terms; `leak` is 1 - discount.

    Working from differences of values keeps the digits that Q itself would round away.
    """
    for state in range(first, last):
        for row in range(table.offsets[state], table.offsets[state + 1]):
            expected, size = 0, leak * abs(values[state])
            for entry in range(table.starts[row], table.starts[row + 1]):
                term = table.probabilities[entry] * (values[table.successors[entry]] - values[state])
                expected += term
                size += abs(term)
            result[row] = table.rewards[row] + discount * expected - leak * values[state]
            sizes[row] = size
