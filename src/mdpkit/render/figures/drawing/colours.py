"""Colour scales for values, and styles for lines."""

from itertools import cycle, islice
from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import FuncNorm, LinearSegmentedColormap, ListedColormap, Normalize, to_rgba

from mdpkit.kernels.table import Array
from mdpkit.render.figures.drawing.palette import BEST, BLUE, DIVERGING, FAINT, INK, SERIES, WORST, Span

BAD_TO_GOOD = LinearSegmentedColormap.from_list("", DIVERGING)
SOME_TO_MANY = LinearSegmentedColormap.from_list("", ["#a9d1ea", BLUE, BEST])
DASHES = ("-", "--", "-.", ":")
MARKERS = "osD^vPX"


def series(count: int) -> list[dict[str, Any]]:
    """Styles for some lines, which can also be told apart in black and white."""
    styles = zip(cycle((*SERIES[:-1], INK)), cycle(DASHES))
    return [{"color": colour, "linestyle": dash} for colour, dash in islice(styles, count)]


def ink_on(colour: Any) -> str:
    """The colour of text that can be read on this one."""
    return INK if np.dot(to_rgba(colour)[:3], (0.299, 0.587, 0.114)) > 0.5 else "white"


class Scale(ScalarMappable):
    """Blue for good values and orange for bad ones, palest nearest to 0. `sign` is -1 if they are costs.

    If most values are close to one end of the span, give that end as `crowd`. The scale is then logarithmic in the
    distance from it, down to distances of `noise`.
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
