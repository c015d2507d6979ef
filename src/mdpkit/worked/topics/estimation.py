"""A model estimated from episodes, and its optimum."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from mdpkit.models.builders.counting import count_transitions
from mdpkit.models.labels import Labels, end_label
from mdpkit.models.mdp import MDP
from mdpkit.worked.document import Block, Equation, Formulas, Paragraph, Table
from mdpkit.worked.episodes import NO_ACTION, Replay
from mdpkit.worked.facts import Found, Working
from mdpkit.worked.inline import Given, Inline, Listing, Name, formula, joined, names
from mdpkit.worked.items import Item, Own
from mdpkit.worked.language import say
from mdpkit.worked.model import Model
from mdpkit.worked.topics.values import optimum

MOST_UNSEEN = 20  # pairs that are listed


class Estimate:
    """The counts of a replay's transitions, and the model that they give.

    A state that the episodes reach and never leave is worth 0 there or, if `keeping_initial`, its initial value.
    """

    def __init__(self, replay: Replay, keeping_initial: bool = False) -> None:
        known, records = replay.model.mdp, [transition[:4] for transition in replay.transitions]
        left = {record[0] for record in records}
        states = sorted({*left, *(record[3] for record in records)}, key=known.states.index)
        self.never_left = [
            each for each in states if each not in left and not known.absorbing[known.states.index(each)]
        ]
        if keeping_initial and self.never_left:
            states.append(end_label(states))
            for state in self.never_left:
                records.append((state, known.actions(state)[0], replay.first_q(known.rows(state)[0]), states[-1]))
        self.states, self.actions = Labels(states), known.action_labels
        self.counts = count_transitions(
            np.array([self.states.index(record[0]) for record in records]),
            np.array([self.actions.index(record[1]) for record in records]),
            np.array([record[2] for record in records], object),
            np.array([self.states.index(record[3]) for record in records]),
        )
        self.mdp = MDP(self.counts.parts(self.states, self.actions), minimize=known.minimize)
        self._known = replay.model

    @property
    def model(self) -> Model:
        return Model(self.mdp.with_discount(self._known.discount), exact=True)


def estimated_model(replay: Replay) -> Working:
    estimate, paid = Estimate(replay), "C" if replay.model.mdp.minimize else "R"
    has_actions = list(estimate.actions) != [NO_ACTION]
    pair = "s, a" if has_actions else "s"
    yield Paragraph(say("estimation.counting"), given=True)
    yield Formulas([Equation(formula(f"P(s′ | {pair})"), [formula(f"N({pair}, s′) / N({pair})")])])

    counts, totals = estimate.counts, estimate.counts.pair_counts().tolist()
    rows: list[list[Inline]] = []
    found: dict[tuple[Any, ...], Inline] = {}
    outcomes = zip(estimate.mdp.transitions(exact=True), counts.counts.tolist(), totals, strict=True)
    for (state, action, successor, chance, reward), count, total in outcomes:
        labels = (state, action, successor) if has_actions else (state, successor)
        rows.append([*map(Name, labels), Given(count), Given(total), chance, reward])
        seen = Item("N", labels, count), Item("N", labels[:-1], total)
        yield from (*seen, Item("P", labels, chance, partial(_share, *seen)), Item(paid, labels, reward))
        found[state, action] = Given(total)
    letters = [*pair.split(", "), "s′"]
    header = [*letters, f"N({pair}, s′)", f"N({pair})", f"P(s′ | {pair})", f"{paid}({pair}, s′)"]
    yield Table([*map(formula, header)], rows, say("estimation.table"), given=len(letters))
    if has_actions:
        yield from _unseen(replay.model, found)

    def count_of(state: Any, action: Any) -> Inline:
        return found.get((replay.model.mdp.states.typed(state), estimate.actions.typed(action)), Given(0))

    yield Found({"count": count_of})


def _share(count: Item, total: Item, own: Own) -> Any:
    return own(count) / own(total) if own(total) else 0


def _unseen(model: Model, seen: Any) -> Iterator[Block]:
    pairs = [(model.mdp.states[state], model.action(row)) for state in model.states for row in model.rows(state)]
    unseen: list[Inline] = [
        formula("({pair})", pair=joined(map(Name, pair), ", ")) for pair in pairs if pair not in seen
    ]
    if unseen:
        shown = unseen if len(unseen) <= MOST_UNSEEN else [*unseen[:MOST_UNSEEN], "…"]
        yield Paragraph(say("estimation.unseen", pairs=Listing(shown)))


def estimated_optimum(replay: Replay) -> Working:
    estimate = Estimate(replay)
    yield Paragraph(say("estimation.optimum", discount=Given(replay.model.discount)), given=True)
    if estimate.never_left:
        yield Paragraph(say("estimation.never-left", states=names(estimate.never_left)), given=True)
    yield from optimum(estimate.model)
