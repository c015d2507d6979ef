"""Where the page draws each state: on the model's grid, in a diagram, along an axis, or else on tiles."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from mdpkit.kernels.table import Array
from mdpkit.models.grids.layout import Layout
from mdpkit.models.mdp import MDP
from mdpkit.render.figures.drawing.numeric_labels import own_coordinates
from mdpkit.render.figures.drawing.placement import place
from mdpkit.web.painting import Canvas
from mdpkit.web.question import Reply
from mdpkit.web.variants import is_grid

MOST_NODES, MOST_EDGES = 16, 64  # of a diagram
MOST_TILES = 100  # that have room for their labels; with more, the page begins with the table of states
SPARSEST = 4  # cells for each state, where pairs of numbers are laid out as a grid


def arrangement(mdp: MDP) -> Reply:
    """Every kind has a `shape` of rows and columns, and the state in each of those spots, or -1, row by row."""
    if mdp.layout is not None:
        return _grid(mdp, mdp.layout)
    if len(mdp.states) <= MOST_NODES and (diagram := _diagram(mdp)):
        return diagram
    if found := own_coordinates(mdp):
        states, at = found
        if at.shape[1] == 1:
            return {"kind": "profile", "shape": (1, len(states)), "states": states[at[:, 0].argsort()].tolist()}
        if table := _table(states, at):
            return table
    return _tiles(len(mdp.states))


def first_state(mdp: MDP) -> int:
    """The state to show until the user chooses one: the likeliest start that has actions."""
    return int((mdp.start_weights() + 2 * ~mdp.table.terminal).argmax())


def _grid(mdp: MDP, layout: Layout) -> Reply:
    width = layout.shape[1]
    grid: Reply = {"kind": "grid", "shape": layout.shape, "states": layout.states.ravel().tolist()}
    grid["moves"] = [layout.moves.get(action) for action in mdp.action_labels]
    grid["names"] = {row * width + column: name for (row, column), name in layout.names.items()}
    if is_grid(mdp):
        canvas = Canvas.of(mdp)
        for key, paid in (("terminal", canvas.terminal), ("rewards", canvas.rewards)):
            grid[key] = {row * width + column: float(reward) for (row, column), reward in paid.items()}
    else:
        grid |= _never_entered(mdp, layout)
    return grid | {"paintable": is_grid(mdp)}


def _never_entered(mdp: MDP, layout: Layout) -> Reply:
    """The named cells in which nobody can stand. A move into one of the `exits` ends the episode, and a move into one
    of the `hazards`, such as a cliff, lands somewhere else.
    """
    table, width = mdp.table, layout.shape[1]
    rows = np.repeat(np.arange(len(table.rewards)), np.diff(table.starts))
    sources = table.owners()[rows]
    entered = (mdp.start_weights() > 0 if mdp.start else False) | table.terminal
    entered[table.successors[table.successors != sources]] = True
    ending = rows[table.terminal[table.successors]]
    cells, moves = layout.cells, [layout.moves.get(action, (0, 0)) for action in mdp.action_labels]
    pairs = zip(table.owners()[ending], mdp.action_codes()[ending], strict=True)
    exits = {tuple(cells[state] + moves[code]) for state, code in pairs if state < len(cells)}
    found: Reply = {"hazards": [], "exits": []}
    for row, column in layout.names:
        if not entered[layout.states[row, column]]:
            found["exits" if (row, column) in exits else "hazards"].append(row * width + column)
    return found


def _table(states: Array, at: Array) -> Reply | None:
    (rows, down), (columns, across) = (np.unique(axis, return_inverse=True) for axis in at.T)
    if len(rows) * len(columns) > SPARSEST * len(states):
        return None
    cells = np.full((len(rows), len(columns)), -1)
    cells[down, across] = states
    if np.count_nonzero(cells >= 0) < len(states):  # two labels, such as "1" and 1, name one place
        return None
    axes = [rows.tolist(), columns.tolist()]
    return {"kind": "tiles", "shape": cells.shape, "states": cells.ravel().tolist(), "axes": axes}


def _tiles(count: int) -> Reply:
    columns = math.ceil(math.sqrt(count))
    rows = math.ceil(count / columns)
    states = [*range(count), *[-1] * (rows * columns - count)]
    return {"kind": "tiles", "shape": (rows, columns), "states": states, "crowded": count > MOST_TILES}


def _diagram(mdp: MDP) -> Reply | None:
    """An edge for each two states that some action joins, with the chance under each such action."""
    edges: dict[tuple[int, int], dict[int, float]] = {}
    table, rows = mdp.table, np.repeat(np.arange(len(mdp.table.rewards)), np.diff(mdp.table.starts))
    if len(rows) > MOST_NODES * MOST_EDGES:
        return None
    entries = table.owners()[rows], table.successors, mdp.action_codes()[rows], table.probabilities
    for source, target, action, chance in zip(*(column.tolist() for column in entries), strict=True):
        chances = edges.setdefault((source, target), {})
        chances[action] = chances.get(action, 0) + chance
    if len(edges) > MOST_EDGES:
        return None
    places = _places(len(mdp.states), tuple(sorted(ends for ends in edges if ends[0] != ends[1])))
    diagram = {"kind": "diagram", "shape": (1, len(places)), "states": list(range(len(places))), "places": places}
    return diagram | {"edges": [[*ends, chances] for ends, chances in edges.items()]}


@lru_cache(maxsize=4)
def _places(count: int, edges: tuple[tuple[int, int], ...]) -> Any:
    pairs = np.array(edges, int).reshape(-1, 2)
    return place(np.ones((count, 2)), pairs, {}).centres.tolist()
