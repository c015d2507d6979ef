"""Bellman backups.

`maximise` is the one loop over a state's actions. It asks for each Q from `rows`, one of the four named tuples below.
"""

from math import inf
from typing import Any, NamedTuple

from mdpkit.kernels.hints import any_order, read_ahead
from mdpkit.kernels.parts import takes_parts
from mdpkit.kernels.primitives import onwards, prefetch, weighted_sum
from mdpkit.kernels.table import NONE, Array, Number, Table

AHEAD = 12  # states, for a row to arrive from memory


@any_order
def expectation(table: Table, values: Array, row: int) -> Number:
    """E[V(s')]."""
    return weighted_sum(table.probabilities, table.successors, table.starts[row], table.starts[row + 1], values)


@any_order
def action_value(table: Table, discount: Number, values: Array, row: int) -> Number:
    """Q(s, a) = R(s, a) + discount * E[V(s')]."""
    return table.rewards[row] + discount * expectation(table, values, row)


@any_order
def maximise(rows: Any, values: Array, state: int, held: int) -> tuple[Number, int, Number]:
    """The best Q of a state, the first row that has it, and the Q of the row `held`."""
    best, winner, kept = -inf, held, -inf
    for row in range(rows.table.offsets[state], rows.table.offsets[state + 1]):
        q = rows.q_value(values, state, row, best)
        kept = q if row == held else kept
        if q > best:
            best, winner = q, row
    return best, winner, kept


class Stored(NamedTuple):
    table: Table
    discount: Number

    def q_value(self, values: Array, state: int, row: int, best: Number) -> Number:
        return action_value(self.table, self.discount, values, row)


class Shared(NamedTuple):
    """Rows of one kind share a distribution, whose expectation has been taken already."""

    table: Table
    discount: float
    kinds: Array
    expected: Array

    def q_value(self, values: Array, state: int, row: int, best: Number) -> Number:
        return self.table.rewards[row] + self.discount * self.expected[self.kinds[row]]


class Eliminating(NamedTuple):
    """Action elimination: a row is skipped if the most that it can be worth is less than a known row is worth."""

    table: Table
    discount: float
    ceilings: Array  # a row's Q is at most its ceiling plus `rise`
    rise: float
    known: Array  # a row of each state that was best before, or NONE
    floors: Array  # room for its Q

    def q_value(self, values: Array, state: int, row: int, best: Number) -> Number:
        if row == self.table.offsets[state]:
            if state + AHEAD < len(self.known) and self.known[state + AHEAD] != NONE:
                prefetch_row(self.table, self.known[state + AHEAD])
            known = self.known[state]
            self.floors[state] = -inf if known == NONE else action_value(self.table, self.discount, values, known)
        if row == self.known[state]:
            q = self.floors[state]
        elif self.ceilings[row] + self.rise < max(best, self.floors[state]):
            return -inf
        else:
            read_ahead(
                self.table.successors, self.table.probabilities, self.table.starts[row], self.table.starts[row + 1]
            )
            q = action_value(self.table, self.discount, values, row)
        self.ceilings[row] = q - self.rise
        return q


class Leaving(NamedTuple):
    """Each action is repeated until the state changes. A move to a state of value -inf, unknown yet, is no change."""

    table: Table
    discount: float
    shortfall: float  # 1 - discount

    def q_value(self, values: Array, state: int, row: int, best: Number) -> Number:
        table, expected, leaving = self.table, 0.0, 0.0
        for entry in range(table.starts[row], table.starts[row + 1]):
            value = values[table.successors[entry]]
            if table.successors[entry] != state and value > -inf:
                expected += table.probabilities[entry] * value
                leaving += table.probabilities[entry]
        weight = self.shortfall + self.discount * leaving
        # A slow division of the values would hold up the next state, which mostly waits for this one.
        return (table.rewards[row] + self.discount * expected) * (1 / weight) if weight > 0 else -inf


@takes_parts
@any_order
def backup(
    first: int, last: int, rows: Any, values: Array, margin: Number, result: Array, policy: Array
) -> tuple[Number, Number, Number, int]:
    """Fill `result` with the best Q of each state. The policy changes only for a gain above `margin`.

    Gives the least and greatest change of a value, the largest new value, and the number of actions switched.
    """
    low, high, scale, switched = inf, -inf, 0, 0
    for state in onwards(first, last):
        best: Number = 0
        if rows.table.offsets[state] < rows.table.offsets[state + 1]:
            held = policy[state] if policy[state] != NONE else rows.table.offsets[state]
            best, winner, kept = maximise(rows, values, state, held)
            winner = winner if best > kept + margin else held
            switched += winner != policy[state]
            policy[state] = winner
        result[state] = best
        change = best - values[state]
        low, high, scale = min(low, change), max(high, change), max(scale, abs(best))
    return low, high, scale, switched


@any_order
def sweep(rows: Any, order: Array, first: int, last: int, values: Array, result: Array) -> tuple[Number, Number]:
    """Back up the states `order[first:last]`, or just `first:last` if it is empty. Gives the greatest rise and fall.

    This is Gauss-Seidel when `result` is `values`.
    """
    rise = fall = 0
    for position in onwards(first, last):
        state = order[position] if len(order) else position
        if rows.table.offsets[state] < rows.table.offsets[state + 1]:
            best = maximise(rows, values, state, rows.table.offsets[state])[0]
            change, result[state] = best - values[state], best
            rise = change if change > rise else rise  # which ignores the NaN between two infinities
            fall = -change if -change > fall else fall
    return rise, fall


@takes_parts
@any_order
def sweep_repeatedly(rows: Any, order: Array, values: Array, spare: Array, sweeps: int) -> None:
    """Sweep back and forth between two arrays, which may be the same one."""
    for _ in range(sweeps):
        sweep(rows, order, 0, len(order) or len(values), values, spare)
        values, spare = spare, values


@any_order
def action_values(first: int, last: int, table: Table, discount: Number, values: Array, result: Array) -> None:
    for row in onwards(first, last):
        result[row] = action_value(table, discount, values, row)


@any_order
def row_values(
    first: int, last: int, table: Table, discount: Number, values: Array, rows: Array, result: Array
) -> None:
    """The Q of some rows, and 0 for NONE."""
    for place in onwards(first, last):
        if place + AHEAD < len(rows) and rows[place + AHEAD] != NONE:
            prefetch_row(table, rows[place + AHEAD])
        result[place] = 0 if rows[place] == NONE else action_value(table, discount, values, rows[place])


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
    if state + AHEAD < last and rows[state + AHEAD] != copied[state + AHEAD] and rows[state + AHEAD] != NONE:
        prefetch_row(table, rows[state + AHEAD])


def advantage(
    table: Table, discount: Number, shortfall: Number, values: Array, state: int, row: int
) -> tuple[Number, Number]:
    """Q(s, a) - V(s), and the sum of the sizes of its terms; `shortfall` is 1 - discount.

    Differences of values keep the digits that Q itself would round away. Kahan's summation keeps the error of a long
    row as small as that of a short one.
    """
    expected, lost, size = 0, 0, shortfall * abs(values[state])
    for entry in range(table.starts[row], table.starts[row + 1]):
        term = table.probabilities[entry] * (values[table.successors[entry]] - values[state])
        total = expected + (term + lost)
        expected, lost, size = total, (term + lost) - (total - expected), size + abs(term)
    return table.rewards[row] + discount * expected - shortfall * values[state], size


def advantages(
    first: int, last: int, table: Table, discount: Number, shortfall: Number, values: Array, result: Array, sizes: Array
) -> None:
    for state in onwards(first, last):
        for row in range(table.offsets[state], table.offsets[state + 1]):
            result[row], sizes[row] = advantage(table, discount, shortfall, values, state, row)


def policy_advantages(
    first: int,
    last: int,
    table: Table,
    discount: Number,
    shortfall: Number,
    values: Array,
    policy: Array,
    result: Array,
) -> None:
    for state in onwards(first, last):
        row = policy[state]
        result[state] = -values[state] if row == NONE else advantage(table, discount, shortfall, values, state, row)[0]


def pay_for_steps(
    first: int,
    last: int,
    table: Table,
    values: Array,
    policy: Array,
    shrink: float,
    rounding: float,
    slack: float,
    extra: float,
    result: Array,
) -> None:
    """Pay each row its advantage at discount 1, rounded up and in units of `slack`; 1 if the policy takes it."""
    for state in onwards(first, last):
        for row in range(table.offsets[state], table.offsets[state + 1]):
            advantage = shrink * (action_value(table, 1.0, values, row) - values[state]) + rounding
            result[row] = extra + (1.0 if row == policy[state] else max(-1e100, min(advantage / slack, 1.0)))
