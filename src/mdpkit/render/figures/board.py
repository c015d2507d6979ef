"""What every figure of a grid has: cells, walls, names, ends and the start."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.patches import Circle, Rectangle
from matplotlib.patheffects import withStroke

from mdpkit.kernels.table import Array
from mdpkit.models.grids.cells import Cells
from mdpkit.models.mdp import MDP
from mdpkit.render.figures.drawing.colours import BAD_TO_GOOD, Scale, ink_on
from mdpkit.render.figures.drawing.palette import FAINT, GREY, INK, WALL, YELLOW
from mdpkit.render.figures.drawing.pen import LONG, Pen
from mdpkit.render.figures.snapshots import only_start

MOST_NUMBERED = 20  # cells along a side, up to which each cell shows its numbers
MOST_BORDERED = 50  # cells along a side, up to which each cell has a border and arrows
MOST_MARKED = 30  # ends that each get a marker, on a grid too large for borders
SQUARE = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])
HALO = [withStroke(linewidth=3.2, foreground=INK)]


class Board:
    """A grid with the centre of the cell (row, column) at x = column, y = row."""

    def __init__(self, pen: Pen, mdp: MDP, cell_inches: float = 1.0) -> None:
        self.pen, self.mdp, self.cells = pen, mdp, Cells(mdp)
        self.layout, self.centres, self.ends = self.cells.layout, self.cells.centres, self.cells.ends
        self.rows, self.columns = self.layout.shape
        self.side = max(self.layout.shape)
        self.numbered, self.bordered = self.side <= MOST_NUMBERED, self.side <= MOST_BORDERED
        # The cells of a very long and narrow grid are stretched, or it would look like a line.
        self.squares = self.bordered or self.side <= 12 * min(self.layout.shape)
        most_inches = 8.5 if self.bordered else 6
        inches = min(cell_inches, cell_inches * max(3.4 / self.side, 0.6), most_inches / self.side)
        self.height = inches * self.rows if self.squares else max(1.2, inches * self.rows)
        self.width = inches * self.columns if self.squares else max(1.2, inches * self.columns)
        pen.resize(self.width + 1.4, self.height + (1.4 if self.width > LONG * self.height else 0.7))

    def paint(self, colours: Array) -> None:
        """Fill each state's cell with its colour, and each end by how good it is. Draws the walls and the frame too."""
        ax, self.colours = self.pen.ax, colours[: len(self.centres)].copy()
        merits = self.cells.merits()
        self.colours[self.ends] = np.where(merits[:, None] == 0, to_rgba(FAINT), BAD_TO_GOOD(0.5 + merits / 2))
        wall = to_rgba(WALL if self.bordered else GREY)  # small walls are paler, so that the arrows stand out
        image = (255 * np.vstack([self.colours, wall])).round().astype(np.uint8)[self.layout.states]
        extent = (-0.5, self.columns - 0.5, self.rows - 0.5, -0.5)
        if self.bordered:
            ax.pcolormesh(np.arange(self.columns + 1) - 0.5, np.arange(self.rows + 1) - 0.5, image, zorder=0)
            self._draw_borders()
        else:
            ax.imshow(image, extent=extent, interpolation="nearest" if self.side <= 400 else "antialiased")
        ax.set(xlim=extent[:2], ylim=extent[2:], aspect="equal" if self.squares else "auto")
        ax.grid(False)
        ax.tick_params(length=0, labelsize="small", top=False, labeltop=True, labelbottom=False, labelcolor="#555555")
        for axis, count in ((ax.xaxis, self.columns), (ax.yaxis, self.rows)):
            if self.numbered:
                axis.set_ticks(range(count))
            else:
                self.pen.whole_ticks(axis)

    def _draw_borders(self) -> None:
        across = [[(-0.5, row - 0.5), (self.columns - 0.5, row - 0.5)] for row in range(1, self.rows)]
        down = [[(column - 0.5, -0.5), (column - 0.5, self.rows - 0.5)] for column in range(1, self.columns)]
        width = 0.8 if self.numbered else 0.3
        self.pen.ax.add_collection(LineCollection(across + down, colors="#8c8c8c", linewidths=width, zorder=2))

    def ink(self, state: int) -> str:
        return ink_on(self.colours[state])

    def shapes(self, outlines: Any, **style: Any) -> None:
        self.pen.ax.add_collection(PolyCollection(outlines, **{"linewidths": 0, "zorder": 4, **style}), autolim=False)

    def write(self, state: int, text: str, size: float, room: float = 0.8, at: Any = (0, 0), **style: Any) -> None:
        if text:
            x, y = self.centres[state] + at
            self.pen.write(x, y, text, size, room, **{"color": self.ink(state), **style})

    def name(self, state: int) -> str:
        name = self.cells.name(state)
        return "" if name is None else self.pen.words.label(name)

    def mark_ends(self) -> None:
        """A double border, with the name and the reward."""
        ends = np.flatnonzero(self.ends)
        if not self.bordered:
            if len(ends) <= MOST_MARKED:
                self.markers(ends, marker="s", s=90, c=self.colours[ends], edgecolors=INK)
            return
        inks = [self.ink(state) for state in ends.tolist()]
        borders = self.centres[ends, None] + (0.84 if self.numbered else 0.6) * SQUARE
        self.shapes(borders, facecolors="none", edgecolors=inks, linewidths=1)
        if self.numbered:
            for state in ends.tolist():
                self.label(state, paying=True)

    def label(self, state: int, paying: bool) -> None:
        """The name in the middle of the cell, and the reward below it."""
        name, reward, words = self.name(state), self.cells.rewards[state], self.pen.words
        paid = ""
        if paying and not np.isnan(float(reward)):
            paid = words.given(reward) if self.mdp.minimize else words.signed(reward)
        gap = 0.15 if name and paid else 0
        self.write(state, name, 0.22, 0.7, at=(0, -gap), weight="bold")
        self.write(state, paid, 0.22, 0.7, at=(0, gap))

    def name_cells(self) -> None:
        """Write the names of the cells that are not ends: a short name in a corner, a long one above the value."""
        if not self.numbered:
            return
        for row, column in self.layout.names:
            if not self.ends[state := self.layout.states[row, column]]:
                if self.pen.width(name := self.name(state)) <= 2:
                    self.write(state, name, 0.16, 0.3, at=(-0.43, -0.35), ha="left", weight="bold")
                else:
                    self.write(state, name, 0.13, 0.8, at=(0, -0.2), weight="bold")

    def mark_start(self) -> None:
        if (start := only_start(self.mdp)) is None or start >= len(self.centres):
            return
        if self.bordered:
            corner = tuple(self.centres[start] - 0.48)
            frame = Rectangle(corner, 0.96, 0.96, fill=False, edgecolor=INK, linewidth=2, zorder=3, clip_on=False)
            self.pen.ax.add_patch(frame)
        else:
            self.markers([start], marker="o", s=60, c="white", edgecolors=INK)

    def markers(self, states: Any, **style: Any) -> None:
        self.pen.ax.scatter(*self.centres[states].T, zorder=7, clip_on=False, **style)

    def trace(self, states: list[int]) -> None:
        """Draw a path, beside the cells' numbers and not over them."""
        if not len(points := self.centres[self.cells.along(states)]):
            return
        style: dict[str, Any] = {"color": YELLOW, "solid_capstyle": "round", "clip_on": False}
        if self.numbered:
            self.pen.ax.plot(*(points + 0.33).T, linewidth=2.2, path_effects=HALO, zorder=3, **style)
            self.pen.ax.plot(*(points[-1] + 0.33), "o", markersize=6, markeredgecolor=INK, zorder=6, **style)
        else:
            self.pen.ax.plot(*points.T, linewidth=2, path_effects=HALO, zorder=3 if self.bordered else 6, **style)

    def mark_walk(self, states: list[int]) -> None:
        """Draw the path of an episode so far, and mark its current state."""
        if not (cells := self.cells.along(states)):
            return
        self.trace(states)
        state = cells[-1]
        if self.numbered:
            ring = Circle(tuple(self.centres[state]), 0.4, fill=False, color=YELLOW, linewidth=3.5, zorder=3.5)
            self.pen.ax.add_patch(ring).set_path_effects([withStroke(linewidth=5, foreground=INK)])
        else:
            self.markers([state], s=90, c=YELLOW, edgecolors=INK)

    def colour_bar(self, scale: Scale, label: str) -> None:
        if not (scale.flat and self.numbered):
            self.pen.scale_bar(scale, label, (self.width, self.height))
