"""Reads the columns of a CSV or TSV file: with Python's reader, or with Arrow's if it is large and regular."""

import codecs
import csv
import io
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from mdpkit import progress
from mdpkit.errors import ModelError
from mdpkit.formats.files import FilePath, decoding
from mdpkit.formats.sheet_numbers import decimal_marks
from mdpkit.formats.sheets import NUMERIC, Column, Header, Sheet, Wanted, check_header, find_header, gather, tidy
from mdpkit.kernels.table import INDEX, Array

SEPARATORS = ",;\t|"
MAX_BYTES = 2**32
MAX_ROWS = 50_000_000
BLOCK = 2**20  # the header must stand in the first block, and no block may lie inside one line
LARGE = 2**22  # bytes from which Arrow pays for its import, and long decimals are read as floats
SAMPLE = 1000  # rows that show how numbers are written


def read_delimited(path: FilePath, wanted: Wanted, encoding: str) -> Sheet:
    if (size := os.stat(path).st_size) > MAX_BYTES:
        raise ModelError(f"The file is over the limit of {MAX_BYTES >> 30} GiB. Keep a model this large in .npz.")
    with decoding(encoding), open(path, encoding=encoding, newline="") as file:
        head = file.read(BLOCK).removeprefix("\ufeff")
        if "\0" in head:  # as in UTF-16 that has no byte order mark
            raise UnicodeError
        separator, header = find_header({each: _loosely(head, each) for each in SEPARATORS}, wanted).popitem()
        check_header(header)
        if size >= LARGE:
            progress.report(f"Reading {os.fspath(path)}")
            if sheet := _read_regular(path, head, header, separator, encoding, _count_lines(path)):
                return sheet
        file.seek(0)
        lines = (line.removeprefix("\ufeff") for line in file)
        return gather(_rows(lines, header, separator), header, separator)


def _loosely(text: str, separator: str) -> Iterator[list[str]]:
    with suppress(csv.Error):
        yield from csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _rows(lines: Iterable[str], header: Header, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The rows under the header that hold anything, each as long as the header."""
    width, number = len(header.cells), header.row
    spare = width - 1 not in header.positions.values()  # a last column that we ignore could hide a split number
    padded_quote = re.compile(rf'"[ ]+(?=[{separator}]|\r?$)')
    lines = iter(lines)
    for _ in islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), header.row):
        pass
    lines = (padded_quote.sub('"', line) if '" ' in line else line for line in lines)
    try:
        for number, row in enumerate(
            csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), header.row + 1
        ):
            if not any(row):
                continue
            if len(row) > width and (spare or any(map(str.strip, row[width:]))):
                advice = " A number with a decimal comma, or a label with a comma, needs quotes." * (separator == ",")
                raise ModelError(f"Row {number}: there are {len(row)} cells, but the header has {width}.{advice}")
            yield number, row if len(row) >= width else row + [""] * (width - len(row))
    except csv.Error as error:
        cause = "a cell is too long" if "limit" in str(error) else "a quotation mark is not closed where its cell ends"
        raise ModelError(f"Row {number + 1}: {cause}.") from None


def _count_lines(path: FilePath) -> int:
    count, block = 0, b""
    with open(path, "rb") as file:
        for block in iter(lambda: file.read(BLOCK), b""):
            breaks = int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n"))) or block.count(b"\r")
            if not breaks and len(block) == BLOCK:
                raise ModelError(f"Row {count + 1} is over the limit of {BLOCK >> 20} MiB.")
            if (count := count + breaks) > MAX_ROWS:
                raise ModelError(f"The file is over the limit of {MAX_ROWS:,} rows. Keep a model this large in .npz.")
    return count + (not block.endswith((b"\n", b"\r")))


def _read_regular(path: FilePath, head: str, header: Header, separator: str, encoding: str, lines: int) -> Sheet | None:
    """Through Arrow, if every line is one row as long as the header."""
    if f'{separator} "' in head or lines <= header.row:
        return None
    rows = [row for row in islice(_loosely(head, separator), header.row, SAMPLE) if len(row) == len(header.cells)]
    samples = {name: [row[at] for row in rows] for name, at in header.positions.items() if name in NUMERIC}
    sample = [text for texts in samples.values() for text in texts]
    point = max(decimal_marks(sample), default="," if separator == ";" else ".")
    plain = re.compile(rf"\s*[-+\de{point}E]*\s*")
    for floats in dict.fromkeys([tuple(name for name in samples if all(map(plain.fullmatch, samples[name]))), ()]):
        if (
            columns := _arrow_columns(path, header, separator, encoding, floats, point, lines - header.row)
        ) is not None:
            return Sheet(columns, np.arange(header.row + 1, lines + 1), separator, sample)
    return None


def _arrow_columns(
    path: FilePath, header: Header, separator: str, encoding: str, floats: tuple[str, ...], point: str, n_rows: int
) -> dict[str, Column | Array] | None:
    import pyarrow  # type: ignore[import-untyped, unused-ignore]
    from pyarrow import csv as arrow_csv

    names = [str(position) for position in range(len(header.cells))]
    types = {
        names[at]: pyarrow.float64() if name in floats else pyarrow.string() for name, at in header.positions.items()
    }
    encoding = "utf8" if codecs.lookup(encoding).name.startswith("utf-8") else encoding
    try:
        table = arrow_csv.read_csv(
            os.fspath(path),
            arrow_csv.ReadOptions(column_names=names, skip_rows=header.row, encoding=encoding, block_size=4 * BLOCK),
            arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(
                column_types=types, include_columns=list(types), null_values=[""], decimal_point=point
            ),
        )
    except pyarrow.ArrowInvalid:
        return None
    if table.num_rows != n_rows:
        return None
    columns = {name: table[names[at]] for name, at in header.positions.items()}
    return {name: _floats(column) if name in floats else _texts(column) for name, column in columns.items()}


def _floats(column: Any) -> Array:
    return np.concatenate([chunk.to_numpy(zero_copy_only=False) for chunk in column.chunks])


def _texts(column: Any) -> Column:
    encoded = column.dictionary_encode()
    codes = np.concatenate([chunk.indices.to_numpy() for chunk in encoded.chunks]).view(INDEX)
    return tidy(encoded.chunks[-1].dictionary.to_pylist(), codes, from_text=True)
