"""Writes a model as a spreadsheet with a row for each transition."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.formats.numerals import MANY, format_floats, format_number, shortened
from mdpkit.formats.spreadsheets import workbook
from mdpkit.formats.spreadsheets.cells import CHUNK, csv_cells, csv_lines
from mdpkit.formats.spreadsheets.reader import TRANSITIONS
from mdpkit.formats.spreadsheets.sheets import tidy_text
from mdpkit.kernels.table import INDEX, Array
from mdpkit.models.labels import Labels
from mdpkit.models.mdp import MDP
from mdpkit.models.spelling import find_slips

LONG = 200_000  # rows from which Arrow pays for its import


class Block(NamedTuple):
    """Some rows of the sheet. A state is declared by a row of its own, in its place."""

    codes: list[Array]  # of the state, the action and the next state; one past the last label is an empty cell
    numbers: list[Array]
    declares: Array  # whether each row declares a state, and so has no numbers


def write_spreadsheet(mdp: MDP, path: Path) -> None:
    header = [*TRANSITIONS.required, "cost" if mdp.minimize else "reward"]
    states, actions = _texts(mdp.states), _texts(mdp.action_labels)
    blocks = _blocks(mdp, declared := _declared(mdp))
    if path.suffix.lower() == ".xlsx":
        if len(mdp.table.successors) + len(declared) >= workbook.MAX_ROWS:
            raise ModelError(f"A workbook holds at most {workbook.MAX_ROWS:,} rows. Save this model as .csv or .npz.")
        rows = chain.from_iterable(zip(*columns, strict=True) for columns in _columns(blocks, states, actions))
        workbook.write_workbook(path, header, ((*row[:3], *map(_workbook_number, row[3:])) for row in rows))
        return
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    # Excel takes a file for UTF-8 only if it begins with a byte order mark.
    encoding = "utf-8" if all(map(str.isascii, chain(states, actions))) else "utf-8-sig"
    states, actions = [*csv_cells(states, separator)], [*csv_cells(actions, separator)]
    with path.open("wb") as file:
        file.write((separator.join(header) + "\n").encode(encoding))
        if len(mdp.table.successors) >= LONG and not _has_fractions(mdp):
            from mdpkit.formats.spreadsheets.arrow_writer import csv_blocks

            file.writelines(csv_blocks(blocks, [*states, ""], [*actions, ""], separator))
        else:
            for columns in _columns(blocks, states, actions):
                file.writelines(map(str.encode, csv_lines(columns, separator)))


def _texts(labels: Labels) -> list[str]:
    texts = list(map(str, labels))
    if isinstance(labels.items, range):
        return texts
    read_back = Counter(map(tidy_text, texts))
    if "" in read_back or len(read_back) < len(texts):
        text = "" if "" in read_back else read_back.most_common(1)[0][0]
        cause = f"Two {labels.kind}s would both be written {shortened(text)}" if text else f"One {labels.kind} is blank"
        raise ModelError(f"{cause}, which a spreadsheet cannot hold. Save this model as .toml or .npz.")
    return texts


def _has_fractions(mdp: MDP) -> bool:
    table, payoffs = mdp.as_given().numbers
    return table.probabilities.dtype.hasobject or (table.rewards if payoffs is None else payoffs).dtype.hasobject


def _declared(mdp: MDP) -> Array:
    """The terminal states, and those that the reader would take for slips."""
    terminals = np.flatnonzero(mdp.table.terminal)
    return np.union1d(terminals, np.array([slip.position for slip in find_slips(mdp, terminals)], int))


def _blocks(mdp: MDP, declared: Array) -> Iterator[Block]:
    table, payoffs = mdp.as_given().numbers
    owners, codes = table.owners(), mdp.action_codes()
    places = table.starts[table.offsets[declared]].astype(np.int64)
    row_of = np.repeat(np.arange(len(owners), dtype=INDEX), np.diff(table.starts))
    for first in range(0, len(table.successors) + 1, CHUNK):
        rows = row_of[entries := slice(first, first + CHUNK)]
        within = slice(*np.searchsorted(places, [first, first + CHUNK]))
        at = places[within] - first
        labels = [
            np.insert(owners[rows], at, declared[within]),
            np.insert(codes[rows].astype(int), at, len(mdp.action_labels)),
            np.insert(table.successors[entries], at, table.n_states),
        ]
        numbers = table.probabilities[entries], table.rewards[rows] if payoffs is None else payoffs[entries]
        yield Block(labels, [np.insert(column, at, 0) for column in numbers], labels[2] == table.n_states)


def _columns(blocks: Iterator[Block], states: list[str], actions: list[str]) -> Iterator[list[list[str]]]:
    """The cells, a block of rows at a time."""
    state_texts, action_texts = np.array([*states, ""], object), np.array([*actions, ""], object)
    for (state, action, target), numbers, declares in blocks:
        numerals = (np.where(declares, "", _numerals(column)) for column in numbers)
        yield [column.tolist() for column in (state_texts[state], action_texts[action], state_texts[target], *numerals)]


def _numerals(numbers: Array) -> Array:
    distinct, codes = np.unique(numbers, return_inverse=True)
    few = numbers.dtype.hasobject or len(distinct) < MANY
    return np.array(list(map(format_number, distinct.tolist())) if few else format_floats(distinct), object)[codes]


def _workbook_number(text: str) -> str | float:
    """A fraction, or a whole number too long for a float, stays text."""
    return float(text) if text and "/" not in text and not (text.lstrip("-").isdigit() and len(text) > 16) else text
