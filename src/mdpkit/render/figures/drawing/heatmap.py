"""Paints states as cells over two coordinates. A cell that holds several states gets a stripe for each."""

import math

import numpy as np

from mdpkit.kernels.table import Array
from mdpkit.render.figures.drawing.pen import Pen
from mdpkit.render.figures.drawing.points import Points

MOST_CELLS = 200  # along an axis; a narrower cell could fall between two pixels
MOST_STRIPES = 2 * MOST_CELLS  # across the whole figure, for the same reason


class Heatmap:
    """The first coordinate goes across, and the second up."""

    def __init__(self, points: Points) -> None:
        (self.x_edges, across), (self.y_edges, up) = (_bins(coordinate) for coordinate in points.at.T)
        self.points, self.rows, self.columns = points, len(self.y_edges) - 1, len(self.x_edges) - 1
        self.cells = up * self.columns + across  # of each point
        self.shared = np.bincount(self.cells)[self.cells] > 1  # whether another point is in its cell

    def paint(self, pen: Pen, where: Array, keys: Array, colours: Array, least_stripes: int = 2) -> None:
        """Each item has a point (`where`), a key and a colour. A cell gets a stripe for each distinct key, rising.

        If not all fit, it shows `least_stripes` or more of them, always with the least and the greatest.
        """
        cells = self.cells[where]
        order = np.lexsort((keys, cells))
        repeated = (np.diff(cells[order]) == 0) & (keys[order][1:] == keys[order][:-1])
        order = np.delete(order, 1 + np.flatnonzero(repeated))
        filled, firsts, counts = np.unique(cells[order], return_index=True, return_counts=True)
        stripes = min(math.lcm(*np.unique(counts).tolist()), max(least_stripes, MOST_STRIPES // self.columns))
        image = np.zeros((self.rows * self.columns, stripes, 4), np.uint8)
        image[filled] = (255 * colours[order[firsts[:, None] + _picks(counts, stripes)]]).round()

        across, up = self.points.names
        coarse = max(self.rows, self.columns) <= 50
        # On a fine lattice, neighbours share a cell only because it is so small, and no one sees its stripes.
        striped = stripes > 1 and (coarse or self._has_coinciding_points())
        pen.chart(f"{across}\n{pen.words.say('shared-cell')}" if striped else across, up, grid=False)
        x_edges = np.interp(np.arange(self.columns * stripes + 1) / stripes, range(self.columns + 1), self.x_edges)
        pen.ax.pcolorfast(x_edges, self.y_edges, image.reshape(self.rows, -1, 4))
        if stripes > 1 and coarse:  # or a stripe would look like a cell
            pen.ax.vlines(self.x_edges[1:-1], *self.y_edges[[0, -1]], color="white", linewidth=1.2)
            pen.ax.hlines(self.y_edges[1:-1], *self.x_edges[[0, -1]], color="white", linewidth=1.2)
        for axis, coordinate in zip((pen.ax.xaxis, pen.ax.yaxis), self.points.at.T, strict=True):
            pen.whole_ticks(axis, coordinate)

    def _has_coinciding_points(self) -> bool:
        return len(np.unique(self.points.at @ [1, 1j])) < len(self.points.at)


def _picks(counts: Array, stripes: int) -> Array:
    """For cells with these numbers of items, the item that each stripe shows."""
    count, stripe = counts[:, None], np.arange(stripes)
    return np.where(count <= stripes, stripe * count // stripes, stripe * (count - 1) // max(stripes - 1, 1))


def _bins(coordinate: Array) -> tuple[Array, Array]:
    """The edges of the cells along an axis, and the cell of each point."""
    levels = np.unique(coordinate)
    finest = np.ptp(levels) / MOST_CELLS
    if len(levels) > max(30, len(coordinate) / 2):  # scattered points, not a lattice
        levels = np.linspace(levels[0], levels[-1], min(MOST_CELLS, 4 * int(len(coordinate) ** 0.5)))
    elif (np.diff(levels) < finest).any():
        levels = levels[0] + finest * np.unique(((levels - levels[0]) / finest).round())
    gaps = np.diff(levels) if len(levels) > 1 else np.ones(1)
    middles = (levels[1:] + levels[:-1]) / 2
    edges = np.concatenate([levels[:1] - gaps[0] / 2, middles, levels[-1:] + gaps[-1] / 2])
    return edges, np.searchsorted(middles, coordinate)
