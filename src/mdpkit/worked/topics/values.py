"""Value iteration sweep by sweep, one backup from given values, and the optimum."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, islice, pairwise
from typing import Any

import numpy as np

from mdpkit.algebra.given import listed
from mdpkit.errors import ModelError, check_count
from mdpkit.kernels.table import Array, Number
from mdpkit.models.builders.packing import check_flag
from mdpkit.models.grids.cells import Cells
from mdpkit.worked import formulas, tables
from mdpkit.worked.document import Equation, Equations, Figure, Formulas, Only, Paragraph, Table
from mdpkit.worked.facts import Found, Working
from mdpkit.worked.inline import Inline, Listing, Name, Precise, Script, formula
from mdpkit.worked.items import Item
from mdpkit.worked.language import say
from mdpkit.worked.model import TYPED_DECIMALS, Model, best_rows
from mdpkit.worked.model_items import action_items, greatest, q_items, value_item
from mdpkit.worked.topics.model import MOST_SWEEPS, optimal_rows

MOST_SPELLED_OUT = 8  # Q values whose arithmetic is shown; if there are more, only one example is
MOST_Q_TABLES = 20

QValues = Mapping[int, Mapping[int, Number]]  # by state and row
Seen = Callable[[int], Array]  # the values that a state's backup reads


def chosen_sweeps(sweeps: Any) -> list[int]:
    """The first so many sweeps, or those in a list."""
    counts = sorted({check_count("sweeps", count, 1, MOST_SWEEPS) for count in listed(sweeps, "sweeps")})
    return counts if isinstance(sweeps, list | tuple) else list(range(1, counts[-1] + 1))


def sweep_kind(in_place: Any) -> Paragraph:
    return Paragraph(say("sweeps.in-place" if check_flag("in_place", in_place) else "sweeps.synchronous"), given=True)


def indexed(letter: str, count: int | str) -> Inline:
    return formula(f"{letter}_({count})")


def value_iteration(
    model: Model,
    sweeps: Any = None,
    in_place: bool = False,
    initial: Any = None,
    q_tables: int = MOST_Q_TABLES,
    working: str = "collected",
) -> Working:
    counts = chosen_sweeps(min(model.horizon or 3, MOST_Q_TABLES) if sweeps is None else sweeps)
    detailed = counts[: check_count("q_tables", q_tables)]
    if np.inf in abs(start := model.values(initial)):
        raise ModelError("Value iteration must start from finite values.")
    yield sweep_kind(in_place)
    yield Formulas(formulas.optimality(model, Script("_", "k"), "" if in_place else Script("_", "k-1")))
    if start.any():
        yield tables.values_table(model, [(indexed("V", 0), start)], given=True)
    else:
        yield Paragraph(say("sweeps.from-zero"), given=True)
    iterates, workings = {}, []
    asked: dict[int, Item] = {}  # the values of the last sweep, if it was shown
    for count, (old, new) in enumerate(pairwise(islice(model.sweeps(start, in_place), counts[-1] + 1)), 1):
        if count in counts:
            iterates[count] = model.kept(new.values)
            before = old.values.copy()  # the solver writes over its arrays
            seen = partial(_seen, before, new.values.copy() if in_place else None)
            q = {state: model.q(state, seen(state)) for state in model.states}
            yield from _sweep_items(model, count, q, seen, asked if in_place else dict(asked), asked, count in detailed)
            if count in detailed:
                workings.append(_sweep(model, count, q, seen, working))
        else:
            asked.clear()
    yield from chain(*workings)  # after all the items, which are all that marking reads
    yield from tables.sweeps_tables(model, iterates, lambda count: indexed("V", count), say("sweeps.values"))
    yield Found({"last_V": lambda state: model.shown(new.values[model.position(state)])})


def _seen(old: Array, new: Array | None, state: int) -> Array:
    """The values that a state's backup reads: the old ones or, in place, the `new` ones of the states before it."""
    return old if new is None else np.concatenate([new[:state], old[state:]])


def _sweep_items(
    model: Model, count: int, q: QValues, seen: Seen, read: dict[int, Item], asked: dict[int, Item], with_q: bool
) -> Working:
    """A sweep's items follow from those in `read`. Its values go into `asked`, which in place is the same table."""
    for state in sorted(q):
        items = q_items(model, f"Q_{count}", state, q[state], seen(state), dict(read))
        asked[state] = value_item(model, f"V_{count}", state, max(q[state].values()), greatest(model, items.values()))
        if with_q:
            yield from [*items.values(), asked[state]]
            yield from action_items(model, f"π_{count}", state, best_rows(q[state]), items)
        else:
            yield asked[state]


def _sweep(model: Model, count: int, q: QValues, seen: Seen, working: str) -> Working:
    symbol = indexed("Q", count)
    yield _backup_table(model, q, symbol, indexed("V", count), say("sweeps.table", k=str(count)))
    yield Equations(
        [
            Equation(
                formulas.q_of(model, state, row, symbol),
                [formulas.with_numbers(model, state, row, seen(state), working)],
            )
            for state, row in _spelled_out(model)
        ]
    )


def _spelled_out(model: Model) -> list[tuple[int, int]]:
    pairs = [(state, row) for state in model.states for row in model.rows(state)]
    if len(pairs) <= MOST_SPELLED_OUT:
        return pairs
    state = model.states[0]
    return [(state, max(model.rows(state), key=lambda row: len(model.successors(row))))]


def _backup_table(model: Model, q: QValues, symbol: Inline, value: Inline, caption: Inline) -> Table:
    best = {state: best_rows(rows) for state, rows in q.items()}
    extra: list[tables.PerState] = [
        (value, lambda state: model.shown(max(q[state].values()))),
        (say("column.best"), lambda state: tables.action_names(model, best[state])),
    ]
    return tables.q_table(model, q, best, symbol, extra, caption)


def backup(model: Model, values: Any, give_values: bool = False, working: str = "collected") -> Working:
    """A worksheet states the values. Those of the optimum it asks for instead, unless it is to `give_values`."""
    known, word = model.values(values), "min" if model.mdp.minimize else "max"
    q = {state: model.q(state, known) for state in model.states}
    first, *others = q
    typed = not (isinstance(values, str) and values == "optimum")
    given = check_flag("give_values", give_values) or typed
    optimal = {state: value_item(model, "V*", state, known[state]) for state in q if not given}
    for state in q:
        items = q_items(model, "Q", state, q[state], known, optimal)
        yield from items.values()
        yield value_item(model, "V", state, max(q[state].values()), greatest(model, items.values()))
        yield from action_items(model, "π", state, best_rows(q[state]), items)
    used = tables.used_values(
        model, known, [(state, row) for state in q for row in q[state]], 0 if typed else TYPED_DECIMALS
    )
    used = used if given else replace(used, given=1)
    yield used if others else Only("worksheet", used)
    yield Formulas(formulas.optimality(model)[:1])
    for state, row in _spelled_out(model) if others else [(first, row) for row in q[first]]:
        yield Equations([formulas.backed_up(model, state, row, known, working)])
    if others:
        yield _backup_table(model, q, formula("Q"), formula(f"{word} Q"), say("sweeps.backup"))
        return
    choices, best = Listing([*map(model.shown, q[first].values())]), model.shown(max(q[first].values()))
    yield Equations([Equation(formulas.value_of(model, first), [[f"{word}(", choices, ") = ", best]])])
    yield Paragraph(say("sweeps.best", actions=tables.action_names(model, best_rows(q[first]))))


def optimum(model: Model, q_values: bool = True) -> Working:
    check_flag("q_values", q_values)
    states, solution, sign = model.states, model.solution, model.mdp.sign
    optimal_q = solution.q_values
    q = {state: {row: sign * optimal_q[row] for row in model.rows(state)} for state in states}
    best = {state: optimal_rows(model, state) for state in states}

    def column(values: Array) -> Callable[[int], Inline]:
        return lambda state: model.shown(sign * values[state])

    for state in states:
        items = q_items(model, "Q*", state, q[state])
        if q_values:
            yield from items.values()
        symbol, follows = ("V*", greatest(model, items.values())) if solution.bias is None else ("gain", None)
        yield value_item(model, symbol, state, sign * solution.values[state], follows)
        yield from action_items(model, "π*", state, best[state], items)
    extra: list[tables.PerState] = [(formula("V*"), column(solution.values))]
    if solution.bias is not None:
        extra = [(say("column.gain"), column(solution.values)), (say("column.bias"), column(solution.bias))]
    extra.append((say("column.best"), lambda state: tables.action_names(model, best[state])))
    kind = "average" if solution.bias is not None else "horizon" if model.horizon is not None else "optimal"
    if q_values:
        yield tables.q_table(model, q, best, formula("Q*"), extra, say(f"optimum.{kind}", horizon=str(model.horizon)))
    else:
        rows = [[tables.state_name(model, state), *(cell(state) for _, cell in extra)] for state in states]
        yield Table([say("column.state"), *(header for header, _ in extra)], rows, say("optimum.figure"))
    if not solution.exact:
        yield Paragraph(say("optimum.floats", bound=_upper(solution.error_bound)))
    if start := model.mdp.start:
        where = Name(next(iter(start))) if len(start) == 1 else say("optimum.start-distribution")
        yield Paragraph(say("optimum.start", start=where, value=solution.start_value))
    if model.mdp.layout is not None:
        yield from _on_the_grid(model, column(solution.values))


def _upper(bound: float) -> Inline:
    """A power of ten that is at least the bound."""
    power = int(np.ceil(np.log10(max(bound, 1e-14))))
    return Precise(10.0**power, -power)


def _on_the_grid(model: Model, value: Callable[[int], Inline]) -> Working:
    def content(_: Cells, state: int) -> Inline:
        return [value(state), " ", tables.arrows(model, optimal_rows(model, state))] if model.rows(state) else ""

    yield Figure(model.solution, say("optimum.figure"), tables.board(model, content))
