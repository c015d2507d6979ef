"""Values and a policy over one or two numeric coordinates of the states, or over a list of them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.patches import Patch

from mdpkit.errors import ModelError
from mdpkit.kernels.table import Array
from mdpkit.models.labels import Labels
from mdpkit.models.mdp import MDP
from mdpkit.render.figures.colours import BLUE, GREY, INK, SERIES, YELLOW, span_of
from mdpkit.render.figures.numeric_labels import as_points, own_coordinates
from mdpkit.render.figures.pen import Pen
from mdpkit.render.figures.snapshots import Snapshot

MOST_LISTED = 64  # states that each get a bar
MOST_DOTTED = 120  # and a marker on a line
MOST_NAMED = 16  # actions along an axis
MOST_DRAWN = 5000  # marks that stay vectors in SVG and PDF
MOST_LEVELS = 1500  # distinct values of a coordinate; more are binned

Coordinates = Callable[[Any], Any] | None


class Points(NamedTuple):
    """Where some of the states lie."""

    states: Array  # their positions in the model
    at: Array  # a row of one or two coordinates for each
    names: Sequence[str]  # of the coordinates


def locate(pen: Pen, mdp: MDP, coordinates: Coordinates, labels: Sequence[str] | None) -> Points:
    """By the given function; or else by the labels, if they are numbers or pairs of them; or else by position."""
    count, say = len(mdp.states), pen.words.say
    if coordinates is not None:
        if not callable(coordinates):
            raise ModelError("coordinates must be a function from a state to a number, a pair of them, or None.")
        given = [coordinates(state) for state in mdp.states]
        states = np.flatnonzero([point is not None for point in given])
        if (at := as_points([given[state] for state in states])) is None:
            raise ModelError("coordinates must give a number for each state, or a pair for each; None leaves one out.")
    elif found := own_coordinates(mdp):
        states, at = found
    else:
        return Points(np.arange(count), np.arange(count, dtype=float)[:, None], labels or [say("position")])
    fields = getattr(mdp.states[int(states[0])], "_fields", None) if coordinates is None else None
    default = [say("state")] if at.shape[1] == 1 else [say("coordinate", 1), say("coordinate", 2)]
    names = [labels] if isinstance(labels, str) else labels or fields or default
    if len(names) != at.shape[1]:
        raise ModelError(f"labels must name each of the {at.shape[1]} coordinates, not {labels!r}.")
    return Points(states, at, [pen.words.label(name) for name in names])


def draw_both(
    pen: Pen, snapshot: Snapshot, *, coordinates: Coordinates = None, labels: Sequence[str] | None = None
) -> None:
    """The values, and the policy below or beside them."""
    if _is_list(snapshot.mdp, coordinates):
        _bars(pen, snapshot)
        return
    points = locate(pen, snapshot.mdp, coordinates, labels)
    if points.at.shape[1] == 1:
        pen.resize(5.8, 4.8)
        second = pen.split(2, 1, height_ratios=(3, 2))
    else:
        pen.resize(9.2, 3.7)
        second = pen.split(1, 2)
    _values(pen, snapshot, points)
    if second:
        _policy(second, snapshot, points)
        if points.at.shape[1] == 1:
            pen.ax.set_xlabel("")
            pen.ax.tick_params(labelbottom=False)


def draw_values(
    pen: Pen, snapshot: Snapshot, *, coordinates: Coordinates = None, labels: Sequence[str] | None = None
) -> None:
    if _is_list(snapshot.mdp, coordinates):
        _bars(pen, snapshot)
    else:
        _values(pen, snapshot, locate(pen, snapshot.mdp, coordinates, labels))


def draw_policy(
    pen: Pen, snapshot: Snapshot, *, coordinates: Coordinates = None, labels: Sequence[str] | None = None
) -> None:
    _policy(pen, snapshot, locate(pen, snapshot.mdp, coordinates, labels))
    if _is_list(mdp := snapshot.mdp, coordinates):
        names = [pen.words.label(state) for state in mdp.states]
        pen.ticks(pen.ax.xaxis, range(len(names)), names, rotation=90, size="small")
        pen.ax.set_xlabel("")
        pen.resize(max(5.8, 0.17 * len(names)), 3.2 + 0.07 * max(map(len, names)))


def _is_list(mdp: MDP, coordinates: Coordinates) -> bool:
    return coordinates is None and len(mdp.states) <= MOST_LISTED and own_coordinates(mdp) is None


def _values(pen: Pen, snapshot: Snapshot, points: Points) -> None:
    values, quantity = snapshot.values[points.states], pen.words.say(snapshot.quantity)
    if points.at.shape[1] == 2:
        _map(pen, points, snapshot.scale.colours(values))
        pen.colour_bar(snapshot.scale, quantity, 1.3)
        _explain_infinities(pen, snapshot, values)
    else:
        _line(pen, snapshot, points, quantity)
    for here in np.flatnonzero(np.isin(points.states, snapshot.visited[-1:])):
        spot = np.append(points.at[here], values[here])[:2]
        pen.ax.plot(*spot, "o", color=YELLOW, markeredgecolor=INK, markersize=11, zorder=6, clip_on=False)


def _explain_infinities(pen: Pen, snapshot: Snapshot, values: Array) -> None:
    if (infinite := np.unique(values[np.isinf(values)])).size:
        colours = snapshot.scale.colours(infinite)
        entries = [
            (Patch(color=shade), pen.words.number(value)) for shade, value in zip(colours, infinite, strict=True)
        ]
        pen.legend(entries, loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)


def _line(pen: Pen, snapshot: Snapshot, points: Points, quantity: str) -> None:
    ax, order = pen.ax, np.argsort(points.at[:, 0], kind="stable")
    states, x = points.states[order], points.at[order, 0]
    values, ends = snapshot.values[states], snapshot.mdp.table.terminal[states]
    pen.chart(points.names[0], quantity)
    _whole_if_so(pen, ax.xaxis, x)
    joined = np.diff(x).all() and _is_smooth(values[~ends])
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


def _is_smooth(values: Array) -> bool:
    """If the values jump about, the order of the states means little, and a line would hide them."""
    finite = values[np.isfinite(values)]
    return len(finite) < 30 or bool(np.abs(np.diff(finite)).mean() <= 0.4 * finite.std())


def _policy(pen: Pen, snapshot: Snapshot, points: Points) -> None:
    mdp = snapshot.mdp
    place = np.full(len(mdp.states), -1)
    place[points.states] = np.arange(len(points.states))
    rows = np.flatnonzero(snapshot.chosen & (place[mdp.table.owners()] >= 0))
    where, codes = place[mdp.table.owners()[rows]], mdp.action_codes()[rows]
    first = np.diff(where, prepend=-1) != 0
    if points.at.shape[1] == 1:
        _policy_dots(pen, mdp.action_labels, points, where, codes, first)
    else:
        _policy_map(pen, mdp.action_labels, points, where, codes, first)


def _amounts(actions: Labels) -> Array | None:
    """The actions as numbers, if they are."""
    at = as_points(list(actions))
    return at[:, 0] if at is not None and at.shape[1] == 1 else None


def _policy_dots(pen: Pen, actions: Labels, points: Points, where: Array, codes: Array, first: Array) -> None:
    """The first best action of each state is a full dot, and any that tie with it are open."""
    ax, amounts = pen.ax, _amounts(actions)
    pen.chart(points.names[0], pen.words.say("action"))
    _whole_if_so(pen, ax.xaxis, points.at[:, 0])
    if amounts is None or any(action in pen.words.names for action in actions):
        used, levels = (np.arange(len(actions)), codes) if len(actions) <= MOST_NAMED else np.unique_inverse(codes)
        shown = range(0, len(used), 1 + len(used) // (MOST_NAMED + 1))
        pen.ticks(ax.yaxis, shown, [pen.words.label(actions[int(used[level])]) for level in shown])
        ax.set_ylim(-0.5, max(len(used), 1) - 0.5)
    else:
        levels = amounts[codes]
        _whole_if_so(pen, ax.yaxis, amounts)
    style: dict[str, Any] = {"color": BLUE, "rasterized": len(where) > MOST_DRAWN, "markeredgewidth": 0.6}
    style["markersize"] = 5 if len(points.at) <= 40 else 3 if len(points.at) <= MOST_DOTTED else 1.5
    ax.plot(points.at[where[~first], 0], levels[~first], "o", markerfacecolor="white", **style)
    ax.plot(points.at[where[first], 0], levels[first], "o", **style)


def _policy_map(pen: Pen, actions: Labels, points: Points, where: Array, codes: Array, first: Array) -> None:
    """Each state has the colour of its first best action, and a dot in that of the next if they tie."""
    amounts, say = _amounts(actions), pen.words.say
    counts = np.bincount(codes, minlength=len(actions))
    if amounts is not None and len(actions) > 4:
        scale = ScalarMappable(Normalize(*span_of(amounts[codes])), colormaps["viridis"])
        palette = np.asarray(scale.to_rgba(amounts))
        _whole_if_so(pen, pen.colour_bar(scale, say("action"), 1.3), amounts)
    else:
        named = np.sort(np.argsort(-counts, kind="stable")[: len(SERIES)])
        palette = to_rgba_array([GREY] * len(actions))
        palette[named] = to_rgba_array(SERIES[: len(named)])
        entries = [(Patch(color=palette[code]), pen.words.label(actions[code])) for code in named.tolist()]
        pen.legend_beside(entries + [(Patch(color=GREY), say("other"))] * bool(counts.sum() > counts[named].sum()))
    colours = np.zeros((len(points.at), 4))
    colours[where[first]] = palette[codes[first]]
    _map(pen, points, colours)
    if len(points.at) <= MOST_DRAWN:
        second = ~first & np.roll(first, 1)
        size = min(30, 6000 / len(points.at))
        x, y = points.at[where[second]].T
        pen.ax.scatter(x, y, s=size, c=palette[codes[second]], edgecolors="white", linewidths=0.4)


def _map(pen: Pen, points: Points, colours: Array) -> None:
    """A cell for each pair of coordinates, with the first across. Of states that share a cell, the last shows."""
    (x_edges, across), (y_edges, up) = (_cells(coordinate) for coordinate in points.at.T)
    image = np.zeros((len(y_edges) - 1, len(x_edges) - 1, 4), np.uint8)
    image[up, across] = (255 * colours).round()
    pen.chart(points.names[0], points.names[1], grid=False)
    pen.ax.pcolorfast(x_edges, y_edges, image)
    for axis, coordinate in zip((pen.ax.xaxis, pen.ax.yaxis), points.at.T, strict=True):
        _whole_if_so(pen, axis, coordinate)


def _cells(coordinate: Array) -> tuple[Array, Array]:
    """The edges of the cells along an axis, and the cell of each point."""
    levels = np.unique(coordinate)
    if len(levels) > MOST_LEVELS or len(levels) > max(30, len(coordinate) / 2):  # scattered, not on a lattice
        levels = np.linspace(levels[0], levels[-1], min(MOST_LEVELS, 4 * int(len(coordinate) ** 0.5)))
    gaps = np.diff(levels) if len(levels) > 1 else np.ones(1)
    edges = np.concatenate([levels[:1] - gaps[0] / 2, (levels[1:] + levels[:-1]) / 2, levels[-1:] + gaps[-1] / 2])
    return edges, np.searchsorted(edges, coordinate) - 1


def _whole_if_so(pen: Pen, axis: Any, numbers: Array) -> None:
    if (numbers == numbers.round()).all():
        pen.whole_ticks(axis)


def _bars(pen: Pen, snapshot: Snapshot) -> None:
    """A bar for each state that is not terminal, with its value and best actions beside it."""
    ax, words, mdp = pen.ax, pen.words, snapshot.mdp
    states = np.flatnonzero(~mdp.table.terminal | mdp.table.terminal.all())
    values, rows = snapshot.values[states], range(len(states))
    low, high = min(0, snapshot.span[0]), max(0, snapshot.span[1])
    margin = 0.06 * (high - low) or 1
    written = words.alike(np.append(values, snapshot.span))
    names = [words.label(mdp.states[state]) for state in states.tolist()]
    choices = [words.label(", ".join(map(words.label, snapshot.actions(state)))) for state in states.tolist()]
    pen.resize(4.6 + 0.11 * (max(map(pen.width, names)) + max(map(pen.width, choices))), 0.9 + 0.22 * len(states))
    pen.chart(words.say(snapshot.quantity), "")
    here = np.isin(states, snapshot.visited[-1:])
    lengths = np.nan_to_num(values).clip(low - margin, high + margin)
    ax.barh(rows, lengths, 0.7, color=snapshot.scale.colours(values), edgecolor=INK, linewidth=0.5)
    for row in np.flatnonzero(here).tolist():
        ax.axhspan(row - 0.5, row + 0.5, color=YELLOW, zorder=0)
    infinite = [margin * (values == infinity).any() for infinity in (-np.inf, np.inf)]
    ax.set(xlim=(low - infinite[0], high + (infinite[1] or margin / 3)), ylim=(len(states) - 0.4, -0.6))
    ax.grid(False, axis="y")
    pen.ticks(ax.yaxis, rows, names, size="small")
    column = 6 + 8.5 * max(pen.width(written(value)) for value in (*values, *snapshot.span))
    for row, value, choice in zip(rows, values, choices, strict=True):
        beside: dict[str, Any] = {"xycoords": ax.get_yaxis_transform(), "va": "center"}
        pen.note(written(value), (1, row), (column, 0), ha="right", **beside)
        pen.note(choice, (1, row), (column + 8, 0), color=BLUE, **beside)
