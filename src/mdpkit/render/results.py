"""A solution as JSON or CSV, in pieces, or as a workbook, with a record for every state."""

import json
import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.formats.files import FilePath, replacing
from mdpkit.formats.numerals import format_floats
from mdpkit.formats.spreadsheets.cells import CHUNK, csv_cells, csv_lines
from mdpkit.kernels.table import Array, Number
from mdpkit.models.labels import Label
from mdpkit.planning.criteria.reach import ReachModel
from mdpkit.planning.limits.results import LimitedSolution
from mdpkit.planning.results.findings import with_probabilities
from mdpkit.render.facts import Facts, facts_of, losses

if TYPE_CHECKING:
    from mdpkit.planning.results.solution import Solution

Columns = Mapping[str, Array]  # over the states: labels under a name that ends in "action", and otherwise numbers


def columns_of(solution: "Solution", optimum: "Solution | None" = None) -> dict[str, Array]:
    """What is listed for each state; for an evaluated policy, beside the optimum."""
    columns = solution.columns()
    if optimum is not None:
        columns |= {
            "optimal_value": optimum.values,
            "optimal_action": optimum.policy,
            "loss": losses(solution, optimum),
        }
    return columns


def summary_of(solution: "Solution", optimum: "Solution | None" = None) -> dict[str, Any]:
    """What JSON says about the solution as a whole."""
    return summary_from(facts_of(solution, optimum), solution.mdp.terminal_states, _particulars(solution))


def summary_from(facts: Facts, ends: Sequence[Label], particulars: Mapping[str, Any] | None = None) -> dict[str, Any]:
    summary = {
        "criterion": facts.criterion,
        "objective": "minimize" if facts.minimize else "maximize",
        "discount": None if facts.discount is None else float(facts.discount),
        "horizon": facts.horizon,
        "method": facts.method,
        "iterations": facts.iterations,
        "note": facts.note,
        "error_bound": facts.error_bound,
        "start_value": facts.start_value,
    }
    if facts.start_value_within_limit is not None:
        summary |= {"time_limit": facts.time_limit, "start_value_within_limit": facts.start_value_within_limit}
    if facts.loss:
        summary["optimal_start_value"] = facts.loss.optimal_start_value
    summary |= particulars or {}
    if facts.model_notes:
        summary["model_notes"] = facts.model_notes
    return summary | {"terminal_states": ends}


def _particulars(solution: "Solution") -> dict[str, Any]:
    """What only some questions have: sets to reach, measures, limits and random choices."""
    summary: dict[str, Any] = {}
    if isinstance(mdp := solution.mdp, ReachModel):
        for name, marks in (("reach", mdp.goal), ("avoid", mdp.avoided)):
            summary[name] = [mdp.states[state] for state in np.flatnonzero(marks).tolist()]
    if solution.criterion == "discounted" and (interest := getattr(mdp, "interest", None)):  # `discount` is per tick
        summary["interest"] = float(interest)
    if solution.mdp.measures:
        summary["weights"] = solution.mdp.objective and solution.mdp.objective.weights
        summary["measures"] = solution.measures
    if isinstance(solution, LimitedSolution):
        summary |= {**solution.asked, "shadow_prices": solution.shadow_prices}
        summary["deterministic_measures"] = solution.deterministic and solution.deterministic.measures
    if solution.needs_probabilities:
        summary["randomized"] = list(_random_choices(solution))
    return summary


def _random_choices(solution: "Solution") -> Iterator[dict[str, Any]]:
    """A record for each action of each state that has several; with a horizon, at each stage."""
    for stage in [*map(solution.at, sorted(solution.followed_policy.chances, reverse=True))] or [solution]:
        when = {"decisions_left": stage.horizon} if solution.varies else {}
        states, columns = with_probabilities(stage, {})
        counts = Counter(states)
        for state, action, chance in zip(states, *(column.tolist() for column in columns.values()), strict=True):
            if counts[state] > 1:
                yield {**when, "state": state, "action": action, "probability": chance}


def as_json(summary: Mapping[str, Any], records: Iterable[str]) -> Iterator[str]:
    """One JSON object: the summary, then the pieces from `json_records` as its "states"."""
    yield "{\n"
    yield from (f'  "{key}": {json_text(value)},\n' for key, value in summary.items())
    yield '  "states": ['
    yield from records
    yield "\n  ]\n}\n"


def json_records(states: Iterable[Label], columns: Columns, first: bool = True) -> Iterator[str]:
    """A line for each state. Unless they are the `first` of the list, they begin with a comma."""
    template = "\n    {" + ", ".join(f'"{name}": %s' for name in ("state", *columns)) + "}"
    for labels, block in _blocks(states, columns):
        texts = [_json_labels(labels)]
        for name, column in block.items():
            texts.append(_each_once(column, json_text) if name.endswith("action") else _json_numbers(column))
        yield ("" if first else ",") + ",".join(map(template.__mod__, zip(*texts, strict=True)))
        first = False


def csv_header(columns: Iterable[str]) -> str:
    return ",".join(["state", *columns]) + "\n"


def csv_records(states: Iterable[Label], columns: Columns) -> Iterator[str]:
    """A line for each state. A terminal state's action is empty."""
    for labels, block in _blocks(states, columns):
        texts = [csv_cells(list(map(str, labels)))]
        for name, column in block.items():
            texts.append(_each_once(column, _csv_action) if name.endswith("action") else _numerals(column))
        yield from csv_lines(texts)


def save_workbook(path: FilePath, states: Collection[Label], columns: Columns) -> None:
    """A row for each state. Labels, fractions and infinities are text."""
    from mdpkit.formats.spreadsheets.workbook import write_workbook

    check_fits_workbook(len(states))
    cells = [
        map(_action_text if name.endswith("action") else _workbook_number, column.tolist())
        for name, column in columns.items()
    ]
    with replacing(path) as draft:
        write_workbook(draft, ["state", *columns], zip(map(str, states), *cells, strict=True))


def check_fits_workbook(n_states: int) -> None:
    from mdpkit.formats.spreadsheets.workbook import MAX_ROWS

    if n_states >= MAX_ROWS:
        raise ModelError(f"A workbook holds at most {MAX_ROWS:,} rows. Write this solution as .csv or .json.")


def numeral(number: Number) -> str:
    """A float with all its digits, or a fraction of any length."""
    if isinstance(number, float):
        return repr(float(number))
    top, bottom = (Decimal(part) for part in number.as_integer_ratio())  # `str` refuses a very long integer
    return f"{top}" if bottom == 1 else f"{top}/{bottom}"


def _blocks(states: Iterable[Label], columns: Columns) -> Iterator[tuple[list[Label], Columns]]:
    labels, first = iter(states), 0
    while block := list(islice(labels, CHUNK)):
        yield block, {name: column[first : first + CHUNK] for name, column in columns.items()}
        first += CHUNK


def _numerals(column: Array) -> list[str]:
    return list(map(numeral, column.tolist())) if column.dtype.hasobject else format_floats(column)


def _json_numbers(column: Array) -> list[str]:
    texts = _numerals(column)
    for position in range(len(texts)) if column.dtype.hasobject else np.flatnonzero(~np.isfinite(column)).tolist():
        texts[position] = f'"{texts[position]}"'
    return texts


def _each_once(column: Array, text: Any) -> list[str]:
    labels = column.tolist()
    return list(map({label: text(label) for label in set(labels)}.__getitem__, labels))


def _action_text(action: Label) -> str:
    return "" if action is None else str(action)


def _workbook_number(number: Number) -> str | float:
    return number if isinstance(number, float) and math.isfinite(number) else numeral(number)


def _csv_action(action: Label) -> str:
    return "" if action is None else csv_cells([str(action)])[0]


def _json_labels(labels: list[Label]) -> Sequence[str]:
    """One call of the encoder is many times quicker than one for each label. Its text is cut at nulls between them."""
    spaced: list[Label] = [None] * (2 * len(labels) - 1)
    spaced[::2] = labels
    with suppress(TypeError, ValueError):
        texts = json.dumps(spaced, ensure_ascii=False, allow_nan=False, check_circular=False)[1:-1].split(", null, ")
        if len(texts) == len(labels):
            return texts
    return list(map(json_text, labels))


def json_text(value: Any) -> str:
    return json.dumps(_plain(value), ensure_ascii=False)


def _plain(value: Any) -> Any:
    """Fractions, infinities and whatever else JSON lacks become strings."""
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, np.generic):
        return _plain(value.item())
    if isinstance(value, Fraction) or (isinstance(value, float) and not math.isfinite(value)):
        return numeral(value)
    return value if value is None or isinstance(value, str | int | float) else str(value)
