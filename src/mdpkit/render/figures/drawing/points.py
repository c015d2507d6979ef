"""Where states lie along one or two axes."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.kernels.table import Array
from mdpkit.models.mdp import MDP
from mdpkit.render.figures.drawing.numeric_labels import MOST_LAYERS, as_points, own_coordinates
from mdpkit.render.figures.drawing.pen import Pen
from mdpkit.render.figures.words import Words

MOST_DOTTED = 120  # states that each get a marker on a line
MOST_DRAWN = 5000  # marks that stay vectors in SVG and PDF
MOST_LEVELS = 1500  # distinct values of a coordinate; more are binned

Coordinates = Callable[[Any], Any] | None


class Points(NamedTuple):
    """Where some of the states lie."""

    states: Array  # their positions in the model
    at: Array  # a row of up to three coordinates for each
    names: Sequence[str]  # of the coordinates
    ordered: bool = True  # whether states that lie next to each other are alike

    def layers(self, words: Words) -> "list[tuple[str, Points]]":
        """With a caption for each value of the third coordinate, if there is one."""
        if self.at.shape[1] < 3:
            return [("", self)]
        parts = {level: self.at[:, 2] == level for level in np.unique(self.at[:, 2]).tolist()}
        return [
            (f"{self.names[2]} = {words.number(level)}", Points(self.states[these], self.at[these, :2], self.names))
            for level, these in parts.items()
        ]


def locate(pen: Pen, mdp: MDP, coordinates: Coordinates, labels: Sequence[str] | None) -> Points:
    """By the given function; or else by the labels, if they are numbers or pairs of them; or else by position."""
    count, say = len(mdp.states), pen.words.say
    if coordinates is not None:
        if not callable(coordinates):
            raise ModelError("coordinates must be a function from a state to a number, a pair of them, or None.")
        given = [coordinates(state) for state in mdp.states]
        states = np.flatnonzero([point is not None for point in given])
        if (at := as_points([given[state] for state in states], 3)) is None:
            raise ModelError(
                "coordinates must give each state one, two or three numbers, or None to leave it out."
                f" A third number may take up to {MOST_LAYERS} values."
            )
    elif found := own_coordinates(mdp, 3):
        states, at = found
    else:
        return Points(np.arange(count), np.arange(count, dtype=float)[:, None], [say("position")], ordered=False)
    fields = getattr(mdp.states[int(states[0])], "_fields", None) if coordinates is None else None
    default = [say("state")] if at.shape[1] == 1 else [say("coordinate", n + 1) for n in range(at.shape[1])]
    names = [labels] if isinstance(labels, str) else labels or fields or default
    if len(names) != at.shape[1]:
        raise ModelError(f"labels must name each of the {at.shape[1]} coordinates, not {labels!r}.")
    return Points(states, at, [pen.words.label(name) for name in names])


def paint_cells(pen: Pen, points: Points, colours: Array) -> None:
    """A cell for each pair of coordinates, with the first across. Of states that share a cell, the last shows."""
    (x_edges, across), (y_edges, up) = (_cells(coordinate) for coordinate in points.at.T)
    image = np.zeros((len(y_edges) - 1, len(x_edges) - 1, 4), np.uint8)
    image[up, across] = (255 * colours).round()
    pen.chart(points.names[0], points.names[1], grid=False)
    pen.ax.pcolorfast(x_edges, y_edges, image)
    for axis, coordinate in zip((pen.ax.xaxis, pen.ax.yaxis), points.at.T, strict=True):
        pen.whole_ticks(axis, coordinate)


def _cells(coordinate: Array) -> tuple[Array, Array]:
    """The edges of the cells along an axis, and the cell of each point."""
    levels = np.unique(coordinate)
    if len(levels) > MOST_LEVELS or len(levels) > max(30, len(coordinate) / 2):  # scattered, not on a lattice
        levels = np.linspace(levels[0], levels[-1], min(MOST_LEVELS, 4 * int(len(coordinate) ** 0.5)))
    gaps = np.diff(levels) if len(levels) > 1 else np.ones(1)
    edges = np.concatenate([levels[:1] - gaps[0] / 2, (levels[1:] + levels[:-1]) / 2, levels[-1:] + gaps[-1] / 2])
    return edges, np.searchsorted(edges, coordinate) - 1
