"""Reads a CSV or TSV file, a block of lines at a time.

Python's `csv` module decides what a file means, at any size. In a large file, a block that follows RFC 4180 to the
letter can be split in only one way, so Arrow splits it, many times faster.
"""

import csv
import io
import os
import re
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from itertools import chain, islice
from typing import Any, TextIO

import numpy as np

from mdpkit import engine, progress
from mdpkit.engine.jobs import Threads
from mdpkit.errors import ModelError
from mdpkit.formats.files import FilePath, decoding
from mdpkit.formats.spreadsheets.columns import Cells
from mdpkit.formats.spreadsheets.headings import Header, Wanted, find_headers, settled
from mdpkit.formats.spreadsheets.sheets import Sheet

SEPARATORS = ",;\t|"
MAX_BYTES = 2**32
MAX_ROWS = 50_000_000
MAX_LINE = 2**20  # characters; the header must also stand among this many first ones
BLOCK = 2**22  # characters split at a time
MOST_WAITING = 8  # blocks; one thread cannot read for more
MOST_PADDING = 4  # separators added for each byte, beyond which Python's reader takes less memory
LARGE = 2**21  # bytes from which Arrow is worth the time that importing it takes

_SPLIT_NUMBER = re.compile(r"\W*[1-9]\d{0,2},\d{3}(?:\.\d+)?\W*")


def read_delimited(path: FilePath, wanted: Wanted, encoding: str) -> Sheet:
    if (size := os.stat(path).st_size) > MAX_BYTES:
        raise ModelError(f"The file is over the limit of {MAX_BYTES >> 30} GiB. Keep a model this large in .npz.")
    if with_arrow := size >= LARGE and find_spec("pyarrow") is not None:
        progress.report(f"Reading {os.fspath(path)}")
    with decoding(encoding), open(path, encoding=encoding, newline="") as file:
        head = _read_head(file)
        tables = {separator: first_rows(head, separator) for separator in SEPARATORS}
        headers = find_headers(tables, wanted)
        # Every separator fits a file of one column. The rarest then leaves its cells whole.
        separator, header = max(reversed(headers.items()), key=lambda found: len(found[1].positions))
        splitter = _Splitter(file, header := settled(header, wanted), separator, with_arrow)
        splitter.read(_under_header(head, separator, header.row))
    rows = range(header.row + 1, splitter.row + 1)
    sheet = Sheet(splitter.columns(), rows, separator, unused=header.unused, headings=header.headings)
    return replace(sheet, has_carriage_returns="\r" in head.partition("\n")[0])


def _read_head(file: TextIO) -> str:
    """The first lines of a file."""
    head = _read_lines(file, MAX_LINE).removeprefix("\ufeff")
    if "\0" in head:
        raise ModelError(
            "The file has NUL characters, so it is damaged, or is UTF-16. Name that with --encoding utf-16-le, or save"
            ' it again as UTF-8: in Excel, choose "CSV UTF-8".'
        )
    return head


def _read_lines(file: TextIO, size: int) -> str:
    return file.read(size) + file.readline(MAX_LINE)


def _ends_too_long(block: str) -> bool:
    end = block[-MAX_LINE:]
    return len(end) == MAX_LINE and "\n" not in end and "\r" not in end


def _lines(text: str) -> io.StringIO:
    return io.StringIO(text, newline="")


def first_rows(head: str, separator: str) -> Iterator[list[str]]:
    """The rows in which to look for a header. A title above it need not be valid CSV."""
    with suppress(csv.Error):
        yield from csv.reader(_lines(head), delimiter=separator, skipinitialspace=True)


def _under_header(head: str, separator: str, row: int) -> str:
    lines = _lines(head)
    list(islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), row))
    return lines.read()


class _Splitter:
    """Collects the wanted cells of each block."""

    def __init__(self, file: TextIO, header: Header, separator: str, with_arrow: bool) -> None:
        self.file, self.header, self.separator, self.with_arrow = file, header, separator, with_arrow
        self.quoted = _quoted_cell(separator)
        self.row = header.row  # the number of the last row that was read
        self.pieces: dict[str, list[Any]] = {name: [] for name in header.read}

    def read(self, first: str) -> None:
        """This block and the rest of the file. Threads split some blocks with Arrow while the next are read."""
        waiting: deque[tuple[str, Future[Any]]] = deque()
        with Threads(engine.thread_count() if self.with_arrow else 1) as threads:
            for block in chain([first], iter(lambda: _read_lines(self.file, BLOCK), "")):
                data = block.encode() if self.with_arrow and not _ends_too_long(block) else b""
                if strict := bool(data) and _quotes_are_strict(data, self.separator):
                    waiting.append((block, threads.submit(self._table, data)))
                self._collect(waiting, left=min(engine.thread_count(), MOST_WAITING) if strict else 0)
                if not strict:  # it may end inside a cell, so it must be split before more is read
                    self._add(block, None)
            self._collect(waiting, left=0)

    def _collect(self, waiting: "deque[tuple[str, Future[Any]]]", left: int) -> None:
        while len(waiting) > left:
            block, table = waiting.popleft()
            self._add(block, table.result())

    def _table(self, data: bytes) -> Any:
        table = self._split_with_arrow(data)
        return self._split_with_arrow(padded) if table is None and (padded := self._padded(data)) else table

    def _add(self, block: str, table: Any) -> None:
        if table is None:
            rows = list(self._split(block))
            self._check_split_thousands(rows)
            rows = [row + [""] * missing if (missing := len(self.header.cells) - len(row)) else row for row in rows]
            for name, position in self.header.read.items():
                self.pieces[name] += self._stored([row[position] for row in rows])
        else:
            for name in self.pieces:
                self.pieces[name] += table[name].chunks
            self.row += len(table)
        if _ends_too_long(block):
            raise ModelError(f"Row {self.row} is over the limit of {MAX_LINE:,} characters.")
        if self.row > MAX_ROWS:
            raise ModelError(f"The file is over the limit of {MAX_ROWS:,} rows. Keep a model this large in .npz.")

    def columns(self) -> dict[str, Cells]:
        if not self.with_arrow:
            return self.pieces
        import pyarrow

        return {name: pyarrow.chunked_array(chunks, pyarrow.string()) for name, chunks in self.pieces.items()}

    def _stored(self, cells: list[str]) -> list[Any]:
        if not self.with_arrow:
            return cells
        import pyarrow

        return [pyarrow.array([cell.strip() or None for cell in cells], pyarrow.string())]

    def _split(self, block: str) -> Iterator[list[str]]:
        """The rows of a block, whatever spaces people have typed around quoted cells."""
        if '"' in block:
            block = self.quoted.sub(r"\1", block + self._rest_of_cell(block))
        try:
            for row in csv.reader(_lines(block), delimiter=self.separator, strict=True):
                self.row += 1
                if len(row) > len(self.header.cells):
                    self._check_long(row)
                yield row
        except csv.Error as error:
            too_long = f"a cell is over the limit of {csv.field_size_limit():,} characters, or its quotes never close"
            cause = too_long if "limit" in str(error) else "a quotation mark is not closed where its cell ends"
            raise ModelError(f"Row {self.row + 1}: {cause}.") from None

    def _rest_of_cell(self, block: str) -> str:
        """The lines that must follow a block, if it ends inside a quoted cell."""
        rest = ""
        while (last := deque(self.quoted.finditer(block), maxlen=1)) and last[0]["open"] is not None:
            if len(last[0][0]) > MAX_LINE or not (more := _read_lines(self.file, 2**14)):
                break
            block, rest = last[0][0] + more, rest + more
        return rest

    def _check_long(self, row: Sequence[str]) -> None:
        """Empty cells may follow the last column. If that column is not used, they may mean that a number was split."""
        width = len(self.header.cells)
        if any(map(str.strip, row[width:])) or (any(row) and width - 1 not in self.header.positions.values()):
            advice = " A number or a label with a comma in it needs quotes." if self.separator == "," else ""
            raise ModelError(f"Row {self.row}: there are {len(row)} cells, but the header has {width}.{advice}")

    def _check_split_thousands(self, rows: Sequence[list[str]]) -> None:
        """Where other rows stop at the last column that is used, the 500 of 2,500 may lie in the column after it."""
        used = max(self.header.positions.values()) + 1
        if self.separator != "," or used == len(self.header.cells) or used not in map(len, rows):
            return
        for number, row in enumerate(rows, self.row - len(rows) + 1):
            if _SPLIT_NUMBER.fullmatch(text := ",".join(row[used - 1 : used + 1])):
                raise ModelError(f"Row {number}: {text.strip()} needs quotes if it is one number, or else a space.")

    def _split_with_arrow(self, data: bytes) -> Any:
        """The wanted columns, if every row is as long as the header."""
        import pyarrow
        from pyarrow import compute
        from pyarrow import csv as arrow

        has_quotes = b'"' in data
        names = {position: name for name, position in self.header.read.items()}
        reading = arrow.ReadOptions(
            column_names=[names.get(position, str(position)) for position in range(len(self.header.cells))],
            use_threads=False,
            block_size=len(data) + 1,
        )
        parsing = arrow.ParseOptions(delimiter=self.separator, ignore_empty_lines=False, newlines_in_values=has_quotes)
        as_text = arrow.ConvertOptions(
            column_types=dict.fromkeys(self.pieces, pyarrow.string()),
            include_columns=list(self.pieces),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,  # it was decoded already
        )
        try:
            table = arrow.read_csv(pyarrow.BufferReader(data), reading, parsing, as_text)
        except pyarrow.ArrowInvalid:
            return None
        longest = max(compute.max(compute.binary_length(cells)).as_py() or 0 for cells in table.columns)
        return table if longest <= csv.field_size_limit() else None

    def _padded(self, data: bytes) -> bytes:
        """A block with empty cells added to its short rows, which Arrow refuses. Nothing if `csv` must read it."""
        text = np.frombuffer(data if data.endswith(b"\n") else data + b"\n", np.uint8)
        ends, marks, quotes = (np.flatnonzero(text == ord(mark)) for mark in ("\n", self.separator, '"'))
        if len(quotes):
            ends, marks = (at[np.searchsorted(quotes, at) % 2 == 0] for at in (ends, marks))
        before = np.searchsorted(marks, ends)
        lengths = np.diff(before, prepend=0) + 1
        missing, used = len(self.header.cells) - lengths, max(self.header.positions.values()) + 1
        if missing.min() < 0 or missing.sum() > MOST_PADDING * len(text):
            return b""
        unused = marks[(before - lengths + used)[lengths > used]] + 1  # where each row's first unused cell begins
        following = text[unused + (text[unused] == ord('"'))]
        if self.separator == "," and np.isin(following, list(b"0123456789")).any():
            return b""  # `_check_split_thousands` must see it
        ends -= text[ends - 1] == ord("\r")
        return np.insert(text, np.repeat(ends, missing), ord(self.separator)).tobytes()


def _quoted_cell(separator: str) -> re.Pattern[str]:
    """Matches a quoted cell with the spaces around it, or one that is still open where the text ends."""
    spaces = r"[ \xa0]*+" if separator == "\t" else r"[ \t\xa0]*+"
    inside = rf"[^{separator}\r\n]"  # what may not touch a cell
    return re.compile(rf'(?<!{inside}){spaces}("(?:[^"]++|"")*+(?:"|(?P<open>\Z))){spaces}(?!{inside})')


def _quotes_are_strict(data: bytes, separator: str) -> bool:
    """Whether every quotation mark opens a cell, closes one, or is doubled inside one."""
    if b'"' not in data:
        return True
    text = np.frombuffer(b"\n" + data + b"\n", np.uint8)
    quotes = np.flatnonzero(text == ord('"'))
    may_touch = np.zeros(256, bool)
    may_touch[list(f'{separator}"\r\n'.encode())] = True
    outside = np.concatenate([text[quotes[::2] - 1], text[quotes[1::2] + 1]])
    return len(quotes) % 2 == 0 and bool(may_touch[outside].all())
