"""Finds the model that a name stands for: a file, a built-in example or a Gymnasium id."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from mdpkit import examples, formats
from mdpkit.errors import ModelError, suggestion
from mdpkit.models.mdp import MDP

_GYMNASIUM_ID = re.compile(r"[\w.:/-]+-v\d+")


def kind_of(name: str) -> Literal["file", "example", "gymnasium"]:
    """What a name stands for."""
    if name in examples.names():
        return "example"
    if _GYMNASIUM_ID.fullmatch(name):
        return "gymnasium"
    if Path(name).suffix or Path(name).is_file():
        return "file"
    from gymnasium import registry

    advice = suggestion(name, [*examples.names(), *registry]) or " `mdpkit examples` lists the built-in models."
    raise ModelError(f"{name!r} is not a file, a built-in example or a Gymnasium id.{advice}")


def find_model(name: str, changes: Mapping[str, Any], encoding: str = "utf-8") -> MDP:
    """The model of that name, with the changes that `MDP.with_parameters` takes."""
    match kind_of(name):
        case "example":
            return examples.example(name, **changes)
        case "gymnasium":
            return MDP.from_gymnasium(name, **changes)
        case "file":
            return formats.read_model(name, changes, encoding)
