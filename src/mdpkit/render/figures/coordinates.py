"""Values and a policy over one or two numeric coordinates of the states, or over a list of them."""

from collections.abc import Callable, Mapping
from itertools import product
from typing import Any

import numpy as np
from matplotlib.patches import Patch

from mdpkit.kernels.table import Array
from mdpkit.render.figures.bars import draw_bars
from mdpkit.render.figures.choices import draw_choices
from mdpkit.render.figures.drawing.colours import series
from mdpkit.render.figures.drawing.heatmap import Heatmap
from mdpkit.render.figures.drawing.palette import BLUE, INK, YELLOW
from mdpkit.render.figures.drawing.pen import Pen
from mdpkit.render.figures.drawing.points import MOST_DOTTED, MOST_DRAWN, Coordinates, Names, Points, Where, locate
from mdpkit.render.figures.snapshots import Snapshot


def draw_both(
    pen: Pen, snapshot: Snapshot, *, coordinates: Coordinates = None, labels: Names = None, where: Where = None
) -> None:
    """The values, and the policy below or beside them."""
    _panels(pen, snapshot, locate(pen.words, snapshot.mdp, coordinates, labels, where), _values, draw_choices)


def draw_values(
    pen: Pen, snapshot: Snapshot, *, coordinates: Coordinates = None, labels: Names = None, where: Where = None
) -> None:
    _panels(pen, snapshot, locate(pen.words, snapshot.mdp, coordinates, labels, where), _values)


def draw_policy(
    pen: Pen, snapshot: Snapshot, *, coordinates: Coordinates = None, labels: Names = None, where: Where = None
) -> None:
    points = locate(pen.words, snapshot.mdp, coordinates, labels, where)
    _panels(pen, snapshot, points, draw_choices)
    if points.listed:
        names = [pen.words.label(state) for state in snapshot.mdp.states]
        pen.ticks(pen.ax.xaxis, range(len(names)), names, rotation=40, ha="right", rotation_mode="anchor", size="small")
        pen.ax.set_xlabel("")
        pen.resize(max(5.8, 0.22 * len(names)), 2.8 + 0.05 * max(map(len, names)))


def _panels(pen: Pen, snapshot: Snapshot, points: Points, *drawings: Callable[[Pen, Snapshot, Points], None]) -> None:
    """With one coordinate, the drawings are stacked. With more they go side by side, in a row for each layer."""
    if points.listed and _values in drawings:  # the bars name the best actions too
        draw_bars(pen, snapshot)
        return
    layers, count = points.layers(pen.words), len(drawings)
    if points.at.shape[1] == 1:
        pen.resize(5.8, 2.4 + 1.2 * count)
        pens = pen.split(count, 1, height_ratios=(3, 2)[:count])
    else:
        pen.resize(4.7 * count, 0.5 + 3.1 * len(layers))
        pens = pen.split(len(layers), count, wspace=0.06)
    for panel, ((caption, layer), draw) in zip(pens, product(layers, drawings), strict=True):
        draw(panel, snapshot, layer)
        panel.title(caption, loc="right", size="medium")
    if points.at.shape[1] == 1 and count > 1:
        pen.ax.set_xlabel("")
        pen.ax.tick_params(labelbottom=False)


def _values(pen: Pen, snapshot: Snapshot, points: Points) -> None:
    values, quantity = snapshot.values[points.states], snapshot.quantity(pen.words)
    if points.at.shape[1] == 2:
        Heatmap(points).paint(pen, np.arange(len(values)), values, snapshot.scale.colours(values))
        pen.scale_bar(snapshot.scale, quantity)
        infinite = np.unique(values[np.isinf(values)])
        shades = snapshot.scale.colours(infinite)
        pen.legend_above(
            [(Patch(color=shade), pen.words.number(end)) for shade, end in zip(shades, infinite, strict=True)]
        )
    else:
        _line(pen, snapshot, points, quantity)
    for here in np.flatnonzero(np.isin(points.states, snapshot.visited[-1:])):
        spot = np.append(points.at[here], values[here])[:2]
        pen.ax.plot(*spot, "o", color=YELLOW, markeredgecolor=INK, markersize=11, zorder=6, clip_on=False)


def draw_lines(pen: Pen, snapshot: Snapshot, points: Points, lines: Mapping[str, Array]) -> None:
    """Several named arrays of values over one coordinate. The last, which the others approach, is black."""
    order = np.argsort(points.at[:, 0], kind="stable")
    order = order[~snapshot.mdp.table.terminal[points.states[order]]]
    states, x = points.states[order], points.at[order, 0]
    pen.chart(pen.words.say("state") if points.listed else points.names[0], snapshot.quantity(pen.words))
    pen.whole_ticks(pen.ax.xaxis, x)
    if points.listed:
        names = [pen.words.label(snapshot.mdp.states[state]) for state in states.tolist()]
        pen.ticks(pen.ax.xaxis, x.tolist(), names, rotation=90 if sum(map(len, names)) > 40 else 0)
    styles: list[dict[str, Any]] = [*series(len(lines) - 1), {"color": INK, "linestyle": "-"}]
    joined, entries = np.diff(x).all(), []  # a line through states that share a coordinate would hide some
    for (name, values), style in zip(lines.items(), styles, strict=True):
        style |= {"marker": "o" if len(x) <= 40 or not joined else "", "rasterized": len(x) > MOST_DRAWN}
        if not joined:
            style["linestyle"] = ""
        (line,) = pen.ax.plot(x, values[states], markersize=3.5, **style)
        entries.append((line, name))
    pen.legend_beside(entries)


def _line(pen: Pen, snapshot: Snapshot, points: Points, quantity: str) -> None:
    ax, order = pen.ax, np.argsort(points.at[:, 0], kind="stable")
    states, x = points.states[order], points.at[order, 0]
    values, ends = snapshot.values[states], snapshot.mdp.table.terminal[states]
    pen.chart(points.names[0], quantity)
    pen.whole_ticks(ax.xaxis, x)
    joined = points.ordered and np.diff(x).all() and _is_smooth(values[~ends])
    size = 3.5 if len(x) <= MOST_DOTTED else 0 if joined else 1.5
    style: dict[str, Any] = {"linestyle": "-" if joined else "", "rasterized": not joined and len(x) > MOST_DRAWN}
    ax.plot(x[~ends], values[~ends], marker="o" if size else "", markersize=size, color=BLUE, **style)
    ax.update_datalim([(x[0], snapshot.span[0]), (x[-1], snapshot.span[1])])
    for infinity, height, marker in ((np.inf, 1, "^"), (-np.inf, 0, "v")):
        if (there := np.unique(x[values == infinity])).size:
            there = there[:: 1 + len(there) // MOST_DRAWN]
            where = ax.get_xaxis_transform()
            ax.plot(there, np.full(len(there), height), marker, color=INK, transform=where, clip_on=False)
            pen.note(pen.words.number(infinity), (there[0], height), (6, 6 - 18 * height), xycoords=where)
    ax.autoscale_view()
    if snapshot.scale.flat:  # or the axis would zoom in on rounding errors
        ax.set_ylim(snapshot.scale.get_clim())


def _is_smooth(values: Array) -> bool:
    """If the values jump about, the order of the states means little, and a line would hide them."""
    finite = values[np.isfinite(values)]
    return len(finite) < 30 or bool(np.abs(np.diff(finite)).mean() <= 0.4 * finite.std())
