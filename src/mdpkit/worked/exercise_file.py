"""Reads an exercise from a TOML document."""

from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from functools import cache, partial
from typing import Any

from mdpkit import examples
from mdpkit.algebra.given import number
from mdpkit.decisions import Decision
from mdpkit.descent import Descent, LeastSquares, Quadratic
from mdpkit.errors import ModelError, suggestion
from mdpkit.formats.documents import check_keys
from mdpkit.formats.files import check_version, naming
from mdpkit.formats.numerals import parse_number, shortened
from mdpkit.formats.toml import VERSION, model_from_document
from mdpkit.models.builders.packing import check_flag
from mdpkit.models.mdp import MDP
from mdpkit.worked import topics
from mdpkit.worked.exercise import CONTROLS, Exercise, Question
from mdpkit.worked.inline import literal
from mdpkit.worked.model import Model, check_no_criterion
from mdpkit.worked.texts import read_choices, read_passages, read_text
from mdpkit.worked.topics import Problem

MOST_QUESTIONS = 100

_WITHOUT_MODEL = ("version", "description", "exercise", "vary", "discount")
_EXERCISE = (
    *("title", "statement", "show", "unit", "unit_size", "criterion", "horizon", "given", "names", "questions"),
    *CONTROLS,
)
_QUESTION = (
    *("number", "text", "show", "answer", "set", "criterion", "horizon", "states"),
    *("points", "choices", "key_only", "exact", "withheld"),
)
_PROBLEMS = {
    "decision": ("payoffs", "prior", "forecast", "minimize"),
    "descent": ("points", "intercept", "loss", "matrix", "linear", "constant", "rate", "start", "steps"),
}
_NUMERIC = ("alpha", "epsilon", "tolerance", "discounts", "plans", "values", "initial", "largest_reward", "discount")


def exercise_from_document(
    document: Mapping[str, Any], changes: Mapping[str, Any], settings: Mapping[str, Any]
) -> Exercise:
    """The exercise in a parsed file. Each of the changes is to its problem, or to one of the things it gives."""
    table = document.get("exercise", {})
    check_keys(table, _EXERCISE, where="[exercise]")
    given = dict(_table(table, "given"))
    check_keys(given, _known_options(), where="[exercise.given]")
    if document.keys() <= set(_WITHOUT_MODEL):  # with no model, the discount is an option of the topics
        given.setdefault("discount", document.get("discount"))
    own = {name: value for name, value in changes.items() if name.partition(".")[0] in given}
    others = {name: value for name, value in changes.items() if name not in own}

    questions = table.get("questions", [])
    if not isinstance(questions, list) or len(questions) > MOST_QUESTIONS:
        raise ModelError(f"An exercise has up to {MOST_QUESTIONS} questions, each under [[exercise.questions]].")
    return Exercise(
        partial(_problem, document, others, {**_settings(table), **settings}),
        read_text(table.get("title"), "title"),
        read_passages(table.get("statement"), "statement"),
        topics.checked(table["show"]) if "show" in table else None,
        _options(_changed(given, own)) | _units(table) | {key: table[key] for key in CONTROLS if key in table},
        [_question(question, count) for count, question in enumerate(questions, 1)],
        {label: literal(read_text(text, f"names.{label}")) for label, text in _table(table, "names").items()},
    )


@cache
def _known_options() -> list[str]:
    return [option for option in topics.options_of() if option not in _EXERCISE]


def _table(table: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    if not isinstance(inner := table.get(key, {}), Mapping):
        raise ModelError(f"{key} must be a table of names and values, not {shortened(inner)}.")
    return inner


def _settings(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key: table[key] for key in ("criterion", "horizon") if key in table}


def _units(table: Mapping[str, Any]) -> dict[str, Any]:
    if "unit" not in table:
        if "unit_size" in table:
            raise ModelError("unit_size needs a unit, such as unit = 'CFA'.")
        return {}
    if (size := number(table.get("unit_size", 1), "unit_size")) <= 0:
        raise ModelError(f"unit_size must be positive, not {size}.")
    return {"unit": literal(read_text(table["unit"], "unit")), "unit_size": size}


def _question(table: Any, count: int) -> Question:
    with naming(f"Question {count}"):
        check_keys(table, [*_QUESTION, "formulas", "working", *_known_options()], where="the question")
        if not isinstance(label := table.get("number", count), str | int) or label == "":
            raise ModelError(f'number must be text, such as "1.2", not {shortened(label)}.')
        points = number(table["points"], "points") if "points" in table else None
        if points is not None and points < 0:
            raise ModelError(f"points must be 0 or more, not {points}.")
        show, key_only = topics.checked(table.get("show")), topics.checked(table.get("key_only"))
        if unshown := [name for name in key_only if name not in show]:
            raise ModelError(f"key_only has {unshown[0]!r}, which must also be in show.")
        return Question(
            str(label),
            read_passages(table.get("text"), "text"),
            show,
            _options({key: value for key, value in table.items() if key not in _QUESTION}),
            read_passages(table.get("answer"), "answer"),
            _flat(_table(table, "set")),
            _settings(table),
            table.get("states"),
            points,
            read_choices(table.get("choices")),
            [name for name, _ in topics.expanded(key_only, table)],
            check_flag("exact", table.get("exact", False)),
            check_flag("withheld", table.get("withheld", False)),
        )


def _flat(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Changes by dotted names, so that `terminal.M = 2` leaves the other terminal cells alone."""
    flat: dict[str, Any] = {}
    for name, value in table.items():
        flat |= _flat(value, f"{prefix}{name}.") if isinstance(value, Mapping) else {prefix + name: _numbers(value)}
    return flat


def _options(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _numbers(value) if name in _NUMERIC else value for name, value in options.items()}


def _numbers(value: Any) -> Any:
    """With text such as "80%" or "1/3" read as the number that it is."""
    if isinstance(value, Mapping):
        return {key: _numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_numbers(item) for item in value]
    with suppress(ModelError):
        return parse_number(value) if isinstance(value, str) else value
    return value


def _changed(table: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of a table with some entries, named with dots, replaced."""
    changed = deepcopy(dict(table))
    for name, value in changes.items():
        inner: Any = changed
        for key in name.split("."):
            holder = inner if isinstance(inner, dict) else {}
            if key not in holder and "." in name:  # a plain name may be new
                raise ModelError(f"There is no {name!r} to set.{suggestion(key, holder)}")
            inner = holder.get(key)
        holder[key] = value
    return changed


def _problem(
    document: Mapping[str, Any], changes: Mapping[str, Any], settings: Mapping[str, Any], question: Question
) -> Problem:
    changes = {**changes, **question.changes}
    if question.settings:  # a question's criterion or horizon replaces both of the exercise's
        settings = {"exact": settings["exact"], **question.settings}
    kind = next((kind for kind in _PROBLEMS if kind in document), None)
    if kind is None and not document.keys() <= set(_WITHOUT_MODEL):
        return Model(model_of(document, changes), **settings)
    check_version(document.get("version", VERSION), VERSION)
    check_no_criterion(settings)
    if kind is None:
        check_keys(changes, (), where="the settings")
        return None
    check_keys(document, [*_WITHOUT_MODEL[:-1], kind])
    table = _numbers(_changed(_table(document, kind), changes))
    check_keys(table, _PROBLEMS[kind], ["payoffs", "prior"] if kind == "decision" else ["rate"], f"[{kind}]")
    return Decision(**table) if kind == "decision" else _descent(table)


def model_of(document: Mapping[str, Any], changes: Mapping[str, Any]) -> MDP:
    """The file's own model, or the built-in `example` that it names."""
    if "example" not in document:
        return model_from_document(document, changes)
    check_version(document.get("version", VERSION), VERSION)
    check_keys(document, [*_WITHOUT_MODEL, "example", "parameters", "start"])
    common = {key: document[key] for key in ("discount", "start") if key in document}
    return examples.example(document["example"], **{**_flat(_table(document, "parameters")), **common, **changes})


def _descent(table: Mapping[str, Any]) -> Descent:
    run = {key: value for key, value in table.items() if key in ("rate", "start", "steps")}
    objective = {key: value for key, value in table.items() if key not in run}
    if "points" in table:
        check_keys(objective, ("points", "intercept", "loss"), where="a [descent] with points")
        return Descent(LeastSquares(**objective), **run)
    check_keys(objective, ("matrix", "linear", "constant"), ["matrix"], "a [descent] without points")
    return Descent(Quadratic(**objective), **run)
