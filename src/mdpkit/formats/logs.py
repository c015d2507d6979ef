"""Reads a log: records of what was done in which state, and of what followed."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mdpkit.errors import ModelError, check_choice
from mdpkit.formats.spreadsheets.columns import Column
from mdpkit.formats.spreadsheets.headings import Wanted, how_to_name
from mdpkit.formats.spreadsheets.reader import read_sheet
from mdpkit.formats.spreadsheets.sheets import Sheet
from mdpkit.formats.times import ORDERS, read_times
from mdpkit.kernels.table import INDEX, Array, ranks
from mdpkit.models.builders.packing import check_number
from mdpkit.models.labels import Labels

UNITS = "unit episode trajectory patient subject customer user machine asset vehicle bus device item case person"
LOG = Wanted(
    ("state", "action"),
    ("next_state", "unit", "time", "done"),
    one_of=("reward", "cost"),
    headings={
        "state": "condition status",
        "action": "treatment intervention",
        "next_state": "nextcondition nextstatus",
        "unit": " ".join(f"{unit} {unit}id" for unit in UNITS.split()) + " id",
        "time": "timestamp datetime date inspectiondate visitdate t step timestep period visit day week month year",
    },
)
MISSING = ("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "<NA>")
NO_STATE = -1  # follows a unit's last row
ENDED = -2  # follows a row that is marked as done and names no next state


class Log(NamedTuple):
    """The rows of a log, with labels given by position. Where rows were paired, they are in order of unit and time."""

    states: Labels
    actions: Labels
    sources: Array
    choices: Array  # one past the last action, where a unit's last row has none
    amounts: Array  # rewards or costs, NaN where a unit's last row has none
    successors: Array  # a state, `NO_STATE` or `ENDED`
    done: Array
    units: Array | None
    firsts: Array | None  # the first row of each unit
    are_costs: bool
    notes: tuple[str, ...]


def read_log(
    source: Any,
    columns: Mapping[str, Any] | None = None,
    encoding: str = "utf-8",
    sheet_name: str | None = None,
    date_order: str | None = None,
    max_gap: float | None = None,
) -> Log:
    """From a file, a frame, a mapping of columns, or rows. A column that `columns` names as `None` is not used."""
    if date_order is not None:
        check_choice("date_order", date_order, ORDERS)
    absent = [name for name in ("unit", "time") if isinstance(columns, Mapping) and columns.get(name, "") is None]
    if columns and absent:
        columns = {name: heading for name, heading in columns.items() if name not in absent}
    wanted = LOG._replace(optional=tuple(name for name in LOG.optional if name not in absent))
    sheet = read_sheet(_as_table(source), wanted, encoding, sheet_name, columns)
    if "next_state" not in sheet:
        _check_can_pair(sheet, absent)
    return _log_of(sheet, date_order, None if max_gap is None else float(check_number("max_gap", max_gap)))


def _as_table(source: Any) -> Any:
    """Rows as a mapping of columns. Files and frames stay as they are."""
    if isinstance(source, str | Mapping) or hasattr(source, "columns") or not isinstance(source, Iterable):
        return source
    if isinstance(source, np.ndarray) and source.dtype.names:
        return {name: source[name] for name in source.dtype.names}
    rows = source if isinstance(source, np.ndarray) else list(source)
    if not len(rows):
        raise ModelError("The log has no records.")
    if isinstance(rows[0], Mapping):
        return {name: _packed([row.get(name) for row in rows]) for name in rows[0]}
    width = _width(rows)
    cells = (
        list(rows.T) if isinstance(rows, np.ndarray) else [_packed([row[at] for row in rows]) for at in range(width)]
    )
    if width == 4 or isinstance(cells[4][0], bool | np.bool_):
        return dict(zip(("state", "action", "reward", "next_state", "done"), cells, strict=False))
    return dict(zip(("unit", "time", "state", "action", "reward"), cells, strict=True))


def _packed(cells: list[Any]) -> Any:
    """A column of plain numbers as an array, which is read many times quicker."""
    return np.array(cells) if set(map(type, cells)) <= {int, float, np.int64, np.float64} else cells


def _width(rows: Any) -> int:
    if isinstance(rows, list) and set(map(type, rows)) <= {tuple, list} and set(map(len, rows)) in ({4}, {5}):
        return len(rows[0])
    rows = rows[:1] if isinstance(rows, np.ndarray) and rows.ndim == 2 else rows
    for number, row in enumerate(rows, 1):
        if isinstance(row, str) or not isinstance(row, Sequence | np.ndarray) or len(row) not in (4, 5):
            forms = "(state, action, reward, next_state) or (unit, time, state, action, reward)"
            raise ModelError(f"Row {number} must be {forms}, not {row!r}.")
        if len(row) != len(rows[0]):
            raise ModelError(f"Row {number} has {len(row)} items, but the first row has {len(rows[0])}.")
    return len(rows[0])


def _check_can_pair(sheet: Sheet, absent: Sequence[str]) -> None:
    """Rows paired across units, or out of order, would give a wrong model. So no column may be one that was missed."""
    missing = [name for name in ("unit", "time") if name not in sheet and name not in absent]
    if len(missing) == 2:
        raise ModelError(
            "A log needs a column next_state, or else the columns unit and time by which to pair its rows. For another"
            f" heading, use {how_to_name('next_state', 'HEADING')}."
        )
    if missing and sheet.unused:
        name = missing[0]
        raise ModelError(
            f"Rows are paired by unit and time, but no column is known as the {name}. If it is {sheet.unused[0]!r}, use"
            f" {how_to_name(name, sheet.unused[0])}. If there is none, use --set columns.{name}=none (in Python, None)."
        )


def _log_of(sheet: Sheet, date_order: str | None, max_gap: float | None) -> Log:
    amount, pairing = "cost" if "cost" in sheet else "reward", "next_state" not in sheet
    with sheet.meanwhile(lambda: sheet.numbers(amount)) as read_amounts:
        state, *target = sheet.labels("state") if pairing else sheet.labels("state", "next_state")
        (action,), unit = sheet.labels("action"), sheet.labels("unit") if "unit" in sheet else []
        amounts = read_amounts()[0].astype(float, copy=False)
    sheet.check_spelling("state", state, *target)
    sheet.check_spelling("action", action)
    done = sheet.flags("done") if "done" in sheet else np.zeros(len(sheet), bool)
    times = read_times(sheet, "time", date_order) if "time" in sheet and (pairing or unit) else {}

    given = {"action": action.filled(), amount: ~np.isnan(amounts)}
    needed = {"state": state.filled()}
    if unit:
        needed["unit"] = unit[0].filled()
    if times:
        needed["time"] = ~np.isnan(next(iter(times.values())))
    if pairing:
        needed["row"] = needed["state"] | given["action"] | given[amount]  # a last row needs no action or amount
    else:
        needed |= given | {"next_state": _known(target[0], state) | done}
    rows = np.flatnonzero(sheet.complete(needed, _advice))
    if not len(rows):
        raise ModelError("The log has no records.")
    if np.isinf(amounts).any():
        raise ModelError(f"{sheet.place(np.isinf(amounts).argmax())}: the {amount} must be finite.")

    (states, positions), (actions, codes) = _in_order(state, "state"), _in_order(action, "action")
    units, notes = unit[0].codes if unit else np.zeros(len(sheet), INDEX), sheet.notes
    if pairing:
        rows, follows, remarks = _paired(sheet, rows, units, times, max_gap)
        successors = np.where(follows, np.roll(positions[state.codes[rows]], -1), NO_STATE)
        successors[done[rows]], notes = ENDED, notes + remarks
        for name, filled in given.items():
            if (empty := ~filled[rows] & (successors != NO_STATE)).any():
                raise ModelError(f"{sheet.place(rows[empty].min())}: the {name} is missing.")
    else:
        successors = np.where(_known(target[0], state), positions[target[0].codes], ENDED)[rows]
    units = units[rows]
    firsts = _first_rows(units, next(iter(times.values()))[rows] if times else rows) if unit else None
    arrays = positions[state.codes[rows]], codes[action.codes[rows]], amounts[rows], successors, done[rows]
    return Log(states, actions, *arrays, units if unit else None, firsts, amount == "cost", notes)


def _known(target: Column, state: Column) -> Array:
    """Whether each row gives a next state. R and others write NA where there is none."""
    blanks = [code for code, cell in enumerate(target.cells) if cell in MISSING and code not in state.codes]
    return target.filled() & ~np.isin(target.codes, blanks)


def _advice(empty: list[str]) -> str:
    if empty != ["next_state"]:
        return ""
    return " If the episode ended there, say so in a column done. If the log merely stops, leave the row out."


def _in_order(column: Column, kind: str) -> tuple[Labels, Array]:
    """A column's labels, rising if they are numbers, and the position of each code. The empty cell comes last."""
    labels = column.labels
    try:
        order = np.argsort([float(label) for label in labels], kind="stable")
    except (TypeError, ValueError):
        order = np.arange(len(labels))
    return Labels(tuple(labels[at] for at in order), kind), np.append(ranks(order), len(labels)).astype(np.int32)


def _first_rows(units: Array, times: Array) -> Array:
    earliest = np.full(int(units.max()) + 1, np.inf)
    np.minimum.at(earliest, units, times.astype(float, copy=False))
    candidates = np.flatnonzero(times == earliest[units])
    return candidates[np.unique(units[candidates], return_index=True)[1]]


def _paired(
    sheet: Sheet, rows: Array, units: Array, readings: Mapping[str, Array], max_gap: float | None
) -> tuple[Array, Array, tuple[str, ...]]:
    """The rows by unit and time, whether each is followed by its next state, and notes."""
    candidates = list(readings.values()) or [np.arange(len(sheet), dtype=float)]
    rows = rows[_by_unit_and_time(units[rows], candidates[0][rows])]
    follows = np.append(np.diff(units[rows]) == 0, False)
    gaps = [np.where(follows, np.diff(days[rows], append=0), np.nan) for days in candidates]
    if (same := gaps[0] == 0).any():
        advice = "" if "unit" in sheet else f" If they are of two units, use {how_to_name('unit', 'HEADING')}."
        if sheet.typed and sheet.headings.get("unit") == "unit":
            advice = " If these are rows of (state, action, reward, next_state, done), give done as True or False."
        place = sheet.place(*rows[same.argmax() :][:2])
        raise ModelError(f"{place}: one unit has two records at the same time, so their order is not known.{advice}")
    limit = np.inf if max_gap is None else max_gap
    for other in gaps[1:]:
        if (differs := (other < 0) | ((other > limit) != (gaps[0] > limit))).any():
            raise ModelError(
                f"{sheet.place(*rows[differs.argmax() :][:2])}: these dates can be read in more than one way. Say"
                f" which with --date-order {' or '.join(readings)} (in Python, date_order=)."
            )
    notes = _about_gaps(gaps[0][follows], max_gap) if readings and follows.any() else ()
    return rows, follows & ~(gaps[0] > limit), notes


def _by_unit_and_time(units: Array, times: Array) -> Array:
    order = np.argsort(units, kind="stable")
    if ((np.diff(times[order]) >= 0) | (np.diff(units[order]) != 0)).all():  # most logs are written in time order
        return order
    by_time = np.argsort(times)
    keys = units[by_time].astype(np.int64) << 32 | np.arange(len(units))  # sorting numbers is quicker than `lexsort`
    return np.asarray(by_time[np.sort(keys) & (2**32 - 1)])


def _about_gaps(gaps: Array, max_gap: float | None) -> tuple[str, ...]:
    if max_gap is not None:
        return (f"Pairs of rows left out, as more than {max_gap:g} apart: {np.count_nonzero(gaps > max_gap):,}",)
    usual = np.median(gaps[:100_000])
    if not (long := np.count_nonzero(gaps > 1.75 * usual)):
        return ()
    return (f"Steps much longer than the usual {usual:g}: {long:,}. Each counts as one step, unless max_gap is set",)
