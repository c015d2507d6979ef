"""Approximate Q-learning: Q is a weighted sum of features, and each transition updates the weights."""

from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from mdpkit.algebra.given import entries, numbers
from mdpkit.errors import ModelError
from mdpkit.formats.files import naming
from mdpkit.kernels.table import Number
from mdpkit.worked import tables
from mdpkit.worked.document import Equation, Equations, Formulas, Paragraph, Table
from mdpkit.worked.episodes import Replay
from mdpkit.worked.facts import Found, Working
from mdpkit.worked.inline import Factor, Given, Inline, Name, formula, vector
from mdpkit.worked.items import Item, Own
from mdpkit.worked.language import say
from mdpkit.worked.model import Model, best_rows
from mdpkit.worked.model_items import action_items
from mdpkit.worked.topics.updates import paid_letter, transition_cells, transition_header
from mdpkit.worked.update_items import moved_by

if TYPE_CHECKING:
    from mdpkit.kernels.learning.rules.common import Step

MOST_FEATURES = 8

Features = dict[int, Sequence[Number]]  # by row


def approximate_q_learning(replay: Replay, features: Any, weights: Any = 0) -> Working:
    from mdpkit.learning.replay.linear import linear_update

    model, steps, alpha = replay.model, replay.steps(), replay.rate()
    known = _features(model, features, steps)
    first, width = numbers(weights, "weights"), len(next(iter(known.values())))
    if len(first) not in (1, width):
        raise ModelError(f"There are {len(first)} weights for {width} features.")
    current = [Item("initial", (index,), weight) for index, weight in enumerate(first * (width // len(first)))]
    yield from _statement(replay, known, [item.answer for item in current])

    def error_of(step: "Step", before: Sequence[Item], own: Own) -> Any:
        return linear_update(model.mdp, step, known, [*map(own, before)], alpha, model.discount).error

    rows: list[list[Inline]] = []
    equations: list[Equation] = []
    places = transition_cells(replay).values()
    for number, (step, transition, cells) in enumerate(zip(steps, replay.transitions, places, strict=True), 1):
        before, taken = [item.answer for item in current], known[model.rows(step.state)[step.action]]
        update = linear_update(model.mdp, step, known, before, alpha, model.discount)
        error = Item(f"δ_{number}", (), update.error, partial(error_of, step, current))
        current = [
            Item(f"w_{index + 1}", (number,), new, partial(moved_by, old, error, alpha * feature))
            for index, (old, new, feature) in enumerate(zip(current, update.weights, taken, strict=True))
        ]
        yield from (error, *current)
        value = np.dot(before, taken)
        rows.append([*cells, value, value + update.error, update.error, *update.weights])
        if not equations:
            equations = _arithmetic(transition[2], value, update, before, taken, replay)
    header = transition_header(replay)
    found = [formula("Q(s, a)"), say("column.target"), formula("δ"), *_subscripted("w", width)]
    yield Table([*header, *found], rows, say("approximation.updates"), given=len(header))
    yield Paragraph(say("learning.example", number="1"), given=True)
    yield Equations(equations)
    yield from _final_table(model, known, current)
    yield Found({"last_weights": vector(item.answer for item in current)})


def _features(model: Model, given: Any, steps: Sequence["Step"]) -> Features:
    """From {state: {action: [numbers]}}, which must cover every pair that the updates read."""
    features: Features = {}
    for state, actions in entries(given, "features").items():
        with naming(f"The features of {state!r}"):
            for action, values in entries(actions, "Each state's features").items():
                features[model.row(state, action)] = numbers(values, f"the features of {action!r}")
    widths = sorted({len(values) for values in features.values()})
    if len(widths) > 1 or widths[0] > MOST_FEATURES:
        raise ModelError(f"Every pair needs as many features, up to {MOST_FEATURES}, but some have {widths[-1]}.")
    for step in steps:
        for row in [model.rows(step.state)[step.action], *(() if step.terminated else model.rows(step.next_state))]:
            if row not in features:
                raise ModelError(f"{model.mdp.place(row)}: the updates need its features, which are not given.")
    return features


def _subscripted(letter: str, count: int) -> list[Inline]:
    return [formula(f"{letter}_{index + 1}") for index in range(count)]


def _statement(replay: Replay, features: Features, weights: Sequence[Fraction]) -> Working:
    best = "min" if replay.model.mdp.minimize else "max"
    given = {"alpha": Given(replay.alpha), "discount": Given(replay.model.discount)}
    yield Paragraph(say("approximation.rule", weights=vector(map(Given, weights)), **given), given=True)
    yield Formulas(
        [
            Equation(formula("Q(s, a)"), [formula("Σ_i w_i f_i(s, a)")]),
            Equation(formula("δ"), [formula(f"{paid_letter(replay)} + γ {best}_(a′) Q(s′, a′) - Q(s, a)")]),
            Equation(formula("w_i^{new}", new=say("symbol.new")), [formula("w_i + α δ f_i(s, a)")]),
        ]
    )
    header = [say("column.state"), say("column.action"), *_subscripted("f", len(weights))]
    rows: list[list[Inline]] = [
        [*map(Name, replay.arguments(row)), *map(Given, values)] for row, values in features.items()
    ]
    yield Table(header, rows, say("approximation.features"), given=len(header))


def _arithmetic(
    reward: Fraction, value: Any, update: Any, before: Sequence[Any], taken: Sequence[Fraction], replay: Replay
) -> list[Equation]:
    discount = replay.model.discount
    next_value = (value + update.error - reward) / discount if discount else 0
    target: Inline = [Given(reward), " + ", Given(discount), " × ", Factor(next_value)]
    equations = [Equation(formula("δ"), [[target, " - ", Factor(value), " = ", update.error]])]
    for name, old, new, feature in zip(_subscripted("w", len(taken)), before, update.weights, taken, strict=True):
        step: Inline = [Given(replay.alpha), " × ", Factor(update.error), " × ", Factor(Given(feature))]
        equations.append(Equation(name, [[Given(old), " + ", step, " = ", new]]))
    return equations


def _final_table(model: Model, features: Features, weights: Sequence[Item]) -> Working:
    """Q under the last weights, in the states that have features for all their actions."""

    def value(row: int, own: Own) -> Any:
        return np.dot([*map(own, weights)], features[row])

    owners = model.mdp.table.owners()
    states = [
        state for state in sorted({int(owners[row]) for row in features}) if set(model.rows(state)) <= {*features}
    ]
    q, greedy = {}, {}
    for state in states:
        label, true = model.mdp.states[state], {row: value(row, lambda item: item.answer) for row in model.rows(state)}
        items = {row: Item("Q", (label, model.action(row)), true[row], partial(value, row)) for row in true}
        q[state] = {row: model.mdp.sign * true[row] for row in true}
        greedy[state] = best_rows(q[state])
        yield from items.values()
        yield from action_items(model, "π", state, greedy[state], items)
    extra: list[tables.PerState] = [(say("column.greedy"), lambda state: tables.action_names(model, greedy[state]))]
    if states:
        yield tables.q_table(model, q, greedy, formula("Q"), extra, say("approximation.table"))
