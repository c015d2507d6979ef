"""Writes the page's picture as a PDF. The page sends the polygons, lines and texts that it has drawn."""

from base64 import b64encode
from itertools import groupby
from typing import Any

from mdpkit.errors import ModelError
from mdpkit.web.question import Question, Reply

NARROWER = 0.9  # Matplotlib's own font is wider than a browser's


def figure(question: Question) -> Reply:
    from matplotlib.figure import Figure

    from mdpkit.render.figures.canvas import encode

    drawing, marks = Figure(), question.get("marks", list[Any]())
    try:
        width, height = marks[0]["points"][2]  # the far corner of the background
        drawing.set_size_inches(width / 72, height / 72)  # a point for each pixel
        axes = drawing.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
        axes.set_axis_off()
        for layer, (kind, run) in enumerate(groupby(marks, lambda mark: mark["kind"])):
            _draw(axes, kind, list(run), layer, question.lang)
    except (LookupError, TypeError, ValueError):
        raise ModelError("The request does not describe a figure.") from None
    return {"content": b64encode(encode(axes, "pdf")).decode()}


def _draw(axes: Any, kind: str, marks: list[Any], layer: int, lang: str) -> None:
    from matplotlib.collections import LineCollection, PolyCollection

    from mdpkit.render.figures.words import Words

    points, colours = [mark["points"] for mark in marks], [mark["colour"] for mark in marks]
    if kind == "shape":
        axes.add_collection(PolyCollection(points, facecolors=colours, linewidths=0, zorder=layer), autolim=False)
    elif kind == "line":
        style: dict[str, Any] = {"linewidths": [mark["thickness"] for mark in marks], "capstyle": "round"}
        axes.add_collection(LineCollection(points, colors=colours, zorder=layer, **style), autolim=False)
    else:
        for mark in marks:
            style = {"size": NARROWER * mark["size"], "weight": "bold" if mark["bold"] else "normal"}
            style |= {"color": mark["colour"], "ha": mark["align"], "va": "center_baseline", "zorder": layer}
            axes.text(*mark["points"][0], mark["text"], **style, **Words(lang, {}).font(mark["text"]))
