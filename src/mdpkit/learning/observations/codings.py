"""How observations become states, and states become rows of the Q table."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.kernels.learning.features import Bins, Coder, Numbered
from mdpkit.kernels.learning.values import Tabular, Values
from mdpkit.kernels.table import INDEX, Array, frozen
from mdpkit.learning.memory import Memory
from mdpkit.learning.worlds.masks import Choices
from mdpkit.models.labels import Label, Labels

MOST_ROWS = 50_000_000  # of a table that is made from an observation space

_WHOLE = (int, np.int64)

Reader = tuple[Array, Callable[[Any], None]]


class Entry(NamedTuple):
    """What a learner knows about one observation."""

    actions: Sequence[Label]
    values: Array
    rows: slice | None  # None for a state that it has never seen


class Coding:
    """States that all have the same actions. This base takes every observation for one and the same state."""

    tilings = 1
    of_model = False  # whether the states and actions are a model's labels

    def __init__(self, actions: Labels) -> None:
        self.actions = actions

    @property
    def states(self) -> Labels:
        return Labels([None])

    @cached_property
    def choices(self) -> Choices:
        if self.of_model or not isinstance(self.actions[0], tuple):
            return len(self.actions)
        return tuple(len(set(axis)) for axis in zip(*self.actions, strict=True))

    def room(self, coming: int) -> int:
        """The most states that there can be after this many more steps."""
        return len(self.states)

    def offsets(self, n_states: int) -> Array:
        return _even_offsets(n_states, len(self.actions))

    def actions_of(self, state: int) -> Sequence[Label]:
        return self.actions

    def action_codes(self, rows: Array) -> Array:
        """The position in `actions` of each row's action."""
        return rows % len(self.actions)

    def coder(self, memory: Memory) -> Coder:
        return Bins(axes=(0,), lows=(0.0,), scales=(0.0,), counts=(1,))

    def values(self, memory: Memory) -> Values:
        """The learner's values, with room for the steps that are coming."""
        memory.n_states = self.room(memory.coming)
        offsets = self.offsets(memory.n_states)
        memory.n_rows = n_rows = int(offsets[-1])
        visits, masked = memory.indices("visits", n_rows, below=2**62), memory.flags("masked", n_rows)
        return Tabular(memory.weights("q"), visits, masked, offsets)

    def reader(self) -> Reader:
        """An array for the coder, and a function that puts an environment's observation into it."""
        return np.zeros(1), lambda observation: None

    def find(self, observation: Any) -> int | None:
        return 0

    def look_up(self, observation: Any, memory: Memory) -> Entry:
        if (state := self.find(observation)) is None:
            return Entry(self.actions, np.full(len(self.actions), memory.initial, float), None)
        actions, first = self.actions_of(state), int(memory.q.row(state, 0))
        rows = slice(first, first + len(actions))
        return Entry(actions, memory.q.weights[rows], rows)


@lru_cache(maxsize=2)
def _even_offsets(n_states: int, width: int) -> Array:
    return frozen(np.arange(0, (n_states + 1) * width, width, dtype=INDEX))


class Listed(Coding):
    """States that are known beforehand. A model's have their own actions: `codes` says which, for each row."""

    def __init__(self, actions: Labels, states: Labels, offsets: Array | None = None, codes: Array | None = None):
        super().__init__(actions)
        self.listed, self.own_offsets, self.codes = states, offsets, codes
        self.of_model = codes is not None

    @property
    def states(self) -> Labels:
        return self.listed

    def offsets(self, n_states: int) -> Array:
        return super().offsets(n_states) if self.own_offsets is None else self.own_offsets

    def actions_of(self, state: int) -> Sequence[Label]:
        if self.codes is None or self.own_offsets is None:
            return self.actions
        first, last = self.own_offsets[state : state + 2]
        return [self.actions[code] for code in self.codes[first:last].tolist()]

    def action_codes(self, rows: Array) -> Array:
        return super().action_codes(rows) if self.codes is None else self.codes[rows]

    def coder(self, memory: Memory) -> Coder:
        return Numbered()

    def reader(self) -> Reader:
        coded, known = np.zeros(1, int), self.listed.items
        cell, count = coded.data, len(known) if known[0] == 0 else 0

        def read(observation: Any) -> None:
            usual = type(observation) in _WHOLE and 0 <= observation < count
            cell[0] = observation if usual else self.find(observation)

        return coded, read

    def find(self, observation: Any) -> int:
        label = observation if observation in self.listed else plain(observation)
        if self.codes is None and label not in self.listed:
            raise ModelError(f"The observation {label!r} is not one of {self.listed[0]} to {self.listed[-1]}.")
        return self.listed.index(label)


class Discovered(Coding):
    """States that are numbered as they are met, so that a vast space costs only what is seen of it."""

    def __init__(self, actions: Labels, describe: Callable[[Any], Any] | None, seen: Sequence[Label] = ()) -> None:
        super().__init__(actions)
        self.describe = describe  # the user's function from an observation to its state
        self.numbers = {label: number for number, label in enumerate(seen)}

    @property
    def states(self) -> Labels:
        return Labels(list(self.numbers))

    def room(self, coming: int) -> int:
        if len(self.numbers) * len(self.actions) > MOST_ROWS:
            raise ModelError(f"The states seen are over the limit of {MOST_ROWS:,} pairs: use coarser `features`.")
        return len(self.numbers) + 2 * coming  # a step may follow a reset

    def coder(self, memory: Memory) -> Coder:
        return Numbered()

    def reader(self) -> Reader:
        coded, numbers = np.zeros(1, int), self.numbers
        cell = coded.data

        def read(observation: Any) -> None:
            label, number = self.recognise(observation)
            cell[0] = numbers.setdefault(plain(label), len(numbers)) if number is None else number

        return coded, read

    def find(self, observation: Any) -> int | None:
        return self.recognise(observation)[1]

    def recognise(self, observation: Any) -> tuple[Label, int | None]:
        label = self.describe(observation) if self.describe else observation
        if type(label) is np.ndarray and label.ndim == 1:
            label = tuple(label.tolist())
        try:
            return label, self.numbers.get(label)
        except TypeError:
            label = plain(label)
        try:
            return label, self.numbers.get(label)
        except TypeError:
            raise ModelError(f"A state must be hashable, such as a number or a tuple, not {label!r}.") from None


def plain(thing: Any) -> Any:
    """Arrays, lists and dictionaries as tuples, and NumPy's numbers as Python's."""
    if isinstance(thing, np.ndarray | np.generic):
        thing = thing.tolist()
    if isinstance(thing, Mapping):
        thing = [thing[key] for key in sorted(thing)]
    return tuple(map(plain, thing)) if type(thing) in (list, tuple) else thing
