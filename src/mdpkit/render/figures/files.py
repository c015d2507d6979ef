"""The kinds of figure, and the files that each can be written to."""

from pathlib import Path

from mdpkit.errors import ModelError, check_choice
from mdpkit.formats.files import FilePath, replacing

FORMATS = ("png", "svg", "pdf", "gif")
ANIMATIONS = ("sweeps", "episode")
KINDS = (
    *("grid", "q", "diagram", "transitions", "coordinates", "values", "policy", "convergence", "curve"),
    *("utilities", "descent", "sensitivity", "frontier", "iterates", "policies", "estimates", "error"),
    *("trace", "stages", *ANIMATIONS),
)


def check_file(file: FilePath, kind: str | None = None) -> str:
    """The format that a file's name asks for. Call it before a long job, so that a wrong name wastes no work."""
    path = Path(file)
    if (format := path.suffix.lower()[1:]) not in FORMATS:
        raise ModelError(f"A figure's file must end in .png, .svg, .pdf or .gif, which {path.name!r} does not.")
    if path.is_dir() or not path.parent.is_dir():
        raise ModelError(f"{path}: " + ("this is a folder." if path.is_dir() else f"there is no folder {path.parent}."))
    check_kind(kind, format)
    return format


def write_picture(file: FilePath, content: bytes) -> None:
    with replacing(file) as draft:
        draft.write_bytes(content)


def check_kind(kind: str | None, format: str) -> None:
    if kind is None:
        return
    check_choice("figure", kind, KINDS)
    if kind in ANIMATIONS and format != "gif":
        raise ModelError(f"The figure {kind!r} is an animation, so it needs a .gif file.")
    if kind not in ANIMATIONS and format == "gif":
        raise ModelError(f"A .gif file is for 'sweeps' or 'episode'. Write {kind!r} as .png, .svg or .pdf.")
