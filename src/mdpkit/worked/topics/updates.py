"""A learning rule on given episodes, update by update."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import groupby
from typing import TYPE_CHECKING, Any

from mdpkit.worked import tables
from mdpkit.worked.document import Block, Equation, Equations, Formulas, Paragraph, Table, stated
from mdpkit.worked.episodes import Replay, Transition
from mdpkit.worked.facts import Working
from mdpkit.worked.inline import Factor, Given, Inline, Name, formula, joined
from mdpkit.worked.language import prose, say
from mdpkit.worked.update_items import UpdateItems

if TYPE_CHECKING:
    from mdpkit.learning.replay import Update

NEXT_VALUES = {  # where a rule's next value is not Q(s′, a′)
    "q-learning": "BEST_(a′) Q(s′, a′)",
    "dyna-q": "BEST_(a′) Q(s′, a′)",
    "expected-sarsa": "Σ_(a′) π(a′ | s′) Q(s′, a′)",
    "double-q-learning": "Q^Y(s′, a*)",
    "n-step-sarsa": "Q(s_(t+n), a_(t+n))",
}
QUOTED = ("epsilon", "n", "trace_decay", "planning")  # the settings that a rule's sentence may state


def updates(replay: Replay) -> Working:
    made = replay.updates
    yield from _rule(replay)
    yield from initial_values(replay)
    yield _traces_table(replay) if replay.algorithm == "sarsa-lambda" else _targets_table(replay)
    # The example is the first update with the fewest zeros in it.
    example = max(made, key=lambda update: (bool(update.ahead), bool(update.before), bool(update.target)))
    yield Paragraph(say("learning.example", number=replay.number(example)), given=True)
    yield Equations(_arithmetic(replay, example))
    yield from UpdateItems(replay).items


def initial_values(replay: Replay) -> Iterator[Block]:
    model, letter = replay.model, formula(replay.letter)
    if not isinstance(replay.initial, dict):
        yield Paragraph(say("learning.initial", values=letter, value=Given(replay.initial)), given=True)
        return
    caption = say("learning.initial-table", values=letter)
    cells = {state: {row: Given(replay.first_q(row)) for row in model.rows(state)} for state in model.states}
    if replay.letter == "Q":
        yield stated(tables.by_action(model, cells, letter, [], caption))
    else:
        rows: list[list[Inline]] = [[tables.state_name(model, state), *row.values()] for state, row in cells.items()]
        yield Table([say("column.state"), letter], rows, caption, given=2)


def _rule(replay: Replay) -> Iterator[Block]:
    """The rule in words, which a worksheet always has, and as formulas."""
    name = replay.algorithm if replay.letter == "Q" else "td"
    settings: dict[str, Inline] = {key: Given(value) for key, value in replay.settings.items() if key in QUOTED}
    rate = formula("1/n") if replay.alpha is None else Given(replay.alpha)
    best = formula("argmin" if replay.model.mdp.minimize else "argmax")
    sentence = say(f"learning.{name}", alpha=rate, discount=Given(replay.model.discount), best=best, **settings)
    yield Paragraph(sentence, given=True)

    paid, entry = paid_letter(replay), _entry(replay, "X" if name == "double-q-learning" else "")
    target: Inline = formula(paid + " + γ {next}", next=_next_value(replay))
    if name == "monte-carlo":
        target = formula("G")
    elif name == "n-step-sarsa":
        target = formula(f"{paid}_(t+1) + … + γ^(n-1) {paid}_(t+n) + γ^n {{next}}", next=_next_value(replay))
    new = _entry(replay, "X" if name == "double-q-learning" else "", new=True)
    if name == "sarsa-lambda":
        error = Equation(formula("δ"), [formula("{target} - {entry}", target=target, entry=entry)])
        moved = Equation(formula("Q_{new}(x, b)", new=say("symbol.new")), [formula("Q(x, b) + α δ z(x, b)")])
        yield Formulas([error, moved])
    else:
        yield Formulas([Equation(new, [formula("{entry} + α [{target} - {entry}]", entry=entry, target=target)])])
    if name == "monte-carlo":
        notes = [f"credit-{replay.settings['credit']}", f"{replay.settings['visits']}-visit"]
        if replay.alpha is None:
            notes.append("averages")
        yield Paragraph(prose(*(say(f"learning.{note}") for note in notes)), given=True)


def paid_letter(replay: Replay) -> str:
    return "c" if replay.model.mdp.minimize else "r"


def _next_value(replay: Replay) -> Inline:
    template = "V(s′)" if replay.letter == "V" else NEXT_VALUES.get(replay.algorithm, "Q(s′, a′)")
    return formula(template.replace("BEST", "min" if replay.model.mdp.minimize else "max"))


def _entry(replay: Replay, table: str = "", row: int | None = None, new: bool = False) -> Inline:
    """Q(s, a) or V(s): in general, or for a row; before an update, or new."""
    symbol = replay.letter + ("_{new}" if new else "") + (f"^{table}" if table else "")
    if row is None:
        return formula(symbol + ("(s, a)" if replay.letter == "Q" else "(s)"), new=say("symbol.new"))
    arguments = joined(map(Name, replay.arguments(row)), ", ")
    return formula(symbol + "({arguments})", new=say("symbol.new"), arguments=arguments)


def transition_header(replay: Replay) -> list[Inline]:
    letters = ["s", "a", paid_letter(replay), "s′"] if replay.letter == "Q" else ["s", paid_letter(replay), "s′"]
    return [say("column.episode"), say("column.number"), *map(formula, letters)]


def transition_cells(replay: Replay) -> dict[tuple[int, int], list[Inline]]:
    """The cells under `transition_header`, by episode and time."""
    cells: dict[tuple[int, int], list[Inline]] = {}
    for count, episode in enumerate(replay.episodes):
        for time, transition in enumerate(episode):
            cells[count, time] = [str(count + 1) if time == 0 else "", str(len(cells) + 1), *_cells(replay, transition)]
    return cells


def _cells(replay: Replay, transition: Transition) -> list[Inline]:
    state, action, reward, successor, *_ = transition
    taken = [Name(action)] if replay.letter == "Q" else []
    return [Name(state), *taken, Given(reward), Name(successor)]


def _by_transition(replay: Replay) -> dict[tuple[int, int], list["Update"]]:
    return {place: list(made) for place, made in groupby(replay.updates, lambda update: (update.episode, update.time))}


def _before_and_after(replay: Replay) -> list[Inline]:
    return [say(f"column.{when}", values=formula(replay.letter)) for when in ("before", "after")]


def _targets_table(replay: Replay) -> Table:
    made, double = _by_transition(replay), len(replay.table_names) > 1
    rows: list[list[Inline]] = []
    for place, cells in transition_cells(replay).items():
        if place not in made:
            rows.append([*cells, *[tables.ABSENT] * 4])
        for update in made.get(place, ()):
            row: list[Inline] = (
                ["", replay.number(update), *_cells(replay, update[2:6])] if update.planned else [*cells]
            )
            if double:
                row.append(update.entry[0])
            row += [update.target, Given(update.rate)] if update.ahead is None else [update.ahead, update.target]
            rows.append([*row, update.before, update.after])
    given = transition_header(replay)
    if double:
        given.append(formula("X"))
    found = [_next_value(replay), say("column.target")]
    if replay.algorithm == "monte-carlo":
        found = [formula("G"), formula("α")]
    return Table([*given, *found, *_before_and_after(replay)], rows, given=len(given), records=_records(replay))


def _traces_table(replay: Replay) -> Table:
    """Under each transition, the pairs that have a trace."""
    made, header, errors = _by_transition(replay), transition_header(replay), _errors(replay)
    rows: list[list[Inline]] = []
    for place, cells in transition_cells(replay).items():
        for update in made[place]:
            first = update is made[place][0]
            pair = formula("({pair})", pair=joined(map(Name, replay.arguments(update.entry[1])), ", "))
            given: list[Inline] = cells if first else [""] * len(cells)
            rows.append([*given, pair, errors[place], Fraction(update.trace or 0), update.before, update.after])
    found = [formula("δ"), formula("z"), *_before_and_after(replay)]
    return Table([*header, formula("(x, b)"), *found], rows, given=len(header) + 1, records=_records(replay))


def _errors(replay: Replay) -> dict[tuple[int, int], Fraction]:
    """Each transition's TD error. Its first update is of its own pair."""
    return {place: made[0].target - made[0].before for place, made in _by_transition(replay).items()}


def _records(replay: Replay) -> list[dict[str, Any]]:
    return [
        {
            "number": replay.number(update),
            "episode": update.episode + 1,
            "state": update.state,
            "action": update.action if replay.letter == "Q" else None,
            "reward": update.reward,
            "next_state": update.next_state,
            "next_value": update.ahead,
            "target": update.target,
            "alpha": update.rate,
            "updated": replay.arguments(update.entry[1]),
            "table": update.entry[0] or None,
            "trace": update.trace,
            "before": update.before,
            "after": update.after,
        }
        for update in replay.updates
    ]


def _arithmetic(replay: Replay, update: "Update") -> list[Equation]:
    target: list[Inline] = [update.target]
    if update.ahead is not None:
        first, *later = update.rewards
        target = [Given(first)]
        for power, term in enumerate([*map(Given, later), update.ahead], 1):
            target += [" + ", Given(replay.model.discount**power), " × ", Factor(term)]
    table, row = update.entry
    left = _entry(replay, table, row, new=True)
    if update.trace is None:
        step: Inline = [Given(update.rate), " × [", target, " - ", Factor(update.before), "]"]
        return [Equation(left, [[update.before, " + ", step, " = ", update.after]])]
    error = _errors(replay)[update.episode, update.time]
    step = [Given(update.rate), " × ", Factor(error), " × ", Given(update.trace)]
    return [
        Equation(formula("δ"), [[target, " - ", Factor(update.target - error), " = ", error]]),
        Equation(left, [[update.before, " + ", step, " = ", update.after]]),
    ]
