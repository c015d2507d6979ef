"""Puts a figure on a canvas, and turns the canvas into a file's bytes."""

from collections.abc import Callable, Mapping
from inspect import Parameter, signature
from io import BytesIO
from threading import RLock
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mdpkit.errors import ModelError, suggestion
from mdpkit.models.labels import Label
from mdpkit.render.figures.drawing.animation import Animation, animate
from mdpkit.render.figures.drawing.pen import SIZE, Pen
from mdpkit.render.figures.files import ANIMATIONS
from mdpkit.render.figures.kinds import choose
from mdpkit.render.figures.words import Words

DPI = 150
# With no date and no random names in it, a figure that has not changed is the same file.
UNDATED: dict[str, dict[str, Any]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
SAVING: dict[Any, Any] = {"svg.hashsalt": "mdpkit", "svg.fonttype": "path"}

_matplotlib = RLock()  # Matplotlib's settings are global, so one thread draws at a time


def draw(
    thing: Any,
    kind: str | None,
    format: str | None,
    ax: Axes | None,
    title: str | None,
    lang: str,
    names: Mapping[Label, str] | None,
    options: dict[str, Any],
) -> Axes | Animation:
    """With no file format and no axes, a still figure is made by pyplot, which will show it."""
    if ax is not None and not isinstance(ax, Axes):
        raise ModelError(f"ax must be one pair of Matplotlib axes, not {type(ax).__name__}.")
    words = Words(lang, names or {})
    kind, drawing, subject = choose(
        thing, kind, moving=format == "gif", placed=bool(options.keys() & {"coordinates", "where"})
    )
    _check_options(kind, drawing, options)
    on_screen = ax is None and format is None and kind not in ANIMATIONS
    with _matplotlib:
        pen = Pen(ax or _new_figure(on_screen).add_subplot(), words, owns_figure=ax is None)
        try:
            if kind in ANIMATIONS:
                return animate(drawing(pen, subject, **options), pen, title)
            drawing(pen, subject, **options)
        except BaseException:
            if on_screen:
                _pyplot().close(pen.ax.figure)
            raise
        if title is not None:
            pen.heading(str(title))
    return pen.ax


def encode(drawn: Axes | Animation, format: str) -> bytes:
    if isinstance(drawn, Animation):
        return drawn.gif
    content, figure = BytesIO(), drawn.figure.figure
    with _matplotlib, rc_context(SAVING):
        figure.savefig(content, format=format, dpi=DPI, bbox_inches="tight", pad_inches=0.06, metadata=UNDATED[format])
    return content.getvalue()


def _new_figure(on_screen: bool) -> Figure:
    make: Callable[..., Figure] = _pyplot().figure if on_screen else Figure
    return make(figsize=SIZE, layout="constrained")


def _pyplot() -> Any:
    from matplotlib import pyplot

    return pyplot


def _check_options(kind: str, drawing: Callable[..., Any], options: Mapping[str, Any]) -> None:
    known = [name for name, given in signature(drawing).parameters.items() if given.kind is Parameter.KEYWORD_ONLY]
    for name in options.keys() - known:
        advice = (
            suggestion(name, [*known, "file", "title", "lang", "names"]) or f" It has: {', '.join(known) or 'none'}."
        )
        raise ModelError(f"The figure {kind!r} has no option {name!r}.{advice}")
