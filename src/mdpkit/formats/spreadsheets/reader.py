"""Reads named columns from any table."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mdpkit.errors import ModelError
from mdpkit.formats.files import OTHER_WORKBOOKS
from mdpkit.formats.spreadsheets.delimited import read_delimited
from mdpkit.formats.spreadsheets.frames import read_frame, read_parquet
from mdpkit.formats.spreadsheets.headings import Wanted
from mdpkit.formats.spreadsheets.sheets import Sheet
from mdpkit.formats.spreadsheets.workbook import find_table, read_worksheets


def read_sheet(
    source: Any,
    wanted: Wanted,
    encoding: str = "utf-8",
    sheet: str | None = None,
    columns: Mapping[str, str] | None = None,
) -> Sheet:
    """The wanted columns of a text file, a workbook, a Parquet file, a data frame or a mapping of columns.

    `columns` gives the user's own headings for some of them, and `sheet` chooses among a workbook's sheets.
    """
    wanted = wanted.naming(columns)
    if not isinstance(source, str | os.PathLike):
        return read_frame(source, wanted)
    match Path(source).suffix.lower():
        case ".xlsx":
            return find_table(read_worksheets(source, sheet), wanted)
        case ".parquet":
            return read_parquet(source, wanted)
        case suffix if suffix in OTHER_WORKBOOKS:
            raise ModelError(f"mdpkit does not read {suffix} files. Save the workbook as .xlsx.")
        case ".gz" | ".zip" | ".bz2" | ".xz":
            raise ModelError("The file is compressed. Unpack it first.")
    return read_delimited(source, wanted, encoding)
