"""Takes in a file that the user has chosen. What goes into the address is the model alone."""

import csv
from base64 import b64decode
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mdpkit.errors import ModelError
from mdpkit.formats import read_model, save
from mdpkit.formats.files import naming, read_text
from mdpkit.models.mdp import MDP
from mdpkit.web.files.toml_edits import without_comments
from mdpkit.web.messages import refusal
from mdpkit.web.question import Question, Reply
from mdpkit.web.sources import Source, checked_model, file_source, find_source, keep

MOST_IN_TOML = 5_000  # transitions; a larger model is quicker to read from .npz
ENCODINGS = ("utf-8", "cp1252", "utf-16", "gbk", "shift_jis", "big5", "euc-kr", "cp1250", "cp1251")
TEXT_TABLES = (".csv", ".tsv", ".txt")
LIBRARIES = {".xlsx": "python_calamine", ".parquet": "pyarrow", ".mat": "scipy"}  # that these formats need
PREVIEW_ROWS, PREVIEW_COLUMNS = 12, 40

originals: dict[Source, Source] = {}  # the user's own files, which stay in this process and out of links


def upload(question: Question) -> Reply:
    reading: dict[str, Any] = {f"columns.{role}": heading for role, heading in question.texts("columns").items()}
    if sheet := question.get("sheet", ""):
        reading["sheet"] = sheet
    return {"model": model_alone(_file(question), question.choice("encoding", ENCODINGS), reading).text}


def model_alone(file: Source, encoding: str, reading: Mapping[str, Any]) -> Source:
    """The model in a file, without its comments, its other sheets and columns, or anything else that it holds.

    `reading` holds the choice of a sheet or of columns, as `--set` gives it.
    """
    with file.opened() as path:
        if file.suffix == ".toml":
            with naming(path):
                file = Source(file.name, read_text(path, encoding).encode())
            source = _checked_toml(file)
        else:
            mdp = checked_model(read_model(path, reading, encoding))
            suffix = ".toml" if len(mdp.table.successors) <= MOST_IN_TOML and mdp.layout is None else ".npz"
            source = Source(file.name + suffix, saved(mdp, suffix))
            file = replace(file, notes=mdp.notes)
    keep(originals, source, file)
    return source


def _checked_toml(file: Source) -> Source:
    if not file.document:
        raise ModelError(f"{file.name}: {refusal('empty')}")
    source = find_source(Source(file.name, without_comments(file.toml).encode()).text)
    if source.is_model:
        checked_model(source.model)
    return source


def saved(mdp: MDP, suffix: str) -> bytes:
    """What `mk.save` writes to a file with this suffix."""
    with TemporaryDirectory() as folder:
        try:
            save(mdp, path := Path(folder, f"model{suffix}"))
        except ModelError as error:
            raise ModelError(str(error).removeprefix(f"{path}: ")) from None
        return path.read_bytes()


def can_read(suffix: str) -> bool:
    """Whether the library that the format needs is there. A published workbench lacks some."""
    return suffix not in LIBRARIES or find_spec(LIBRARIES[suffix]) is not None


def _file(question: Question) -> Source:
    try:
        content = b64decode(question.get("content", ""), validate=True)
    except ValueError:
        raise refusal("incomplete") from None
    file = file_source(question.get("name", ""), content)
    if not can_read(file.suffix):
        raise refusal("format", suffix=file.suffix)
    return file


def preview(question: Question) -> Reply:
    """What there is to choose in reading a file, and its first rows as the choices so far give them."""
    file = _file(question)
    assert file.content is not None
    if file.suffix == ".xlsx":
        return _workbook_preview(file, question.get("sheet", ""))
    if file.suffix not in (".toml", *TEXT_TABLES):
        return {}
    text = file.content[:20_000].decode(question.choice("encoding", ENCODINGS), errors="replace")
    lines = text.lstrip("\ufeff").splitlines()[:PREVIEW_ROWS]
    if file.suffix == ".toml":
        return {"encodings": ENCODINGS, "rows": [[line] for line in lines]}
    separator = max("\t;,|", key=lambda mark: sum(mark in line for line in lines))
    return {"encodings": ENCODINGS, **_table(csv.reader(lines, delimiter=separator))}


def _workbook_preview(file: Source, sheet: str) -> Reply:
    from mdpkit.formats.spreadsheets.workbook import read_worksheets

    with suppress(ModelError), file.opened() as path:  # opening the file has told the user of any damage
        if sheets := read_worksheets(path):
            sheet = sheet if sheet in sheets else next(iter(sheets))
            return {"sheets": list(sheets), "sheet": sheet, **_table(sheets[sheet].rows)}
    return {}


def _table(rows: Any) -> Reply:
    """The header is taken to be the first of the fullest rows, since a title may stand above it."""
    first = [[str(cell).strip() for cell in row[:PREVIEW_COLUMNS]] for row in islice(rows, PREVIEW_ROWS)]
    header = max(first, key=lambda row: min(sum(map(bool, row)), 5), default=[])
    return {"rows": first, "headings": [cell for cell in header if cell]}
