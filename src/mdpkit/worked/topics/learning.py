"""Given episodes, the table that a rule learns from them, and exploring with it."""

from functools import partial
from typing import Any

from mdpkit.algebra.given import proportion
from mdpkit.worked import tables
from mdpkit.worked.document import Paragraph
from mdpkit.worked.episodes import NO_ACTION, Replay
from mdpkit.worked.facts import Found, Working
from mdpkit.worked.inline import Given, Inline, Listing, Name, formula, joined, names
from mdpkit.worked.items import Item, Own
from mdpkit.worked.language import say
from mdpkit.worked.model import best_rows
from mdpkit.worked.model_items import action_items
from mdpkit.worked.topics.model import optimal_rows
from mdpkit.worked.update_items import UpdateItems


def episodes(replay: Replay) -> Working:
    for count, episode in enumerate(replay.episodes, 1):
        moves: list[Inline] = []
        for state, action, reward, successor, *_ in episode:
            taken = [] if action == NO_ACTION else [Name(action)]
            moves.append(formula("({items})", items=Listing([Name(state), *taken, Given(reward), Name(successor)])))
        path = joined(moves, " → ")
        if len(episode[-1]) > 4:
            path += [" ", say("learning.next-action", action=Name(episode[-1][4]))]
        yield Paragraph(say("learning.episode", number=str(count), transitions=path), given=True)


def learned(replay: Replay) -> Working:
    model = replay.model
    q = {state: replay.q(state) for state in model.states}
    greedy = {state: best_rows(rows) for state, rows in q.items()}
    extra: list[tables.PerState] = [(say("column.greedy"), lambda state: tables.action_names(model, greedy[state]))]
    if replay.has_model:
        extra.append((say("column.optimal"), lambda state: tables.action_names(model, optimal_rows(model, state))))
    caption = say("learning.table" if len(replay.table_names) == 1 else "learning.mean-table")
    yield tables.q_table(model, q, greedy, formula("Q"), extra, caption)
    for state, items in UpdateItems(replay).final("Q").items():
        yield from items.values()
        yield from action_items(model, "π", state, greedy[state], items)
    yield Found(
        {
            "greedy": lambda state: tables.action_names(model, best_rows(replay.q(model.position(state)))),
            "learned": lambda state, action: replay.updates[-1].q[model.row(state, action)],
        }
    )
    if replay.has_model:
        wrong = [model.mdp.states[state] for state in q if not set(greedy[state]) <= set(optimal_rows(model, state))]
        yield Paragraph(say("learning.differs", states=names(wrong)) if wrong else say("learning.agrees"))
        yield Found({"differing": names(wrong) if wrong else say("word.none")})


def exploration(replay: Replay, epsilon: Any) -> Working:
    from mdpkit.learning.replay import epsilon_greedy

    model, chance = replay.model, proportion(epsilon, "epsilon")
    q = {state: replay.q(state) for state in model.states}
    cells = {state: dict(zip(rows, epsilon_greedy([*rows.values()], chance), strict=True)) for state, rows in q.items()}
    yield Paragraph(say("learning.epsilon-greedy"))
    caption = say("learning.probabilities", epsilon=Given(chance))
    yield tables.by_action(model, cells, say("column.probability"), [], caption)

    def own_chance(items: dict[int, Item], row: int, own: Own) -> Any:
        return epsilon_greedy([model.mdp.sign * own(item) for item in items.values()], chance)[list(items).index(row)]

    for state, items in UpdateItems(replay).final("Q").items():
        for row, item in items.items():
            yield Item("P", item.arguments, cells[state][row], partial(own_chance, items, row))
    yield Paragraph(say("learning.excluding", chance=1 - chance))
