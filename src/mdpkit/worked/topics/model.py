"""A model as it is stated: its map or its transitions, and its Bellman equations."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from mdpkit.algebra.given import listed
from mdpkit.errors import ModelError
from mdpkit.kernels.table import NONE
from mdpkit.models.grids.cells import Cells
from mdpkit.models.grids.grid import EXIT, SLIPS
from mdpkit.planning.graph import reach
from mdpkit.rational import fraction
from mdpkit.worked import formulas, tables
from mdpkit.worked.document import Equations, Figure, Paragraph, Table
from mdpkit.worked.facts import Facts, Working, given_facts
from mdpkit.worked.inline import Given, Inline, Listing, Name, formula, joined, names
from mdpkit.worked.items import Item
from mdpkit.worked.language import say
from mdpkit.worked.model import Model
from mdpkit.worked.model_items import q_items

MOST_LISTED = 60  # outcomes in a statement
MOST_STARTS = 8
MOST_DRAWN = 6  # states in a diagram
MOST_OUTCOMES = 3000
MOST_SWEEPS = 1000


def facts(model: Model) -> Facts:
    mdp = model.mdp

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
        moves = reach(mdp.table, np.arange(len(mdp.states)) == model.position(target)).distance[model.position(state)]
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


def description(model: Model) -> Working:
    mdp, paid = model.mdp, "cost" if model.mdp.minimize else "reward"
    is_grid = mdp.layout is not None and {"step_reward", "reward_on", "slip", "success"} <= mdp.parameters.keys()
    size = say(f"model.size-{paid}", states=str(len(mdp.states)), actions=str(len(mdp.action_labels)))
    sentences = [*(_grid_rules(model, paid) if is_grid else [size]), *_setting(model)]
    yield Paragraph(joined(sentences, say("format.sentence-gap")), given=True)
    if board := tables.board(model, _own_reward if is_grid else lambda *_: "", given=True):
        yield board
    elif mdp.layout is None and len(mdp.table.successors) <= MOST_LISTED:
        yield _outcomes_table(model, list(_pairs(model.showing(list(mdp.states)), None)), stated=True)
        if len(mdp.states) <= MOST_DRAWN:
            yield Figure(mdp, say("model.figure"), given=True)


def _setting(model: Model) -> Iterator[Inline]:
    """The start, the criterion and the horizon."""
    mdp, start = model.mdp, model.mdp.start or {}
    if len(start) == 1:
        yield say("model.start", start=names(start))
    elif 0 < len(start) <= MOST_STARTS:
        chances: list[Inline] = [formula("P({s}) = {p}", s=Name(state), p=Given(start[state])) for state in start]
        yield say("model.starts", chances=Listing(chances))
    if model.criterion in ("total", "average"):
        yield say(f"model.{model.criterion}")
    elif mdp.discount is not None:
        yield say("model.discounted", discount=Given(mdp.discount))
    if model.horizon is not None:
        yield say("model.horizon", horizon=str(model.horizon))


def _grid_rules(model: Model, paid: str) -> Iterator[Inline]:
    mdp, parameters = model.mdp, model.mdp.parameters
    success, slip = fraction(parameters["success"]), parameters["slip"]
    astray = Given((1 - success) / len(SLIPS[slip]))
    yield say("model.certain") if success == 1 else say(f"model.slip-{slip}", success=Given(success), astray=astray)
    yield say("model.bump")
    yield say(f"model.{paid}-on-{parameters['reward_on']}", amount=Given(parameters["step_reward"]))
    if 0 < len(ends := np.flatnonzero(Cells(mdp).ends)) <= MOST_LISTED:
        yield say("model.ends", states=names(mdp.states[state] for state in ends.tolist()))
    if EXIT in mdp.action_labels:
        yield say("model.exit", exit=Name(EXIT))


def _own_reward(cells: Cells, state: int) -> Inline:
    """What a cell pays, if that is not the step reward."""
    mdp, reward = cells.mdp, cells.rewards.item(state)
    if np.isnan(reward) or (mdp.rows(mdp.states[state]) and reward == float(mdp.parameters["step_reward"])):
        return ""
    return formula("+{reward}" if reward > 0 and not mdp.minimize else "{reward}", reward=Given(reward))


def _pairs(model: Model, pairs: Any) -> Iterator[tuple[int, int]]:
    """The (state, row) of each given [state, action], or else of every state shown."""
    if pairs is None:
        yield from ((state, row) for state in model.states for row in model.rows(state))
        return
    for pair in listed(pairs, "pairs"):
        if not isinstance(pair, list | tuple) or len(pair) != 2:
            raise ModelError(f"Each of the pairs must be [state, action], not {pair!r}.")
        yield model.position(pair[0]), model.row(*pair)


def _outcomes_table(model: Model, pairs: list[tuple[int, int]], stated: bool) -> Table:
    if sum(int(np.diff(model.table.starts[row : row + 2])[0]) for _, row in pairs) > MOST_OUTCOMES:
        raise ModelError(f"A table shows up to {MOST_OUTCOMES:,} outcomes. Ask for fewer states or pairs.")
    rows: list[list[Inline]] = []
    for state, row in pairs:
        outcomes = model.mdp.outcomes(model.mdp.states[state], model.action(row), model.exact)
        pair, total = (
            [tables.state_name(model, state), Name(model.action(row))],
            sum(chance for _, chance, _ in outcomes),
        )
        for successor, chance, reward in outcomes:
            rows.append(
                [*pair, Name(successor), Given(chance, padded=not stated), Given(reward), *([] if stated else [total])]
            )
            pair, total = ["", ""], ""
    columns = ["state", "action", "next-state", "probability", "cost" if model.mdp.minimize else "reward", "sum"]
    return Table([say(f"column.{name}") for name in columns[: len(rows[0])]], rows, given=5 if stated else 2)


def transitions(model: Model, pairs: Any = None) -> Working:
    yield _outcomes_table(model, list(_pairs(model, pairs)), stated=False)
    yield Paragraph(say("model.grouped"), given=True)
    for state, row in _pairs(model, pairs):
        pair = model.mdp.states[state], model.action(row)
        chances: dict[Any, Any] = {}
        for successor, chance, _ in model.mdp.outcomes(*pair, model.exact):
            chances[successor] = chances.get(successor, 0) + chance
        yield from (Item("P", (*pair, successor), chance) for successor, chance in chances.items())


def equations(model: Model, pairs: Any = None, values: Any = None) -> Working:
    known = None if values is None else model.values(values)
    yield Equations(formulas.optimality(model)[:1], given=True)
    if model.table.terminal.any():
        yield Paragraph(say("model.terminal-value"), given=True)
    for state, row in _pairs(model, pairs):
        yield Equations([formulas.backed_up(model, state, row, known)])
        if known is not None:
            yield from q_items(model, "Q", state, {row: model.q(state, known)[row]}).values()
