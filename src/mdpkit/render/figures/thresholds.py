"""Where the best choice changes: a decision against a probability, and a policy against a parameter."""

from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.colors import to_rgba

from mdpkit.decisions import Decision
from mdpkit.errors import ModelError
from mdpkit.kernels.table import NONE, Number
from mdpkit.models.grids.cells import ARROWS
from mdpkit.models.labels import Label
from mdpkit.parametric.result import Interval, Sensitivity
from mdpkit.render.figures.drawing.colours import series
from mdpkit.render.figures.drawing.palette import AREAS, FAINT, GREY, INK
from mdpkit.render.figures.drawing.pen import Pen

MOST_IN_LEGEND = 12
NO_ACTION = "±∞"  # where the total is infinite, no action is best
MOST_ROWS, MOST_COLUMNS = 60, 40  # states and intervals


def draw_utilities(pen: Pen, decision: Decision, *, outcome: Label = None) -> None:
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
        if action in styles:
            entries.append((drawn, words.label(action)))
    for low, high, (action, *_) in intervals:
        heights, colour = [float(lines[action](end)) for end in (low, high)], styles[action]["color"]
        ax.plot([float(low), float(high)], heights, color=colour, linewidth=4, solid_capstyle="butt")
        ax.axvspan(float(low), float(high), color=colour, alpha=0.08, linewidth=0)
    _mark_thresholds(pen, [(low, lines[actions[0]](low)) for low, _, actions in intervals[1:]])
    prior = decision.prior[outcome]
    style: dict[str, Any] = {"markerfacecolor": "white", "markersize": 7, "zorder": 5, "clip_on": False}
    (mark,) = ax.plot(float(prior), float(decision.value()), "D", color=INK, **style)
    entries.append((mark, f"{words.say('prior')} {words.given(prior)}"))
    ax.set_xlim(0, 1)
    pen.legend_beside(entries[-2 * MOST_IN_LEGEND :])


def _mark_thresholds(pen: Pen, points: list[tuple[Number, Number]]) -> None:
    """A dot and a dotted line for each (threshold, height)."""
    places = np.array([float(threshold) for threshold, _ in points])
    crowded, last = np.diff(places).min(initial=np.inf) < 0.14, -np.inf
    style: dict[str, Any] = {"rotation": 90 if crowded else 0, "ha": "center", "va": "bottom"}
    for place, (threshold, height) in zip(places, points, strict=True):
        pen.ax.axvline(place, color=INK, linestyle=":", linewidth=0.9)
        pen.ax.plot(place, float(height), "o", color=INK, markersize=4.5, zorder=4)
        if place - last > 0.03:
            pen.note(pen.words.given(threshold), (place, 1), (0, 3), xycoords=pen.ax.get_xaxis_transform(), **style)
            last = place


def draw_sensitivity(pen: Pen, analysis: Sensitivity) -> None:
    """A row for each state whose best action changes, and a column of equal width for each interval."""
    ax, words, mdp, intervals = pen.ax, pen.words, analysis.mdp, analysis.intervals
    changing = sorted({mdp.states.index(change.state) for change in analysis.changes})
    states = changing or np.flatnonzero(~mdp.table.terminal)[:MOST_IN_LEGEND].tolist()
    if len(states) > MOST_ROWS or len(intervals) > MOST_COLUMNS:
        found = f"{len(states):,} states change over {len(intervals):,} intervals"
        raise ModelError(f"{found}; the figure shows up to {MOST_ROWS} and {MOST_COLUMNS}. Narrow the range.")
    inches = max(0.7, 3 / len(intervals))  # of a column
    pen.resize(1.2 + inches * len(intervals), 1.3 + 0.32 * len(states))
    kind, where, current = analysis.parameter
    varied = words.say("separator").join(words.label(label) for label in where.values())
    kind = "cost-of" if kind == "reward" and mdp.minimize else kind
    pen.chart(varied if kind == "named" else words.say(kind, varied), words.say("state"), grid=False)
    shades: dict[str, Any] = {}
    for row, state in enumerate(states):
        column = 0
        for text, run in groupby(_best(pen, analysis, interval, state) for interval in intervals):
            width = len(list(run))
            shade = shades.setdefault(text, AREAS[len(shades) % len(AREAS)]) if text != NO_ACTION else FAINT
            ax.barh(row, width, 0.86, column, color=to_rgba(shade, 0.45), edgecolor="white", linewidth=1.5)
            pen.write(column + width / 2, row, text, 0.14 / inches, 0.9 * width)
            column += width
    ends = [intervals[0].low, *(interval.high for interval in intervals)]
    pen.ticks(ax.xaxis, range(len(ends)), [_written(pen, end, analysis.exact) for end in ends], size="small")
    pen.ticks(ax.yaxis, range(len(states)), [words.label(mdp.states[state]) for state in states])
    ax.set(xlim=(0, len(intervals)), ylim=(len(states) - 0.4, -0.5))
    if current is not None and ends[0] <= current <= ends[-1]:
        column = next(n for n, end in enumerate(ends) if current <= end)
        at = (column if current == ends[column] else column - 0.5, 1)
        text = f"{words.say('current')} {words.given(current)}\n▼"
        pen.note(text, at, xycoords=ax.get_xaxis_transform(), ha="center", va="bottom")


def _written(pen: Pen, end: Number, exact: bool) -> str:
    """A fraction such as 23100/17 is hard to place on an axis, so it is shown as a decimal."""
    given = pen.words.given(end)
    is_long_fraction = "/" in given and len(given) > len("-10/11")
    return given if exact and not is_long_fraction else pen.words.number(end)


def _best(pen: Pen, analysis: Sensitivity, interval: Interval, state: int) -> str:
    if interval.rows[state] == NONE:
        return NO_ACTION
    moves = analysis.mdp.layout.moves if analysis.mdp.layout else {}
    actions = analysis.best_actions(interval, state)
    return " ".join(ARROWS.get(moves.get(action, (0, 0))) or pen.words.label(action) for action in actions)
