"""Model files."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mdpkit.errors import ModelError
from mdpkit.formats.files import OTHER_WORKBOOKS, FilePath, naming, replacing
from mdpkit.models.builders.packing import check_flag
from mdpkit.models.mdp import MDP, Discount

SUFFIXES = (".toml", ".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".npz", ".mat")
STORM_SUFFIXES = (".prism", ".nm", ".pm", ".jani")
ALL_SUFFIXES = (*SUFFIXES, ".umb", *STORM_SUFFIXES)


def load(
    path: FilePath,
    discount: Discount = None,
    *,
    columns: Mapping[str, str] | None = None,
    encoding: str = "utf-8",
    **parameters: Any,
) -> MDP:
    """Read a model from a .toml, .csv, .tsv, .xlsx, .parquet, .npz, .mat, .umb, .prism or .jani file.

    `discount` and `start` override the file's own. `columns` gives a table's own headings, as in
    `{"state": "From"}`, and `sheet` chooses among a workbook's sheets. Other keywords change the model's parameters.
    """
    named = {} if columns is None else {"columns": columns}
    return read_model(path, {"discount": discount, **named, **parameters}, encoding)


def read_model(path: FilePath, changes: Mapping[str, Any], encoding: str) -> MDP:
    """The model in a file, with the options of its format and the changes that `MDP.with_parameters` takes."""
    changes = dict(changes)
    with naming(path):
        match _suffix(path):
            case ".toml":
                from mdpkit.formats.documents import read_toml
                from mdpkit.formats.toml import model_from_document

                return model_from_document(read_toml(path, encoding), changes)
            case ".npz":
                from mdpkit.formats.npz import ModelFile

                mdp = ModelFile(path).model()
            case ".mat":
                from mdpkit.formats.matlab import read_matlab

                options = {name: changes.pop(name, None) for name in ("layout", "terminal")}
                mdp = read_matlab(path, pop_columns(changes), **options)
            case suffix if suffix == ".umb" or suffix in STORM_SUFFIXES:
                return _read_for_model_checkers(path, changes)
            case suffix:
                from mdpkit.formats.spreadsheets.transitions import read_table_model

                sheet = changes.pop("sheet", None) if suffix == ".xlsx" else None
                mdp = read_table_model(path, encoding, None if sheet is None else str(sheet), pop_columns(changes))
        return mdp.with_parameters(**changes)


def _read_for_model_checkers(path: FilePath, changes: dict[str, Any]) -> MDP:
    valuations, terminal = check_flag("valuations", changes.pop("valuations", False)), changes.pop("terminal", None)
    if _suffix(path) == ".umb":
        from mdpkit.formats.umb.reader import read_umb

        mdp = read_umb(path, valuations).with_parameters(**changes)
    else:
        from mdpkit.formats.storm import read_with_storm

        mdp = read_with_storm(path, changes, valuations)
    return mdp if terminal is None else mdp.with_terminal(terminal)


def pop_columns(changes: dict[str, Any]) -> Any:
    """Take `columns` out of some settings, whether it is a table or comes as `columns.state` and the like."""
    columns = changes.pop("columns", None) or {}
    dotted = {name.removeprefix("columns."): changes.pop(name) for name in list(changes) if name.startswith("columns.")}
    return {**columns, **dotted} if isinstance(columns, Mapping) else columns


def save(mdp: MDP, path: FilePath) -> None:
    """Write a model in the format that the suffix names. A failure leaves an older file as it was.

    Every format keeps the discount and the start. Tables hold labels as text; TOML and .npz hold them as they are.
    """
    if not isinstance(mdp, MDP):
        advice = " Keep a policy with `solution.save`, or `solution.to_frame`." if hasattr(mdp, "to_frame") else ""
        raise ModelError(f"save takes a model and then a path, not {type(mdp).__name__}.{advice}")
    with naming(path):
        if mdp.stages or mdp.clock:
            kind, column = ("by stage", "stage") if mdp.stages else ("of rates", "rate")
            raise ModelError(
                f"A model {kind} cannot be saved. Keep the program that builds it, or a table with a column {column},"
                " which `mk.load` reads. `solution.save` keeps its policy."
            )
        if (suffix := _suffix(path)) == ".mat":
            raise ModelError("mdpkit reads .mat files but does not write them. Pass `mdp.to_arrays()` to SciPy.")
        if suffix in STORM_SUFFIXES:
            raise ModelError(f"mdpkit reads {suffix} files but does not write them. Storm and PRISM both read .umb.")
        with replacing(path) as draft:
            if suffix == ".toml":
                from mdpkit.formats.toml_writer import model_to_toml

                draft.write_bytes(model_to_toml(mdp).encode())
            elif suffix == ".npz":
                from mdpkit.formats.npz import write_npz

                write_npz(mdp, draft)
            elif suffix == ".umb":
                from mdpkit.formats.umb.writer import write_umb

                write_umb(mdp, draft)
            else:
                from mdpkit.formats.spreadsheets.writer import write_spreadsheet

                write_spreadsheet(mdp, draft)
                if mdp.labels:
                    lost = ", ".join(map(repr, mdp.labels))
                    warnings.warn(f"A table does not keep the labels {lost}. Use .toml, .npz or .umb.", stacklevel=2)


def _suffix(path: FilePath) -> str:
    if (suffix := Path(path).suffix.lower()) not in ALL_SUFFIXES:
        advice = " Save the workbook as .xlsx." if suffix in OTHER_WORKBOOKS else ""
        raise ModelError(f"The name of a model file must end in one of {', '.join(ALL_SUFFIXES)}.{advice}")
    return suffix
