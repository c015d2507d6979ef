"""Where the optimal policy changes as a reward or the discount moves."""

import math
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from mdpkit.kernels.table import NONE, Number
from mdpkit.worked import tables
from mdpkit.worked.document import Paragraph, Table
from mdpkit.worked.facts import Found, Working
from mdpkit.worked.inline import Given, Inline, Listing, Name, Precise, Strong, formula, names, signed_sum
from mdpkit.worked.language import say
from mdpkit.worked.model import Model

if TYPE_CHECKING:
    from mdpkit.parametric.result import Interval, Sensitivity

MOST_CHANGES = 8  # listed at one threshold
MOST_STATES = 40


def sensitivity(model: Model, parameter: Any = None, vary: Any = None, between: Any = None, most: int = 20) -> Working:
    from mdpkit import parametric
    from mdpkit.formats.documents import check_keys

    check_keys(vary or {}, ("state", "action", "next_state"), where="vary")
    options = {"between": between, "criterion": model.criterion, "exact": model.forced_exact or None, "most": most}
    yield from report(model, parametric.sensitivity(model.mdp, parameter, **(vary or {}), **options))


def report(model: Model, result: "Sensitivity") -> Working:
    yield Paragraph(_meaning(result), given=True)
    current, intervals = result.parameter.current, result.intervals
    if not result.thresholds:
        yield Paragraph(say("sensitivity.never") if len(intervals) == 1 else say("sensitivity.only-infinite"))
    else:
        for interval in intervals:
            if current is not None and interval.low < current < interval.high:
                yield Paragraph(say("sensitivity.holds", range=_range(result, interval)))
        yield from _changes(model, result)
    yield from _policies(model, result)
    if result.precision and len(intervals) > 1:
        yield Paragraph(say("sensitivity.precision", precision=Precise(result.precision, _places(result))))
    if not result.complete:
        yield Paragraph(say("sensitivity.partial"))
    yield Found(
        {
            "thresholds": Listing([_number(result, each) for each in result.thresholds])
            if result.thresholds
            else say("word.none")
        }
    )


def _meaning(result: "Sensitivity") -> Inline:
    kind, where, current = result.parameter
    if kind == "discount":
        return say(
            "sensitivity.discount",
            low=_number(result, result.intervals[0].low),
            high=_number(result, result.intervals[-1].high),
        )
    if kind == "named":
        return say("sensitivity.named", name=Name(where["name"]), current=Given(current))
    paid = "cost" if result.mdp.minimize else "reward"
    picks: list[Inline] = [[say(f"column.{key.replace('_', '-')}"), " ", Name(label)] for key, label in where.items()]
    name = Listing(picks) if picks else say("sensitivity.step")
    return say(f"sensitivity.{'added-' * (kind == 'added')}{paid}", name=name, current=Given(current))


def _places(result: "Sensitivity") -> int:
    return max(0, round(-math.log10(result.precision)))


def _number(result: "Sensitivity", value: Number) -> Inline:
    """Floats get the decimals that it takes to tell the thresholds apart."""
    if not result.precision:
        return [value]
    gap = min(interval.high - interval.low for interval in result.intervals)
    needed = math.ceil(-math.log10(gap)) + 1 if 0 < gap < 1 else 0
    return Precise(value, min(max(needed, 6), _places(result)))


def _range(result: "Sensitivity", interval: "Interval") -> Inline:
    low, high = _number(result, interval.low), _number(result, interval.high)
    letter = "γ" if result.parameter.kind == "discount" else "x"
    if interval.low == -math.inf:
        return formula("{x} < {high}" if interval.high < math.inf else "-∞ < {x} < ∞", x=letter, high=high)
    return formula("{x} > {low}" if interval.high == math.inf else "{low} < {x} < {high}", x=letter, low=low, high=high)


def _changes(model: Model, result: "Sensitivity") -> Working:
    rows: list[list[Inline]] = []
    marked = False
    for below, above in pairwise(result.intervals):
        states = result.changed_states(below, above).tolist()
        passing = result.criterion == "average" and _same_slopes(below, above)
        marked |= passing and bool(states)
        threshold: Inline = [_number(result, above.low), " †" * passing]
        for state in states[:MOST_CHANGES]:
            rows.append(
                [threshold, tables.state_name(model, state), *(_best(result, side, state) for side in (below, above))]
            )
            threshold = ""
        if len(states) > MOST_CHANGES:
            rows.append(["", say("sensitivity.more", count=str(len(states) - MOST_CHANGES)), "", ""])
    header: list[Inline] = [say(f"column.{name}") for name in ("threshold", "state", "below", "above")]
    yield Table(header, rows, say("sensitivity.changes"), given=0)
    if marked:
        yield Paragraph(say("sensitivity.passing"))


def _same_slopes(below: "Interval", above: "Interval") -> bool:
    return bool((abs(below.slopes - above.slopes) <= (0 if below.slopes.dtype.hasobject else 1e-12)).all())


def _best(result: "Sensitivity", interval: "Interval", state: int) -> Inline:
    return "∞" if interval.rows[state] == NONE else names(result.best_actions(interval, state))


def _policies(model: Model, result: "Sensitivity") -> Working:
    """The policy on each range: ranges down the side, and a few states at a time across."""
    states = model.states if model.readable or not model.whole else []
    states = [state for state in states if len(model.rows(state)) > 1 or not model.whole]
    varying = [
        state
        for state in states
        if any(_best(result, each, state) != _best(result, result.intervals[0], state) for each in result.intervals)
    ]
    shown = states if len(states) <= 12 or not model.whole else varying[:MOST_STATES]

    def label(interval: "Interval") -> Inline:
        current = result.parameter.current
        return (
            Strong(_range(result, interval))
            if current is not None and interval.low <= current <= interval.high
            else _range(result, interval)
        )

    def value(interval: "Interval") -> Inline:
        return signed_sum([(interval.value.intercept, ""), (interval.value.slope, " x")]) if interval.value else "∞"

    width = 12 if model.mdp.layout else tables.MOST_COLUMNS
    for first in range(0, len(shown), width):
        part = shown[first : first + width]
        rows = [[label(each), *(_cell(model, result, each, state) for state in part)] for each in result.intervals]
        yield Table(
            [say("column.range"), *(tables.state_name(model, state) for state in part)],
            rows,
            say("sensitivity.policies"),
            given=0,
        )
    if any(each.rows[state] == NONE for each in result.intervals for state in shown):
        yield Paragraph(say("sensitivity.infinite"))
    if shown is not states and (steady := [state for state in states if state not in varying]):
        choices: list[Inline] = [
            [tables.state_name(model, state), " → ", _best(result, result.intervals[0], state)] for state in steady
        ]
        yield Paragraph([say("sensitivity.others"), say("format.sentence-gap"), Listing(choices)])
    if result.parameter.kind != "discount":
        header = say("column.average" if result.criterion == "average" else "column.start-value")
        yield Table([say("column.range"), header], [[label(each), value(each)] for each in result.intervals], given=0)


def _cell(model: Model, result: "Sensitivity", interval: "Interval", state: int) -> Inline:
    rows = model.rows(state)
    return tables.arrows(model, (rows.start + np.flatnonzero(interval.best[rows.start : rows.stop])).tolist()) or _best(
        result, interval, state
    )
