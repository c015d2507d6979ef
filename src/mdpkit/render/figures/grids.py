"""A grid: its map, its values and policy, or its action values."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import to_rgba

from mdpkit.errors import ModelError
from mdpkit.kernels.table import NONE, Array
from mdpkit.models.labels import Label
from mdpkit.models.mdp import MDP
from mdpkit.render.figures.board import MOST_BORDERED, Board
from mdpkit.render.figures.drawing.colours import Scale, ink_on
from mdpkit.render.figures.drawing.palette import INK, PAPER, span_of
from mdpkit.render.figures.drawing.pen import Pen
from mdpkit.render.figures.snapshots import Snapshot, only_start

MOST_SEARCHED = 40_000  # states up to which a path is drawn by default; a policy with no random moves has no limit
MOST_NUMBERED_Q = 12  # cells along a side
BLOCKS = 24  # along the longer side of a large grid; each has one arrow

# The corners of each shape, as (distance ahead, distance to the side) from the centre of a cell.
TIP = np.array([(0.46, 0), (0.31, 0.11), (0.31, -0.11)])
ARROW = np.array(
    [(0.42, 0), (0.12, 0.19), (0.12, 0.055), (-0.36, 0.055), (-0.36, -0.055), (0.12, -0.055), (0.12, -0.19)]
)
SPOKE = np.array([(0.44, 0), (0.2, 0.15), (0.2, 0.045), (-0.04, 0.045), (-0.04, -0.045), (0.2, -0.045), (0.2, -0.15)])
QUARTER = np.array([(0, 0), (0.5, 0.5), (0.5, -0.5)])


def draw_map(pen: Pen, mdp: MDP, *, visited: Sequence[Label] = ()) -> None:
    """The cells, with the reward of each one that does not pay the usual one."""
    board = Board(pen, mdp)
    rewards, special = board.cells.rewards, board.cells.special
    size = 1.6 * np.abs(rewards[special]).max(initial=0)
    board.paint(np.where(special[:, None], Scale((-size, size), mdp.sign).colours(rewards), to_rgba(PAPER)))
    if board.numbered:
        for state in np.flatnonzero(~board.ends).tolist():
            board.label(state, paying=special[state])
    board.mark_ends()
    board.mark_start()
    board.mark_walk([mdp.states.index(state) for state in visited])


def draw_grid(pen: Pen, snapshot: Snapshot, *, path: Any = None, digits: int | None = None) -> None:
    """Values as colours and numbers, and an arrow for each best action."""
    board, scale = Board(pen, snapshot.mdp), snapshot.scale
    board.paint(scale.colours(snapshot.values))
    if board.numbered:
        live = np.flatnonzero(~board.ends)
        alike = np.append(snapshot.values[live], () if snapshot.ever_chosen is None else snapshot.span)
        written = pen.words.formatter(alike, digits)
        size = min(0.2, 0.53 / max((pen.width(written(value)) for value in alike), default=1))
        for state in live.tolist():
            board.write(state, written(snapshot.values[state]), size)
    _, owners, directions = _moves(board, snapshot.chosen)
    (_cell_arrows if board.bordered else _block_arrows)(board, owners, directions)
    board.name_cells()
    board.mark_ends()
    board.mark_start()
    board.trace(_path(snapshot, path))
    board.mark_walk(list(snapshot.visited))
    board.colour_bar(scale, snapshot.quantity(pen.words))


def draw_q(pen: Pen, snapshot: Snapshot, *, digits: int | None = None) -> None:
    """A triangle for each move, with the best in bold."""
    board, q = Board(pen, snapshot.mdp, cell_inches=1.5), snapshot.q()
    if not board.bordered:
        raise ModelError(f"Action values can be read on a grid of up to {MOST_BORDERED} cells a side. Plot 'grid'.")
    board.paint(np.tile(to_rgba(PAPER), (len(board.centres), 1)))
    rows, owners, directions = _moves(board)
    scale = Scale(span_of(q[rows]), snapshot.mdp.sign)
    colours, best = scale.colours(q[rows]), snapshot.chosen[rows]
    quarters = _turned(QUARTER, board.centres[owners], directions)
    board.shapes(quarters, facecolors=colours, edgecolors="white", linewidths=0.6 if board.numbered else 0.1, zorder=1)
    inks = np.array([ink_on(colour) for colour in colours])
    if board.side <= MOST_NUMBERED_Q:
        written = pen.words.formatter(q[rows], digits)
        size = min(0.12, 0.29 / max((pen.width(written(value)) for value in q[rows]), default=1))
        for state, way, value, ink, bold in zip(owners, directions, q[rows], inks, best, strict=True):
            weight = "bold" if bold else "normal"
            board.write(state, written(value), size, 0.34, at=way * (0.31, 0.34), color=ink, weight=weight)
        pointers = (TIP - (0.31, 0)) * 0.52 + (0.035, 0)
    else:
        pointers = TIP - (0.05, 0)
    board.shapes(_turned(pointers, board.centres[owners[best]], directions[best]), facecolors=inks[best].tolist())
    board.mark_ends()
    board.mark_start()
    board.colour_bar(scale, pen.words.say("q"))


def _moves(board: Board, among: Array | bool = True) -> tuple[Array, Array, Array]:
    """The rows that are moves from cells that are not ends, with the state and the direction of each."""
    owners, directions = board.mdp.table.owners(), board.cells.directions()
    rows = np.flatnonzero(among & ((directions[:, 0] | directions[:, 1]) != 0))
    rows = rows[~board.ends[owners[rows]]]
    return rows, owners[rows], directions.take(rows, axis=0)


def _turned(outline: Array, centres: Array, directions: Array) -> Array:
    """A copy of the outline at each centre, turned to its direction."""
    ahead, aside = directions[:, None], directions[:, None, ::-1] * (1, -1)
    return np.asarray(centres[:, None] + outline[:, :1] * ahead + outline[:, 1:] * aside)


def _cell_arrows(board: Board, owners: Array, directions: Array) -> None:
    tied = np.bincount(owners)[owners] > 1
    for outline, these in ((TIP if board.numbered else ARROW, ~tied), (TIP if board.numbered else SPOKE, tied)):
        arrows = _turned(outline, board.centres[owners[these]], directions[these])
        board.shapes(arrows, facecolors=[board.ink(state) for state in owners[these]])


def _block_arrows(board: Board, owners: Array, directions: Array) -> None:
    """The mean direction in each block of cells. Where moves cancel out, there is no arrow."""
    counts = [
        max(1, min(cells, round(BLOCKS * inches / max(board.width, board.height))))
        for cells, inches in ((board.columns, board.width), (board.rows, board.height))
    ]
    sizes = np.array([board.columns, board.rows]) / counts
    across, down = (board.centres / sizes).astype(np.intp).T
    blocks = (down * counts[0] + across)[owners]
    total = counts[0] * counts[1]
    u, v = (np.bincount(blocks, part, total) / np.bincount(blocks, minlength=total).clip(1) for part in directions.T)
    shown = np.flatnonzero((length := np.hypot(u, v)) > 0.1)
    x, y = ((np.column_stack([shown % counts[0], shown // counts[0]]) + 0.5) * sizes - 0.5).T
    units = "width" if board.width >= board.height else "height"
    style: dict[str, Any] = {"color": INK, "edgecolor": "white", "linewidth": 0.5, "headwidth": 3.5, "zorder": 4}
    style |= {"units": units, "scale_units": units, "scale": 1.45 * BLOCKS, "width": 0.13 / BLOCKS}
    u, v = u[shown] / length[shown], v[shown] / length[shown]
    board.pen.ax.quiver(x, y, u, -v, pivot="middle", headlength=3.5, headaxislength=3.5, **style)


def _path(snapshot: Snapshot, path: Any) -> list[int]:
    """The likeliest path from the given state, or from the start if `path` is true. The default needs one start."""
    solution, mdp = snapshot.solution, snapshot.mdp
    if solution is None:
        if path not in (None, False):
            raise ModelError("Only a solution has a path. For an agent's, plot agent.assess().learned.")
        return []
    if path is None:
        taken = solution.rows[solution.rows != NONE]
        quick = len(mdp.states) <= MOST_SEARCHED or np.diff(mdp.table.starts)[taken].max(initial=0) <= 1
        path = bool(quick) and only_start(mdp) is not None and solution.weights is None
    if path is False:
        return []
    return [mdp.states.index(state) for state in solution.path(None if path is True else mdp.states.typed(path))]
