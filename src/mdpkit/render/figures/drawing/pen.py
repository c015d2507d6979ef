"""Writes on a pair of axes, so that text stays text, in the reader's language and at a size that fits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.font_manager import FontProperties
from matplotlib.gridspec import SubplotSpec
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FuncFormatter, MaxNLocator, ScalarFormatter

from mdpkit.kernels.table import Array
from mdpkit.render.figures.drawing.colours import Scale
from mdpkit.render.figures.drawing.palette import FAINT, INK
from mdpkit.render.figures.words import Words

SIZE = 5.8, 3.6  # inches
USUAL_AXES = 3.6, 3.0  # inches
LONG = 2.2  # axes this many times as wide as high get their colour bar below
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass
class Pen:
    ax: Axes
    words: Words
    owns_figure: bool  # if not, it is the user's, and keeps its size
    others: "list[Pen]" = field(default_factory=list)  # those that draw in other panels of its area
    size: tuple[float, float] = SIZE  # the size that the drawing last asked for

    def resize(self, width: float, height: float) -> None:
        self.size = width, height
        if self.owns_figure:
            self.ax.figure.set_size_inches(width, height)  # type: ignore[union-attr]

    def split(self, rows: int, columns: int, **spacing: Any) -> "list[Pen]":
        """Pens that share this one's place, row by row, beginning with this one."""
        if rows * columns > 1 and not self.others:
            panels = self._place().subgridspec(rows, columns, **spacing)
            self.ax.set_subplotspec(panels[0])
            axes = (self.ax.figure.add_subplot(panels[n], sharex=self.ax) for n in range(1, rows * columns))
            self.others = [Pen(ax, self.words, self.owns_figure) for ax in axes]
        return [self, *self.others]

    def panels(self, count: int, columns: int) -> "list[Pen]":
        """Pens for separate figures in this one's place, row by row. They leave the size of the figure alone."""
        places = self._place().subgridspec(math.ceil(count / columns), columns)
        self.ax.set_subplotspec(places[0])
        axes = [self.ax, *(self.ax.figure.add_subplot(places[n]) for n in range(1, count))]
        self.others = [Pen(ax, self.words, owns_figure=False) for ax in axes]
        return self.others

    def remove_legends(self) -> None:
        """Colour bars too."""
        for ax in (pen.ax for pen in (self, *self.others)):
            for legend in filter(None, [ax.get_legend(), *ax.child_axes]):
                legend.remove()

    def _place(self) -> SubplotSpec:
        """Axes that were placed by hand are in no grid, so one is made where they are."""
        if place := self.ax.get_subplotspec():
            return place
        left, bottom, right, top = self.ax.get_position().extents
        return self.ax.figure.add_gridspec(left=left, bottom=bottom, right=right, top=top)[0]

    def cleared(self) -> "Pen":
        """Erase the drawing, ready for the next frame."""
        for pen in (self, *self.others):
            pen.ax.clear()
        return self

    def chart(self, xlabel: str, ylabel: str, grid: bool = True) -> None:
        """Set up axes with numbers along both sides. Call it before setting other ticks."""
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

    def title(self, text: str, **style: Any) -> None:
        self.ax.set_title(text, **style, **self.words.font(text))

    def heading(self, text: str) -> None:
        """The title of the whole figure."""
        if self.others and self.owns_figure:
            self.ax.figure.suptitle(text, **self.words.font(text))
        else:
            self.title(text)

    def ticks(self, axis: Axis, positions: Sequence[float], labels: Sequence[str], **style: Any) -> None:
        axis.set_ticks(positions, labels, **self.words.font("".join(labels)), **style)

    def whole_ticks(self, axis: Axis, numbers: Array | None = None) -> None:
        """Put ticks only at whole numbers, unless some of the given numbers are not whole."""
        if numbers is None or (numbers == numbers.round()).all():
            axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))

    def logarithmic(self) -> None:
        """Make the vertical axis logarithmic."""
        self.ax.set_yscale("log")
        self.ax.minorticks_off()
        self.ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: self._power(value)))

    def _power(self, value: float) -> str:
        digit, _, power = f"{value:.0e}".partition("e")
        plain = digit != "1" or abs(int(power)) < 2
        return self.words.number(value) if plain else "10" + str(int(power)).translate(SUPERSCRIPTS)

    def note(self, text: str, at: tuple[float, float], offset: tuple[float, float] = (0, 0), **style: Any) -> None:
        """Text at a place, moved by an `offset` in typographic points."""
        style = {"fontsize": "small", **style, **self.words.font(text)}
        self.ax.annotate(text, at, offset, textcoords="offset points", **style)

    def width(self, text: str) -> float:
        """The width of the widest line, in units of the font's size."""
        font = FontProperties(family=self.words.font(text)["family"], size=100)
        widths = (text_to_path.get_text_width_height_descent(line, font, False)[0] for line in text.split("\n") if line)
        return max(widths, default=0) / 100

    def write(self, x: float, y: float, text: str, size: float, room: float | None = None, **style: Any) -> None:
        """Text that is part of a drawing: its `size`, and the width that it has `room` for, are in data units."""
        if room is not None and len(text) * size > room:
            size = min(size, room / max(self.width(text), 1e-9))
        style = {"ha": "center", "va": "center_baseline", "color": INK, "zorder": 5, **style, **self.words.font(text)}
        self.ax.add_artist(_DrawnText(size, x, y, text, in_layout=False, clip_on=False, **style))

    def legend(self, entries: Sequence[tuple[Any, str]], title: str = "", **style: Any) -> None:
        """A legend from (artist, text) pairs."""
        style = {"frameon": False, "fontsize": "small", **style}
        legend = self.ax.legend([artist for artist, _ in entries], ["-"] * len(entries), title=title, **style)
        legend.get_title().set(**self.words.font(title))
        for shown, (_, text) in zip(legend.get_texts(), entries, strict=True):
            shown.set(text=text, **self.words.font(text))

    def legend_beside(self, entries: Sequence[tuple[Any, str]], title: str = "") -> None:
        self.legend(entries, title, loc="center left", bbox_to_anchor=(1.01, 0.5), alignment="left")

    def legend_above(self, entries: Sequence[tuple[Any, str]]) -> None:
        if entries:
            self.legend(entries, loc="lower right", bbox_to_anchor=(1, 1), ncols=len(entries), borderaxespad=0)

    def colour_bar(self, scale: ScalarMappable, label: str, inches: tuple[float, float] = USUAL_AXES) -> Axis:
        """Beside the axes, which are about so wide and high; below them if they are long and low."""
        below = inches[0] > LONG * inches[1]
        thickness = 0.14 / inches[below]
        place = (0.2, -2 * thickness, 0.6, thickness) if below else (1 + thickness, 0, thickness, 1)
        orientation = "horizontal" if below else "vertical"
        bar = self.ax.figure.colorbar(scale, cax=self.ax.inset_axes(place), orientation=orientation)
        bar.set_label(label, **self.words.font(label))
        bar.outline.set_linewidth(0.4)
        bar.ax.tick_params(labelsize="small", length=2)
        axis = bar.ax.xaxis if below else bar.ax.yaxis
        axis.set_major_formatter(_Numerals(self.words))
        return axis

    def scale_bar(self, scale: Scale, label: str, inches: tuple[float, float] = USUAL_AXES) -> None:
        axis = self.colour_bar(scale, label, inches)
        if scale.marks:
            places = [min(max(mark, scale.get_clim()[0]), scale.get_clim()[1]) for mark in scale.marks]
            self.ticks(axis, places, [self.words.number(mark, ".7g") for mark in scale.marks])


class _Numerals(ScalarFormatter):
    """Tick labels with no common offset, and with the language's decimal mark."""

    def __init__(self, words: Words) -> None:
        super().__init__(useOffset=False, useMathText=False, useLocale=False)
        self.set_powerlimits((-5, 7))
        self.words = words

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.words.localised(super().__call__(x, pos))


class _DrawnText(Text):
    """Text that grows and shrinks with its axes."""

    def __init__(self, size: float, *args: Any, **style: Any) -> None:
        super().__init__(*args, **style)
        self.size_in_data = size

    def draw(self, renderer: Any) -> None:
        (left, _), (right, _) = self.get_transform().transform([(0, 0), (self.size_in_data, 0)])
        self.set_fontsize(max(1, abs(right - left) / renderer.points_to_pixels(1)))
        super().draw(renderer)
