"""Finds a mistyped state, which would silently become one more state."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress, count
from typing import Any, NamedTuple, Protocol
from unicodedata import normalize

import numpy as np

from mdpkit.kernels.table import Array, Table
from mdpkit.models.labels import Label, Labels

MOST_NEW_WORDS = 1000  # slips are rare: with more unknown words than this, a program made the labels
# Usual names of ends. They are meant as typed, also beside a state such as "fair", "deal" or "hold".
END_WORDS = frozenset({
    "bust", "cured", "dead", "death", "died", "done", "draw", "end", "exit", "fail", "failed", "fired", "goal", "gone",
    "left", "lose", "loss", "lost", "out", "over", "paid", "quit", "ruin", "sink", "sold", "stop", "tie", "win", "won",
})  # fmt: skip

_NEEDLESS = re.compile(r"\.0+(?= ?\0)|(?<=[,\0]) | (?=\0)")  # a whole number's ".0", and spaces between no words
# What joins two words, and a full stop after the last word.
_MARKS = re.compile(r"[ _.-](?<=[^\W\d_]{2}.)(?:(?<!\.)(?=[^\W\d_]{2})|(?<=\.)(?=\0))")
_WORD = re.compile(r"[^\W\d_]{3,}")
_LETTERED = re.compile(r"(?<=[a-z])[A-Z]+\b")  # the B of "roomB"


class Model(Protocol):
    """The part of a model that is looked at."""

    @property
    def states(self) -> Labels: ...
    @property
    def table(self) -> Table: ...
    @property
    def clock(self) -> Any: ...

    def actions(self, state: Label) -> list[Any]: ...


class Slip(NamedTuple):
    """A state that looks like another, and either has no actions or is never reached."""

    position: int
    typed: Label
    meant: Label
    is_terminal: bool

    @property
    def is_same_text(self) -> bool:
        """Whether the two differ only in letter case, in odd spacing or in a last ".0"."""
        return len(set(_normalised([str(self.typed), str(self.meant)], loosely=False))) == 1

    def __str__(self) -> str:
        by_case = repr(self.typed).casefold() == repr(self.meant).casefold()
        subject = "next state {!r} has no actions" if self.is_terminal else "state {!r} is never reached"
        difference = "by letter case" if by_case else "in how it is typed"
        return f"{subject.format(self.typed)}, and differs from {self.meant!r} only {difference}"


def find_slips(mdp: Model, declared: Array) -> Iterator[Slip]:
    """The likely slips among the states, apart from those at the `declared` positions."""
    states, terminal = mdp.states, mdp.table.terminal
    if isinstance(states.items, range):
        return
    reached = _reached(mdp)
    suspect = terminal | ~reached
    suspect[declared] = False
    positions = np.flatnonzero(suspect).tolist()
    suspects = [states[at] for at in positions]
    if not suspects or not (any(map(_has_text, suspects)) or str in set(map(type, states))):
        return
    texts = list(map(str, states))
    if not _share_digits(positions, texts):
        return
    plain = _normalised(texts)
    if len(set(plain)) < len(plain) and _spacing_matters(texts, plain, reached & ~terminal):
        return
    ends = np.flatnonzero(suspect & terminal).tolist()
    # A lone letter's two cases are often both meant, and a start is often never reached.
    unreached = [at for at in np.flatnonzero(suspect & ~terminal).tolist() if len(plain[at]) > 1]
    spellings = {at: [plain[at]] for at in (*ends, *unreached)}
    for group, trusted in ((ends, ~terminal), (unreached, reached & ~terminal)):
        for at, corrected in _corrections(group, texts, trusted):
            spellings[at] += _normalised([corrected])
    alike: dict[str, list[int]] = {text: [] for options in spellings.values() for text in options}
    for at in compress(count(), map(alike.__contains__, plain)):
        alike[plain[at]].append(at)
    for at, options in spellings.items():
        for other in (other for text in options for other in alike[text] if other != at):
            if set(mdp.actions(states[at])).isdisjoint(mdp.actions(states[other])):
                yield Slip(at, states[at], states[other], bool(terminal[at]))
                break


def _reached(mdp: Model) -> Array:
    table = mdp.table
    reached, targets = np.zeros(table.n_states, bool), table.successors
    if mdp.clock:  # every action in a model of rates may stay where it is, which shows nothing
        targets = targets[targets != np.repeat(table.owners(), np.diff(table.starts))]
    reached[targets] = True
    return reached


def _has_text(label: Label) -> bool:
    return any(map(_has_text, label)) if isinstance(label, tuple) else isinstance(label, str)


def _share_digits(suspects: Sequence[int], texts: list[str]) -> bool:
    """Whether some suspect has the digits of another state, as a slip does. Most models need no further test."""
    joined = "\0".join(texts).encode(errors="replace")
    kept = b"\x00123456789" if b".0" in joined else b"\x000123456789"
    digits = joined.translate(None, bytes(set(range(256)) - set(kept))).split(b"\0")
    counts = Counter(filter({digits[at] for at in suspects}.__contains__, digits))
    return len(digits) != len(texts) or max(counts.values()) > 1


def _normalised(texts: list[str], loosely: bool = True) -> list[str]:
    """Without letter case, odd spacing or a last ".0". `loosely` also drops full-width forms and the `_MARKS`.

    One pass over all the texts is far quicker than one for each.
    """
    joined = " ".join("\0".join(["", *texts, ""]).casefold().split())
    joined = _NEEDLESS.sub("", joined) if " " in joined or ".0" in joined else joined
    plain = (_MARKS.sub("", normalize("NFKC", joined)) if loosely else joined).split("\0")[1:-1]
    return plain if len(plain) == len(texts) else texts


def _spacing_matters(texts: list[str], plain: list[str], trusted: Array) -> bool:
    """Whether several real states differ only in spacing. Then the labels are pictures, such as the board "XO- -X"."""
    return len({text.casefold() for text in compress(texts, trusted)}) > len(set(compress(plain, trusted))) + 2


def _corrections(suspects: Sequence[int], texts: list[str], trusted: Array) -> Iterator[tuple[int, str]]:
    """Each suspect's text, with a word that no trusted state has put right. Digits are never changed."""
    words = {at: set(_WORD.findall(_LETTERED.sub("", texts[at]).casefold())) - END_WORDS for at in suspects}
    if not (typed := set().union(*words.values())):
        return
    known = set(_WORD.findall(" ".join(compress(texts, trusted.tolist())).casefold()))
    if len(unknown := typed - known) > MOST_NEW_WORDS:
        return
    letters = set("".join(known))
    meant = {word: sorted(_one_slip_from(word, letters) & known) for word in unknown}
    # Where the real words are themselves one letter apart, they are codes, such as the boards of a game.
    codes = {word for word in set().union(*meant.values()) if _one_slip_from(word, letters) & known}
    for at in suspects:
        for word in sorted(words[at] & unknown):
            yield from ((at, texts[at].casefold().replace(word, real)) for real in meant[word] if real not in codes)


def _one_slip_from(word: str, letters: set[str]) -> set[str]:
    """The words with two neighbouring letters swapped, or with one letter added, dropped or changed."""
    cuts = [(word[:cut], word[cut:]) for cut in range(len(word) + 1)]
    near = {head + tail[1] + tail[0] + tail[2:] for head, tail in cuts[:-2]}
    near |= {head + tail[1:] for head, tail in cuts}
    near |= {head + letter + tail for head, tail in cuts for letter in letters}
    if len(word) > 3:  # too many short words differ by one letter
        near |= {head + letter + tail[1:] for head, tail in cuts for letter in letters}
    # Words such as "HHT" and "VIII" count something.
    return {other for other in near - {word} if len(set(other + word)) > 2}
