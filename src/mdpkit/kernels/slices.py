"""A policy's rows packed for sweeps: in slices of states whose entries take turns, so one loop makes all their sums."""

from math import inf
from typing import NamedTuple

from mdpkit.kernels.bellman import expectation, prefetch_coming
from mdpkit.kernels.crew import Crew, finish_piece, next_piece
from mdpkit.kernels.hints import any_order, read_ahead
from mdpkit.kernels.primitives import LANES, onwards, unsigned, weighted_sums
from mdpkit.kernels.table import NONE, Array, Table

WIDE = 15  # entries in a row, beyond which reading ahead pays


class Slices(NamedTuple):
    """A slice with no entries is read from the table instead."""

    table: Table
    discount: float
    rows: Array  # that each state takes
    starts: Array  # entry k of state s is at starts[s // LANES] + LANES * k + s % LANES
    successors: Array
    weights: Array  # the discounted probabilities; 0 where a row is shorter than its slice


@any_order
def pack(first: int, last: int, policy: Array, slices: Slices) -> None:
    """Bring the slices `first:last` up to date with the policy."""
    table, discount, rows, starts, successors, weights = slices
    end = min(LANES * last, len(rows))
    for state in onwards(LANES * first, end):
        prefetch_coming(table, policy, rows, state, end)
        if policy[state] == rows[state]:
            continue
        row, index = policy[state], unsigned(state) // unsigned(LANES)
        place, rows[state] = starts[index] + (state - LANES * index), row
        if row != NONE and place < starts[index + 1]:
            for entry in range(table.starts[row], table.starts[row + 1]):
                successors[unsigned(place)] = table.successors[entry]
                weights[unsigned(place)] = discount * table.probabilities[entry]
                place += LANES
        while place < starts[index + 1]:
            successors[unsigned(place)], weights[unsigned(place)] = state, 0
            place += LANES


def follow(
    thread: int, crew: Crew, slices: Slices, constants: Array, values: Array, even: Array, odd: Array
) -> tuple[float, float]:
    """x = constants + discount * P x once a round, into `even` and `odd` by turns. Gives the last's extreme changes."""
    low, high = inf, -inf
    turn, piece = next_piece(crew, thread)
    while turn >= 0:
        first, last = crew.cuts[piece], crew.cuts[piece + 1]
        before, after = (even, odd) if turn % 2 else (odd if turn else values, even)
        _sweep(first, last, slices, constants, before, after)
        if turn == crew.rounds - 1:
            for state in onwards(LANES * first, min(LANES * last, len(slices.rows))):
                change = after[state] - before[state]
                low, high = min(low, change), max(high, change)
        finish_piece(crew)
        turn, piece = next_piece(crew, thread)
    return low, high


def _sweep(first: int, last: int, slices: Slices, constants: Array, values: Array, result: Array) -> None:
    table, discount, rows, starts, successors, weights = slices
    for index in onwards(first, last):
        entry, end, state = starts[index], starts[unsigned(index + 1)], LANES * index
        if end > entry + LANES * WIDE:
            read_ahead(successors, weights, entry, end)
        if entry < end:
            weighted_sums(weights, successors, entry, end, values, constants, result, state)
        else:
            for each in onwards(state, min(state + LANES, len(rows))):
                moved = 0.0 if rows[each] == NONE else expectation(table, values, rows[each])
                result[each] = constants[each] + discount * moved
