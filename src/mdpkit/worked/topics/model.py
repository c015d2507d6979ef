"""A model's facts, its transitions and its Bellman equations."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any

import numpy as np

from mdpkit.algebra.given import listed
from mdpkit.errors import ModelError
from mdpkit.graphs.graph import Graph
from mdpkit.kernels.table import NONE
from mdpkit.worked import formulas, tables
from mdpkit.worked.document import Equations, Formulas, Only, Paragraph
from mdpkit.worked.facts import Facts, Working, given_facts
from mdpkit.worked.inline import Blank, Given, Inline, Name, names
from mdpkit.worked.items import Item
from mdpkit.worked.language import say
from mdpkit.worked.model import Model
from mdpkit.worked.model_items import q_items

MOST_SWEEPS = 1000


def facts(model: Model) -> Facts:
    mdp = model.mdp

    @cache
    def first_positive(state: str) -> Inline:
        position = model.position(state)
        for count, step in enumerate(islice(model.sweeps(model.values()), MOST_SWEEPS)):
            if (value := model.shown(step.values[position])) > 0:
                return str(count)
            # All later sweeps together add at most the largest rise, over 1 - γ.
            if max(0, *(mdp.sign * (step.backed_up - step.values))) <= -value * (1 - model.discount):
                break
        return say("word.none")

    def distance(state: str, target: str) -> Inline:
        targets = np.arange(len(mdp.states)) == model.position(target)
        moves = Graph(mdp.table).reach(targets).distance[model.position(state)]
        return "∞" if moves == NONE else str(moves)

    return given_facts({"discount": mdp.discount, **mdp.parameters}) | {
        "V": lambda state: model.solution.value(mdp.states.typed(state)),
        "Q": lambda state, action: model.solution.q(mdp.states.typed(state))[model.action(model.row(state, action))],
        "R": lambda state, action: Given(model.shown(model.table.rewards[model.row(state, action)])),
        "best": lambda state: tables.action_names(model, optimal_rows(model, model.position(state))),
        "start_value": lambda: model.solution.start_value,
        "start": names(mdp.start) if mdp.start else say("optimum.start-distribution"),
        "first_positive": first_positive,
        "distance": distance,
    }


def optimal_rows(model: Model, state: int) -> list[int]:
    return [row for row in model.rows(state) if model.solution.best_rows[row]]


def _pairs(model: Model, pairs: Any) -> Iterator[tuple[int, int]]:
    """The (state, row) of each given [state, action], or else of every state shown."""
    if pairs is None:
        yield from ((state, row) for state in model.states for row in model.rows(state))
        return
    for pair in listed(pairs, "pairs"):
        if not isinstance(pair, list | tuple) or len(pair) != 2:
            raise ModelError(f"Each of the pairs must be [state, action], not {pair!r}.")
        yield model.position(pair[0]), model.row(*pair)


def _blank_outcomes(model: Model, pairs: list[tuple[int, int]]) -> list[list[Inline]]:
    """Every pair gets the same number of lines, one more than any needs."""
    most = max(len(model.mdp.outcomes(model.mdp.states[state], model.action(row))) for state, row in pairs)
    rows: list[list[Inline]] = []
    for state, row in pairs:
        rows.append([tables.state_name(model, state), Name(model.action(row)), Blank(), Blank(), Blank(), Blank()])
        rows += [["", "", Blank(), Blank(), Blank(), ""] for _ in range(most)]
    return rows


def transitions(model: Model, pairs: Any = None) -> Working:
    asked = list(_pairs(model, pairs))
    yield replace(tables.outcomes_table(model, asked, with_sums=True), blank_rows=_blank_outcomes(model, asked))
    yield Paragraph(say("model.grouped"), given=True)
    for state, row in asked:
        pair = model.mdp.states[state], model.action(row)
        chances: dict[Any, Any] = {}
        for successor, chance, _ in model.mdp.outcomes(*pair, model.exact):
            chances[successor] = chances.get(successor, 0) + chance
        yield from (Item("P", (*pair, successor), chance) for successor, chance in chances.items())


def equations(model: Model, pairs: Any = None, values: Any = None, working: str = "collected") -> Working:
    known, asked = None if values is None else model.values(values), list(_pairs(model, pairs))
    if known is not None:
        yield Only("worksheet", tables.used_values(model, known, asked))
    yield Formulas(formulas.optimality(model)[:1])
    if model.table.terminal.any():
        yield Paragraph(say("model.terminal-value"), given=True)
    for state, row in asked:
        yield Equations([formulas.backed_up(model, state, row, known, working)])
        if known is not None:
            yield from q_items(model, "Q", state, {row: model.q(state, known)[row]}).values()
