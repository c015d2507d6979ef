"""Bellman backups."""

from math import inf
from typing import NamedTuple

from mdpkit.kernels.hints import LEAD, any_order, read_ahead
from mdpkit.kernels.primitives import onwards, prefetch, unsigned, weighted_sum
from mdpkit.kernels.table import NONE, Array, Number, Table

AHEAD = 12  # states, for a row to arrive from memory

Rows = tuple[int, int]  # a state's first row, and the one after its last
Changes = tuple[Number, Number, Number, int]  # the least and greatest change, the largest value, the actions switched


class Shortcuts(NamedTuple):
    """What spares a backup some of its work. Empty arrays turn a shortcut off."""

    ceilings: Array  # a row's Q is at most its ceiling plus `rise`, so rows that cannot win are skipped
    rise: float
    kinds: Array  # rows of one kind share a distribution
    expected: Array  # the expected value under each kind
    held: Array  # the Q of each state's present action


@any_order
def action_value(table: Table, discount: Number, values: Array, row: int) -> Number:
    """Q(s, a) = R(s, a) + discount * E[V(s')]."""
    expected = weighted_sum(table.probabilities, table.successors, table.starts[row], table.starts[row + 1], values)
    return table.rewards[row] + discount * expected


@any_order
def action_values(first: int, last: int, table: Table, discount: Number, values: Array, result: Array) -> None:
    for row in onwards(first, last):
        result[row] = action_value(table, discount, values, row)


@any_order
def policy_values(
    first: int, last: int, table: Table, discount: Number, values: Array, rows: Array, result: Array
) -> None:
    for state in onwards(first, last):
        if state + AHEAD < len(rows) and rows[state + AHEAD] != NONE:
            prefetch_row(table, rows[state + AHEAD])
        result[state] = 0 if rows[state] == NONE else action_value(table, discount, values, rows[state])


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
    low, high, scale, switched, skipped = inf, -inf, 0, 0, 0
    for state in onwards(first, last):
        best: Number = 0
        rows = table.offsets[state], table.offsets[state + 1]
        if rows[0] < rows[1]:
            held = policy[state] if policy[state] != NONE else rows[0]
            if len(shortcuts.kinds):
                kept, best, winner = _best_shared(table, discount, shortcuts, rows, held)
            elif len(shortcuts.ceilings):
                if skipped < 2:  # the last state's rows were nearly all needed
                    entry, end = table.starts[rows[0]], table.starts[rows[1]]
                    read_ahead(table.successors, table.probabilities, entry, min(end + 0, entry + LEAD))
                kept = shortcuts.held[state] if len(shortcuts.held) else action_value(table, discount, values, held)
                best, winner, skipped = _best_screened(table, discount, values, margin, shortcuts, rows, held, kept)
            else:
                kept, best, winner = _best_row(table, discount, values, rows, held)
            winner = winner if best > kept + margin else held
            switched += winner != policy[state]
            policy[state] = winner
        result[state] = best
        change = best - values[state]
        low, high, scale = min(low, change), max(high, change), max(scale, abs(best))
    return low, high, scale, switched


@any_order
def _best_row(table: Table, discount: Number, values: Array, rows: Rows, held: int) -> tuple[Number, Number, int]:
    """The Q of the held row, the best Q, and the first row that has it."""
    kept, best, winner = -inf, -inf, held
    for row in range(*rows):
        q = action_value(table, discount, values, row)
        kept = q if row == held else kept
        if q > best:
            best, winner = q, row
    return kept, best, winner


@any_order
def _best_shared(
    table: Table, discount: float, shortcuts: Shortcuts, rows: Rows, held: int
) -> tuple[float, float, int]:
    kept = table.rewards[held] + discount * shortcuts.expected[shortcuts.kinds[held]]
    best, winner = kept, held
    for row in range(*rows):
        q = table.rewards[row] + discount * shortcuts.expected[shortcuts.kinds[row]]
        if q > best:
            best, winner = q, row
    return kept, best, winner


@any_order
def _best_screened(
    table: Table,
    discount: float,
    values: Array,
    margin: float,
    shortcuts: Shortcuts,
    rows: Rows,
    held: int,
    kept: float,
) -> tuple[float, int, int]:
    """The best Q, its row, and the number of other rows that could not win."""
    ceilings, rise = shortcuts.ceilings, shortcuts.rise
    best, winner, skipped = kept, held, -1
    for row in range(*rows):
        if row == held or ceilings[row] + rise + margin < best:
            skipped += 1
            continue
        q = action_value(table, discount, values, row)
        ceilings[row] = q - rise
        if q > best:
            best, winner = q, row
    ceilings[held] = kept - rise
    return best, winner, skipped


def prefetch_row(table: Table, row: int) -> None:
    """Ask for a row ahead of its use: the hardware cannot guess jumps between rows."""
    entry = table.starts[row]
    prefetch(table.successors, entry)
    prefetch(table.probabilities, entry)
    prefetch(table.probabilities, entry + 8)
    prefetch(table.successors, entry + 15)
    prefetch(table.probabilities, entry + 16)


def prefetch_coming(table: Table, rows: Array, copied: Array, state: int, last: int) -> None:
    """Ask for the row of a state a little further on, unless it is the one already `copied`."""
    coming = unsigned(state + AHEAD)
    if state + AHEAD < last and rows[coming] != copied[coming] and rows[coming] != NONE:
        prefetch_row(table, rows[coming])


@any_order
def sweep(first: int, last: int, table: Table, discount: Number, values: Array, result: Array) -> None:
    """Only the best Q of each state. This is Gauss-Seidel when `result` is `values`."""
    for state in onwards(first, last):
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
