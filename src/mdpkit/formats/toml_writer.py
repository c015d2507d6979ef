"""Writes a model as a TOML file: as a grid if it is one, or else as a list of transitions."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.formats.documents import MAX_BYTES
from mdpkit.formats.numerals import format_number
from mdpkit.formats.stored_labels import stored
from mdpkit.formats.toml import VERSION
from mdpkit.models.grids.grid import build_grid
from mdpkit.models.mdp import MDP


def model_to_toml(mdp: MDP, description: str | None = None) -> str:
    """The text of a file that `mk.load` reads back as this model."""
    is_grid = mdp.recipe is not None and mdp.recipe.build is build_grid
    lines, size = [], 0
    for part in (_settings(mdp, description), _grid(mdp.parameters) if is_grid else _transitions(mdp)):
        for line in part:
            lines.append(line + "\n")
            if (size := size + len(line.encode(errors="replace")) + 1) > MAX_BYTES:
                raise ModelError(f"The model is over the limit of {MAX_BYTES >> 20} MiB for TOML. Save it as .npz.")
    return "".join(lines)


def _settings(mdp: MDP, description: str | None) -> Iterator[str]:
    yield f"version = {VERSION if mdp.measures or mdp.labels or mdp.axes or mdp.time_limit else 1}"
    if description:
        yield f"description = {_value(description)}"
    if mdp.discount is not None:
        yield f"discount = {_number(mdp.discount)}"
    if objective := mdp.objective:
        yield f"{'minimize' if objective.minimize else 'maximize'} = {_number(objective.weights)}"
    elif mdp.minimize and not mdp.measures:
        yield "minimize = true"
    start = [(_value(stored(state)), _number(weight)) for state, weight in (mdp.start or {}).items()]
    if len(start) == 1 and "fraction" not in start[0][0]:
        yield f"start = {start[0][0]}"
    elif start:
        yield "start = ["
        yield from (f"    {{ state = {state}, probability = {weight} }}," for state, weight in start)
        yield "]"
    if mdp.time_limit:
        yield f"step_limit = {mdp.time_limit}"
    if mdp.axes:
        yield f"axes = {_value(mdp.axes)}"
    for name, marks in mdp.labels.items():
        yield f"labels.{_key(name)} = {_value([stored(mdp.states[state]) for state in np.flatnonzero(marks).tolist()])}"
    yield ""


def _transitions(mdp: MDP) -> Iterator[str]:
    yield f"states = {_value([stored(state) for state in mdp.states])}"
    yield "transitions = ["
    yield f"    # state, action, next state, probability, {'measures' if mdp.measures else mdp.amount_name}"
    states, actions = ({label: _value(stored(label)) for label in labels} for labels in (mdp.states, mdp.action_labels))
    for state, action, target, probability, reward in _rows(mdp):
        yield f"    [{states[state]}, {actions[action]}, {states[target]}, {_number(probability)}, {_number(reward)}],"
    yield "]"


def _rows(mdp: MDP) -> Iterator[tuple[Any, ...]]:
    if not mdp.measures:
        yield from mdp.transitions(exact=mdp.checked.given is not None)
        return
    table, payoffs = mdp.as_given().numbers
    rows = np.repeat(np.arange(len(table.rewards)), np.diff(table.starts))
    owners, codes = table.owners(), mdp.action_codes()
    for entry, row in enumerate(rows.tolist()):
        paid = table.rewards.item(row) if payoffs is None else payoffs.item(entry)
        # The first row lists every measure, which keeps their order.
        amounts = {name: amount for name, amount in zip(mdp.measures, paid, strict=True) if amount or not entry}
        pair = mdp.states[owners.item(row)], mdp.action_labels[codes.item(row)]
        yield *pair, mdp.states[table.successors.item(entry)], table.probabilities.item(entry), amounts


def _grid(parameters: Mapping[str, Any]) -> Iterator[str]:
    yield "[grid]"
    if isinstance(plan := _drawn(parameters["map"]), str):
        yield 'map = """'
        yield from (_value(line.strip())[1:-1] for line in plan.strip().splitlines())
        yield '"""'
    else:
        yield f"map = {_value(plan)}"
    for key in ("success", "step_reward"):
        yield f"{key} = {_number(parameters[key])}"
    for key in ("terminal", "rewards"):
        if isinstance(given := parameters[key], Mapping):
            cells = {",".join(map(str, cell)) if isinstance(cell, tuple) else str(cell): given[cell] for cell in given}
            entries = ", ".join(f"{_key(cell)} = {_number(reward)}" for cell, reward in cells.items())
            if cells:
                yield f"{key} = {{ {entries} }}"
        elif given:
            yield f"{key} = {_value(given)}"
    for key in ("slip", "reward_on", "actions"):
        yield f"{key} = {_value(parameters[key])}"


def _drawn(plan: Any) -> Any:
    """A map of simple marks as text, which is easier to read and quicker to parse. Any other map is unchanged."""
    rows = plan.tolist() if isinstance(plan, np.ndarray) else plan
    if not all(isinstance(row, list | tuple) and len(row) > 1 for row in rows):
        return plan
    plain = all(re.fullmatch(r"\w+|[#.]", mark) for mark in {str(mark) for row in rows for mark in row})
    return "\n".join(" ".join(map(str, row)) for row in rows) if plain else plan


def _number(number: Any) -> str:
    if isinstance(number, Mapping):
        return f"{{ {', '.join(f'{_key(name)} = {_number(each)}' for name, each in number.items())} }}"
    text = format_number(number)
    return _value(text) if "/" in text else text


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _value(key)


def _value(value: Any) -> str:
    match value:
        case str() | bool():
            return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
        case np.ndarray() | np.generic():
            return _value(value.tolist())
        case int() | float():
            return repr(value)
        case dict():
            return f"{{ {', '.join(f'{key} = {_value(item)}' for key, item in value.items())} }}"
    return f"[{', '.join(map(_value, value))}]"
