"""Writes the lines of a long CSV file through Arrow, on all cores."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow
from pyarrow import compute

from mdpkit import engine
from mdpkit.engine.jobs import Threads
from mdpkit.kernels.table import Array

TEXT = pyarrow.large_string()


def csv_blocks(
    blocks: Iterator[tuple[list[Array], list[Array]]], states: list[str], actions: list[str], separator: str
) -> Iterator[Any]:
    """The bytes of each block of rows, from the codes of its labels and its floats. NaN is an empty cell."""
    state_texts, action_texts = pyarrow.array(states, TEXT), pyarrow.array(actions, TEXT)
    # With a line break before each row's first cell, Arrow's buffer of joined rows is already the text of the file.
    first_texts, between = pyarrow.array(["\n" + state for state in states], TEXT), pyarrow.scalar(separator, TEXT)

    def text(block: tuple[list[Array], list[Array]]) -> list[Any]:
        (state, action, target), numbers = block
        cells = [first_texts.take(state), action_texts.take(action), state_texts.take(target)]
        cells += map(_numerals, numbers)
        _, starts, lines = compute.binary_join_element_wise(*cells, between, null_handling="replace").buffers()
        return [lines[1 : np.frombuffer(starts, np.int64)[len(state)]], b"\n"] if len(state) else []

    with Threads(threads := engine.thread_count()) as pool:
        while batch := list(islice(blocks, 4 * threads)):  # a few at a time, so that the file is never all in memory
            yield from chain.from_iterable(pool.map(text, batch))


def _numerals(numbers: Array) -> Any:
    """A run of equal numbers, such as an action's reward for each of its outcomes, is formatted once."""
    begins = np.ones(len(numbers), bool)
    bits = numbers.view(np.int64)  # unlike NaN, its bits equal themselves
    begins[1:] = bits[1:] != bits[:-1]
    return pyarrow.array(numbers[begins]).cast(TEXT).take(pyarrow.array(np.cumsum(begins) - 1, mask=np.isnan(numbers)))
