"""A policy's rows packed for sweeps: in slices of states whose entries take turns, so one loop makes all their sums."""

from math import inf
from typing import NamedTuple

from mdpkit.kernels.bellman import prefetch_coming
from mdpkit.kernels.crew import Crew, finish_piece, next_piece
from mdpkit.kernels.hints import any_order, read_ahead
from mdpkit.kernels.primitives import LANES, onwards, unsigned, weighted_sums
from mdpkit.kernels.table import NONE, Array, Number, Table

WIDE = 15  # entries in a row, beyond which reading ahead pays


class Slices(NamedTuple):
    starts: Array  # entry k of state s is at starts[s // LANES] + LANES * k + s % LANES
    successors: Array
    weights: Array  # the discounted probabilities; 0 where a row is shorter than its slice
    rewards: Array  # of each state, and of those that fill up the last slice


@any_order
def pack(first: int, last: int, table: Table, discount: Number, rows: Array, packed: Array, slices: Slices) -> None:
    """Copy into the slices `first:last` the `rows` that differ from those already `packed`."""
    end = min(LANES * last, len(rows))
    for state in onwards(LANES * first, end):
        prefetch_coming(table, rows, packed, state, end)
        if rows[state] == packed[state]:
            continue
        row, index = rows[state], unsigned(state) // unsigned(LANES)
        place, packed[state], slices.rewards[state] = slices.starts[index] + (state - LANES * index), row, 0
        if row != NONE:
            slices.rewards[state] = table.rewards[row]
            for entry in range(table.starts[row], table.starts[row + 1]):
                slices.successors[unsigned(place)] = table.successors[entry]
                slices.weights[unsigned(place)] = discount * table.probabilities[entry]
                place += LANES
        while place < slices.starts[index + 1]:
            slices.successors[unsigned(place)], slices.weights[unsigned(place)] = state, 0
            place += LANES


def follow(
    thread: int, crew: Crew, slices: Slices, n: int, values: Array, even: Array, odd: Array
) -> tuple[float, float]:
    """Back up `n` states once a round, into `even` and `odd` by turns. Gives the last's least and greatest change."""
    low, high = inf, -inf
    turn, piece = next_piece(crew, thread)
    while turn >= 0:
        first, last = crew.cuts[piece], crew.cuts[piece + 1]
        before, after = (even, odd) if turn % 2 else (odd if turn else values, even)
        _back_up(first, last, slices, before, after)
        if turn == crew.rounds - 1:
            for state in onwards(LANES * first, min(LANES * last, n)):
                change = after[state] - before[state]
                low, high = min(low, change), max(high, change)
        finish_piece(crew)
        turn, piece = next_piece(crew, thread)
    return low, high


def _back_up(first: int, last: int, slices: Slices, values: Array, result: Array) -> None:
    starts, successors, weights, rewards = slices
    for index in onwards(first, last):
        entry, end = starts[index], starts[unsigned(index + 1)]
        if end > entry + LANES * WIDE:
            read_ahead(successors, weights, entry, end)
        weighted_sums(weights, successors, entry, end, values, rewards, result, LANES * index)
