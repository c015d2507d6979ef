"""Turns the command's MODEL into the settings that the page opens with."""

from collections.abc import Mapping
from contextlib import suppress
from numbers import Real
from pathlib import Path
from typing import Any

from mdpkit.errors import ModelError
from mdpkit.examples.sources import find_model, kind_of
from mdpkit.formats.numerals import format_number
from mdpkit.formats.toml_writer import model_to_toml
from mdpkit.rational import fraction
from mdpkit.web.controls import FAILURE, Variant, is_grid
from mdpkit.web.limits import MOST_FILE_BYTES, check_size
from mdpkit.web.question import Reply
from mdpkit.web.sources import Source, checked_model, file_source, find_source


def opening(name: str, changes: Mapping[str, Any], encoding: str) -> Reply:
    """A fault in the model is raised here, before the server starts."""
    if encoding == "utf-8" and not (kind_of(name) == "gymnasium" and ":" in name):
        with suppress(*[ModelError] if changes else []):
            return _as_settings(name, changes)
    # What an address cannot say, such as another encoding or a workbook's sheet, goes into a file of its own.
    mdp = checked_model(find_model(name, changes, encoding))
    return {"model": Source(f"{Path(name).stem}.toml", model_to_toml(mdp).encode()).text}


def _as_settings(name: str, changes: Mapping[str, Any]) -> Reply:
    text, settings = name, {key: _typed(value) for key, value in changes.items()}
    if kind_of(name) == "file":
        with open(name, "rb") as file:
            check_size("bytes in a file", Path(name).stat().st_size, MOST_FILE_BYTES)
            text = file_source(Path(name).name, file.read(MOST_FILE_BYTES + 1)).text
    if find_source(text).is_model or changes:
        mdp = Variant(text, tuple(settings.items())).mdp
        if "success" in settings and is_grid(mdp):  # the page's slider is for the chance to slip
            del settings["success"]
            settings[FAILURE] = format_number(1 - fraction(mdp.parameters["success"]))
    return {"model": text, "set": settings}


def _typed(value: Any) -> str:
    """A setting as it would be typed in the page."""
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, Real | str):
        raise ModelError(f"An address cannot hold {value!r}.")
    return value if isinstance(value, str) else format_number(value)
