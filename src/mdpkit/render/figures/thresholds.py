"""Where the best choice changes: a decision against a probability, and a policy against a parameter."""

from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from mdpkit.kernels.table import Number
from mdpkit.models.labels import Label
from mdpkit.render.figures.colours import GREY, INK, series
from mdpkit.render.figures.pen import Pen

if TYPE_CHECKING:
    from mdpkit.decisions import Decision

MOST_IN_LEGEND = 12


def draw_utilities(pen: Pen, decision: "Decision", *, outcome: Label = None) -> None:
    """Each action's line, thick where it is best, with the thresholds along the top."""
    ax, words = pen.ax, pen.words
    lines, intervals = decision.lines(outcome), decision.intervals(outcome)
    outcome = decision.outcomes[0] if outcome is None else outcome
    pen.chart(
        words.say("probability-of", words.label(outcome)),
        words.say("expected-cost" if decision.minimize else "expected-utility"),
    )
    ever_best = list(dict.fromkeys(action for interval in intervals for action in interval.actions))
    named = list(lines) if len(lines) <= MOST_IN_LEGEND else ever_best
    styles, entries = dict(zip(named, series(len(named)), strict=True)), []
    for action, line in lines.items():
        (drawn,) = ax.plot([0, 1], [float(line(0)), float(line(1))], linewidth=1.3, **styles.get(action, {"c": GREY}))
        entries += [(drawn, words.label(action))] * (action in styles)
    for low, high, (action, *_) in intervals:
        heights, colour = [float(lines[action](end)) for end in (low, high)], styles[action]["color"]
        ax.plot([float(low), float(high)], heights, color=colour, linewidth=4, solid_capstyle="butt")
        ax.axvspan(float(low), float(high), color=colour, alpha=0.08, linewidth=0)
    mark_thresholds(pen, [(low, lines[actions[0]](low)) for low, _, actions in intervals[1:]], 1)
    prior = decision.prior[outcome]
    entries.append((mark_current(pen, prior, decision.value()), f"{words.say('prior')} {_written(pen, prior)}"))
    ax.set_xlim(0, 1)
    pen.legend_beside(entries[-2 * MOST_IN_LEGEND :])


def mark_thresholds(pen: Pen, points: list[tuple[Number, Number]], width: float) -> None:
    """A dot and a dotted line for each (threshold, height), on an axis of the given width."""
    places = np.array([float(threshold) for threshold, _ in points])
    crowded, last = np.diff(places).min(initial=np.inf) < 0.14 * width, -np.inf
    style: dict[str, Any] = {"rotation": 90 * crowded, "ha": "center", "va": "bottom"}
    for place, (threshold, height) in zip(places, points, strict=True):
        pen.ax.axvline(place, color=INK, linestyle=":", linewidth=0.9)
        pen.ax.plot(place, float(height), "o", color=INK, markersize=4.5, zorder=4)
        if place - last > 0.03 * width:
            pen.note(_written(pen, threshold), (place, 1), (0, 3), xycoords=pen.ax.get_xaxis_transform(), **style)
            last = place


def mark_current(pen: Pen, place: Number, height: Number) -> Any:
    style: dict[str, Any] = {"markerfacecolor": "white", "markersize": 7, "zorder": 5, "clip_on": False}
    return pen.ax.plot(float(place), float(height), "D", color=INK, **style)[0]


def _written(pen: Pen, number: Number) -> str:
    """As a fraction, where that is short and a decimal would be rounded."""
    if isinstance(number, Fraction) and number.denominator < 100 and 10**4 % number.denominator:
        return pen.words.localised(str(number))
    return pen.words.number(number)
