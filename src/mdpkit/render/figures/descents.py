"""Gradient descent: on its curve, on its contours or, with more weights, step by step."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from mdpkit.descent import Descent, Quadratic
from mdpkit.kernels.table import Array, Number
from mdpkit.render.figures.drawing.colours import MARKERS, series
from mdpkit.render.figures.drawing.palette import GREY, INK
from mdpkit.render.figures.drawing.pen import Pen

FARTHEST = 2.5  # times the start's distance from the minimum: a path that diverges leaves the picture there
MOST_ARROWS = 30
HUGE = 1e150


def draw_descent(pen: Pen, descent: Descent) -> None:
    """One path for each rate."""
    runs = [descent.run(rate) for rate in descent.rates]
    paths = [np.array([[_float(number) for number in (*step.weights, step.value)] for step in run]) for run in runs]
    minimum = getattr(descent.objective, "minimum", None)
    least = None if minimum is None else np.array([*minimum, descent.objective.value(minimum)], float)
    if len(descent.start) > 2:
        paths = [np.column_stack([np.arange(len(path)), path[:, -1]]) for path in paths]
        _against_steps(pen, paths)
    else:
        (_curve if len(descent.start) == 1 else _contours)(pen, _surface(descent), *_window(paths, least))
    entries = []
    for number, (rate, path, style) in enumerate(zip(descent.rates, paths, series(len(paths)), strict=True)):
        marker = MARKERS[number % len(MARKERS)] if len(path) <= 60 else ""
        (line,) = pen.ax.plot(*path[:, :2].T, marker=marker, markersize=4.5, linewidth=1.3, zorder=3, **style)
        entries.append((line, pen.words.say("rate", pen.words.given(rate))))
        if len(descent.start) <= 2:
            _arrows(pen, path[:MOST_ARROWS, :2], style["color"])
    if least is not None and (least[-1] > 0 or pen.ax.get_yscale() != "log"):
        if len(descent.start) > 2:
            mark = pen.ax.axhline(least[-1], color=INK, linestyle=":", linewidth=1)
        else:
            (mark,) = pen.ax.plot(*least[:2], "*", color=INK, markersize=10, zorder=2.5)
        entries.append((mark, pen.words.say("minimum")))
    pen.legend_beside(entries)


def _float(number: Number) -> float:
    return float(max(-HUGE, min(number, HUGE)))


def _surface(descent: Descent) -> Callable[..., Any]:
    """The objective over arrays, with NaN where it is not defined."""
    objective = descent.objective
    if isinstance(objective, Quadratic):
        hessian, linear, constant = objective.hessian.astype(float), objective.linear.astype(float), objective.constant

        def quadratic(*weights: Array) -> Array:
            points = np.stack(weights, axis=-1)
            return np.asarray(((points @ hessian / 2 + linear) * points).sum(axis=-1) + float(constant))

        return quadratic

    def value(*weights: float) -> float:
        try:
            with np.errstate(all="ignore"):
                return float(objective.value(weights))
        except (ArithmeticError, ValueError, TypeError):
            return np.nan

    return np.vectorize(value)


def _window(paths: list[Array], least: Array | None) -> tuple[Array, Array]:
    """The least and greatest weights to show."""
    start = paths[0][0, :-1]
    centre = start if least is None else least[:-1]
    points = np.vstack([centre, *(path[:, :-1] for path in paths)])
    distances = np.abs(points - centre).max(axis=1)
    if least is not None and (reach := np.abs(start - centre).max()):
        points = points[distances <= FARTHEST * reach]
        points = np.vstack([points, centre + 0.6 * (centre - start)])  # also show the far side of the minimum
    low, high = points.min(axis=0), points.max(axis=0)
    margin = 0.15 * np.maximum(high - low, 0.4 * (high - low).max() or 4)
    return low - margin, high + margin


def _curve(pen: Pen, surface: Callable[..., Any], low: Array, high: Array) -> None:
    weights = np.linspace(low[0], high[0], 300)
    pen.chart("w", "J(w)")
    pen.ax.plot(weights, surface(weights), color=GREY, linewidth=1.6)
    pen.ax.set(xlim=(low[0], high[0]), ylim=pen.ax.get_ylim())


def _contours(pen: Pen, surface: Callable[..., Any], low: Array, high: Array) -> None:
    x, y = np.meshgrid(*np.linspace(low, high, 121).T)
    heights = np.ma.masked_invalid(surface(x, y))
    pen.chart("w₁", "w₂", grid=False)
    pen.resize(5.8, 4)
    levels = np.unique(np.quantile(heights.compressed(), np.linspace(0.08, 0.98, 11) ** 2))
    if len(levels) > 1:
        pen.ax.contour(x, y, heights, levels, colors="#a6a6a6", linewidths=0.7, linestyles="solid")
    width, height = high - low  # equal units show that each step is at a right angle to its contour
    pen.ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal" if 0.3 < width / height < 4 else "auto")


def _against_steps(pen: Pen, paths: list[Array]) -> None:
    pen.chart(pen.words.say("step"), "J(w)")
    pen.whole_ticks(pen.ax.xaxis)
    values = np.concatenate([path[:, 1] for path in paths])
    if values.min() > 0 and values.max() > 1000 * values.min():
        pen.logarithmic()


def _arrows(pen: Pen, points: Array, colour: str) -> None:
    """An arrowhead in the middle of each step that is long enough."""
    extent = np.array([np.ptp(pen.ax.get_xlim()), np.ptp(pen.ax.get_ylim())])
    head = {"arrowstyle": "-|>", "color": colour, "linewidth": 0, "shrinkA": 0, "shrinkB": 0, "mutation_scale": 14}
    for before, after in pairwise(points):
        if 0.09 < np.linalg.norm((after - before) / extent) < 3:
            tip, tail = (before + share * (after - before) for share in (0.58, 0.57))
            pen.ax.annotate("", tuple(tip), tuple(tail), arrowprops=head).set_in_layout(False)
