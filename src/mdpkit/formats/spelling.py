"""Guards against one state typed in two ways, which would silently be two states."""

import re
from collections.abc import Iterator
from itertools import compress, count
from typing import NamedTuple

import numpy as np

from mdpkit.kernels.table import Array
from mdpkit.models.labels import Label
from mdpkit.models.mdp import MDP

_NEEDLESS = re.compile(r"\.0+(?= ?\0)|(?<=[,\0]) | (?=\0)")  # a whole number's ".0", and spaces that part no words


class Slip(NamedTuple):
    """A state that looks like another, and either has no actions or is never reached."""

    position: int
    typed: Label
    meant: Label
    is_terminal: bool

    def __str__(self) -> str:
        by_case = repr(self.typed).casefold() == repr(self.meant).casefold()
        subject = "next state {!r} has no actions" if self.is_terminal else "state {!r} is never reached"
        difference = "by letter case" if by_case else "in how it is typed"
        return f"{subject.format(self.typed)}, and differs from {self.meant!r} only {difference}"


def find_slips(mdp: MDP, declared: Array) -> Iterator[Slip]:
    """The likely slips among the states, apart from those at the `declared` positions."""
    states, terminal = mdp.states, mdp.table.terminal
    suspect = np.ones(len(states), bool)
    suspect[mdp.table.successors] = False
    suspect |= terminal
    suspect[declared] = False
    if isinstance(states.items, range) or not suspect.any():
        return
    blurred = _blurred(list(map(str, states)))
    # A lone letter's two cases are often both meant, and a start is often never reached.
    unreached = [at for at in np.flatnonzero(suspect & ~terminal).tolist() if len(blurred[at]) > 1]
    suspects = [*np.flatnonzero(suspect & terminal).tolist(), *unreached]
    alike: dict[str, list[int]] = {blurred[at]: [] for at in suspects}
    for at in compress(count(), map(alike.__contains__, blurred)):
        alike[blurred[at]].append(at)
    for at in suspects:
        for other in alike[blurred[at]]:
            if other != at and set(mdp.actions(states[at])).isdisjoint(mdp.actions(states[other])):
                yield Slip(at, states[at], states[other], bool(terminal[at]))
                break


def _blurred(texts: list[str]) -> list[str]:
    """Without letter case, odd spacing or a last ".0". One pass over all the texts is far quicker than one for each."""
    joined = " ".join("\0".join(["", *texts, ""]).casefold().split())
    joined = _NEEDLESS.sub("", joined) if " " in joined or ".0" in joined else joined
    return blurred if len(blurred := joined.split("\0")[1:-1]) == len(texts) else texts
