"""The values of a few states, as a list of bars."""

from typing import Any

import numpy as np

from mdpkit.render.figures.drawing.palette import BLUE, INK, YELLOW
from mdpkit.render.figures.drawing.pen import Pen
from mdpkit.render.figures.snapshots import Snapshot


def draw_bars(pen: Pen, snapshot: Snapshot) -> None:
    """A bar for each state that is not terminal, with its value and best actions beside it."""
    ax, words, mdp = pen.ax, pen.words, snapshot.mdp
    states = np.flatnonzero(~mdp.table.terminal | mdp.table.terminal.all())
    values, rows = snapshot.values[states], range(len(states))
    low, high = min(0, snapshot.span[0]), max(0, snapshot.span[1])
    margin = 0.06 * (high - low) or 1
    written = words.formatter(np.append(values, snapshot.span))
    names = [words.label(mdp.states[state]) for state in states.tolist()]
    choices = [words.label(", ".join(map(words.label, snapshot.actions(state)))) for state in states.tolist()]
    pen.resize(
        4.6 + 0.11 * (max(map(pen.width, names)) + max(map(pen.width, choices))),
        0.9 + min(0.26, 0.16 + 1.2 / len(states)) * len(states),
    )
    pen.chart(snapshot.quantity(words), "")
    here = np.isin(states, snapshot.visited[-1:])
    lengths = np.nan_to_num(values).clip(low - margin, high + margin)
    ax.barh(rows, lengths, 0.7, color=snapshot.scale.colours(values), edgecolor=INK, linewidth=0.5)
    for row in np.flatnonzero(here).tolist():
        ax.axhspan(row - 0.5, row + 0.5, color=YELLOW, zorder=0)
    left = low - margin if (values == -np.inf).any() else low  # an infinite bar runs to the edge
    right = high + margin if (values == np.inf).any() else high + margin / 3
    ax.set(xlim=(left, right), ylim=(len(states) - 0.4, -0.6))
    ax.grid(False, axis="y")
    pen.ticks(ax.yaxis, rows, names, size="small")
    column = 6 + 8.5 * max(pen.width(written(value)) for value in (*values, *snapshot.span))
    for row, value, choice in zip(rows, values, choices, strict=True):
        beside: dict[str, Any] = {"xycoords": ax.get_yaxis_transform(), "va": "center"}
        pen.note(written(value), (1, row), (column, 0), ha="right", **beside)
        pen.note(choice, (1, row), (column + 8, 0), color=BLUE, **beside)
