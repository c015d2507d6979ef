"""Writes on a pair of axes, so that text stays text, in the reader's language and at a size that fits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FuncFormatter, MaxNLocator, ScalarFormatter

from mdpkit.render.figures.colours import FAINT, INK
from mdpkit.render.figures.words import Words

SIZE = 5.8, 3.6  # inches
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass
class Pen:
    ax: Axes
    words: Words
    owns_figure: bool  # if not, it is the user's, and keeps its size
    second: "Pen | None" = None

    def resize(self, width: float, height: float) -> None:
        if self.owns_figure:
            self.ax.figure.set_size_inches(width, height)  # type: ignore[union-attr]

    def split(self, rows: int, columns: int, **ratios: Any) -> "Pen | None":
        """A second pen, which takes half of this one's place; `None` if the axes were placed by hand."""
        if self.second is None and (place := self.ax.get_subplotspec()):
            halves = place.subgridspec(rows, columns, **ratios)
            self.ax.set_subplotspec(halves[0])
            self.second = replace(self, ax=self.ax.figure.add_subplot(halves[1], sharex=self.ax))
        return self.second

    def cleared(self) -> "Pen":
        """Ready for the next frame."""
        for pen in filter(None, (self, self.second)):
            pen.ax.clear()
        return self

    def chart(self, xlabel: str, ylabel: str, grid: bool = True) -> None:
        """Axes with numbers along both. Call it first: other ticks may then replace these."""
        ax = self.ax
        self.label(ax.xaxis, xlabel)
        self.label(ax.yaxis, ylabel)
        ax.spines[["top", "right"]].set_visible(False)
        ax.set_axisbelow(True)
        if grid:
            ax.grid(color=FAINT, linewidth=0.5)
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_formatter(_Numerals(self.words))

    def label(self, axis: Axis, text: str) -> None:
        axis.set_label_text(text, **self.words.font(text))

    def board(self, left: float, right: float, bottom: float, top: float) -> None:
        """Axes for a drawing: equal units, and no frame."""
        self.ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
        self.ax.set_axis_off()

    def title(self, text: str) -> None:
        self.ax.set_title(text, **self.words.font(text))

    def ticks(self, axis: Axis, positions: Sequence[float], labels: Sequence[str], **style: Any) -> None:
        axis.set_ticks(positions, labels, **self.words.font("".join(labels)), **style)

    def whole_ticks(self, axis: Axis) -> None:
        axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))

    def logarithmic(self) -> None:
        """Make the vertical axis so."""
        self.ax.set_yscale("log")
        self.ax.minorticks_off()
        self.ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: self._power(value)))

    def _power(self, value: float) -> str:
        digit, _, power = f"{value:.0e}".partition("e")
        plain = digit != "1" or abs(int(power)) < 2
        return self.words.number(value) if plain else "10" + str(int(power)).translate(SUPERSCRIPTS)

    def note(self, text: str, at: tuple[float, float], offset: tuple[float, float] = (0, 0), **style: Any) -> None:
        """Text some points away from a place."""
        style = {"fontsize": "small", **style, **self.words.font(text)}
        self.ax.annotate(text, at, offset, textcoords="offset points", **style)

    def width(self, text: str) -> float:
        """Of the widest line, in units of the font's size."""
        font = FontProperties(self.words.font(text)["family"], size=100)
        widths = (text_to_path.get_text_width_height_descent(line, font, False)[0] for line in text.split("\n") if line)
        return max(widths, default=0) / 100

    def write(self, x: float, y: float, text: str, size: float, room: float | None = None, **style: Any) -> None:
        """Text that is part of a drawing: its `size`, and the width that it has `room` for, are in data units."""
        if room is not None and len(text) * size > room:
            size = min(size, room / max(self.width(text), 1e-9))
        style = {"ha": "center", "va": "center_baseline", "color": INK, "zorder": 5, **style, **self.words.font(text)}
        self.ax.add_artist(_DrawnText(size, x, y, text, in_layout=False, clip_on=False, **style))

    def legend(self, entries: Sequence[tuple[Any, str]], **style: Any) -> None:
        """Of (artist, text) pairs."""
        style = {"frameon": False, "fontsize": "small", **style}
        legend = self.ax.legend([artist for artist, _ in entries], ["-"] * len(entries), **style)
        for shown, (_, text) in zip(legend.get_texts(), entries, strict=True):
            shown.set(text=text, **self.words.font(text))

    def legend_beside(self, entries: Sequence[tuple[Any, str]]) -> None:
        self.legend(entries, loc="center left", bbox_to_anchor=(1.01, 0.5))

    def colour_bar(self, scale: ScalarMappable, label: str, aspect: float = 1) -> Axis:
        """Beside the axes, whose width over their height is `aspect`; below them if they are long and low."""
        below = aspect > 2.2
        thickness = 0.04 * (aspect**0.5 if below else aspect**-0.5)
        place = (0.2, -2.4 * thickness, 0.6, 1.4 * thickness) if below else (1 + thickness, 0, thickness, 1)
        orientation = "horizontal" if below else "vertical"
        bar = self.ax.figure.colorbar(scale, cax=self.ax.inset_axes(place), orientation=orientation)
        bar.set_label(label, **self.words.font(label))
        bar.outline.set_linewidth(0.4)
        bar.ax.tick_params(labelsize="small", length=2)
        axis = bar.ax.xaxis if below else bar.ax.yaxis
        axis.set_major_formatter(_Numerals(self.words))
        return axis


class _Numerals(ScalarFormatter):
    """Tick labels with no offset to add in one's head, and with the language's decimal mark."""

    def __init__(self, words: Words) -> None:
        super().__init__(useOffset=False, useMathText=False, useLocale=False)
        self.set_powerlimits((-5, 7))
        self.words = words

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.words.localised(super().__call__(x, pos))


class _DrawnText(Text):
    """Grows and shrinks with its axes."""

    def __init__(self, size: float, *args: Any, **style: Any) -> None:
        super().__init__(*args, **style)
        self.size_in_data = size

    def draw(self, renderer: Any) -> None:
        (left, _), (right, _) = self.get_transform().transform([(0, 0), (self.size_in_data, 0)])
        self.set_fontsize(max(1, abs(right - left) / renderer.points_to_pixels(1)))
        super().draw(renderer)
