"""Reads the columns of a CSV or TSV file: with Python's reader, or with Arrow's if it is large and regular."""

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

import numpy as np

from mdpkit import progress
from mdpkit.errors import ModelError
from mdpkit.formats.files import FilePath, decoding
from mdpkit.formats.spreadsheets.sheet_numbers import decimal_marks
from mdpkit.formats.spreadsheets.sheets import (
    NUMERIC,
    Header,
    Sheet,
    Wanted,
    check_header,
    find_header,
    gather,
)
from mdpkit.kernels.table import INDEX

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
    count, block, last = 0, np.empty(BLOCK, np.uint8), 0
    with open(path, "rb", buffering=0) as file:
        while size := file.readinto(block.data):
            breaks = np.count_nonzero(block[:size] == ord("\n")) or np.count_nonzero(block[:size] == ord("\r"))
            if not breaks and size == BLOCK:
                raise ModelError(f"Row {count + 1} is over the limit of {BLOCK >> 20} MiB.")
            count, last = count + int(breaks), block[size - 1]
            if count > MAX_ROWS:
                raise ModelError(f"The file is over the limit of {MAX_ROWS:,} rows. Keep a model this large in .npz.")
    return count + (chr(last) not in "\r\n")


def _read_regular(path: FilePath, head: str, header: Header, separator: str, encoding: str, lines: int) -> Sheet | None:
    """Through Arrow, if every line is one row, no longer than the header."""
    from mdpkit.formats.spreadsheets.arrow import read_columns, versions

    if f'{separator} "' in head or lines <= header.row:
        return None
    width, last = len(header.cells), max(header.positions.values())
    rows = [row for row in islice(_loosely(head, separator), header.row, SAMPLE) if last < len(row) <= width]
    samples = {name: [row[at] for row in rows] for name, at in header.positions.items() if name in NUMERIC}
    sample = [text for texts in samples.values() for text in texts]
    point = max(decimal_marks(sample), default="," if separator == ";" else ".")
    plain = re.compile(rf"\s*[-+\de{point}E]*\s*")
    numeric = tuple(name for name in samples if all(map(plain.fullmatch, samples[name])))
    for file, written_in in versions(path, encoding, separator, width):
        for floats in dict.fromkeys([numeric, ()]):
            if columns := read_columns(file, header, separator, written_in, floats, point, lines - header.row):
                return Sheet(columns, np.arange(header.row + 1, lines + 1, dtype=INDEX), separator, sample)
    return None
