"""A model's rules, stated so that a reader can work out every answer from the sheet alone."""

from collections.abc import Callable, Iterator

import numpy as np

from mdpkit import examples
from mdpkit.kernels.table import Number
from mdpkit.models.grids.cells import ARROWS, Cells
from mdpkit.models.grids.grid import EXIT, SLIPS
from mdpkit.models.grids.layout import MOVES
from mdpkit.models.mdp import MDP
from mdpkit.rational import fraction
from mdpkit.words import templates
from mdpkit.worked import tables
from mdpkit.worked.document import Block, Figure, Only, Paragraph, stated
from mdpkit.worked.facts import Working, given_facts
from mdpkit.worked.grid_rules import find_rule
from mdpkit.worked.inline import Given, Inline, Listing, Name, Phrase, formula, names
from mdpkit.worked.language import prose, say
from mdpkit.worked.model import Model

MOST_LISTED = 60  # outcomes in a key; a worksheet lists more, since it cannot be done without them
MOST_ENDS = 100
MOST_STARTS = 8
MOST_DRAWN = 6  # states in a diagram

_GRID_PARAMETERS = ("success", "slip", "step_reward", "reward_on")


def description(model: Model) -> Working:
    """The rules in words where they are known, and otherwise as a table of transitions."""
    mdp, plain_map = model.mdp, tables.board(model, lambda *_: "", given=True)
    if mdp.layout is not None and set(_GRID_PARAMETERS) <= mdp.parameters.keys():
        yield _paragraph(model, *_grid_rules(model, *(mdp.parameters[name] for name in _GRID_PARAMETERS)))
        board = tables.board(model, _own_reward, given=True)
        yield from [board] if board else _transitions(model)
    elif words := _example_rules(model):
        yield _paragraph(model, words)
        if plain_map:
            yield plain_map
        elif len(mdp.table.successors) <= MOST_LISTED:
            yield from _transitions(model)
    elif plain_map and (rule := find_rule(model)):
        yield _paragraph(model, *_grid_rules(model, rule.success, rule.slip, rule.step_reward, "entry"))
        yield from _map(model, lambda _, state: _amount(mdp, rule.rewards[state]) if state in rule.rewards else "")
        if rule.exceptions:
            yield Paragraph(say("model.exceptions"), given=True)
            yield stated(tables.outcomes_table(model, rule.exceptions))
    else:
        size = say(f"model.size-{_paid(model)}", states=str(len(mdp.states)), actions=str(len(mdp.action_labels)))
        yield _paragraph(model, size, *_ends(model))
        yield from _map(model, lambda *_: "")
        yield from _transitions(model)


def outline(model: Model) -> Working:
    """What a learner knows: the map, the actions and the discount, but no probability and no reward."""
    yield _paragraph(model, _actions(model), *_ends(model))
    yield from _map(model, lambda *_: "")


def _map(model: Model, content: Callable[[Cells, int], Inline]) -> Iterator[Block]:
    if board := tables.board(model, content, given=True):
        yield board


def _paragraph(model: Model, *sentences: Inline) -> Paragraph:
    return Paragraph(prose(*sentences, *_setting(model)), given=True)


def _paid(model: Model) -> str:
    return "cost" if model.mdp.minimize else "reward"


def _transitions(model: Model) -> Iterator[Block]:
    """Every transition or, of a model that is too large for that, those of the states shown."""
    mdp = model.mdp
    if model.readable and len(mdp.table.successors) <= tables.MOST_OUTCOMES:
        pairs = [(state, row) for state in range(len(mdp.states)) for row in model.rows(state)]
        if len(mdp.table.successors) > MOST_LISTED:
            yield Only("worksheet", stated(tables.outcomes_table(model, pairs)))
        elif pairs:
            yield stated(tables.outcomes_table(model, pairs))
            if len(mdp.states) <= MOST_DRAWN:
                yield Figure(mdp, say("model.figure"), given=True)
        return
    yield Only("worksheet", Paragraph(say("model.too-large"), given=True))
    pairs = [] if model.whole else [(state, row) for state in model.states for row in model.rows(state)]
    if 0 < tables.count_outcomes(model, pairs) <= tables.MOST_OUTCOMES:
        yield Only("worksheet", stated(tables.outcomes_table(model, pairs)))


def _example_rules(model: Model) -> Phrase | None:
    """A built-in example that is made by a function has its rules in the catalogue, under the function's name."""
    build = model.mdp.recipe.build if model.mdp.recipe else None
    if not getattr(build, "__module__", "").startswith(f"{examples.__name__}."):
        return None
    key = f"rules.{getattr(build, '__name__', '').replace('_', '-')}"
    catalogue, parameters = templates("documents", "en"), model.mdp.parameters
    if key not in catalogue:
        return None
    fields = {name: fact for name, fact in given_facts(parameters).items() if not callable(fact)}
    for flag in (name for name, value in parameters.items() if isinstance(value, bool)):
        fields[flag] = [say("format.sentence-gap"), say(f"{key}-{flag}")] if parameters[flag] else ""
    return say(key, **fields)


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


def _grid_rules(model: Model, success: Number, slip: str, step_reward: Number, reward_on: str) -> Iterator[Inline]:
    astray = Given((1 - fraction(success)) / len(SLIPS[slip]))
    yield _actions(model)
    yield say("model.certain") if success == 1 else say(f"model.slip-{slip}", success=Given(success), astray=astray)
    yield say("model.bump")
    yield say(f"model.{_paid(model)}-on-{reward_on}", amount=Given(step_reward))
    yield from _ends(model)
    if EXIT in model.mdp.action_labels:
        yield say("model.exit", exit=Name(EXIT))


def _actions(model: Model) -> Inline:
    """A move whose name does not say where it goes gets an arrow."""
    moves = model.mdp.layout.moves if model.mdp.layout else {}
    listed: list[Inline] = [
        [Name(action), f" ({ARROWS[moves[action]]})"]
        if action not in MOVES and moves.get(action) in ARROWS
        else Name(action)
        for action in moves or model.mdp.action_labels
    ]
    return say("model.actions", actions=Listing(listed))


def _ends(model: Model) -> Iterator[Inline]:
    mdp, ends = model.mdp, model.mdp.table.terminal
    if EXIT in mdp.action_labels and mdp.layout is not None:
        ends = Cells(mdp).ends
    if 0 < np.count_nonzero(ends) <= MOST_ENDS:
        states = names(mdp.states[state] for state in np.flatnonzero(ends).tolist())
        are_cells = mdp.layout is not None and not ends[len(mdp.layout.cells) :].any()
        yield say("model.ends" if are_cells else "model.terminal", states=states)


def _own_reward(cells: Cells, state: int) -> Inline:
    """What a cell pays, if that is not the step reward."""
    mdp, reward = cells.mdp, cells.rewards.item(state)
    if np.isnan(reward) or (mdp.rows(mdp.states[state]) and reward == float(mdp.parameters["step_reward"])):
        return ""
    return _amount(mdp, reward)


def _amount(mdp: MDP, reward: Number) -> Inline:
    return formula("+{reward}" if reward > 0 and not mdp.minimize else "{reward}", reward=Given(reward))
