"""Writes a model as a spreadsheet with a row for each transition."""

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.formats.numerals import MANY, format_floats, format_number, shortened
from mdpkit.formats.spreadsheets import workbook
from mdpkit.formats.spreadsheets.cells import CHUNK, csv_cells, csv_lines
from mdpkit.formats.spreadsheets.columns import tidy_text
from mdpkit.formats.spreadsheets.headings import simplified
from mdpkit.formats.spreadsheets.measures import is_measure_heading, weight_heading
from mdpkit.formats.spreadsheets.sheets import ERRORS
from mdpkit.formats.spreadsheets.transitions import TRANSITIONS
from mdpkit.kernels.table import INDEX, Array
from mdpkit.models.builders.packing import compact
from mdpkit.models.labels import Labels
from mdpkit.models.mdp import MDP
from mdpkit.models.spelling import find_slips

LONG = 200_000  # rows from which Arrow is worth the time that importing it takes


class Block(NamedTuple):
    """Some rows of the sheet. A state is declared by a row of its own, in its place."""

    codes: list[Array]  # of the state, the action and the next state; one past the last label is an empty cell
    numbers: list[Array]  # NaN is an empty cell


def write_spreadsheet(mdp: MDP, path: Path) -> None:
    declared, settings = _declared(mdp), _settings(mdp)
    header = [*TRANSITIONS.required, *_amount_headings(mdp), *settings]
    blocks = _with_settings(_blocks(mdp, declared), list(settings.values()))
    in_floats = not _has_fractions(mdp) and not any(column.dtype.hasobject for column in settings.values())
    match path.suffix.lower():
        case ".xlsx":
            if len(mdp.table.successors) + len(declared) >= workbook.MAX_ROWS:
                raise ModelError(
                    f"A workbook holds at most {workbook.MAX_ROWS:,} rows. Save this model as .csv or .npz."
                )
            cells = _columns(blocks, _texts(mdp.states), _texts(mdp.action_labels))
            rows = chain.from_iterable(zip(*columns, strict=True) for columns in cells)
            workbook.write_workbook(path, header, ((*row[:3], *map(_workbook_number, row[3:])) for row in rows))
        case ".parquet":
            _write_parquet(path, mdp, header, blocks, in_floats)
        case _:
            _write_text(path, mdp, header, blocks, in_floats)


def _amount_headings(mdp: MDP) -> list[str]:
    taken = {*map(simplified, TRANSITIONS.required), *chain.from_iterable(map(TRANSITIONS.usual, TRANSITIONS.optional))}
    for name in mdp.measures:
        if simplified(name) in taken or not is_measure_heading(name) or csv_cells([name])[0].startswith(("'", "\"'")):
            raise ModelError(f"A column {name!r} would not be read as a measure. Save this model as .toml or .npz.")
    return list(mdp.measures) or [mdp.amount_name]


def _write_text(path: Path, mdp: MDP, header: list[str], blocks: Iterator[Block], in_floats: bool) -> None:
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    states, actions = ([*csv_cells(_texts(labels), separator)] for labels in (mdp.states, mdp.action_labels))
    if "\0" in "".join(chain(states, actions)):
        raise ModelError("A label has a NUL character, which a text file cannot hold. Save this model as .npz.")
    # Excel takes a file for UTF-8 only if it begins with a byte order mark.
    encoding = "utf-8" if all(map(str.isascii, chain(header, states, actions))) else "utf-8-sig"
    with path.open("wb") as file:
        file.write((separator.join(csv_cells(header, separator)) + "\n").encode(encoding))
        if len(mdp.table.successors) >= LONG and in_floats and find_spec("pyarrow"):
            from mdpkit.formats.spreadsheets.arrow_writer import csv_blocks

            file.writelines(csv_blocks(blocks, [*states, ""], [*actions, ""], separator))
        else:
            for columns in _columns(blocks, states, actions):
                file.writelines(map(str.encode, csv_lines(columns, separator)))


def _write_parquet(path: Path, mdp: MDP, header: list[str], blocks: Iterator[Block], in_floats: bool) -> None:
    """Labels that are all whole numbers stay so. If any number needs a fraction, the numbers are text."""
    import pyarrow
    from pyarrow import parquet

    def labels(given: Labels) -> Any:
        are_whole = all(type(label) is int and abs(label) < 2**63 for label in given)
        return pyarrow.array([*(given if are_whole else _texts(given)), None], "int64" if are_whole else "string")

    states, actions = labels(mdp.states), labels(mdp.action_labels)
    types = [states.type, actions.type, states.type, *["float64" if in_floats else "string"] * (len(header) - 3)]
    schema = pyarrow.schema(zip(header, types, strict=True))
    with path.open("wb") as file, parquet.ParquetWriter(file, schema, write_page_checksum=True) as writer:
        for (state, action, target), numbers in blocks:
            cells = [pyarrow.array(each if in_floats else _numerals(each), mask=each != each) for each in numbers]
            writer.write(
                pyarrow.table([states.take(state), actions.take(action), states.take(target), *cells], schema=schema)
            )


def _settings(mdp: MDP) -> dict[str, Array]:
    """The columns for what the model has besides transitions. Each has a cell for the first row of each state."""
    start = {mdp.states.index(state): weight for state, weight in (mdp.start or {}).items()}
    given = {"discount_factor": {0: mdp.discount}, "start_probability": start, "step_limit": {0: mdp.time_limit}}
    if objective := mdp.objective:
        given |= {weight_heading(objective, name): {0: weight} for name, weight in objective.weights.items()}
    columns = {}
    for name, cells in given.items():
        if cells and None not in cells.values():
            values = [compact(value) if isinstance(value, Fraction) else float(value) for value in cells.values()]
            columns[name] = np.full(len(mdp.states), np.nan, object if Fraction in map(type, values) else float)
            columns[name][list(cells)] = values
    return columns


def _with_settings(blocks: Iterator[Block], settings: list[Array]) -> Iterator[Block]:
    previous = -1
    for block in blocks:
        if len(states := block.codes[0].astype(np.int64)):
            is_first = np.diff(states, prepend=previous) != 0
            block.numbers.extend(np.where(is_first, column[states], np.nan) for column in settings)
            previous = states[-1]
            yield block


def _texts(labels: Labels) -> list[str]:
    texts = list(map(str, labels))
    if isinstance(labels.items, range):
        return texts
    read_back = Counter(map(tidy_text, texts))
    if errors := ERRORS & read_back.keys():
        raise ModelError(f"The {labels.kind} {min(errors)} would be read as an error. Save it as .toml or .npz.")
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
        paid = table.rewards[rows] if payoffs is None else payoffs[entries]
        numbers = table.probabilities[entries], *([paid[name] for name in mdp.measures] or [paid])
        yield Block(labels, [np.insert(column, at, np.nan) for column in numbers])


def _columns(blocks: Iterator[Block], states: list[str], actions: list[str]) -> Iterator[list[list[str]]]:
    """The cells, a block of rows at a time."""
    state_texts, action_texts = np.array([*states, ""], object), np.array([*actions, ""], object)
    for (state, action, target), numbers in blocks:
        columns = state_texts[state], action_texts[action], state_texts[target], *map(_numerals, numbers)
        yield [column.tolist() for column in columns]


def _numerals(numbers: Array) -> Array:
    texts, filled = np.full(len(numbers), "", object), numbers == numbers
    distinct, codes = np.unique(numbers[filled], return_inverse=True)
    few = numbers.dtype.hasobject or len(distinct) < MANY
    numerals = list(map(format_number, distinct.tolist())) if few else format_floats(distinct)
    texts[filled] = np.array(numerals, object)[codes]
    return texts


def _workbook_number(text: str) -> str | float:
    """A fraction, or a whole number too long for a float, stays text."""
    return float(text) if text and "/" not in text and not (text.lstrip("-").isdigit() and len(text) > 16) else text
