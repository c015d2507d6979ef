"""Threads that go through many rounds of work together, without returning to Python in between.

A round is cut into pieces, and each thread has its own share of them, but takes others' once that is done. No thread
waits for one that has not begun, so any of them can finish alone.
"""

from typing import NamedTuple

from mdpkit.kernels.primitives import count_on, latest
from mdpkit.kernels.table import Array

SPACING = 16  # between counters, so that no two share a line of the cache


class Crew(NamedTuple):
    cuts: Array  # piece p covers the items cuts[p]:cuts[p + 1]
    counters: Array  # the pieces taken from each thread's share, and last all those finished
    threads: int
    rounds: int
    patience: int  # looks for work, before a thread leaves the rest to the others


def next_piece(crew: Crew, thread: int) -> tuple[int, int]:
    """Take a piece whose round may begin. Gives the round and the piece, or -1 for both when it is time to leave."""
    pieces = len(crew.cuts) - 1
    share = pieces // crew.threads
    for _ in range(crew.patience):
        turn = latest(crew.counters, SPACING * crew.threads) // pieces
        if turn == crew.rounds:
            break
        for other in range(crew.threads):
            owner = (thread + other) % crew.threads
            taken = latest(crew.counters, SPACING * owner)
            if taken < (turn + 1) * share and count_on(crew.counters, SPACING * owner, taken):
                return turn, owner * share + taken - turn * share
    return -1, -1


def finish_piece(crew: Crew) -> None:
    finished = SPACING * crew.threads
    while not count_on(crew.counters, finished, latest(crew.counters, finished)):
        pass
