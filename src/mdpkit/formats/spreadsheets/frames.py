"""Reads the columns of a Parquet file, a data frame, or a mapping from headings to columns."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.formats.files import FilePath
from mdpkit.formats.spreadsheets.columns import Cells
from mdpkit.formats.spreadsheets.delimited import MAX_ROWS
from mdpkit.formats.spreadsheets.headings import Wanted, find_headers, settled
from mdpkit.formats.spreadsheets.sheets import Sheet
from mdpkit.models.labels import tupled


def read_parquet(path: FilePath, wanted: Wanted) -> Sheet:
    import pyarrow
    from pyarrow import parquet

    with open(path, "rb") as stream:
        try:
            file = parquet.ParquetFile(stream, page_checksum_verification=True)
            if file.metadata.num_rows > MAX_ROWS:
                raise ModelError(f"The file is over the limit of {MAX_ROWS:,} rows. Keep a model this large in .npz.")
            names = file.schema_arrow.names
            return _sheet(names, lambda position: _from_arrow(file.read([names[position]])[0]), wanted)
        except (pyarrow.ArrowException, OSError, UnicodeError) as error:
            raise ModelError(f"The file is damaged, or is not Parquet ({str(error)[:100].strip()}).") from None


def read_frame(frame: Any, wanted: Wanted) -> Sheet:
    if isinstance(frame, Mapping):
        columns = list(frame.values())
        return _sheet(list(frame), lambda position: _from_python(columns[position]), wanted)
    if hasattr(frame, "iloc"):  # pandas, whose columns may hold any object
        frame = frame.reset_index() if any(frame.index.names) else frame
        return _sheet(list(frame.columns), lambda position: _from_pandas(frame.iloc[:, position]), wanted)
    if not hasattr(frame, "__arrow_c_stream__"):
        raise ModelError(f"Expected the name of a file or a data frame, not {type(frame).__name__}.")
    import pyarrow

    table = pyarrow.table(frame)
    return _sheet(table.column_names, lambda position: _from_arrow(table[position]), wanted)


def _sheet(headings: Sequence[Any], column: Callable[[int], Cells], wanted: Wanted) -> Sheet:
    header = settled(find_headers({"": [headings]}, wanted, first=0)[""], wanted)
    cells = {name: column(position) for name, position in header.positions.items()}
    for name, position in header.measures.items():
        with suppress(ModelError):  # it holds something else
            cells[name] = column(position)
    if len(lengths := set(map(len, cells.values()))) > 1:
        raise ModelError(f"The columns differ in length, from {min(lengths):,} to {max(lengths):,} rows.")
    unused = tuple(heading for heading in header.unused if not heading.startswith("__index_level_"))
    return Sheet(cells, range(1, lengths.pop() + 1), typed=True, unused=unused, headings=header.headings)


def _from_python(column: Any) -> Cells:
    if isinstance(column, np.ndarray) and column.ndim == 1 and column.dtype.kind in "iufM" and find_spec("pyarrow"):
        import pyarrow

        return _from_arrow(pyarrow.chunked_array([pyarrow.array(column)]))  # many times quicker than a list
    cells = column.tolist() if hasattr(column, "tolist") else column
    return ["" if cell is None else tupled(cell.tolist() if isinstance(cell, np.ndarray) else cell) for cell in cells]


def _from_pandas(series: Any) -> Cells:
    import pyarrow

    if series.dtype == object:
        return _from_python(series.where(series.notna(), None))
    cells = pyarrow.array(series)
    return _from_arrow(cells if isinstance(cells, pyarrow.ChunkedArray) else pyarrow.chunked_array([cells]))


def _from_arrow(cells: Any) -> Cells:
    from pyarrow import types

    if types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if types.is_struct(cells.type) or types.is_map(cells.type):
        raise ModelError(f"A column holds {cells.type}, where a label or a number is expected.")
    if types.is_nested(cells.type) or types.is_null(cells.type):
        return _from_python(cells.to_pylist())
    if types.is_float32(cells.type):  # by way of its digits, so that 0.1 stays 0.1
        return cells.cast("string").cast("float64")
    return cells.cast("large_string") if types.is_string_view(cells.type) else cells
