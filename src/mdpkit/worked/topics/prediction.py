"""The values of the policy that played some episodes: by direct evaluation, and by TD(0), online and in batch."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, Any

from mdpkit.errors import ModelError, check_count
from mdpkit.worked import tables
from mdpkit.worked.document import Equation, Equations, Formulas, Paragraph, Table
from mdpkit.worked.episodes import Replay
from mdpkit.worked.facts import Found, Working
from mdpkit.worked.formulas import in_values, value_of
from mdpkit.worked.inline import Given, Inline, Listing, Name, formula
from mdpkit.worked.items import Item, Own
from mdpkit.worked.language import prose, say
from mdpkit.worked.model import Model
from mdpkit.worked.topics.estimation import Estimate
from mdpkit.worked.topics.updates import initial_values, paid_letter, transition_cells, transition_header, updates
from mdpkit.worked.update_items import UpdateItems

if TYPE_CHECKING:
    from mdpkit.learning.replay import Update

MOST_PASSES = 20


def td(replay: Replay) -> Working:
    chain = replay.of_states("sarsa", replay.alpha)  # with one action, SARSA is TD(0)
    yield from updates(chain)
    items = [item for row in UpdateItems(chain).final("V^TD").values() for item in row.values()]
    yield from _values(chain.model, items, say("prediction.td-values"), "td")


def _values(model: Model, items: Sequence[Item], caption: Inline, name: str) -> Working:
    rows: list[list[Inline]] = [[Name(item.arguments[0]), item.answer] for item in items]
    yield Table([say("column.state"), formula("V")], rows, caption)
    yield from _answers(model, items, name)


def _answers(model: Model, items: Sequence[Item], name: str) -> Working:
    """The items of the states' values, and a placeholder for them."""
    by_state = {item.arguments[0]: item.answer for item in items}
    yield from items
    yield Found({f"{name}_V": lambda state: by_state.get(model.mdp.states.typed(state), tables.ABSENT)})


def direct_evaluation(replay: Replay) -> Working:
    chain = replay.of_states("monte-carlo", None, credit="to-go")
    for count, episode in enumerate(chain.episodes, 1):
        if chain.model.mdp.rows(end := episode[-1][3]):
            raise ModelError(f"Direct evaluation needs whole episodes, but episode {count} stops in {end!r}.")
    visits = chain.settings["visits"]
    sentences = say("prediction.direct", discount=Given(chain.model.discount)), say(f"prediction.{visits}-visit")
    yield Paragraph(prose(*sentences), given=True)
    paid = paid_letter(chain)
    yield Formulas([Equation(formula("G_t"), [formula(f"{paid}_(t+1) + γ {paid}_(t+2) + γ^2 {paid}_(t+3) + …")])])

    every = replay.of_states("monte-carlo", None, credit="to-go", visits="every").updates
    returns, header = _returns(chain, every), transition_header(chain)
    rows = [[*cells, returns[place].answer] for place, cells in transition_cells(chain).items()]
    yield Table([*header, formula("G")], rows, given=len(header))
    yield from returns.values()

    counted: dict[Any, list[Item]] = {}
    for update in chain.updates:
        counted.setdefault(update.state, []).append(returns[update.episode, update.time])
    model, items, rows = chain.model, [], []
    for state in model.states:
        if (label := model.mdp.states[state]) in counted:
            mean = chain.updates[-1].q[model.rows(state)[0]]
            items.append(Item("V^MC", (label,), mean, partial(_mean, counted[label])))
            rows.append([Name(label), Listing([item.answer for item in counted[label]]), mean])
    yield Table([say("column.state"), say("column.returns"), formula("V")], rows, say("prediction.means"))
    yield from _answers(model, items, "direct")


def _returns(chain: Replay, every_visit: Sequence["Update"]) -> dict[tuple[int, int], Item]:
    """The return from each step, by episode and time. It follows from the next step's."""
    items: dict[tuple[int, int], Item] = {}
    for update in reversed(every_visit):
        later = items.get((update.episode, update.time + 1))
        follows = partial(_discounted, update.reward, chain.model.discount, later) if later else None
        items[update.episode, update.time] = Item(f"G_{chain.number(update)}", (), update.target, follows)
    return dict(reversed(items.items()))


def _discounted(reward: Fraction, discount: Any, later: Item, own: Own) -> Any:
    return reward + discount * own(later)


def _mean(items: Sequence[Item], own: Own) -> Any:
    return sum(map(own, items)) / len(items)


def batch_td(replay: Replay, passes: Any = None) -> Working:
    chain = replay.of_states("sarsa", replay.alpha)
    if passes is None:
        passes = 0 if replay.alpha is None else 2
    check_count("passes", passes, most=MOST_PASSES)
    yield Paragraph(say("prediction.batch", discount=Given(chain.model.discount)), given=True)
    if passes:
        yield from _passes(chain, passes)

    yield Paragraph(say("prediction.limit"), given=True)
    model = Estimate(chain, keeping_initial=True).model
    states = [state for state in model.states if any(model.mdp.states[state] == each[0] for each in chain.transitions)]
    yield Equations(
        [Equation(value_of(model, state), [in_values(model, model.table, model.rows(state)[0])]) for state in states]
    )
    items = [Item("V^batch", (model.mdp.states[state],), model.solution.values[state]) for state in states]
    yield from _values(model, items, say("prediction.limit-values"), "batch")


def _passes(chain: Replay, passes: int) -> Working:
    from mdpkit.learning.replay.batch import batch_pass

    if chain.alpha is None:
        raise ModelError("The passes of batch TD(0) need a learning rate, alpha.")
    model, steps = chain.model, chain.steps()
    rule = formula(f"V_k(s) + α Σ [{paid_letter(chain)} + γ V_k(s′) - V_k(s)]")
    yield Paragraph(say("prediction.passes", alpha=Given(chain.alpha)), given=True)
    yield Formulas([Equation(formula("V_(k+1)(s)"), [rule])])
    yield from initial_values(chain)

    def next_pass(values: Sequence[Any]) -> Any:
        return batch_pass(model.mdp, steps, values, chain.alpha, model.discount)

    def followed(before: Sequence[Item], row: int, own: Own) -> Any:
        return next_pass([*map(own, before)])[row]

    rows, shown = range(len(model.mdp.table.rewards)), [model.rows(state)[0] for state in model.states]
    items, lines = [Item("initial", (row,), chain.first_q(row)) for row in rows], []
    for count in range(1, passes + 1):
        values = next_pass([item.answer for item in items])
        new = (Item(f"V_{count}^batch", chain.arguments(row), values[row]) for row in rows)
        items = [replace(item, follows=partial(followed, items, row)) for row, item in enumerate(new)]
        lines.append([items[row] for row in shown])
        yield from lines[-1]
    for first in range(0, passes, tables.MOST_COLUMNS):
        columns = lines[first : first + tables.MOST_COLUMNS]
        header = [formula("V_{k}", k=str(first + count + 1)) for count in range(len(columns))]
        body = [
            [Name(across[0].arguments[0]), *(item.answer for item in across)] for across in zip(*columns, strict=True)
        ]
        yield Table([say("column.state"), *header], body, say("prediction.after-passes"))
