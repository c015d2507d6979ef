"""How large a model is, and how large it may be."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from mdpkit.errors import ModelError
from mdpkit.models.checks import MAX_ENTRIES

BYTES_PER_STATE = 160  # while a model is solved from its rules: mostly the vectors of BiCGSTAB
BYTES_PER_OUTCOME = 64  # while it is written out and solved
BYTES_PER_PAIR = 64  # while it is learned
BYTES_IN_PYTHON = 500  # for each state that Python explores
MODERATE = 20_000_000  # outcomes; up to here, memory is no reason not to store them
FEWER = "Shorten an axis, or give a start, so that only the states that it reaches count."


class Size(NamedTuple):
    """The last two are estimates from a sample."""

    states: int
    pairs: float
    outcomes: float

    def __str__(self) -> str:
        return (
            f"{self.states:,} states, about {rough(self.pairs)} state-action pairs and {rough(self.outcomes)} outcomes"
        )


def rough(number: float) -> str:
    """To two significant digits."""
    return f"{float(f'{number:.2g}'):,.0f}"


@cache
def memory() -> int:
    """The machine's, or a container's share of it, in bytes."""
    total = 2**33  # where the system does not say
    with suppress(AttributeError, ValueError, OSError):
        total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total if total > 0 else 2**33


def most_stored() -> int:
    """The outcomes that can be written out."""
    return min(MAX_ENTRIES, memory() // BYTES_PER_OUTCOME)


def check_states(count: int, bytes_each: int = BYTES_PER_STATE, advice: str = FEWER) -> None:
    if count > (most := min(MAX_ENTRIES, memory() // bytes_each)):
        raise ModelError(
            f"The model has {count:,} states, and this machine's {memory() / 2**30:.0f} GiB of memory can take about"
            f" {rough(most)}. {advice}"
        )


def check_pairs(count: float) -> None:
    if count > (most := min(MAX_ENTRIES, memory() // BYTES_PER_PAIR)):
        raise ModelError(
            f"This keeps a number for each state-action pair. The model has about {rough(count)} pairs, and this"
            f" machine can hold about {rough(most)}."
        )


def check_stored(outcomes: float, purpose: str) -> None:
    if outcomes > most_stored():
        raise ModelError(
            f"{purpose} needs the model written out. It has about {rough(outcomes)} outcomes, and this machine can hold"
            f" about {rough(most_stored())}."
        )
