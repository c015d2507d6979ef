"""A slippery maze that can be asked about its moves, or walked through."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.models.builders.packing import check_probability
from mdpkit.models.grids.grid import SLIPS, turned
from mdpkit.models.grids.layout import MOVES

ORDINARY, BLOCKED, ENDS = 0, 9, (1, -1)


@dataclass(unsafe_hash=True)
class State:
    """A cell of the maze, counted from 0 at the top left."""

    row: int = -1
    column: int = -1

    def clone(self) -> "State":
        return State(self.row, self.column)


class Action(Enum):
    """`UP`, `DOWN`, `LEFT` or `RIGHT`."""

    UP = 1
    DOWN = -1
    LEFT = 2
    RIGHT = -2


class Environment:
    """A list of rows holding 0 (ordinary), 1 and -1 (terminal, paying that on entry) and 9 (blocked).

    A move goes as intended with probability `move_prob`, and otherwise to either side.
    """

    def __init__(self, grid: Sequence[Sequence[int]], move_prob: float = 0.8) -> None:
        if len({len(row) for row in grid}) != 1 or not len(grid[0]):
            raise ModelError("The grid must be a list of rows of one length.")
        for row, cells in enumerate(grid):
            for column, cell in enumerate(cells):
                if cell not in (ORDINARY, BLOCKED, *ENDS):
                    raise ModelError(f"Row {row}, column {column} of the grid holds {cell!r}, not 0, 1, -1 or 9.")
        check_probability("move_prob", move_prob)
        self.grid, self.move_prob = grid, move_prob
        self.default_reward = -0.04
        self.reset()

    @property
    def row_length(self) -> int:
        """The number of rows."""
        return len(self.grid)

    @property
    def column_length(self) -> int:
        """The number of columns."""
        return len(self.grid[0])

    @property
    def states(self) -> list[State]:
        """The cells that are not blocked, row by row."""
        cells = (State(row, column) for row in range(self.row_length) for column in range(self.column_length))
        return [state for state in cells if self._is_open(state)]

    @property
    def actions(self) -> list[Action]:
        return list(Action)

    def can_action_at(self, state: State) -> bool:
        return self._is_open(state) and self.grid[state.row][state.column] == ORDINARY

    def transit_func(self, state: State, action: Action) -> dict[State, float]:
        """The probability of each next state; none from a terminal state."""
        outcomes: dict[State, float] = {}
        astray = float(1 - check_probability("move_prob", self.move_prob)) / 2
        for turn, chance in [((1, 0), self.move_prob), *((turn, astray) for turn in SLIPS["sideways"])]:
            down, right = turned(MOVES[Action(action).name.lower()], turn)
            target = State(state.row + down, state.column + right)
            target = target if self._is_open(target) else state.clone()
            if chance and self.can_action_at(state):
                outcomes[target] = outcomes.get(target, 0) + chance
        return outcomes

    def reward_func(self, state: State) -> tuple[float, bool]:
        """The reward for entering a state, and whether that ends the episode."""
        cell = self.grid[state.row][state.column]
        return (cell, True) if cell in ENDS else (self.default_reward, False)

    def reset(self) -> State:
        """Put the agent in the bottom left corner or, if that is blocked, in the next open cell."""
        if not (states := self.states):
            raise ModelError("Every cell of the grid is blocked.")
        self.agent_state = min(states, key=lambda state: (-state.row, state.column))
        return self.agent_state

    def step(self, action: Action) -> tuple[State | None, float | None, bool]:
        """Move the agent, and give (next_state, reward, done); after the end, (None, None, True).

        `numpy.random.seed` makes it repeatable.
        """
        if not (outcomes := self.transit_func(self.agent_state, action)):
            return None, None, True
        self.agent_state = list(outcomes)[np.random.choice(len(outcomes), p=list(outcomes.values()))]
        return self.agent_state, *self.reward_func(self.agent_state)

    def _is_open(self, state: State) -> bool:
        inside = 0 <= state.row < self.row_length and 0 <= state.column < self.column_length
        return inside and self.grid[state.row][state.column] != BLOCKED
