"""The built-in examples: every TOML file in this folder."""

from pathlib import Path
from typing import Any

from mdpkit.errors import check_choice
from mdpkit.formats.documents import parse_toml
from mdpkit.formats.files import naming
from mdpkit.formats.toml import model_from_document
from mdpkit.models.mdp import MDP


def example(name: str, /, **parameters: Any) -> MDP:
    """A built-in model, with any of its parameters, its `discount` or its `start` changed.

    `mdpkit examples` lists them.
    """
    document = parse_toml(source(name))
    with naming(name):
        return model_from_document(document, parameters)


def names() -> list[str]:
    return sorted(files())


def files() -> dict[str, Path]:
    """The examples that are TOML files."""
    return {path.stem: path for path in Path(__file__).parent.glob("*.toml")}


def descriptions() -> dict[str, str]:
    """One line on each example."""
    return {name: parse_toml(source(name))["description"] for name in names()}


def source(name: str) -> str:
    """An example as the text of a TOML file."""
    check_choice("example", name, names())
    return files()[name].read_text(encoding="utf-8")
