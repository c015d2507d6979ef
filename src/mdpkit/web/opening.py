"""What the page opens with: the command's MODEL as settings, and the models on offer."""

from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any

from mdpkit.errors import ModelError
from mdpkit.examples.sources import find_model, kind_of
from mdpkit.formats import ALL_SUFFIXES, SUFFIXES
from mdpkit.formats.numerals import format_number
from mdpkit.formats.toml_writer import model_to_toml
from mdpkit.rational import fraction
from mdpkit.web.files.toml_edits import with_changes
from mdpkit.web.files.uploads import can_read, model_alone, saved
from mdpkit.web.limits import LIMITS, MOST_FILE_BYTES, check_size
from mdpkit.web.messages import refusal
from mdpkit.web.question import Reply
from mdpkit.web.sources import GYMNASIUM_IDS, Source, checked_model, descriptions, file_source, find_source
from mdpkit.web.training import Training
from mdpkit.web.variants import FAILURE, Variant, is_grid

Models = dict[str, dict[str, str]]  # for each group in the menu, its models and a line about each


def welcome(settings: Reply, models: Models) -> Reply:
    """The first thing that the page asks for. `settings` are for a page whose address has none."""
    return {
        "opening": settings,
        "models": models,
        "suffixes": [suffix for suffix in SUFFIXES if can_read(suffix)],
        "most_bytes": MOST_FILE_BYTES,
        "limits": LIMITS._asdict(),
        "training": Training("q-learning", LIMITS.usual_steps).form(),
    }


def usual_models() -> Models:
    return {"examples": descriptions(), "gymnasium": dict.fromkeys(GYMNASIUM_IDS, "")}


def opening(name: str, changes: Mapping[str, Any], encoding: str) -> Reply:
    """A fault in the model is raised here, before the server starts."""
    if kind_of(name) == "gymnasium" and ":" in name:  # an address may not name a module to import
        return {"model": written_out(name, changes).text}
    source, changes = source_of(name, changes, encoding)
    try:
        return _as_settings(source.text, changes)
    except ModelError:
        if not changes:
            raise
    return {"model": changed(source, changes).text}  # what an address cannot say goes into the file


def source_of(name: str, changes: Mapping[str, Any], encoding: str) -> tuple[Source, dict[str, Any]]:
    """The model that a command names, and the changes that remain once it has been read."""
    if kind_of(name) != "file":
        return Source(name), dict(changes)
    if (path := Path(name)).suffix.lower() in set(ALL_SUFFIXES) - set(SUFFIXES):  # which the page itself cannot open
        return written_out(name, changes), {}
    check_size("bytes", path.stat().st_size, MOST_FILE_BYTES)
    with path.open("rb") as stream:
        file = file_source(path.name, stream.read(MOST_FILE_BYTES + 1))
    if file.suffix == ".toml":
        return model_alone(file, encoding, {}), dict(changes)
    reading = {key: value for key, value in changes.items() if key != "discount"}
    return model_alone(file, encoding, reading), {key: changes[key] for key in changes.keys() - reading.keys()}


def changed(source: Source, changes: Mapping[str, Any]) -> Source:
    """A source that holds the changes in itself. An exercise keeps its questions."""
    if not changes:
        return source
    if not source.is_model:
        raise refusal("no-model")
    mdp = checked_model(source.model.with_parameters(**changes))
    text = with_changes(source.toml, changes) if source.exercise else model_to_toml(mdp)
    return Source(f"{source.stem}.toml", text.encode())


def written_out(name: str, changes: Mapping[str, Any]) -> Source:
    """A model that the page cannot make or read, as a file that it can. The format keeps a grid's layout."""
    mdp = checked_model(find_model(name, changes))
    return Source(f"{Path(name.rpartition(':')[2]).stem}.npz", saved(mdp, ".npz"))


def _as_settings(text: str, changes: Mapping[str, Any]) -> Reply:
    settings = {key: _typed(value) for key, value in changes.items()}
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
