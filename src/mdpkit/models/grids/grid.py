"""Grid worlds."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from copy import deepcopy
from fractions import Fraction
from typing import Any

import numpy as np

from mdpkit.errors import ModelError, check_choice
from mdpkit.kernels.table import INDEX, Array, Number, Table, boundaries, frozen
from mdpkit.models.builders.packing import Parts, check_number, check_probability, check_reward, compact, reward_array
from mdpkit.models.checks import Numbers
from mdpkit.models.grids.layout import MOVES, Cell, Layout
from mdpkit.models.grids.maps import CellLabels, Map
from mdpkit.models.labels import Labels, tupled
from mdpkit.models.mdp import MDP, Discount
from mdpkit.models.recipe import Recipe

EXIT = "exit"
# Where a failed move goes, as (steps ahead, steps to the left).
SLIPS = {"sideways": [(0, 1), (0, -1)], "uniform": [(0, 1), (0, -1), (-1, 0)], "none": [(0, 0)]}


def grid(
    map: str | Sequence[Any] | Array,
    success: Number = 1,
    step_reward: Number = 0,
    terminal: Mapping[Any, Number] | Iterable[Any] = (),
    discount: Discount = None,
    *,
    rewards: Mapping[Any, Number] | None = None,
    slip: str = "sideways",
    reward_on: str = "entry",
    actions: Sequence[str] = ("up", "down", "left", "right"),
    start: Any = None,
    minimize: bool = False,
) -> MDP:
    """A grid world. A move into an edge or an obstacle stays put, which counts as entering the same cell.

    Parameters
    ----------
    map
        Text or a list of rows, in which "#" is an obstacle, "." a plain cell and anything else a name; or the numbers
        of rows and columns. A cell is labelled by its name if no other has it, and otherwise (row, column).
    success
        The probability that a move goes as intended.
    step_reward
        The reward of a cell that has none of its own.
    terminal, rewards
        {name or (row, column): reward} for the cells that end an episode, and for others.
    slip
        Where a failed move goes: "sideways", "uniform" over the three other directions, or "none" to stay put.
    reward_on
        "entry" pays for the cell entered. "occupancy" pays for the cell that a move starts from; a terminal cell then
        has one action, "exit", which pays it and leads to one more state, "end".
    actions
        The moves allowed, in the order that settles ties.
    """
    terminal = list(terminal) if isinstance(terminal, Iterator | Set) else terminal
    parameters = {"map": map, "success": success, "step_reward": step_reward, "terminal": terminal}
    parameters |= {"rewards": rewards or {}, "slip": slip, "reward_on": reward_on, "actions": actions}
    return Recipe(build_grid, deepcopy({**parameters, "minimize": minimize})).make(
        {"discount": discount, "start": start}
    )


def build_grid(
    map: Any,
    success: Any,
    step_reward: Any,
    terminal: Any,
    rewards: Any,
    slip: str,
    reward_on: str,
    actions: Any,
    minimize: bool,
) -> MDP:
    """The builder in a grid's recipe."""
    check_choice("reward_on", reward_on, ("entry", "occupancy"))
    step_reward, ends_pay = check_reward("step_reward", step_reward), isinstance(terminal, Mapping)
    terminal = rewards_by_cell("terminal", terminal, step_reward)
    rewards = rewards_by_cell("rewards", rewards, step_reward)
    plan = Map.of(map, [*terminal, *rewards])
    layout = Layout.of(plan.walls, _moves(actions), plan.names)
    states = CellLabels(layout, with_end=reward_on == "occupancy" and bool(terminal))

    names = ["step_reward", *(f"terminal.{key}" for key in terminal), *(f"rewards.{key}" for key in rewards)]
    amounts = reward_array([step_reward, *terminal.values(), *rewards.values()], names.__getitem__)
    pay = np.repeat(amounts[:1], len(states))
    ends = np.zeros(len(states), bool)
    for given, first in ((terminal, 1), (rewards, 1 + len(terminal))):
        paid = dict(zip(given, amounts[first:], strict=False))
        for key, cells in plan.cells(given).items():
            chosen = layout.states[tuple(zip(*cells, strict=True))]
            if given is rewards and ends_pay and ends[chosen].any():
                raise ModelError(f"The cell {key!r} has a reward both in terminal and in rewards.")
            pay[chosen] = paid[key]
            ends[chosen] |= given is terminal

    turns, chances = _outcomes(success, slip)
    successors = _successors(layout, turns, ends)
    pack = _paid_on_entry if reward_on == "entry" else _paid_on_occupancy
    return MDP(pack(states, list(layout.moves), successors, chances, pay, ends), minimize=minimize, layout=layout)


def rewards_by_cell(name: str, given: Any, default: Number) -> dict[Any, Number]:
    """A grid's `terminal` or `rewards` as {cell: reward}. Cells that are only listed pay the default."""
    if isinstance(given, Mapping):
        return {key: check_reward(f"{name}.{key}", reward) for key, reward in given.items()}
    try:
        return dict.fromkeys([given] if isinstance(given, str) else map(tupled, given), default)
    except TypeError:
        raise ModelError(f"{name} must give a reward for each of some cells, not {given!r}.") from None


def _moves(actions: Any) -> dict[Any, Cell]:
    if not isinstance(actions, list | tuple) or not actions:
        raise ModelError(f"actions must list some of up, down, left and right, not {actions!r}.")
    for action in actions:
        check_choice("move", action, [str(move) for move in MOVES])
    return {action: MOVES[action] for action in actions}


def _outcomes(success: Any, slip: str) -> tuple[list[Cell], Array]:
    """The ways that a move can go, and their probabilities."""
    check_choice("slip", slip, list(SLIPS))
    astray = (1 - check_probability("success", success)) / len(SLIPS[slip])  # in floats, 1 - 0.999 is far from 1/1000
    success = check_number("success", success)
    chances = {(1, 0): success} | dict.fromkeys(
        SLIPS[slip], compact(astray) if isinstance(success, Fraction) else float(astray)
    )
    possible = {turn: chance for turn, chance in chances.items() if chance}
    return list(possible), np.array(list(possible.values()))


def turned(move: Cell, turn: Cell) -> Cell:
    """The step taken when a move goes (steps ahead, steps to the left)."""
    (down, right), (ahead, left) = move, turn
    return ahead * down - left * right, ahead * right + left * down


def _successors(layout: Layout, turns: list[Cell], ends: Array) -> Array:
    """The state reached, for each cell that is not terminal, each action and each way that it can go."""
    height, width = layout.shape
    padded = np.pad(layout.states, 1, constant_values=-1)
    live = ~layout.walls & ~ends[layout.states]
    steps = [turned(move, turn) for move in layout.moves.values() for turn in turns]
    distinct = list(dict.fromkeys(steps))
    reached = np.empty((np.count_nonzero(live), len(distinct)), INDEX)
    for column, (down, right) in enumerate(distinct):
        beside = padded[1 + down : 1 + down + height, 1 + right : 1 + right + width]
        reached[:, column] = np.where(beside < 0, layout.states, beside)[live]
    return reached.take([distinct.index(step) for step in steps], axis=1).ravel()


def _paid_on_entry(
    states: Labels, moves: list[Any], successors: Array, chances: Array, pay: Array, ends: Array
) -> Parts:
    n_rows = len(successors) // len(chances)
    offsets, starts = boundaries(len(moves) * ~ends), np.arange(0, len(successors) + 1, len(chances), dtype=INDEX)
    table = Table.of(offsets, starts, successors, np.tile(chances, n_rows), np.zeros(n_rows, pay.dtype))
    return Parts(states, Labels(tuple(moves), "action"), None, Numbers(table, frozen(pay[successors])))


def _paid_on_occupancy(
    states: Labels, moves: list[Any], successors: Array, chances: Array, pay: Array, ends: Array
) -> Parts:
    counts = np.where(ends, 1, len(moves))
    if ends.any():
        counts[-1] = 0
    offsets = boundaries(counts)
    n_moves = len(successors) // len(chances)
    exits = offsets[:-1][ends] - np.arange(np.count_nonzero(ends))  # where they go among the rows of the moves
    codes = np.insert(np.tile(np.arange(len(moves), dtype=INDEX), n_moves // len(moves)), exits, len(moves))
    table = Table.of(
        offsets,
        boundaries(np.where(codes == len(moves), 1, len(chances))),
        np.insert(successors, exits * len(chances), len(states) - 1),
        np.insert(np.tile(chances, n_moves), exits * len(chances), 1),
        np.repeat(pay, counts),
    )
    return Parts(
        states, Labels((*moves, EXIT) if ends.any() else tuple(moves), "action"), frozen(codes), Numbers(table)
    )
