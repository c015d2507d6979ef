"""A solution for people to read: a grid of values and arrows, or a table, and a summary."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from decimal import ROUND_CEILING, Context
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mdpkit.errors import check_count
from mdpkit.formats.numerals import format_number
from mdpkit.kernels.table import Array, Number
from mdpkit.models.grids.cells import ARROWS
from mdpkit.models.grids.layout import Layout
from mdpkit.models.labels import Label
from mdpkit.planning.criteria.reach import ReachModel
from mdpkit.planning.limits.results import LimitedSolution
from mdpkit.render.columns import lined_up
from mdpkit.render.decimals import rounded
from mdpkit.render.facts import MOST_ENDS, Facts, facts_of
from mdpkit.render.results import Columns, columns_of, numeral

if TYPE_CHECKING:
    from mdpkit.models.mdp import MDP
    from mdpkit.planning.results.solution import Solution

MOST_LISTED, FEW_LISTED = 200, 10  # a model with more states than the first shows only the second
MOST_DRAWN = 60  # rows or columns of a grid
MOST_DIGITS = 100
OFTEN = 0.1  # the least probability of an action that gets an arrow
PATH_ARROWS = str.maketrans("↑↓←→", "▲▼◀▶")
WALL, END = "#", "•"


class Entry(NamedTuple):
    """One state, as a table or a grid shows it."""

    state: Label
    cells: dict[str, Any]  # by column: text where the name ends in "action", and otherwise a number
    moves: list[Label]  # its arrows on a grid, the policy's own first


class Page(NamedTuple):
    """All that is printed, as plain data."""

    title: str
    facts: Facts
    entries: Sequence[Entry]  # of all states if they are few or on a grid; otherwise of `FEW_LISTED`
    layout: Layout | None  # if the grid is to be drawn
    places: int | None  # the decimals to show, unless the user chooses
    measure_lines: Sequence[str] = ()


def as_text(
    solution: "Solution", optimum: "Solution | None" = None, digits: int | None = None, width: int = 120
) -> str:
    """A solution or, beside the optimum, an evaluated policy."""
    columns, facts, layout = columns_of(solution, optimum), facts_of(solution, optimum), solution.mdp.layout
    drawn = layout if drawable(layout) and not {"bias", "loss"} & set(columns) else None
    listed: Iterable[int] = range(count_listed(facts.n_states, drawn))
    if optimum is not None and facts.n_states > MOST_LISTED:
        listed = np.argsort(-columns["loss"], kind="stable")[:FEW_LISTED].tolist()
    entries = [entry_of(solution, columns, state, facts.n_states, drawn, optimum) for state in listed]
    title, measures = title_of(solution, optimum), list(measure_lines(solution))
    return page_text(Page(title, facts, entries, drawn, usual_places(solution), measures), digits, width)


def page_text(page: Page, digits: int | None, width: int) -> str:
    """A grid of values and arrows if it fits the width; otherwise a table, under the arrows if there are any."""
    check_digits(digits)
    places, layout = page.places if digits is None else digits, page.layout
    body = _value_grid(page, layout, places) if layout else []
    if layout and digits is None and max(map(len, body)) > width:
        values = np.array([entry.cells["value"] for entry in page.entries])
        body = _value_grid(page, layout, 0 if _are_whole(values) else places and places - 2)
    if not body or max(map(len, body)) > width:
        policy = [entry.moves[0] if entry.moves else None for entry in page.entries]
        arrows = [*arrow_grid(policy, layout), ""] if layout else []
        body = [*arrows, *_table(page, places)]
    return "\n".join([page.title, "", *body, "", *summary_lines(page.facts, page.measure_lines, places), ""])


def count_listed(n_states: int, drawn: Layout | None) -> int:
    """The number of states that need an entry."""
    return n_states if drawn or n_states <= MOST_LISTED else FEW_LISTED


def entry_of(
    solution: "Solution",
    columns: Columns,
    state: int,
    n_states: int,
    drawn: Layout | None,
    optimum: "Solution | None" = None,
) -> Entry:
    """The entry of the state at this position. Ties are listed only if the whole model's `n_states` are few."""
    label = solution.mdp.states[state]

    def cell(name: str) -> Any:
        item = columns[name].item(state)
        if not name.endswith("action"):
            return item
        if item is None:
            return "(terminal)"
        if name == "action" and (optimum is not None or solution.chooses_at_random):
            return choice_text(solution, label)
        own, *ties = map(shown, _best(optimum or solution, state) if n_states <= MOST_LISTED else [item])
        return f"{own} (or {few(ties)})" if ties else own

    return Entry(label, {name: cell(name) for name in columns}, _best(solution, state) if drawn else [])


def check_digits(digits: int | None) -> None:
    if digits is not None:
        check_count("digits", digits, most=MOST_DIGITS)


def drawable(layout: Layout | None) -> bool:
    return layout is not None and max(layout.shape) <= MOST_DRAWN


def arrow_grid(
    policy: Iterable[Label], layout: Layout, path: Collection[int] = (), marks: Mapping[int, str] | None = None
) -> list[str]:
    """The policy alone, a character a cell. The states on `path` stand out, and those in `marks` show that mark."""
    cells = [_arrows(layout, [action])[:1] if action is not None else END for action in policy]
    for state in path:
        cells[state] = cells[state].translate(PATH_ARROWS)
    for state, mark in (marks or {}).items():
        cells[state] = mark
    return [" ".join(cells[state] if state >= 0 else WALL for state in row) for row in layout.states.tolist()]


def _value_grid(page: Page, layout: Layout, places: int | None) -> list[str]:
    """Each cell as its name, its value and its best moves."""

    def cell(row: int, column: int) -> list[str]:
        if (state := layout.states.item(row, column)) < 0:
            return ["", WALL * 3, ""]
        name, entry = shown(layout.names.get((row, column), "")), page.entries[state]
        value, moves = entry.cells["value"], _arrows(layout, entry.moves) or END
        return [name, numeral(value) if page.facts.exact else _decimal(value, places), moves]

    height, width = layout.shape
    blocks = [
        lined_up([cell(row, column) for row in range(height)], [False, True, False], 1) for column in range(width)
    ]
    return lined_up(list(zip(*blocks, strict=True)), [False] * width, 2)


def _arrows(layout: Layout, actions: list[Any]) -> str:
    return "".join(ARROWS.get(layout.moves.get(action, (0, 0))) or shown(action) for action in actions)


def _best(solution: "Solution", state: int) -> list[Any]:
    """The policy's own action first, then those that tie with it."""
    if (own := solution.policy.item(state)) is None:
        return []
    label = solution.mdp.states[state]
    if solution.chooses_at_random:  # the others are those that it often takes
        others = [action for action, chance in solution.probabilities(label).items() if chance >= OFTEN]
    else:
        others = solution.best_actions(label)
    return [own, *(action for action in others if action != own)]


def _table(page: Page, places: int | None) -> list[str]:
    n_states, names = page.facts.n_states, list(page.entries[0].cells)
    listed = page.entries[: count_listed(n_states, None)]
    rows = [["state", *(name.replace("_", " ") for name in names)]]
    for state, cells, _ in listed:
        texts = (cell if name.endswith("action") else number_text(cell, places) for name, cell in cells.items())
        rows.append([shown(state), *texts])
    lines = lined_up(rows, [False, *(not name.endswith("action") for name in names)])
    if len(listed) < n_states:
        which = f"{'worst' if page.facts.loss else 'first'} {len(listed)} of {n_states:,} states"
        lines.append(f"These are the {which}. --format csv or json lists them all.")
    return lines


def choice_text(solution: "Solution", state: Any) -> str:
    """A state's action or, likeliest first, its actions with their chances."""
    chances = sorted(solution.action_probabilities(state).items(), key=lambda item: -item[1])
    return shown(chances[0][0]) if len(chances) == 1 else few([f"{shown(a)} {100 * float(p):.4g}%" for a, p in chances])


def title_of(solution: "Solution", optimum: "Solution | None") -> str:
    mdp = solution.mdp
    named = mdp.measures and (mdp.objective or mdp.measures.stand_in).formula
    what = totals_title(solution, shown(named) if named else "cost" if mdp.minimize else "reward")
    if optimum:
        return f"The policy's {what}"
    if limits := getattr(solution, "limits", ()):
        what += f", with {shown(' and '.join(map(str, limits)))}"
    if logit := getattr(solution, "logit", None):
        return f"Soft {'minimum' if mdp.minimize else 'maximum'} of the {what}, with logit {logit:g}"
    return f"{'Least' if mdp.minimize else 'Greatest'} {what}"


def totals_title(solution: "Solution", kind: str = "amounts") -> str:
    step = "unit of time" if solution.mdp.clock else "step"
    titles = {"average": f"average {kind} per {step}", "discounted": f"discounted {kind}"}
    what = titles.get(solution.criterion, f"total {kind}")
    if isinstance(mdp := solution.mdp, ReachModel):
        what = f"chance of reaching {_set_name(mdp, mdp.goal)}"
        what += f" while avoiding {_set_name(mdp, mdp.avoided)}" if mdp.avoided.any() else ""
    if solution.horizon is not None:
        what += " with 1 decision left" if solution.horizon == 1 else f" with {solution.horizon:,} decisions left"
    if solution.discount not in (None, 1):
        interest = getattr(mdp, "interest", None)
        what += f", at {'interest' if interest else 'discount'} {format_number(interest or solution.discount)}"
    return what


def _set_name(mdp: "MDP", marks: Array) -> str:
    """The label of some states or, if they have none, a few of them."""
    for name, labelled in mdp.labels.items():
        if np.array_equal(labelled, marks):
            return shown(name)
    states = np.flatnonzero(marks)
    return few([shown(mdp.states[state]) for state in states[:4].tolist()], 4, len(states)) or "no state"


def summary_lines(facts: Facts, measures: Iterable[str], places: int | None) -> Iterator[str]:
    starts, loss = facts.starts, facts.loss
    origin = f"state {shown(*starts)}" if len(starts) == 1 else "the start" if starts else "a random state"
    against = f" (optimum {_start_text(loss.optimal_start_value, places)})" if loss else ""
    yield f"From {origin}: {_start_text(facts.start_value, places)}{against}"
    if loss and loss.n_states:
        most = f"at most {number_text(loss.greatest, places)}, in {shown(loss.worst_state)}"
        yield f"Loses in {loss.n_states:,} of {facts.n_states:,} states: {most}"
    elif loss:
        yield f"The policy is optimal{'' if facts.exact else ', within the error bound'}."
    elif facts.n_states > MOST_LISTED:
        low, high = (number_text(value, places) for value in facts.extremes)
        yield f"Values: from {low} to {high}"
    yield from measures
    if facts.n_ends:
        yield f"Terminal states: {few(list(map(shown, facts.first_ends)), MOST_ENDS, facts.n_ends)}"
    if (limited := facts.start_value_within_limit) is not None:
        figure = _decimal(limited, places)
        best = f"--horizon {facts.time_limit} finds the best policy for that limit"
        yield f"Within the limit of {facts.time_limit:,} steps, this policy gets {figure}; {best}"
    yield from map(shown, facts.model_notes)
    yield f"Error bound: {'0 (exact)' if facts.exact else bound_text(facts.error_bound)}"
    yield f"Method: {facts.note}"


def bound_text(bound: Number) -> str:
    return f"{float(Context(2, ROUND_CEILING).create_decimal(float(bound))):.2g}"


def measure_lines(solution: "Solution") -> Iterator[str]:
    def listed(amounts: Mapping[str, Number]) -> str:
        return ", ".join(f"{shown(name)} {number_text(amount, None)}" for name, amount in amounts.items())

    if len(solution.mdp.measures) > 1:
        yield f"Measures: {listed(solution.measures)}"
    if not isinstance(solution, LimitedSolution):
        return
    yield f"Shadow prices, for each unit that a limit rises: {listed(solution.shadow_prices)}"
    if states := solution.randomized_states:
        choices = [
            f"{shown(state)}{'' if solution.varies else f' ({choice_text(solution, state)})'}" for state in states[:4]
        ]
        stages = sorted(solution.followed_policy.chances, reverse=True)
        when = f", with {few([*map(str, stages)])} decisions left" if stages else ""
        yield f"Randomises in: {few(choices, 4, len(states))}{when}"
        pure = solution.deterministic
        yield f"Best found without randomising: {listed(pure.measures) if pure else 'none meets the limits'}"


def _start_text(value: Number, places: int | None) -> str:
    is_undefined = isinstance(value, float) and math.isnan(value)
    return "undefined (it mixes inf and -inf)" if is_undefined else number_text(value, places)


def few(texts: list[str], most: int = 4, count: int | None = None) -> str:
    more = (len(texts) if count is None else count) - most
    return ", ".join(texts[:most]) + (f" and {more:,} more" if more > 0 else "")


def shown(label: Any) -> str:
    """A label's text, with control characters escaped."""
    return text if (text := str(label)).isprintable() else repr(text)[1:-1]


def usual_places(solution: "Solution") -> int | None:
    """`None` stands for six significant figures, which a rare event's chance needs."""
    return None if solution.is_chance else decimal_places(solution.values)


def decimal_places(values: Array) -> int:
    """Four decimals, or as many as show four figures of the largest value."""
    sizes = abs(values[abs(values) < np.inf].astype(float))
    largest = float(sizes.max(initial=0))
    return min(max(4, 3 - math.floor(math.log10(largest))), 20) if largest else 4


def _are_whole(values: Array) -> bool:
    return bool(np.allclose(floats := values.astype(float), floats.round(), rtol=1e-9, atol=0))


def number_text(number: Number, places: int | None) -> str:
    if isinstance(number, float):
        return _decimal(number, places)
    return numeral(number) if number.denominator == 1 else f"{numeral(number)} = {_decimal(number, places)}"


def _decimal(number: Number, places: int | None) -> str:
    if places is None:
        return f"{float(number):.6g}"
    return rounded(number, places) if abs(number) < 1e15 else f"{float(number):.{places}e}"
