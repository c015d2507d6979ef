"""Action values, as a table or as a sum over tiles. States and actions are numbers from 0."""

from math import inf
from typing import NamedTuple

from mdpkit.kernels.table import NONE, Array, Number


def unsigned(position: int) -> int:
    """The same position. Compiled code can tell that it is not negative, and so skips that check."""
    return int(position) & NONE  # NumPy's own integers have 32 bits in a browser


class Tabular(NamedTuple):
    """One weight for each (state, action) pair, in the order of a model's rows."""

    weights: Array
    visits: Array
    masked: Array
    offsets: Array
    shared: tuple[int, ...] = ()  # the actions, if all states have the same few: compiled loops over them then unroll

    def n_actions(self, state: int) -> int:
        return len(self.shared) or int(self.offsets[unsigned(state + 1)] - self.offsets[unsigned(state)])

    def row(self, state: int, action: int) -> int:
        first = state * len(self.shared) if len(self.shared) else self.offsets[unsigned(state)]
        return unsigned(first + action)

    def value(self, state: int, action: int) -> Number:
        return self.weights[self.row(state, action)]

    def add(self, state: int, action: int, change: Number) -> None:
        self.weights[self.row(state, action)] += change


class Linear(NamedTuple):
    """The sum of one weight from each tiling. A state is a line of `active`; its first tile has its visits and mask."""

    weights: Array
    visits: Array
    masked: Array
    active: Array  # for each state of the episode, the first row of its tile in each tiling
    tilings: int
    width: int

    def n_actions(self, state: int) -> int:
        return self.width

    def row(self, state: int, action: int) -> int:
        return int(self.active[state * self.tilings] + action)

    def value(self, state: int, action: int) -> Number:
        total = 0
        for tile in range(state * self.tilings, (state + 1) * self.tilings):
            total += self.weights[self.active[tile] + action]
        return total

    def add(self, state: int, action: int, change: Number) -> None:
        share = change / self.tilings
        for tile in range(state * self.tilings, (state + 1) * self.tilings):
            self.weights[self.active[tile] + action] += share


Values = Tabular | Linear


def allows(q: Values, state: int, action: int) -> bool:
    return _is_unmasked(q.masked, q.row(state, action))


def _is_unmasked(masked: Array | None, row: int) -> bool:
    if masked is None:  # Numba removes this test when it compiles, but only where `masked` is an argument
        return True
    return not masked[row]


def max_value(q: Values, state: int) -> Number:
    """The greatest value of an allowed action."""
    return best(q, state)[0]


def best(q: Values, state: int) -> tuple[Number, int, int]:
    """The greatest value of an allowed action, the first action that has it, and how many do."""
    top, first, ties = _if_allowed(q, state, 0), 0, 1
    for action in range(1, q.n_actions(state)):
        value = _if_allowed(q, state, action)
        better = value > top  # no `if` statement here: the processor would often mispredict its branch
        ties = 1 if better else ties + (value == top)
        first = action if better else first
        top = max(top, value)
    return top, first, ties


def _if_allowed(q: Values, state: int, action: int) -> Number:
    return q.value(state, action) - (0 if allows(q, state, action) else inf)
