"""Numbers the texts of a long Arrow column. Over many states in random order, Arrow takes four times as long."""

from typing import Any

import numpy as np
import pyarrow

from mdpkit import engine
from mdpkit.engine.dispatch import compiled_if_worthwhile
from mdpkit.kernels.interning import intern, text_keys
from mdpkit.kernels.table import INDEX, Array

OFFSETS = {pyarrow.string(): np.int32, pyarrow.large_string(): np.int64}
LONG = 200_000  # cells


def encoded(cells: Any) -> tuple[Any, Array]:
    """The distinct cells of a chunked array, in the order in which they first appear, and each cell's code."""
    if cells.type not in OFFSETS or len(cells) < LONG or not compiled_if_worthwhile(intern, (), len(cells)):
        chunks = cells.dictionary_encode(null_encoding="encode").chunks  # these share one dictionary
        indices = [np.from_dlpack(chunk.indices) for chunk in chunks]
        return chunks[-1].dictionary, np.concatenate(indices, dtype=INDEX, casting="unsafe")
    dictionary, codes, first = _Dictionary(), np.empty(len(cells), INDEX), 0
    for chunk in filter(len, (cells.fill_null("") if cells.null_count else cells).chunks):
        _, offsets, text = chunk.buffers()
        starts = np.frombuffer(offsets, OFFSETS[cells.type])[chunk.offset :][: len(chunk) + 1].astype(np.int64)
        own = np.frombuffer(text or b"", np.uint8)[starts[0] : starts[-1]].copy()
        dictionary.add(starts - starts[0], own, codes[first : first + len(chunk)])
        first += len(chunk)
    return dictionary.texts(), codes


class _Dictionary:
    """Distinct texts, end to end."""

    def __init__(self) -> None:
        self.count = 0
        self.slots, self.starts, self.text = np.zeros(0, np.int64), np.zeros(1, np.int64), np.zeros(0, np.uint8)

    def add(self, starts: Array, text: Array, codes: Array) -> None:
        """Fill in the code of each text."""
        if self.count + len(codes) >= len(self.starts) or self.starts[self.count] + len(text) > len(self.text):
            self._grow(len(codes), len(text))
        keys, known = np.empty(len(codes), np.int64), (self.slots, self.starts, self.text, self.count)
        engine.run(text_keys, starts, text, keys, work=len(text))
        self.count = engine.run(intern, starts, text, keys, codes, *known, work=len(text))

    def _grow(self, more: int, size: int) -> None:
        starts, text, count = self.starts[: self.count + 1], self.text[: self.starts[self.count]], self.count
        room = 1 << (count + more).bit_length()
        self.count, self.slots = 0, np.zeros(4 * room, np.int64)
        self.starts, self.text = np.zeros(room + 1, np.int64), np.empty(4 * (len(text) + size), np.uint8)
        self.add(starts, text, np.empty(count, INDEX))

    def texts(self) -> Any:
        buffers = [None, pyarrow.py_buffer(self.starts), pyarrow.py_buffer(self.text)]
        return pyarrow.Array.from_buffers(pyarrow.large_string(), self.count, buffers)
