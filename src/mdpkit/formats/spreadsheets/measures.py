"""Reads the further columns of a table of transitions as named measures."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.formats.spreadsheets.headings import COUNTER, Wanted, further, only_amount
from mdpkit.formats.spreadsheets.sheets import Sheet
from mdpkit.kernels.table import Array
from mdpkit.models.builders.packing import by_name
from mdpkit.models.measures import Objective

_WEIGHT = re.compile(r"(minimize|maximize) (.+)")  # the heading of a column whose one number is a measure's weight


class Amounts(NamedTuple):
    """What each transition pays."""

    payoffs: Array  # numbers, or records of measures
    minimize: bool | Objective
    notes: tuple[str, ...]


def weight_heading(objective: Objective, measure: str) -> str:
    return f"{'minimize' if objective.minimize else 'maximize'} {measure}"


def is_measure_heading(heading: str) -> bool:
    return heading == heading.strip() and not _WEIGHT.fullmatch(heading) and not COUNTER.fullmatch(heading)


def read_amounts(
    sheet: Sheet, wanted: Wanted, numbers: dict[str, Array], kept: Array | slice, pairs: Sequence[Array]
) -> Amounts:
    """From the `kept` rows, whose states and actions are `pairs`. `numbers` has the columns that were read already."""
    kind = next((name for name in wanted.one_of if name in sheet), None)
    own = {sheet.headings[kind]: numbers[kind][kept]} if kind else {}
    columns, causes = {}, []
    for heading in sheet.unused:
        if further(heading) in sheet and _begins_with_number(sheet, further(heading)):
            try:
                column = _numbers(sheet, further(heading), list(numbers))
                columns[heading] = (
                    column if _WEIGHT.fullmatch(heading) else _filled(sheet, heading, column, kept, pairs)
                )
            except ModelError as error:
                if not kind and wanted.kind_of(heading):
                    raise
                causes.append(f"{heading!r} is not read as a measure. {error}")
    unused = [heading for heading in sheet.unused if heading not in columns]
    objective = _pop_objective(columns)
    notes = [*sheet.notes_without(unused), *causes]
    if kind and not columns and not objective:
        return Amounts(numbers[kind][kept], kind == "cost", tuple(notes))
    if kind and not objective:
        objective = Objective(dict.fromkeys(own, 1), kind == "cost")
        notes.append(f"Columns read as measures, which count only where you name them: {', '.join(columns)}")
    if not objective and len(columns) < 2:
        only_amount(sheet.unused, wanted, "The header")  # says what is missing or in doubt
    return Amounts(by_name(own | columns), objective or False, tuple(notes))


def _begins_with_number(sheet: Sheet, name: str) -> bool:
    """A quick look, which spares reading a long column of text."""
    cells = sheet.cells[name]
    sample = cells if isinstance(cells, list) else cells.drop_null()[:1].to_pylist()
    text = next(filter(str.strip, map(str, sample)), "")
    return re.match(r"\W*(?:[A-Z]{3}\s*)?\d", text) is not None


def _numbers(sheet: Sheet, name: str, others: list[str]) -> Array:
    try:
        return sheet.numbers(name)[0]
    except ModelError:  # the other columns may show which mark is the decimal one
        return sheet.numbers(name, *others)[0]


def _filled(sheet: Sheet, heading: str, column: Array, kept: Array | slice, pairs: Sequence[Array]) -> Array:
    """An action whose cells are all empty pays 0. If only some are, the number could be for all its outcomes."""
    column = column[kept]
    if not (empty := column != column).any():
        return column
    keys = pairs[0].astype(np.int64) << 32 | pairs[1]
    if (doubtful := empty & np.isin(keys, keys[~empty])).any():
        place = sheet.place(np.arange(len(sheet))[kept][doubtful.argmax()])
        raise ModelError(f"{place}: the {heading} is missing. Fill it in for every outcome of the action, or write 0.")
    return np.where(empty, 0, column)


def _pop_objective(columns: dict[str, Array]) -> Objective | None:
    """Take out the columns that weigh measures, as `mk.save` writes them."""
    weights, senses = {}, set()
    for match in filter(None, map(_WEIGHT.fullmatch, list(columns))):
        column = columns.pop(match[0])
        if len(given := set(column[column == column].tolist())) != 1:
            raise ModelError(f"The column {match[0]!r} must hold one number, the weight of {match[2]!r}.")
        weights[match[2]] = given.pop()
        senses.add(match[1])
    if len(senses) > 1:
        raise ModelError("Some columns minimize and others maximize. Choose one word, and make some weights negative.")
    return Objective(weights, "minimize" in senses) if weights else None
