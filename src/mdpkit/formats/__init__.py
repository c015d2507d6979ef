"""Model files."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mdpkit.errors import ModelError
from mdpkit.formats.files import FilePath, naming

if TYPE_CHECKING:
    from mdpkit.models.mdp import MDP, Discount

SUFFIXES = (".toml",)


def load(path: FilePath, discount: "Discount" = None, *, encoding: str = "utf-8", **parameters: Any) -> "MDP":
    """Read a model from a .toml, .csv, .tsv, .xlsx or .npz file.

    `discount` and `start` override the file's own, and other keywords change its parameters.
    """
    return read_model(path, {"discount": discount, **parameters}, encoding)


def read_model(path: FilePath, changes: Mapping[str, Any], encoding: str) -> "MDP":
    """The model in a file, with the changes that `MDP.with_parameters` takes."""
    with naming(path):
        _suffix(path)
        from mdpkit.formats.documents import read_toml
        from mdpkit.formats.toml import model_from_document

        return model_from_document(read_toml(path, encoding), changes)


def _suffix(path: FilePath) -> str:
    if (suffix := Path(path).suffix.lower()) not in SUFFIXES:
        raise ModelError(f"The name of a model file must end in one of {', '.join(SUFFIXES)}.")
    return suffix
