"""Figures. Matplotlib is imported only once one is drawn."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from mdpkit.errors import check_choice
from mdpkit.formats.files import FilePath
from mdpkit.models.labels import Label
from mdpkit.render.figures.files import FORMATS, check_file, check_kind, write_picture

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["check_file", "picture", "plot", "write_picture"]


def plot(
    thing: Any,
    kind: str | None = None,
    *,
    ax: "Axes | None" = None,
    file: FilePath | None = None,
    title: str | None = None,
    lang: str = "en",
    names: Mapping[Label, str] | None = None,
    **options: Any,
) -> Any:
    """Draw a model, solution, agent, prediction, comparison, decision, descent or sensitivity, or several runs.

    Gives the axes. For "sweeps" and "episode" it gives an animation, which plays in a notebook and can `save` itself.

    Parameters
    ----------
    kind
        By default the figure that suits the thing. A model has "grid", "diagram" and "transitions". A solution has
        "grid", "q", "diagram", "coordinates", "values", "policy", "convergence", "iterates", "policies", "trace",
        "stages", "sweeps" and "episode". An agent has "curve", "episode" and a solution's first six. A prediction has
        "estimates", "error", "grid" and "values".
    ax
        The axes to draw on. Without them or a file, a new pyplot figure is made.
    file
        A .png, .svg, .pdf or .gif file to write.
    lang, names
        "en", "fr", "zh" or "ja", and {label: the text to show for it}.
    options
        `digits`, `path` and `visited` on a grid; `coordinates`, `where` and `labels`; `clock`, `measure`, `action` and
        `ylim` for a curve; `outcome` for a decision; `sweeps` and `in_place`; `after` for estimates; `steps`,
        `start` and `every` for a trace; and `seed`, `start` and `max_steps` for an episode.
    """
    from mdpkit.render.figures import canvas

    format = None if file is None else check_file(file, kind)
    drawn = canvas.draw(thing, kind, format, ax, title, lang, names, options)
    if file is not None and format is not None:
        write_picture(file, canvas.encode(drawn, format))
    return drawn


def picture(
    thing: Any,
    format: str,
    kind: str | None = None,
    *,
    title: str | None = None,
    lang: str = "en",
    names: Mapping[Label, str] | None = None,
    **options: Any,
) -> bytes:
    """What `plot` would write to a file of this format. Any thread may call it."""
    from mdpkit.render.figures import canvas

    check_choice("kind of picture", format, FORMATS)
    check_kind(kind, format)
    return canvas.encode(canvas.draw(thing, kind, format, None, title, lang, names, options), format)
