"""Q-learning, SARSA and Monte Carlo on given episodes: each update, the final table, and exploring with it."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from mdpkit.algebra.given import proportion
from mdpkit.worked import tables
from mdpkit.worked.document import Equation, Equations, Formulas, Paragraph, Table
from mdpkit.worked.episodes import Replay
from mdpkit.worked.facts import Found, Working
from mdpkit.worked.inline import Factor, Given, Inline, Listing, Name, formula, joined, names
from mdpkit.worked.items import Item, Own
from mdpkit.worked.language import say
from mdpkit.worked.model import best_rows
from mdpkit.worked.model_items import action_items, q_items
from mdpkit.worked.topics.model import optimal_rows

if TYPE_CHECKING:
    from mdpkit.learning.replay import Update


def episodes(replay: Replay) -> Working:
    for count, episode in enumerate(replay.episodes, 1):
        moves: list[Inline] = [
            formula("({items})", items=Listing([Name(state), Name(action), Given(reward), Name(successor)]))
            for state, action, reward, successor, *_ in episode
        ]
        yield Paragraph(say("learning.episode", number=str(count), transitions=joined(moves, " → ")), given=True)


def updates(replay: Replay) -> Working:
    made = {(update.episode, update.time): update for update in replay.updates}
    best, paid = ("min", "c") if replay.model.mdp.minimize else ("max", "r")
    ahead = {"q-learning": [formula(f"{best}_(a′) Q(s′, a′)")], "sarsa": [formula("Q(s′, a′)")]}.get(
        replay.algorithm, []
    )
    target = formula(paid + " + γ {ahead}", ahead=ahead[0]) if ahead else formula("G")
    rate = formula("1/n") if replay.alpha is None else Given(replay.alpha)
    yield Paragraph(say(f"learning.{replay.algorithm}", alpha=rate, discount=Given(replay.model.discount)), given=True)
    rule = formula("Q(s, a) + α [{target} - Q(s, a)]", target=target)
    yield Formulas([Equation(formula("Q_{new}(s, a)", new=say("symbol.new")), [rule])])
    if not ahead:
        notes = [f"credit-{replay.credit}", f"{replay.visits}-visit", *["averages"] * (replay.alpha is None)]
        yield Paragraph(joined((say(f"learning.{note}") for note in notes), say("format.sentence-gap")), given=True)

    rows: list[list[Inline]] = []
    for count, episode in enumerate(replay.episodes):
        for time, (state, action, reward, successor, *_) in enumerate(episode):
            given: list[Inline] = [Given(len(rows) + 1), Name(state), Name(action), Given(reward), Name(successor)]
            worked = _worked(made[count, time]) if (count, time) in made else [tables.ABSENT] * 4
            rows.append([str(count + 1) if time == 0 else "", *given, *worked])
    header: list[Inline] = [say("column.episode"), say("column.number"), *map(formula, ("s", "a", paid, "s′"))]
    second: list[Inline] = [*ahead, say("column.target")] if ahead else [target, formula("α")]
    yield Table([*header, *second, say("column.q-before"), say("column.q-after")], rows, given=6)
    richest = max(replay.updates, key=lambda update: (bool(update.ahead), bool(update.before), bool(update.target)))
    number = sum(map(len, replay.episodes[: richest.episode])) + richest.time + 1
    yield Paragraph(say("learning.example", number=str(number)), given=True)
    yield Equations([_arithmetic(replay, richest)])
    yield from _update_items(replay)[0]


def _update_items(replay: Replay) -> tuple[list[Item], dict[int, Item]]:
    """The target and the new Q of each update, by the number of its transition; and the last Q of each row."""
    model, items = replay.model, []
    latest: dict[int, Item] = {}
    for update in replay.updates:
        number, row = sum(map(len, replay.episodes[: update.episode])) + update.time + 1, model.row(*update[2:4])
        rows = model.rows(model.position(update.next_state)) if update.ahead is not None else range(0)
        if replay.algorithm == "sarsa" and rows:
            rows = range(taken := model.row(update.next_state, update.next_action), taken + 1)
        ahead = [latest.get(each) or Item("Q_0", (each,), replay.first_q(each)) for each in rows]
        target = Item(f"target_{number}", (), update.target, partial(_target, replay, update, ahead) if ahead else None)
        before = latest.get(row) or Item("Q_0", (row,), update.before)
        latest[row] = Item(f"Q_{number}", update[2:4], update.after, partial(_moved, before, target, update.rate))
        items += [target, latest[row]]
    return items, latest


def _target(replay: Replay, update: "Update", ahead: list[Item], own: Own) -> Any:
    best = min if replay.model.mdp.minimize else max
    return update.reward + replay.model.discount * best(map(own, ahead))


def _moved(before: Item, target: Item, rate: Any, own: Own) -> Any:
    return own(before) + rate * (own(target) - own(before))


def _final_items(replay: Replay) -> dict[int, dict[int, Item]]:
    """The final table by state and row. An entry follows from its last update."""
    latest = _update_items(replay)[1]

    def copied(row: int, own: Own) -> Any:
        return own(latest[row])

    return {
        state: {
            row: replace(item, follows=partial(copied, row)) if row in latest else item
            for row, item in q_items(replay.model, "Q", state, replay.q(state)).items()
        }
        for state in replay.model.states
    }


def _worked(update: "Update") -> list[Inline]:
    first: list[Inline] = [update.target, Given(update.rate)] if update.ahead is None else [update.ahead, update.target]
    return [*first, update.before, update.after]


def _arithmetic(replay: Replay, update: "Update") -> Equation:
    target: Inline = update.target
    if update.ahead is not None:
        target = [Given(update.reward), " + ", Given(replay.model.discount), " × ", Factor(update.ahead)]
    left = formula("Q_{new}({s}, {a})", new=say("symbol.new"), s=Name(update.state), a=Name(update.action))
    step: Inline = [Given(update.rate), " × [", target, " - ", Factor(update.before), "]"]
    return Equation(left, [[update.before, " + ", step, " = ", update.after]])


def learned(replay: Replay) -> Working:
    model = replay.model
    q = {state: replay.q(state) for state in model.states}
    greedy = {state: best_rows(rows) for state, rows in q.items()}
    extra: list[tables.PerState] = [(say("column.greedy"), lambda state: tables.action_names(model, greedy[state]))]
    if replay.has_model:
        extra.append((say("column.optimal"), lambda state: tables.action_names(model, optimal_rows(model, state))))
    yield tables.q_table(model, q, greedy, formula("Q"), extra, say("learning.table"))
    for state, items in _final_items(replay).items():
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

    for state, items in _final_items(replay).items():
        for row, item in items.items():
            yield Item("P", item.arguments, cells[state][row], partial(own_chance, items, row))
    yield Paragraph(say("learning.excluding", chance=1 - chance))
