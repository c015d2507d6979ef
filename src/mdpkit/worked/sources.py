"""Turns whatever a user asks to have explained into a document."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mdpkit import examples
from mdpkit.decisions import Decision
from mdpkit.descent import Descent
from mdpkit.errors import ModelError
from mdpkit.examples.sources import find_model, kind_of
from mdpkit.formats.documents import parse_toml, read_toml
from mdpkit.formats.files import naming
from mdpkit.models.mdp import MDP
from mdpkit.models.measures import chosen_objective
from mdpkit.parametric.result import Sensitivity
from mdpkit.planning.limits.results import LimitedSolution
from mdpkit.planning.logit.results import LogitSolution
from mdpkit.planning.results.solution import Solution
from mdpkit.planning.solve import solve
from mdpkit.worked.document import Document
from mdpkit.worked.exercise import Exercise, blocks_of, move_names
from mdpkit.worked.exercise_file import exercise_from_document
from mdpkit.worked.items import Item, with_points
from mdpkit.worked.language import say
from mdpkit.worked.model import TYPED_DECIMALS, Model, check_no_criterion
from mdpkit.worked.topics import Problem
from mdpkit.worked.topics.sensitivity import Report


def document_of(
    problem: Any,
    show: Any,
    options: Mapping[str, Any],
    states: Any,
    settings: Mapping[str, Any],
    changes: Mapping[str, Any],
    encoding: str,
) -> Document:
    """`settings` are those of `Model`, and `changes` are to the problem's own numbers."""
    settings = {name: value for name, value in settings.items() if value is not None}
    objective = chosen_objective(options)
    options, changes = {key: options[key] for key in options if key not in objective}, {**changes, **objective}
    if isinstance(problem, Sensitivity):
        if show or options or changes:
            raise ModelError("A sensitivity is explained as it is. Give its options to mk.sensitivity.")
        model = Model(problem.mdp, exact=settings["exact"]).showing(states)
        items: list[Item] = []
        blocks = list(blocks_of(Report(model, problem).blocks(), {}, items))
        return Document(say("heading.sensitivity"), blocks, move_names(model), answers=with_points("", items, None))
    if isinstance(problem, str | os.PathLike):
        name = os.fspath(problem)
        if (document := _toml(name, encoding)) is not None:
            with naming(name):
                exercise = exercise_from_document(document, changes, settings)
                return exercise.asking(show, options).document(states)
        problem, changes = find_model(name, changes, encoding), {}
        for note in problem.notes:  # for the author, not for the students' sheet
            logging.getLogger("mdpkit").warning(note)
    mdp = problem.mdp if isinstance(problem, Solution) else problem
    if isinstance(mdp, MDP) and not mdp.is_stored and show in (None, "backup", ["backup"]):
        return _backup_from_rules(problem, options, states, settings, changes)
    given = dict(changes) if problem is None else {}
    if isinstance(problem, Solution):
        if problem.stages and (problem.stages.final.any() or problem.stages.plan is not None):
            raise ModelError("A finite horizon is explained from final values of 0, for the optimum or a fixed policy.")
        if isinstance(problem, LogitSolution):
            raise ModelError("The soft maximum has no worked solution. mk.evaluate(mdp, solution) can be explained.")
        if isinstance(problem, LimitedSolution):
            given, show = problem.asked, show or "limits"
        elif problem.weights is not None:  # a policy that was evaluated
            given, show = {"policy": problem}, show or "evaluation"
        own = {"horizon": problem.horizon} if problem.stages else {"criterion": problem.criterion}
        problem, settings = problem.mdp, {**own, **settings}
    subject = None if problem is None else _subject(problem, settings, changes)
    return Exercise(lambda _: subject, given=given).asking(show, options).document(states)


def _backup_from_rules(
    problem: Any, options: Mapping[str, Any], states: Any, settings: Mapping[str, Any], changes: Mapping[str, Any]
) -> Document:
    """For a model too large to write out: one backup of some states, on a small model of their own rows."""
    solution = problem if isinstance(problem, Solution) and not changes else None
    mdp: Any = getattr(problem, "mdp", problem).with_parameters(**changes)
    if states is None:
        raise ModelError(f"The model has {len(mdp.states):,} states. Name one with --states (in Python, states=).")
    shown = list(map(mdp.states.typed, states if isinstance(states, list) and states not in mdp.states else [states]))
    small, criterion = mdp.around(shown), solution.criterion if solution else settings.get("criterion")
    values = options.get("values", "optimum")
    if isinstance(values, str) and values == "optimum":
        solution = solution or solve(mdp, criterion=criterion, horizon=settings.get("horizon"))
        ahead = solution.at(solution.horizon - 1) if solution.horizon else solution
        values = (ahead.values if ahead.bias is None else ahead.bias).round(TYPED_DECIMALS)
    if np.shape(values) == (len(mdp.states),):
        values = {state: float(values[mdp.states.index(state)]) for state in small.states}
    elif isinstance(values, Mapping):
        values = {state: value for state, value in values.items() if mdp.states.typed(state) in small.states}
    undiscounted = {"criterion": criterion} if criterion in ("total", "average") else {}
    return document_of(
        small, "backup", {**options, "values": values}, shown, {"exact": settings["exact"], **undiscounted}, {}, ""
    )


def _toml(name: str, encoding: str) -> dict[str, Any] | None:
    kind = kind_of(name)
    if kind == "example" and (path := examples.exercise_file(name)):
        return parse_toml(path.read_text("utf-8"))
    if kind == "file" and Path(name).suffix.lower() == ".toml":
        with naming(name):
            return read_toml(name, encoding)
    return None


def _subject(problem: Any, settings: Mapping[str, Any], changes: Mapping[str, Any]) -> Problem:
    if isinstance(problem, MDP):
        return Model(problem.with_parameters(**changes), **settings)
    if not isinstance(problem, Decision | Descent):
        raise ModelError(f"Explain a model, a Decision, a Descent, a file or an example, not {type(problem).__name__}.")
    check_no_criterion(settings)
    if changes:
        raise ModelError(f"Only a model or a file has {next(iter(changes))!r} to change.")
    return problem
