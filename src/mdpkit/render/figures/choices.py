"""A policy over the coordinates of the states."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.patches import Patch

from mdpkit.kernels.table import Array
from mdpkit.models.labels import Labels
from mdpkit.render.figures.drawing.heatmap import Heatmap
from mdpkit.render.figures.drawing.numeric_labels import as_points
from mdpkit.render.figures.drawing.palette import AREAS, BLUE, FAINT, GREY, span_of
from mdpkit.render.figures.drawing.pen import Pen
from mdpkit.render.figures.drawing.points import MOST_DOTTED, MOST_DRAWN, Points
from mdpkit.render.figures.snapshots import Snapshot

MOST_NAMED = 16  # actions along an axis
FEW_AMOUNTS = 4  # numeric actions up to this many get a colour each, and more get a scale


class Choices(NamedTuple):
    """Each best action of each point, in two arrays that are sorted by point."""

    where: Array  # the point
    codes: Array  # the action

    @property
    def first(self) -> Array:
        """Whether each is the first of its point."""
        return np.asarray(np.diff(self.where, prepend=-1) != 0)


def draw_choices(pen: Pen, snapshot: Snapshot, points: Points) -> None:
    mdp = snapshot.mdp
    place = np.full(len(mdp.states), -1)
    place[points.states] = np.arange(len(points.states))
    where, codes = place[mdp.table.owners()], mdp.action_codes()
    rows = snapshot.chosen & (where >= 0)
    uses = _uses(snapshot, points.states if points.all_layers is None else points.all_layers)
    choices = Choices(where[rows], codes[rows])
    if points.at.shape[1] == 1:
        _dots(pen, points, choices, mdp.action_labels, uses)
    else:
        offered = np.diff(mdp.table.offsets)[points.states]
        indifferent = (np.bincount(choices.where, minlength=len(offered)) == offered) & (offered > 1)
        palette, keys = palette_of(pen, mdp.action_labels, uses, indifferent.any())
        _areas(pen, points, choices, palette, indifferent, keys)


def _uses(snapshot: Snapshot, states: Array) -> Array:
    """How many of the states choose each action, or -1 if none of them has it."""
    mdp, codes = snapshot.mdp, snapshot.mdp.action_codes()
    shown = np.isin(mdp.table.owners(), states)
    chosen = snapshot.chosen if snapshot.ever_chosen is None else snapshot.ever_chosen
    uses = np.bincount(codes[chosen & shown], minlength=len(mdp.action_labels))
    uses[np.bincount(codes[shown], minlength=len(uses)) == 0] = -1
    return uses


def _amounts(pen: Pen, actions: Labels) -> Array | None:
    """The actions as numbers, or `None` if they are not numbers or the user has named them."""
    at = as_points(list(actions))
    return at[:, 0] if at is not None and not any(map(actions.__contains__, pen.words.names)) else None


def _dots(pen: Pen, points: Points, choices: Choices, actions: Labels, uses: Array) -> None:
    """The first best action of each state is a full dot, and any that tie with it are open."""
    ax, heights = pen.ax, _amounts(pen, actions)
    pen.chart(points.names[0], pen.words.say("action"))
    pen.whole_ticks(ax.xaxis, points.at[:, 0])
    if heights is None:
        listed = uses > 0 if len(actions) > MOST_NAMED else uses >= 0
        heights, named = listed.cumsum() - 1, np.flatnonzero(listed)[:: 1 + listed.sum() // (MOST_NAMED + 1)]
        pen.ticks(ax.yaxis, heights[named].tolist(), [pen.words.label(actions[code]) for code in named.tolist()])
        ax.set_ylim(-0.5, max(int(listed.sum()), 1) - 0.5)
    else:
        pen.whole_ticks(ax.yaxis, heights)
        ax.update_datalim([(points.at[0, 0], end) for end in span_of(heights[uses > 0])])
    style: dict[str, Any] = {"color": BLUE, "rasterized": len(choices.where) > MOST_DRAWN, "markeredgewidth": 0.6}
    style["markersize"] = 5 if len(points.at) <= 40 else 3 if len(points.at) <= MOST_DOTTED else 1.5
    for these, fill in ((~choices.first, "white"), (choices.first, BLUE)):
        ax.plot(points.at[choices.where[these], 0], heights[choices.codes[these]], "o", markerfacecolor=fill, **style)


def palette_of(pen: Pen, actions: Labels, uses: Array, with_any: bool) -> tuple[Array, Array]:
    """The colour of each action, and a number that sorts the colours as their legend does. Draws that legend too."""
    amounts, say = _amounts(pen, actions), pen.words.say
    indifference = [(Patch(color=FAINT), say("any"))] if with_any else []
    if amounts is not None and len(actions) > FEW_AMOUNTS:
        scale = ScalarMappable(Normalize(*span_of(amounts[uses > 0])), colormaps["viridis"])
        pen.whole_ticks(pen.colour_bar(scale, say("action")), amounts)
        pen.legend_above(indifference)
        return np.asarray(scale.to_rgba(amounts)), amounts
    named = np.sort(np.argsort(-uses, kind="stable")[: min(len(AREAS), int((uses >= 0).sum()))])
    palette = to_rgba_array([GREY] * len(actions))
    palette[named] = to_rgba_array(AREAS[: len(named)])
    entries = [(Patch(color=palette[code]), pen.words.label(actions[code])) for code in named.tolist()]
    if (np.delete(uses, named) > 0).any():
        entries.append((Patch(color=GREY), say("other")))
    pen.legend_beside(entries + indifference, say("action"))
    keys = np.full(len(actions), len(actions))
    keys[named] = named
    return palette, keys


def _areas(pen: Pen, points: Points, choices: Choices, palette: Array, indifferent: Array, keys: Array) -> None:
    """Each state has the colour of its first best action, and a dot in the colour of the second if they tie.

    A cell that holds several states has a stripe for every best action of each, in the order of the actions' `keys`.
    """
    (where, codes), first, heatmap = choices, choices.first, Heatmap(points)
    painted, any_action = first | heatmap.shared[where], indifferent[where]
    colours = np.where(any_action[:, None], to_rgba_array(FAINT), palette[codes])
    order = np.where(any_action, np.inf, keys[codes])
    heatmap.paint(pen, where[painted], order[painted], colours[painted], least_stripes=len(AREAS) + 2)
    if len(points.at) <= MOST_DRAWN:
        second = ~painted & np.roll(first, 1) & ~any_action
        x, y = points.at[where[second]].T
        size = min(30, 6000 / len(points.at))
        pen.ax.scatter(x, y, s=size, c=palette[codes[second]], edgecolors="white", linewidths=0.4)
