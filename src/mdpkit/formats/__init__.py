"""Model files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mdpkit.errors import ModelError
from mdpkit.formats.files import FilePath, naming, replacing
from mdpkit.models.mdp import MDP, Discount

SUFFIXES = (".toml", ".csv", ".tsv", ".txt", ".xlsx", ".npz")


def load(path: FilePath, discount: Discount = None, *, encoding: str = "utf-8", **parameters: Any) -> MDP:
    """Read a model from a .toml, .csv, .tsv, .xlsx or .npz file.

    `discount` and `start` override the file's own, `sheet` chooses among a workbook's sheets, and other
    keywords change the model's parameters.
    """
    return read_model(path, {"discount": discount, **parameters}, encoding)


def read_model(path: FilePath, changes: Mapping[str, Any], encoding: str) -> MDP:
    """The model in a file, with the changes that `MDP.with_parameters` takes."""
    with naming(path):
        if (suffix := _suffix(path)) == ".toml":
            from mdpkit.formats.documents import read_toml
            from mdpkit.formats.toml import model_from_document

            return model_from_document(read_toml(path, encoding), changes)
        if suffix == ".npz":
            from mdpkit.formats.npz import ModelFile

            return ModelFile(path).model().with_parameters(**changes)
        from mdpkit.formats.spreadsheets.reader import TRANSITIONS, model_from_sheet, read_sheet

        changes = dict(changes)
        sheet = changes.pop("sheet", None) if suffix == ".xlsx" else None
        return model_from_sheet(read_sheet(path, TRANSITIONS, encoding, sheet)).with_parameters(**changes)


def save(mdp: MDP, path: FilePath) -> None:
    """Write a model in the format that the suffix names. A failure leaves an older file as it was.

    A spreadsheet holds labels as text, and no discount or start; TOML and .npz hold them all as they are.
    """
    if not isinstance(mdp, MDP):
        advice = " Export a policy with `solution.to_frame().to_csv(path)`." * hasattr(mdp, "to_frame")
        raise ModelError(f"save takes a model and then a path, not {type(mdp).__name__}.{advice}")
    with naming(path):
        suffix = _suffix(path)
        with replacing(path) as draft:
            if suffix == ".toml":
                from mdpkit.formats.toml_writer import model_to_toml

                draft.write_bytes(model_to_toml(mdp).encode())
            elif suffix == ".npz":
                from mdpkit.formats.npz import write_npz

                write_npz(mdp, draft)
            else:
                from mdpkit.formats.spreadsheets.writer import write_spreadsheet

                write_spreadsheet(mdp, draft)


def _suffix(path: FilePath) -> str:
    if (suffix := Path(path).suffix.lower()) not in SUFFIXES:
        advice = " Save the workbook as .xlsx." * (suffix in (".xls", ".xlsm", ".xlsb", ".ods", ".numbers"))
        raise ModelError(f"The name of a model file must end in one of {', '.join(SUFFIXES)}.{advice}")
    return suffix
