"""Keeps every command from replacing a model or an exercise file, unless `--force` is given."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from mdpkit.errors import ModelError
from mdpkit.formats import STORM_SUFFIXES
from mdpkit.formats.files import replacement_check

ALWAYS_INPUTS = (".toml", ".mat", ".parquet", ".py", ".umb", *STORM_SUFFIXES)
RESULT_HEADINGS = ("value", "variant", "corner")  # one is among the first two headings of a table of results
MODEL_COLUMNS = 5
WIDER_THAN_MODELS = 500  # columns


@contextmanager
def guarding_models(force: bool) -> Iterator[None]:
    """Have every write inside the block checked, unless it is forced."""
    previous = replacement_check.set(None if force else _refuse_model)
    try:
        yield
    finally:
        replacement_check.reset(previous)


def is_forced() -> bool:
    return replacement_check.get() is None


def _refuse_model(path: Path) -> None:
    if path.is_file() and path.stat().st_size and _may_hold_model(path):
        raise ModelError(f"{path} may hold a model or an exercise. Choose another name, or add --force to replace it.")


def _may_hold_model(path: Path) -> bool:
    """A model's headings may be anything, so any wide table counts, unless it holds a command's results."""
    suffix = path.suffix.lower()
    try:
        if suffix == ".npz":
            from mdpkit.formats.archive import Archive

            archive = Archive(path)
            return "mdpkit_agent_version" not in archive and ("offsets" in archive or "P" in archive)
        if suffix == ".xlsx":
            from mdpkit.formats.spreadsheets.workbook import read_worksheets

            sheets = read_worksheets(path).values()
            return len(sheets) > 1 or any(sheet.rows and not _are_results(sheet.rows) for sheet in sheets)
        if suffix in (".csv", ".tsv", ".txt"):
            return _is_model_text(path)
    except ModelError:  # what cannot be read may still be someone's work
        return True
    return suffix in ALWAYS_INPUTS


def _is_model_text(path: Path) -> bool:
    from mdpkit.formats.spreadsheets.delimited import SEPARATORS, first_rows
    from mdpkit.formats.spreadsheets.headings import HEADER_ROWS, HEADINGS, simplified

    with path.open(encoding="latin-1", newline="") as file:  # the separators are the same in any encoding
        head = file.read(2**16).replace("\0", "")
    tables = [list(islice(first_rows(head, separator), HEADER_ROWS)) for separator in SEPARATORS]
    if any(_are_results(rows) for rows in tables if rows):
        return False
    wide: Iterable[list[str]] = (row for rows in tables for row in rows if len(row) >= MODEL_COLUMNS)
    if path.suffix.lower() == ".txt":  # a report has commas too, so here only known headings count
        return any(simplified(cell) in HEADINGS["probability"].split() for row in wide for cell in row)
    return any(wide)


def _are_results(rows: Sequence[Sequence[Any]]) -> bool:
    if any(str(cell).endswith(RESULT_HEADINGS) for cell in rows[0][:2]):
        return True
    with suppress(ValueError, IndexError, TypeError):  # a trace has the time 0, and then a share for each state
        if rows[0][0] == "time" and len(rows[0]) > WIDER_THAN_MODELS:  # its next row may lie beyond what was read
            return True
        return bool(rows[0][0] == "time" and rows[1][0] == "0" and math.isclose(sum(map(float, rows[1][1:])), 1))
    return False
