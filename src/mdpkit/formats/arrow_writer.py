"""Writes the lines of a long CSV file through Arrow, on all cores."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

import numpy as np
import pyarrow
from pyarrow import compute

from mdpkit import engine
from mdpkit.kernels.table import Array

TEXT = pyarrow.large_string()


def csv_blocks(
    blocks: Iterator[tuple[list[Array], list[Array], Array]], states: list[str], actions: list[str], separator: str
) -> Iterator[Any]:
    """The bytes of each block of rows, from the codes of its labels, its floats, and which rows have no floats."""
    state_texts, action_texts = pyarrow.array(states, TEXT), pyarrow.array(actions, TEXT)
    between, newline, nothing = (pyarrow.scalar(text, TEXT) for text in (separator, "\n", ""))

    def text(block: tuple[list[Array], list[Array], Array]) -> Any:
        (state, action, target), numbers, empty = block
        cells = [state_texts.take(state), action_texts.take(action), state_texts.take(target)]
        cells += [pyarrow.array(column, mask=empty).cast(TEXT) for column in numbers]
        rows = compute.binary_join_element_wise(*cells, between, null_handling="replace")
        _, starts, lines = compute.binary_join_element_wise(rows, nothing, newline).buffers()
        return lines[: np.frombuffer(starts, np.int64)[len(rows)]]

    with ThreadPoolExecutor(threads := engine.thread_count()) as pool:
        while batch := list(islice(blocks, 4 * threads)):  # a few at a time, so that the file is never all in memory
            yield from pool.map(text, batch)
