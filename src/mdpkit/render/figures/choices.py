"""A policy over the coordinates of the states."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.patches import Patch

from mdpkit.kernels.table import Array
from mdpkit.models.labels import Labels
from mdpkit.render.figures.drawing.colours import AREAS, BLUE, FAINT, GREY, span_of
from mdpkit.render.figures.drawing.numeric_labels import as_points
from mdpkit.render.figures.drawing.pen import Pen
from mdpkit.render.figures.drawing.points import MOST_DOTTED, MOST_DRAWN, Points, paint_cells
from mdpkit.render.figures.snapshots import Snapshot

MOST_NAMED = 16  # actions along an axis
FEW_AMOUNTS = 4  # numeric actions up to this many get a colour each, and more get a scale


class Choices(NamedTuple):
    """An item for each best action of each point."""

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
    ever = rows if snapshot.ever_chosen is None else snapshot.ever_chosen
    uses = np.bincount(codes[ever], minlength=len(mdp.action_labels))
    uses[np.bincount(codes[where >= 0], minlength=len(uses)) == 0] = -1  # none of these states has the action
    choices = Choices(where[rows], codes[rows])
    if points.at.shape[1] == 1:
        _dots(pen, points, choices, mdp.action_labels, uses)
    else:
        offered = np.diff(mdp.table.offsets)[points.states]
        indifferent = (np.bincount(choices.where, minlength=len(offered)) == offered) & (offered > 1)
        _areas(pen, points, choices, _palette(pen, mdp.action_labels, uses, indifferent.any()), indifferent)


def _amounts(pen: Pen, actions: Labels) -> Array | None:
    """The actions as numbers, if they are, and have been given no names."""
    at = as_points(list(actions))
    return at[:, 0] if at is not None and not any(map(actions.__contains__, pen.words.names)) else None


def _dots(pen: Pen, points: Points, choices: Choices, actions: Labels, uses: Array) -> None:
    """The first best action of each state is a full dot, and any that tie with it are open."""
    ax, heights = pen.ax, _amounts(pen, actions)
    pen.chart(points.names[0], pen.words.say("action"))
    pen.whole_ticks(ax.xaxis, points.at[:, 0])
    if heights is None:
        listed = uses >= (len(actions) > MOST_NAMED)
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


def _palette(pen: Pen, actions: Labels, uses: Array, with_any: bool) -> Array:
    """The colour of each action. Draws the key to them too."""
    amounts, say = _amounts(pen, actions), pen.words.say
    indifference = [(Patch(color=FAINT), say("any"))] * int(with_any)
    if amounts is not None and len(actions) > FEW_AMOUNTS:
        scale = ScalarMappable(Normalize(*span_of(amounts[uses > 0])), colormaps["viridis"])
        pen.whole_ticks(pen.colour_bar(scale, say("action")), amounts)
        pen.legend_above(indifference)
        return np.asarray(scale.to_rgba(amounts))
    named = np.sort(np.argsort(-uses, kind="stable")[: min(len(AREAS), int((uses >= 0).sum()))])
    palette = to_rgba_array([GREY] * len(actions))
    palette[named] = to_rgba_array(AREAS[: len(named)])
    entries = [(Patch(color=palette[code]), pen.words.label(actions[code])) for code in named.tolist()]
    entries += [(Patch(color=GREY), say("other"))] * int((np.delete(uses, named) > 0).any())
    pen.legend_beside(entries + indifference, say("action"))
    return palette


def _areas(pen: Pen, points: Points, choices: Choices, palette: Array, indifferent: Array) -> None:
    """Each state has the colour of its first best action, and a dot in that of the next if they tie."""
    (where, codes), first = choices, choices.first
    colours = np.zeros((len(points.at), 4))
    colours[where[first]] = palette[codes[first]]
    colours[indifferent] = to_rgba_array(FAINT)
    paint_cells(pen, points, colours)
    if len(points.at) <= MOST_DRAWN:
        second = ~first & np.roll(first, 1) & ~indifferent[where]
        x, y = points.at[where[second]].T
        size = min(30, 6000 / len(points.at))
        pen.ax.scatter(x, y, s=size, c=palette[codes[second]], edgecolors="white", linewidths=0.4)
