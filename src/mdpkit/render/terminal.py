"""A solution for people to read: a grid of values and arrows, or a table, and a summary."""

import math
from collections.abc import Collection, Iterator, Mapping
from decimal import ROUND_CEILING, Context
from typing import TYPE_CHECKING, Any

import numpy as np

from mdpkit.errors import ModelError, check_count
from mdpkit.formats.numerals import format_number
from mdpkit.kernels.table import Array, Number
from mdpkit.models.grids.cells import ARROWS
from mdpkit.models.grids.layout import Layout
from mdpkit.planning.criteria.reach import ReachModel
from mdpkit.planning.limits.results import LimitedSolution
from mdpkit.render.columns import lined_up
from mdpkit.render.decimals import rounded
from mdpkit.render.results import Columns, columns_of, numeral

if TYPE_CHECKING:
    from mdpkit.models.mdp import MDP
    from mdpkit.planning.results.solution import Solution

MOST_LISTED, FEW_LISTED = 200, 10  # a model with more states than the first shows only the second
MOST_DRAWN = 60  # rows or columns of a grid
MOST_ENDS = 20  # terminal states named
MOST_DIGITS = 100
OFTEN = 0.1  # the least probability of an action that gets an arrow
PATH_ARROWS = str.maketrans("↑↓←→", "▲▼◀▶")
WALL, END = "#", "•"


def as_text(
    solution: "Solution",
    optimum: "Solution | None" = None,
    digits: int | None = None,
    width: int = 120,
    counts: tuple[int, int] | None = None,
) -> str:
    """A solution or, beside the optimum, an evaluated policy.

    If it is only an excerpt, `counts` says how many states, and how many terminal ones, the whole model has.
    """
    check_digits(digits)
    columns, layout = columns_of(solution, optimum), solution.mdp.layout
    places = usual_places(solution) if digits is None else digits
    drawn = layout if drawable(layout) and not {"bias", "loss"} & set(columns) else None
    body = _value_grid(solution, drawn, places) if drawn else []
    if drawn and digits is None and max(map(len, body)) > width:
        body = _value_grid(solution, drawn, 0 if _are_whole(solution.values) else places and places - 2)
    if not body or max(map(len, body)) > width:
        arrows = [*arrow_grid(solution, drawn), ""] if drawn else []
        body = [*arrows, *_table(solution, columns, places, optimum, counts[0] if counts else len(solution.values))]
    summary = summary_lines(solution, optimum, columns, places, counts)
    return "\n".join([title_of(solution, optimum), "", *body, "", *summary, ""])


def check_digits(digits: int | None) -> None:
    if digits is not None and check_count("digits", digits) > MOST_DIGITS:
        raise ModelError(f"digits must be at most {MOST_DIGITS}, not {digits}.")


def drawable(layout: Layout | None) -> bool:
    return layout is not None and max(layout.shape) <= MOST_DRAWN


def arrow_grid(
    solution: "Solution", layout: Layout, path: Collection[int] = (), marks: Mapping[int, str] | None = None
) -> list[str]:
    """The policy alone, a character a cell. The states on `path` stand out, and those in `marks` show that mark."""
    cells = [_arrows(layout, [action])[:1] if action is not None else END for action in solution.policy.tolist()]
    for state in path:
        cells[state] = cells[state].translate(PATH_ARROWS)
    for state, mark in (marks or {}).items():
        cells[state] = mark
    return [" ".join(cells[state] if state >= 0 else WALL for state in row) for row in layout.states.tolist()]


def _value_grid(solution: "Solution", layout: Layout, places: int | None) -> list[str]:
    """Each cell as its name, its value and its best moves."""

    def cell(row: int, column: int) -> list[str]:
        if (state := layout.states.item(row, column)) < 0:
            return ["", WALL * 3, ""]
        name, value = shown(layout.names.get((row, column), "")), solution.values.item(state)
        moves = _arrows(layout, _best(solution, state)) or END
        return [name, numeral(value) if solution.exact else _decimal(value, places), moves]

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


def _table(
    solution: "Solution", columns: Columns, places: int | None, optimum: "Solution | None", n_states: int
) -> list[str]:
    states = solution.mdp.states
    small = n_states <= MOST_LISTED
    listed = list(range(len(states) if small else FEW_LISTED))
    if optimum is not None and not small:
        listed = np.argsort(-columns["loss"], kind="stable")[:FEW_LISTED].tolist()

    def cell(name: str, state: int) -> str:
        entry = columns[name].item(state)
        if not name.endswith("action"):
            return number_text(entry, places)
        if entry is None:
            return "(terminal)"
        if name == "action" and (optimum is not None or solution.chooses_at_random):
            return choice_text(solution, states[state])
        own, *ties = map(shown, _best(optimum or solution, state) if small else [entry])
        return f"{own} (or {few(ties)})" if ties else own

    rows = [["state", *(name.replace("_", " ") for name in columns)]]
    rows += [[shown(states[state]), *(cell(name, state) for name in columns)] for state in listed]
    lines = lined_up(rows, [False, *(not name.endswith("action") for name in columns)])
    if small:
        return lines
    which = "first" if optimum is None else "worst"
    return [
        *lines,
        f"These are the {which} {len(listed)} of {n_states:,} states. --format csv or json lists them all.",
    ]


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
    what = {"average": f"average {kind} per {step}", "discounted": f"discounted {kind}"}.get(
        solution.criterion, f"total {kind}"
    )
    if isinstance(mdp := solution.mdp, ReachModel):
        what = f"chance of reaching {_set_name(mdp, mdp.goal)}"
        what += f" while avoiding {_set_name(mdp, mdp.avoided)}" if mdp.avoided.any() else ""
    if solution.horizon is not None:
        what += " with 1 decision left" if solution.horizon == 1 else f" with {solution.horizon:,} decisions left"
    if solution.discount not in (None, 1):
        interest = getattr(mdp, "interest", None)
        what += (
            f", at interest {format_number(interest)}"
            if interest
            else f", at discount {format_number(solution.discount)}"
        )
    return what


def _set_name(mdp: "MDP", marks: Array) -> str:
    """The label of some states or, if they have none, a few of them."""
    for name, labelled in mdp.labels.items():
        if np.array_equal(labelled, marks):
            return shown(name)
    states = np.flatnonzero(marks)
    return few([shown(mdp.states[state]) for state in states[:4].tolist()], 4, len(states)) or "no state"


def summary_lines(
    solution: "Solution",
    optimum: "Solution | None",
    columns: Columns,
    places: int | None,
    counts: tuple[int, int] | None = None,
) -> Iterator[str]:
    mdp, start = solution.mdp, solution.mdp.start or {}
    ends = np.flatnonzero(mdp.table.terminal)
    n_states, n_ends = counts or (len(mdp.states), len(ends))
    origin = f"state {shown(*start)}" if len(start) == 1 else "the start" if start else "a random state"
    against = f" (optimum {_start_text(optimum, places)})" if optimum else ""
    yield f"From {origin}: {_start_text(solution, places)}{against}"
    if optimum:
        within = "" if solution.exact else ", within the error bound"
        losing, worst = np.count_nonzero(columns["loss"]), int(columns["loss"].argmax())
        most = f"at most {number_text(columns['loss'].item(worst), places)}, in {shown(mdp.states[worst])}"
        yield f"Loses in {losing:,} of {n_states:,} states: {most}" if losing else f"The policy is optimal{within}."
    elif n_states > MOST_LISTED:
        low, high = (number_text(value, places) for value in (solution.values.min(), solution.values.max()))
        yield f"Values: from {low} to {high}"
    yield from _measure_lines(solution)
    if n_ends:
        names = [shown(mdp.states[end]) for end in ends[:MOST_ENDS].tolist()]
        yield f"Terminal states: {few(names, MOST_ENDS, n_ends)}"
    if (limited := solution.start_value_within_limit) is not None:
        figure = _decimal(limited, places)
        best = f"--horizon {mdp.time_limit} finds the best policy for that limit"
        yield f"Within the limit of {mdp.time_limit:,} steps, this policy gets {figure}; {best}"
    yield from map(shown, mdp.notes)
    bound = max(solution.error_bound, optimum.error_bound if optimum else 0)
    yield f"Error bound: {'0 (exact)' if solution.exact else bound_text(bound)}"
    yield f"Method: {solution.note}"


def bound_text(bound: Number) -> str:
    return f"{float(Context(2, ROUND_CEILING).create_decimal(float(bound))):.2g}"


def _measure_lines(solution: "Solution") -> Iterator[str]:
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


def _start_text(solution: "Solution", places: int | None) -> str:
    value = solution.start_value
    return (
        "undefined (it mixes inf and -inf)"
        if isinstance(value, float) and math.isnan(value)
        else number_text(value, places)
    )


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
