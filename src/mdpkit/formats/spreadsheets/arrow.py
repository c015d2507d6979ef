"""Reads a large, regular CSV file through Arrow, on all cores."""

import codecs
import os
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import pyarrow
from pyarrow import csv

from mdpkit import engine
from mdpkit.formats.files import FilePath
from mdpkit.formats.spreadsheets.sheets import Column, Header, groups, tidy
from mdpkit.kernels.interning import intern, text_keys
from mdpkit.kernels.table import INDEX, Array

BLOCK = 2**22  # bytes parsed at a time
MOST_FILLING = 4  # separators added for each byte, beyond which Python's reader takes less memory


def versions(path: FilePath, encoding: str, separator: str, width: int) -> Iterator[tuple[Any, str]]:
    """The file, with its encoding: as it is, and then with empty cells added to its short rows, which Arrow refuses."""
    with pyarrow.memory_map(os.fspath(path)) as mapped:
        yield mapped, encoding
    filled, changed = bytearray(), False
    with open(path, encoding=encoding, newline="") as file:
        while lines := file.read(BLOCK) + file.readline():
            text = np.frombuffer((lines if lines.endswith(("\n", "\r")) else lines + "\n").encode(), np.uint8)
            ends, missing = _short_rows(text, separator, width)
            if missing.sum() > MOST_FILLING * max(len(text), BLOCK):
                return
            filled += np.insert(text, np.repeat(ends, missing), ord(separator)).data
            changed |= bool(missing.any())
    if changed:
        yield pyarrow.BufferReader(filled), "utf-8"


def _short_rows(text: Array, separator: str, width: int) -> tuple[Array, Array]:
    """Where each line ends, and how many cells it lacks. A stray quote upsets the count, and Arrow then refuses it."""
    ends, marks, quotes = (np.flatnonzero(text == ord(mark)) for mark in ("\n", separator, '"'))
    marks = marks[np.searchsorted(quotes, marks) % 2 == 0] if len(quotes) else marks
    cells = np.diff(np.searchsorted(marks, ends), prepend=0) + 1
    return ends - ((ends > 0) & (text[ends - 1] == ord("\r"))), np.maximum(width - cells, 0)


def read_columns(
    file: Any, header: Header, separator: str, encoding: str, floats: Collection[str], point: str, n_rows: int
) -> dict[str, Column | Array] | None:
    """The columns, if there are `n_rows` rows as long as the header and those named in `floats` hold plain numbers."""
    wanted = {position: name for name, position in header.positions.items()}
    names = [wanted.get(position, str(position)) for position in range(len(header.cells))]
    types = {name: pyarrow.float64() if name in floats else pyarrow.binary() for name in header.positions}
    encoding = "utf8" if codecs.lookup(encoding).name.startswith("utf-8") else encoding
    reading = csv.ReadOptions(column_names=names, skip_rows=header.row, encoding=encoding, block_size=BLOCK)
    reading.use_threads = engine.thread_count() > 1
    parsing = csv.ParseOptions(delimiter=separator, ignore_empty_lines=False)
    typing = csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=[""], decimal_point=point)
    try:
        file.seek(0)
        table = csv.read_csv(file, reading, parsing, typing)
    except pyarrow.ArrowInvalid:
        return None
    if table.num_rows != n_rows:
        return None
    states, *others = groups(name for name in types if name not in floats)
    with ThreadPoolExecutor(1) as pool:  # the states take as long as all the rest
        numbers = {name: pool.submit(_floats, table[name]) for name in floats}
        texts = pool.map(partial(_texts, table), others)
        columns: dict[str, Column | Array] = {**_texts(table, states)}
    for group in texts:
        columns |= group
    return columns | {name: job.result() for name, job in numbers.items()}


def _floats(column: Any) -> Array:
    # Only `to_numpy` turns empty cells into NaN, but it imports pandas, which takes a while.
    return np.concatenate([part.to_numpy(False) if part.null_count else np.from_dlpack(part) for part in column.chunks])


def _texts(table: Any, names: Sequence[str]) -> dict[str, Column]:
    dictionary, codes, first = _Dictionary(work=table.nbytes), np.empty(table.num_rows * len(names), INDEX), 0
    for chunk in (chunk for name in names for chunk in table[name].chunks if len(chunk)):
        _, starts, text = chunk.buffers()
        starts = np.frombuffer(starts, np.int32, len(chunk) + 1).astype(np.int64)
        dictionary.add(starts, np.frombuffer(text, np.uint8).copy(), codes[first : first + len(chunk)])
        first += len(chunk)
    return tidy(names, dictionary.texts(), codes, from_text=True)


class _Dictionary:
    """Distinct texts, end to end. Arrow's own dictionary takes four times as long over many states in random order."""

    def __init__(self, work: int) -> None:
        self.count, self.work = 0, work
        self.slots, self.starts, self.text = np.zeros(0, np.int64), np.zeros(1, np.int64), np.zeros(0, np.uint8)

    def add(self, starts: Array, text: Array, codes: Array) -> None:
        """Fill in the code of each text."""
        if self.count + len(codes) >= len(self.starts) or self.starts[self.count] + len(text) > len(self.text):
            self._grow(len(codes), len(text))
        keys = np.empty(len(codes), np.int64)
        engine.run(text_keys, starts, text, keys, work=self.work)
        self.count = engine.run(
            intern, starts, text, keys, codes, self.slots, self.starts, self.text, self.count, work=self.work
        )

    def _grow(self, more: int, size: int) -> None:
        starts, text, count = self.starts[: self.count + 1], self.text[: self.starts[self.count]], self.count
        room = 1 << (count + more).bit_length()
        self.count, self.slots = 0, np.zeros(4 * room, np.int64)
        self.starts, self.text = np.zeros(room + 1, np.int64), np.empty(4 * (len(text) + size), np.uint8)
        self.add(starts, text, np.empty(count, INDEX))

    def texts(self) -> list[str]:
        buffers = [None, pyarrow.py_buffer(self.starts), pyarrow.py_buffer(self.text)]
        return list(pyarrow.Array.from_buffers(pyarrow.large_string(), self.count, buffers).to_pylist())
