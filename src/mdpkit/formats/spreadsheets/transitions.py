"""Makes a model of a table that has a row for each transition."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.formats.files import FilePath, naming
from mdpkit.formats.logs import LOG
from mdpkit.formats.spreadsheets.columns import Column
from mdpkit.formats.spreadsheets.headings import NoHeaderError, Wanted
from mdpkit.formats.spreadsheets.matrices import has_matrices, sheet_from_matrices
from mdpkit.formats.spreadsheets.measures import read_amounts
from mdpkit.formats.spreadsheets.rates import with_running
from mdpkit.formats.spreadsheets.reader import read_sheet
from mdpkit.formats.spreadsheets.saved import could_be_saved
from mdpkit.formats.spreadsheets.sheets import ERRORS, Sheet
from mdpkit.formats.spreadsheets.stages import read_stages
from mdpkit.formats.spreadsheets.workbook import find_table, read_worksheets
from mdpkit.kernels.table import Array, boundaries
from mdpkit.models.builders.packing import COLUMNS, Parts, pack_outcomes
from mdpkit.models.labels import Labels, end_label
from mdpkit.models.mdp import MDP
from mdpkit.models.rates import rate_model
from mdpkit.models.spelling import Slip, find_slips

MOST_DOUBTS = 10  # about labels, in the notes of a saved table
SETTINGS = ("discount_factor", "start_probability", "step_limit", "interest")  # about the whole model, so mostly empty
TRANSITIONS = Wanted(COLUMNS[:4], ("done", "stage", *SETTINGS[:3]), one_of=("reward", "cost"), measures=True)
RATES = TRANSITIONS._replace(
    required=(*COLUMNS[:3], "rate"),
    optional=("done", "stage", "start_probability", "interest"),
    headings={"rate": "rates transitionrate intensity", "interest": "interestrate"},
)
IS_LOG = "This looks like a log of records, which `mdpkit estimate` (in Python, mk.estimate) reads. If it is a model:"


def read_table_model(path: FilePath, encoding: str, sheet: str | None, columns: Any) -> MDP:
    """The model in a table of probabilities or of rates, or in a workbook that has a matrix for each action instead."""
    worksheets = read_worksheets(path, sheet) if Path(path).suffix.lower() == ".xlsx" else None

    def read(wanted: Wanted) -> Sheet:
        return read_sheet(path, wanted, encoding) if worksheets is None else find_table(worksheets, wanted)

    if isinstance(columns, Mapping) and "rate" in columns:
        return model_from_sheet(read(RATES.naming(columns)))
    wanted = TRANSITIONS.naming(columns)
    try:
        table = read(wanted)
    except NoHeaderError as error:
        if worksheets is not None and has_matrices(worksheets):
            return model_from_sheet(sheet_from_matrices(worksheets, wanted))
        try:
            table = read(RATES._replace(named=wanted.named))
        except NoHeaderError:
            raise ModelError(f"{IS_LOG} {error}" if _is_log(read) else str(error)) from None
    return model_from_sheet(table)


def _is_log(read: Callable[[Wanted], Sheet]) -> bool:
    try:
        log = read(LOG._replace(one_of=()))
    except ModelError:
        return False
    return any(name in log for name in ("next_state", "unit", "time"))


def model_from_sheet(sheet: Sheet) -> MDP:
    try:
        return _model_from_sheet(sheet)
    except ModelError:
        if not could_be_saved(sheet):
            raise
    return _model_from_sheet(replace(sheet, is_saved=True))


def _model_from_sheet(sheet: Sheet) -> MDP:
    if "rate" in sheet and "stage" in sheet:
        raise ModelError("A table of rates cannot have stages. Keep one stage's rows, and remove the column stage.")
    numeric = [name for name in ("probability", "rate", *TRANSITIONS.one_of, *SETTINGS) if name in sheet]
    with sheet.meanwhile(lambda: (sheet.labels("action"), sheet.numbers(*numeric))) as read_others:
        state, target = sheet.labels("state", "next_state")
        (action,), columns = read_others()
    numbers = dict(zip(numeric, columns, strict=True))
    done = sheet.flags("done") if "done" in sheet else np.zeros(len(sheet), bool)

    filled = {"action": action.filled(), "next_state": target.filled() | done}
    filled |= {name: numbers[name] == numbers[name] for name in numeric if name not in SETTINGS}
    alone = state.filled() & ~np.logical_or.reduce(list(filled.values()))  # a row with just a state declares it
    is_transition = sheet.complete({"state": state.filled() & ~alone, **filled}, _advice)
    if not state.filled().any():
        raise ModelError("There are no rows under the header.")
    kept = slice(None) if is_transition.all() else is_transition

    start = _start(sheet, state.cells, state.codes, numbers.get("start_probability"))
    states, sources, targets, declared = _states(state, target, kept, done[kept], alone, _footer(alone, is_transition))
    labels, actions = (states, Labels(action.labels, "action")), action.codes[kept]
    amounts = read_amounts(sheet, TRANSITIONS, numbers, kept, (sources, actions))
    moves = _Moves(np.flatnonzero(is_transition), sources, actions, targets, numbers[numeric[0]][kept], amounts.payoffs)
    discount, steps = _setting(sheet, numbers, "discount_factor"), _step_limit(_setting(sheet, numbers, "step_limit"))

    def model(moves: _Moves) -> MDP:
        return MDP(moves.parts(sheet, labels, amounts.notes), discount, start, amounts.minimize, time_limit=steps)

    if "rate" in sheet:
        sheet.check_spelling("action", action)  # rates have no sum that would show a slip
        firsts, amounts = with_running(amounts, sheet, RATES, moves.pairs, moves.rows)
        parts = moves.staying(firsts, amounts.payoffs).parts(sheet, labels, amounts.notes)
        mdp = rate_model(parts, _setting(sheet, numbers, "interest"), start, amounts.minimize)
    elif "stage" in sheet:
        names, holding = read_stages(sheet, moves.rows, moves.pairs)
        mdp = _by_stage(sheet, states, names, [moves.at(each) for each in holding], model)
    else:
        mdp = model(moves)
    slips = find_slips(_whole(labels, moves) if mdp.stages else mdp, declared)
    if sheet.is_saved:
        return _as_saved(mdp, sheet, moves, list(slips))
    if slip := next(slips, None):
        raise ModelError(_about_slip(slip, sheet, moves))
    return mdp


def _states(
    state: Column, target: Column, kept: Array | slice, done: Array, alone: Array, footer: Array
) -> tuple[Labels, Array, Array, Array]:
    """The states; the positions among them of each kept row's state and next state; and those that are declared."""
    sources, targets, end = state.codes[kept], target.codes[kept], len(state.labels)
    if done.any():
        targets = _ended(sources, targets, done, end)
    is_state = np.zeros(end + 1, bool)
    is_state[sources] = is_state[targets] = is_state[state.codes[alone & ~footer]] = True
    declared = np.append(state.codes[alone], [end])
    declared = declared[is_state[declared]]
    if not is_state[:-1].all():
        positions = boundaries(is_state)
        sources, targets, declared = positions[sources], positions[targets], positions[declared]
    labels = (*state.labels, end_label(state.labels) if is_state[end] else None)
    return Labels(tuple(compress(labels, is_state))), sources, targets, declared


def _about_slip(slip: Slip, sheet: Sheet, moves: "_Moves") -> str:
    row = sheet.place(moves.rows[((moves.sources == slip.position) | (moves.targets == slip.position)).argmax()])
    return f"{row}: the {slip}. Correct it or, if it is meant, add a row with just that state filled in."


def _as_saved(mdp: MDP, sheet: Sheet, moves: "_Moves", slips: list[Slip]) -> MDP:
    """A saved table must open. But a person may have typed the same text, so with a likely slip it is not solved."""
    if slip := next((each for each in slips if each.is_same_text), None):  # `mk.save` has always declared these
        raise ModelError(_about_slip(slip, sheet, moves))
    notes = [f"The {slip}" for slip in slips]
    notes += [f"{error} is read as a label" for error in sorted(ERRORS & {*mdp.states, *mdp.action_labels})]
    parts = moves.parts(sheet, (mdp.states, mdp.action_labels), tuple(notes[:MOST_DOUBTS]))
    return MDP(parts._replace(slip=_about_slip(slips[0], sheet, moves) if slips else ""), minimize=mdp.minimize)


class _Moves(NamedTuple):
    """Some transitions, with their rows in the sheet."""

    rows: Array
    sources: Array
    actions: Array
    targets: Array
    weights: Array  # probabilities or rates
    payoffs: Array

    @property
    def pairs(self) -> Array:
        return np.asarray(self.sources.astype(np.int64) << 32 | self.actions)

    def at(self, positions: Array) -> "_Moves":
        return _Moves(*(column[positions] for column in self))

    def staying(self, firsts: Array, payoffs: Array) -> "_Moves":
        """With a jump of rate 1 that changes nothing for each of these rows. It pays what is paid per unit of time."""
        added = self.at(firsts)._replace(targets=self.sources[firsts], weights=np.ones(len(firsts)))
        return _Moves(*map(np.concatenate, zip(self, added, strict=True)))._replace(payoffs=payoffs)

    def parts(self, sheet: Sheet, labels: tuple[Labels, Labels], notes: tuple[str, ...]) -> Parts:
        def origin(state: int, action: int) -> str:
            return sheet.place(*self.rows[(self.sources == state) & (self.actions == action)])

        return pack_outcomes(*labels, *self[1:])._replace(origin=origin, notes=notes)


def _by_stage(
    sheet: Sheet, states: Labels, names: Sequence[Any], stages: list[_Moves], model: Callable[[_Moves], MDP]
) -> MDP:
    acting = [np.bincount(moves.sources, minlength=len(states)) > 0 for moves in stages]
    ever = np.logical_or.reduce(acting)
    for name, moves, acts in zip(names[1:], stages, acting[1:], strict=False):
        if (lost := (ever & ~acts)[moves.targets]).any():  # it would be a free exit
            raise ModelError(
                f"{sheet.place(moves.rows[lost.argmax()])} leads to the state {states[moves.targets[lost.argmax()]]!r},"
                f" which has rows for other stages but none for the next one, {name}."
            )
    models = {}
    for name, moves in zip(names, stages, strict=True):
        with naming(f"Stage {name}"):
            models[name] = model(moves)
    return MDP.from_stages(names, models.__getitem__)


def _whole(labels: tuple[Labels, Labels], moves: _Moves) -> MDP:
    """A model with the moves of all stages, in which to look for mistyped states."""
    _, pairs, counts = np.unique(moves.pairs, return_inverse=True, return_counts=True)
    return MDP(pack_outcomes(*labels, *moves[1:4], 1 / counts[pairs], np.zeros(len(pairs))))


def _ended(sources: Array, targets: Array, done: Array, end: int) -> Array:
    """The next states, with `end` wherever the episode ends in a state from which it could otherwise go on."""
    has_actions = np.zeros(end + 1, bool)
    has_actions[sources] = True
    return np.where(done & has_actions[targets], end, targets).astype(targets.dtype)


def _footer(alone: Array, is_transition: Array) -> Array:
    """Whether each row lies under the last transition, past an empty row. Text there is a note, not a state."""
    footer = np.zeros(len(alone), bool)
    if is_transition.any():
        under = len(alone) - int(is_transition[::-1].argmax())
        footer[under:] = np.logical_or.accumulate(~alone[under:])
    return footer


def _advice(empty: list[str]) -> str:
    """What to do about the first of a row's empty cells."""
    if "action" in empty and "next_state" in empty:
        return " If this is a row of totals, delete it."
    if (name := empty[0]) in TRANSITIONS.one_of:
        return f" Every outcome needs one: repeat the action's {name} in each of its rows, or write 0 if there is none."
    return " Repeat it in every row that it applies to." if name in ("state", "action") else ""


def _setting(sheet: Sheet, numbers: dict[str, Array], name: str) -> Any:
    """The number in a column that gives one for the whole model, in any of its rows."""
    if name not in numbers or not len(given := np.flatnonzero(numbers[name] == numbers[name])):
        return None
    values = numbers[name][given]
    if (differs := values != values[0]).any():
        raise ModelError(f"{sheet.place(given[0], given[differs.argmax()])}: a model has only one {name}.")
    return values.item(0)


def _step_limit(steps: Any) -> int | None:
    if steps is not None and (steps < 1 or steps % 1):
        raise ModelError(f"The step_limit must be a whole number from 1 up, not {steps}.")
    return None if steps is None else int(steps)


def _start(sheet: Sheet, labels: list[Any], codes: Array, weights: Array | None) -> dict[Any, Any] | None:
    """The probability of starting in each state, from any of that state's rows."""
    if weights is None:
        return None
    start: dict[Any, Any] = {}
    for row in np.flatnonzero(weights == weights).tolist():
        if (state := labels[codes[row]]) == "":
            raise ModelError(f"{sheet.place(row)}: the start_probability has no state.")
        if start.setdefault(state, weights.item(row)) != weights[row]:
            raise ModelError(f"{sheet.place(row)}: state {state!r} has another start_probability in an earlier row.")
    return start or None
