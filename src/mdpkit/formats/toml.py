"""Reads a model from a TOML document: a grid, a list of transitions or a chain of histories."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

from mdpkit.errors import ModelError
from mdpkit.formats.documents import check_keys
from mdpkit.formats.files import check_version, naming
from mdpkit.formats.formulas import number
from mdpkit.formats.numerals import shortened
from mdpkit.formats.stored_labels import restored
from mdpkit.models.builders.histories import histories
from mdpkit.models.builders.packing import COLUMNS, check_flag, check_number
from mdpkit.models.grids.grid import build_grid, grid
from mdpkit.models.mdp import MDP
from mdpkit.models.measures import SENSES, chosen_objective
from mdpkit.models.recipe import Recipe

VERSION = 2  # adds measures, labels, axes and the step limit; a model without them is written as version 1

_COMMON = ("version", "description", "discount", "start", "labels", "axes", "step_limit", "exercise", "vary")
_KINDS = {"grid": SENSES, "transitions": (*SENSES, "states", "parameters"), "histories": ()}


def model_from_document(document: Mapping[str, Any], changes: Mapping[str, Any] | None = None) -> MDP:
    """The model in a parsed document, with the changes that `MDP.with_parameters` takes."""
    kind = _kind(document)
    named = chosen_objective(document)
    check_flag("minimize", "minimize" in named or document.get("minimize", False))
    if "maximize" in document and "maximize" not in named:
        raise ModelError("maximize names a measure. Plain rewards are maximised unless minimize = true.")
    document = {key: value for key, value in document.items() if key not in named}
    recipe = {"grid": _grid, "transitions": _transitions, "histories": _histories}[kind](document)
    start = document.get("start", document["grid"].get("start") if kind == "grid" else None)
    with naming("discount"):
        discount = number(document["discount"]) if "discount" in document else None
    with naming("start"):
        start = None if start is None else _start(start)
    given = {name: value for name, value in (changes or {}).items() if value is not None}
    objective = {sense: _amount(value) if isinstance(value, dict) else value for sense, value in named.items()}
    objective = {} if chosen_objective(given) else objective
    mdp = recipe.make({"discount": discount, "start": start, **objective, **given})
    if not isinstance(axes := document.get("axes", []), list):
        raise ModelError(f'axes must be a list of names, as in ["stock", "day"], not {shortened(axes)}.')
    mdp = mdp.with_axes(*(axes or mdp.axes)).with_time_limit(document.get("step_limit"))
    with naming("labels"):
        return mdp.with_labels(**_state_sets(document.get("labels", {})))


def _state_sets(labels: Any) -> dict[str, list[Any]]:
    if not isinstance(labels, Mapping) or not all(isinstance(states, list) for states in labels.values()):
        raise ModelError('Expected a list of states for each name, as in { goal = ["a", "b"] }.')
    return {name: [restored(state) for state in states] for name, states in labels.items()}


def _amount(value: Any, read: Callable[[Any], Any] = number) -> Any:
    """A number, or a table with a number for each measure."""
    return {name: read(each) for name, each in value.items()} if isinstance(value, Mapping) else read(value)


def _kind(document: Mapping[str, Any]) -> str:
    check_version(document.get("version", VERSION), VERSION)
    if others := {"decision", "descent"} & set(document):
        raise ModelError(f"This is a {min(others)} problem, not a Markov decision process. Use `mdpkit explain`.")
    for table in ("grid", "histories", "parameters"):
        for key in ("discount", *SENSES, "transitions"):
            if isinstance(document.get(table), Mapping) and key in document[table]:
                raise ModelError(f"{key} belongs at the top of the file, above [{table}].")
    kinds = [kind for kind in _KINDS if kind in document]
    check_keys(document, [*_COMMON, *_KINDS, *_KINDS[kinds[0] if kinds else "transitions"]])
    if len(kinds) != 1:
        raise ModelError("A model file must have exactly one of a [grid], a list of transitions or [histories].")
    return kinds[0]


def _grid(document: Mapping[str, Any]) -> Recipe[MDP]:
    defaults: dict[str, Any] = dict(Recipe.of(grid).parameters) | {
        "terminal": {},
        "rewards": {},
        "minimize": document.get("minimize", False),
    }
    table = document["grid"]
    check_keys(table, [key for key in defaults if key not in ("discount", "minimize")], ["map"], "[grid]")
    if "start" in table and "start" in document:
        raise ModelError("start is given twice: at the top of the file and in [grid].")
    parameters = {key: value for key, value in (defaults | dict(table)).items() if key not in ("discount", "start")}
    for key in ("success", "step_reward", "terminal", "rewards"):
        with naming(key):
            if isinstance(value := parameters[key], Mapping):
                parameters[key] = {cell: _amount(reward) for cell, reward in value.items()}
            elif key in ("success", "step_reward"):
                parameters[key] = number(value)
    return Recipe(build_grid, parameters)


def _histories(document: Mapping[str, Any]) -> Recipe[MDP]:
    check_keys(document["histories"], defaults := dict(Recipe.of(histories).parameters), where="[histories]")
    with naming("[histories]"):
        return Recipe(histories, defaults | {key: number(value) for key, value in document["histories"].items()})


def _transitions(document: Mapping[str, Any]) -> Recipe[MDP]:
    parameters = document.get("parameters", {})
    if not isinstance(parameters, Mapping) or "start" in parameters:
        raise ModelError("[parameters] must be a table of numbers, with start above it at the top of the file.")
    for key in ("transitions", "states"):
        if not isinstance(document.get(key, []), list):
            raise ModelError(f"{key} must be a list, not {shortened(document[key])}.")
    with naming("[parameters]"):
        return Recipe(partial(_build_listed, document), {name: number(value) for name, value in parameters.items()})


def _build_listed(document: Mapping[str, Any], /, **parameters: Any) -> MDP:
    parameters = {name: check_number(name, value) for name, value in parameters.items()}
    listed = document["transitions"]
    minimize = document.get("minimize", any(isinstance(row, dict) and "cost" in row for row in listed))
    columns = (*COLUMNS[:4], "cost" if minimize else "reward")
    formula = cache(partial(number, parameters=parameters))  # most rows repeat the same few formulas

    def read(cell: Any) -> Any:
        return formula(cell) if isinstance(cell, str) else number(cell)

    rows: list[tuple[Any, ...]] = []
    try:
        rows.extend(_row(row, columns, read) for row in listed)
    except ModelError as error:
        raise ModelError(f"Transition {len(rows) + 1}: {error}") from None
    declared = [restored(state) for state in document.get("states", [])]
    return MDP.from_transitions(rows, minimize=minimize, states=declared)


def _row(row: Any, columns: tuple[str, ...], read: Callable[[Any], Any]) -> tuple[Any, ...]:
    if isinstance(row, dict):
        check_keys(row, columns, columns, "a transition")
        row = [row[column] for column in columns]
    if not isinstance(row, list) or len(row) != len(columns):
        raise ModelError(f"Expected [{', '.join(columns)}], not {shortened(row)}.")
    return *map(restored, row[:3]), read(row[3]), _amount(row[4], read)


def _start(start: Any) -> Any:
    """A state, a table of probabilities, or a list of {state, probability} for labels that cannot be keys."""
    if isinstance(start, Mapping):
        return {state: number(weight) for state, weight in start.items()}
    if isinstance(start, list) and start and isinstance(start[0], Mapping) and "fraction" not in start[0]:
        for entry in start:
            check_keys(entry, ("state", "probability"), ("state", "probability"), "an entry")
        return {restored(entry["state"]): number(entry["probability"]) for entry in start}
    return restored(start)
