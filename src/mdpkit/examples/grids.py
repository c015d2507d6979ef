"""Examples on grids whose rules go beyond a map."""

from collections.abc import Callable, Mapping
from itertools import product
from typing import Any

import numpy as np

from mdpkit.errors import ModelError, check_count
from mdpkit.kernels.table import Number
from mdpkit.models.grids.grid import grid
from mdpkit.models.grids.layout import MOVES, Cell, Layout
from mdpkit.models.labels import Label, tupled
from mdpkit.models.mdp import MDP

DIAGONALS: dict[Label, Cell] = {"up-left": (-1, -1), "up-right": (-1, 1), "down-left": (1, -1), "down-right": (1, 1)}


def treasure(n: int = 5, treasure: Any = None, step_reward: Number = -1, prize: Number = 0) -> MDP:
    """The shortest way to a treasure on an n x n grid, by default in the far corner."""
    last = check_count("n", n, least=1) - 1
    goal = (last, last) if treasure is None else tupled(treasure)
    if not isinstance(goal, tuple | str):
        raise ModelError(f"treasure must be (row, column), not {treasure!r}.")
    return grid((n, n), 1, step_reward, {goal: prize}, 1, actions=("up", "right", "down", "left"), start=(0, 0))


def gridworld_5x5() -> MDP:
    """Two cells that pay a reward and send the agent elsewhere, on a 5x5 grid (Sutton and Barto, example 3.5)."""
    jumps = {(0, 1): ((4, 1), 10), (0, 3): ((2, 3), 5)}

    def move(cell: Cell, step: Cell) -> tuple[Cell, int]:
        target = _clipped(cell, step, (5, 5))
        return jumps.get(cell, (target, -1 if target == cell else 0))

    return _deterministic((5, 5), MOVES, move, {(0, 1): "A", (0, 3): "B"}).with_discount(0.9)


def cliff_walking() -> MDP:
    """The edge of a cliff is the shortest way, and a fall costs 100 (Sutton and Barto, example 6.6)."""
    cliff = {(3, column): "C" for column in range(1, 11)}

    def move(cell: Cell, step: Cell) -> tuple[Cell, int]:
        target = _clipped(cell, step, (4, 12))
        return ((3, 0), -100) if target in cliff else (target, -1)

    return _deterministic((4, 12), MOVES, move, {(3, 0): "S", (3, 11): "G", **cliff}).with_discount(1)


def windy_gridworld(diagonals: bool = False, stay: bool = False) -> MDP:
    """A wind pushes upwards in the middle of a 7x10 grid (Sutton and Barto, example 6.5)."""
    wind = (0, 0, 0, 1, 1, 1, 2, 2, 1, 0)
    moves = MOVES | (DIAGONALS if diagonals else {})
    moves |= {"stay": (0, 0)} if stay else {}

    def move(cell: Cell, step: Cell) -> tuple[Cell, int]:
        return _clipped(cell, (step[0] - wind[cell[1]], step[1]), (7, 10)), -1

    return _deterministic((7, 10), moves, move, {(3, 0): "S", (3, 7): "G"}).with_discount(1)


def _clipped(cell: Cell, step: Cell, shape: Cell) -> Cell:
    return min(max(cell[0] + step[0], 0), shape[0] - 1), min(max(cell[1] + step[1], 0), shape[1] - 1)


def _deterministic(
    shape: Cell, moves: Mapping[Label, Cell], move: Callable[[Cell, Cell], tuple[Cell, int]], names: Mapping[Cell, str]
) -> MDP:
    """`move` gives the next cell and the reward. The cell named S, if any, is the start, and G is terminal."""
    cells = list(product(range(shape[0]), range(shape[1])))
    moved = ((cell, action, *move(cell, step)) for cell in cells for action, step in moves.items())
    rows = [(cell, action, target, 1, reward) for cell, action, target, reward in moved if names.get(cell) != "G"]
    mdp = MDP.from_transitions(rows, states=cells, start=next((cell for cell in names if names[cell] == "S"), None))
    return mdp.with_layout(Layout.of(np.zeros(shape, bool), moves, names))
