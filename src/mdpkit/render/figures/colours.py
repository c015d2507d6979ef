"""Colours that readers with any common colour blindness can tell apart."""

from itertools import cycle, islice
from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, ListedColormap, Normalize, to_rgba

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
BAD_TO_GOOD = LinearSegmentedColormap.from_list("", ["#c85200", "#f5b971", PAPER, "#8fc3e4", "#1467a8"])
DASHES = ("-", "--", "-.", ":")
MARKERS = "osD^vPX"

Span = tuple[float, float]


def span_of(values: Array) -> Span:
    """The least and greatest finite value."""
    finite = values[np.isfinite(values)]
    return (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)


def series(count: int) -> list[dict[str, Any]]:
    """Styles for some lines, which differ in grey as well."""
    styles = zip(cycle((*SERIES[:-1], INK)), cycle(DASHES))
    return [{"color": colour, "linestyle": dash} for colour, dash in islice(styles, count)]


def ink_on(colour: Any) -> str:
    """The colour of text that can be read on this one."""
    return INK if np.dot(to_rgba(colour)[:3], (0.299, 0.587, 0.114)) > 0.5 else "white"


class Scale(ScalarMappable):
    """Blue for good values and orange for bad ones, palest nearest to 0. `sign` is -1 if they are costs."""

    def __init__(self, span: Span, sign: int) -> None:
        low, high = span
        self.sign, self.flat = sign, high - low <= 1e-9 * max(-low, high)
        if self.flat:
            low, high = min(2 * low, 0), max(2 * high, 0) if high else 1
        size = max(-low, high)
        first, last = (low / size, high / size) if low < 0 < high else (0, 1) if high > 0 else (-1, 0)
        shades = BAD_TO_GOOD(0.5 + sign * np.linspace(first, last, 256) / 2)
        super().__init__(Normalize(low, high), ListedColormap(shades).with_extremes(bad=FAINT))

    def colours(self, values: Array) -> Array:
        """RGBA from 0 to 1."""
        colours = np.asarray(self.to_rgba(np.where(np.isinf(values), np.nan, values).ravel()), np.float32)
        colours[(self.sign * values == np.inf).ravel()] = to_rgba(BEST)
        colours[(self.sign * values == -np.inf).ravel()] = to_rgba(WORST)
        return colours.reshape(*values.shape, 4)
