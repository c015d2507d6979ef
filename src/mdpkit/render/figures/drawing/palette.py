"""Colours that readers with any common colour blindness can tell apart. This file does not need Matplotlib."""

import numpy as np

from mdpkit.kernels.table import Array

# The palette of Okabe and Ito.
BLUE, RED, GREEN, ORANGE, PINK, SKY, YELLOW = SERIES = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#e69f00",
    "#cc79a7",
    "#56b4e9",
    "#f0e442",
)
INK, GREY, FAINT, PAPER, WALL = "#1a1a1a", "#767676", "#d9d9d9", "#f7f7f7", "#4d4d4d"
BEST, WORST = "#0b2f5c", "#5c1f00"  # of infinite values
DIVERGING = ("#c85200", "#f5b971", PAPER, "#8fc3e4", "#1467a8")  # from bad values, through 0, to good ones
AREAS = (BLUE, ORANGE, GREEN, YELLOW, RED, SKY, PINK)  # dark and light in turn

LEAST_FOR_LOGARITHMIC = 2500  # values

Span = tuple[float, float]


def span_of(values: Array) -> Span:
    """The least and greatest finite value."""
    finite = values[np.isfinite(values)]
    return (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)


def crowded_end(values: Array, span: Span) -> float | None:
    """The end of the span that most values are close to, if any. That happens far from a discounted goal."""
    low, high = span
    if len(values) < LEAST_FOR_LOGARITHMIC or low == high:
        return None
    return next((end for end in span if np.mean(abs(values - end) < 0.03 * (high - low)) > 0.7), None)
