"""The trade-off between two measures."""

import numpy as np

from mdpkit.planning.limits.frontier import Frontier
from mdpkit.render.figures.drawing.colours import series
from mdpkit.render.figures.drawing.pen import Pen

MOST_MARKED = 60  # corners
APART = 0.06  # of the axes: corners that are closer than this to the last one numbered get no number


def draw_frontier(pen: Pen, frontier: Frontier) -> None:
    """The corners, numbered as in the table. The shaded side holds what is worse in both measures."""
    ax, points = pen.ax, np.array(frontier.points, float)
    pen.chart(pen.words.label(frontier.measures[0]), pen.words.label(frontier.measures[1]))
    colour = next(iter(series(1)))["color"]
    ax.plot(*points.T, color=colour, marker="o" if len(points) <= MOST_MARKED else "", markersize=5, zorder=3)
    ax.margins(0.08)
    limits = np.array([ax.get_xlim(), ax.get_ylim()])
    worst_x, worst_y = (ends[int(less)] for ends, less in zip(limits, frontier.minimized, strict=True))
    outline = [(points[0, 0], worst_y), *points, (worst_x, points[-1, 1]), (worst_x, worst_y)]
    ax.fill(*np.transpose(outline), color=colour, alpha=0.08, linewidth=0)
    ax.set(xlim=limits[0], ylim=limits[1])
    across, up = (-7 if less else 7 for less in frontier.minimized)  # towards the better side, which is empty
    last = np.full(2, np.inf)
    for number, point in enumerate(points, 1):
        if np.hypot(*(point - last) / np.ptp(limits, axis=1)) > APART:
            pen.note(str(number), tuple(point), (across, up), ha="center", va="center")
            last = point
