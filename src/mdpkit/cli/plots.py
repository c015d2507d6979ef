"""The options that draw a command's result."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from mdpkit.errors import ModelError
from mdpkit.render import figures

PlotOption = Annotated[Path | None, Parameter(help="Also draw the result in a .png, .svg or .pdf file, or a .gif.")]
FigureOption = Annotated[
    str | None,
    Parameter(
        help="What --plot draws: grid, q, diagram, values, policy, convergence, iterates, policies, curve, trace,"
        " stages, or the GIFs sweeps and episode."
    ),
]


def check_plot(plot: Path | None, figure: str | None = None) -> None:
    """Refuse, before any work is done, a figure that could not be written."""
    if plot is not None:
        figures.check_file(plot, figure)
    elif figure is not None:
        raise ModelError("--figure needs a file to draw in: add --plot FILE.")


def draw_plot(result: Any, plot: Path | None, figure: str | None = None, **options: Any) -> None:
    if plot is not None:
        figures.plot(result, figure, file=plot, **options)
