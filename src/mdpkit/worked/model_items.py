"""The items of a table of Q values: each Q, the best of them, and the action that has it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import cast

from mdpkit.kernels.bellman import action_value
from mdpkit.kernels.table import Array, Number, Table
from mdpkit.worked.items import Follows, Item, Own, best_of
from mdpkit.worked.model import Model


def backed_up(
    model: Model, row: int, values: Array, asked: Mapping[int, Item], table: Table | None = None
) -> Follows | None:
    """A row's backup from the student's own values of the `asked` states, and from the true `values` of the rest."""
    if not model.readable:  # a large model's values are not kept
        return None

    def follows(own: Own) -> Number:
        used = table or model.table
        reached = used.successors[used.starts[row] : used.starts[row + 1]].tolist()
        seen = {state: model.mdp.sign * own(asked[state]) if state in asked else values[state] for state in reached}
        return model.shown(action_value(used, model.discount, cast(Array, seen), row))

    return follows


def q_items(
    model: Model,
    symbol: str,
    state: int,
    q: Mapping[int, Number],
    values: Array | None = None,
    asked: Mapping[int, Item] | None = None,
) -> dict[int, Item]:
    """An item for each of a state's rows. They follow from the `asked` items of the `values`, if those are given."""
    label = model.mdp.states[state]
    return {
        row: Item(
            symbol,
            (label, model.action(row)),
            model.shown(value),
            None if values is None or not asked else backed_up(model, row, values, asked),
        )
        for row, value in q.items()
    }


def value_item(model: Model, symbol: str, state: int, value: Number, follows: Follows | None = None) -> Item:
    return Item(symbol, (model.mdp.states[state],), model.shown(value), follows)


def greatest(model: Model, items: Iterable[Item]) -> Follows:
    """The best of some Q values, by the student's own numbers."""
    best, candidates = min if model.mdp.minimize else max, list(items)
    return lambda own: best(map(own, candidates))


def action_items(model: Model, symbol: str, state: int, best: Sequence[int], q: Mapping[int, Item]) -> list[Item]:
    """The item that asks for a state's best action; none, where it has no choice."""
    scores = {model.action(row): item for row, item in q.items()}
    if len(scores) < 2 or not best:
        return []
    answer = tuple(map(model.action, best))
    return [Item(symbol, (model.mdp.states[state],), answer, best_of(scores, model.mdp.sign), list(scores))]
