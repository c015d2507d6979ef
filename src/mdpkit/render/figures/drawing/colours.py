"""Colours that readers with any common colour blindness can tell apart."""

from itertools import cycle, islice
from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import FuncNorm, LinearSegmentedColormap, ListedColormap, Normalize, to_rgba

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
SOME_TO_MANY = LinearSegmentedColormap.from_list("", ["#a9d1ea", BLUE, BEST])
AREAS = (BLUE, ORANGE, GREEN, YELLOW, RED, SKY, PINK)  # dark and light by turns
DASHES = ("-", "--", "-.", ":")
MARKERS = "osD^vPX"

LEAST_CROWD = 2500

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


def crowded_end(values: Array, span: Span) -> float | None:
    """The end of the span that nearly all of many values lie next to, as they do far from a discounted goal."""
    low, high = span
    if len(values) < LEAST_CROWD or low == high:
        return None
    return next((end for end in span if np.mean(abs(values - end) < 0.03 * (high - low)) > 0.7), None)


class Scale(ScalarMappable):
    """Blue for good values and orange for bad ones, palest nearest to 0. `sign` is -1 if they are costs.

    With a `crowd`, which is one end of the span, the scale is logarithmic in the distance from that end, down to
    distances of `noise`.
    """

    def __init__(self, span: Span, sign: int, crowd: float | None = None, noise: float = 0) -> None:
        low, high = span
        self.sign, self.flat = sign, high - low <= 1e-9 * max(-low, high)
        self.marks: list[float] = []  # where to put ticks, if not evenly
        if self.flat:
            low, high = min(2 * low, 0), max(2 * high, 0) if high else 1
        size = max(-low, high)
        if crowd is None or self.flat:
            norm = Normalize(low, high)
            first, last = (low / size, high / size) if low < 0 < high else (0, 1) if high > 0 else (-1, 0)
        else:
            norm = self._logarithmic(low, high, crowd, max(noise, 1e-6 * size))
            first, last = (0, 1) if high == size else (-1, 0)
        shades = BAD_TO_GOOD(0.5 + sign * np.linspace(first, last, 256) / 2)
        super().__init__(norm, ListedColormap(shades).with_extremes(bad=FAINT))

    def _logarithmic(self, low: float, high: float, crowd: float, finest: float) -> Normalize:
        powers = np.arange(np.ceil(np.log10(finest)) + 1, np.log10(high - low) + 1e-9)
        marks = [round(crowd + (1 if crowd == low else -1) * 10**power, -int(power)) for power in powers]
        self.marks = [round(crowd, -int(np.log10(finest)) - 1), *marks]
        ways = (lambda values: np.arcsinh((values - crowd) / finest)), (lambda at: crowd + finest * np.sinh(at))
        return FuncNorm(ways, low, high)

    def colours(self, values: Array) -> Array:
        """RGBA from 0 to 1."""
        colours = np.asarray(self.to_rgba(np.where(np.isinf(values), np.nan, values).ravel()), np.float32)
        colours[(self.sign * values == np.inf).ravel()] = to_rgba(BEST)
        colours[(self.sign * values == -np.inf).ravel()] = to_rgba(WORST)
        return colours.reshape(*values.shape, 4)
