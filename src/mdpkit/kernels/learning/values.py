"""Action values, as a table or as a sum over tiles. States and actions are numbers from 0."""

from math import inf
from typing import NamedTuple

from mdpkit.kernels.table import Array, Number


class Tabular(NamedTuple):
    """One weight for each (state, action) pair, in the order of a model's rows."""

    weights: Array
    visits: Array
    masked: Array
    offsets: Array

    def n_actions(self, state: int) -> int:
        return int(self.offsets[state + 1] + 0) - int(self.offsets[state] + 0)

    def row(self, state: int, action: int) -> int:
        return int(self.offsets[state] + action)

    def value(self, state: int, action: int) -> Number:
        return self.weights[self.row(state, action)]

    def add(self, state: int, action: int, change: Number) -> None:
        self.weights[self.row(state, action)] += change

    def move(self, state: int, action: int, target: Number, rate: Number) -> None:
        """Go a share of the way to the target."""
        self.add(state, action, rate * (target - self.value(state, action)))


class Linear(NamedTuple):
    """The sum of one weight from each tiling. A state is a line of `active`; visits and masks go by its first tile."""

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

    def move(self, state: int, action: int, target: Number, rate: Number) -> None:
        self.add(state, action, rate * (target - self.value(state, action)))


Values = Tabular | Linear


def allows(q: Values, state: int, action: int) -> bool:
    return not q.masked[q.row(state, action)]


def best(q: Values, state: int) -> tuple[Number, int, int]:
    """The greatest value of an allowed action, the first action that has it, and how many do."""
    top, first, ties = -inf, 0, 0
    for action in range(q.n_actions(state)):
        value = q.value(state, action) if allows(q, state, action) else -inf
        if value > top:
            top, first, ties = value, action, 0
        ties += value == top
    return top, first, ties
