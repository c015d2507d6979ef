"""A chain of moves up and down, whose ending depends on how many went up."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from mdpkit.errors import ModelError, check_count
from mdpkit.kernels.table import Number
from mdpkit.models.builders.packing import check_probability, compact
from mdpkit.models.mdp import MDP

MOST_MOVES = 16


def histories(
    moves: int = 5, needed: int = 4, success: Number = 0.9, happy_end: Number = 1, bad_end: Number = -1
) -> MDP:
    """Each state is the history so far. After the last move comes `happy_end` if at least `needed` went up.

    A move goes the other way with probability 1 - `success`. An ending pays when it is left, by "exit".
    """
    if check_count("moves", moves) > MOST_MOVES:
        raise ModelError(f"moves may be at most {MOST_MOVES}, since each one doubles the number of states.")
    needed, success = check_count("needed", needed), check_probability("success", success)
    success, failure = compact(success), compact(1 - success)

    def rows() -> Iterator[tuple[Any, ...]]:
        for length in range(moves):
            for past in product(("up", "down"), repeat=length):
                for chosen, other in (("up", "down"), ("down", "up")):
                    yield _name(*past), chosen, _name(*past, chosen), success, 0
                    yield _name(*past), chosen, _name(*past, other), failure, 0
        for past in product(("up", "down"), repeat=moves):
            yield _name(*past), "finish", "happy_end" if past.count("up") >= needed else "bad_end", 1, 0
        yield "happy_end", "exit", "end", 1, happy_end
        yield "bad_end", "exit", "end", 1, bad_end

    return MDP.from_transitions(rows(), start=_name())


def _name(*past: str) -> str:
    return ", ".join(past) or "start"
