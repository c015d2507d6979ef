"""Where the optimal policy changes as a reward or the discount moves."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from mdpkit import parametric
from mdpkit.errors import ModelError
from mdpkit.formats.documents import check_keys
from mdpkit.kernels.table import NONE, Number
from mdpkit.parametric.result import Interval, Sensitivity
from mdpkit.worked import tables
from mdpkit.worked.document import Block, Figure, Only, Paragraph, Table
from mdpkit.worked.facts import Found, Working
from mdpkit.worked.inline import Given, Inline, Listing, Name, Precise, Strong, formula, names, signed_sum
from mdpkit.worked.items import Item
from mdpkit.worked.language import say
from mdpkit.worked.model import Model

MOST_CHANGES = 8  # states listed at one threshold
MOST_ACROSS = 12  # states in the table of policies
LONGEST_FRACTION = 10**15  # the denominator of a threshold that is also shown exactly
FLOAT_PLACES = range(6, 9)


def sensitivity(model: Model, parameter: Any = None, vary: Any = None, between: Any = None, most: int = 20) -> Working:
    if model.horizon is not None:
        raise ModelError("There is no sensitivity over a finite horizon.")
    check_keys(vary or {}, ("state", "action", "next_state"), where="vary")
    options = {"between": between, "criterion": model.criterion, "exact": model.forced_exact or None, "most": most}
    yield from Report(model, parametric.sensitivity(model.mdp, parameter, **(vary or {}), **options)).blocks()


class Report:
    def __init__(self, model: Model, result: Sensitivity) -> None:
        self.model, self.result, self.intervals = model, result, result.intervals
        current = result.parameter.current
        self.now = [each for each in self.intervals if current is not None and each.low <= current <= each.high]
        # Enough decimals to tell the thresholds apart and to give each two figures, as far as floats can.
        sizes = [abs(threshold) / 10 for threshold in result.thresholds if abs(threshold) > result.precision]
        needed = math.ceil(-math.log10(min(1, *sizes, *(each.high - each.low for each in self.intervals))))
        self.places = needed if result.exact else min(max(needed, FLOAT_PLACES.start), FLOAT_PLACES.stop)

    def blocks(self) -> Working:
        result, thresholds = self.result, self.result.thresholds
        yield Paragraph(self._meaning(), given=True)
        if not thresholds:
            yield Paragraph(say("sensitivity.never" if len(self.intervals) == 1 else "sensitivity.only-infinite"))
            yield from (Only("worksheet", block) for block in self._changes())
        else:
            if len(self.now) == 1:
                yield Paragraph(say("sensitivity.holds", range=self._range(self.now[0])))
            yield from self._changes()
            yield Figure(result, say("sensitivity.figure"))
        yield from self._policies()
        if result.spacing:
            yield Paragraph(say("sensitivity.sampled", spacing=Given(float(f"{result.spacing:.3g}"))))
        elif result.parameter.kind != "discount":
            yield self._values()
        if thresholds and not result.exact:
            yield Paragraph(say("sensitivity.precision", precision=_power_of_ten(result.precision)))
        if not result.complete:
            yield Paragraph(say("sensitivity.partial"))
        letter = "γ" if result.parameter.kind == "discount" else "x"
        yield from (Item(f"{letter}_{count}", (), threshold) for count, threshold in enumerate(thresholds, 1))
        yield Found({"thresholds": Listing([*map(self._number, thresholds)]) if thresholds else say("word.none")})

    def _meaning(self) -> Inline:
        kind, where, current = self.result.parameter
        if kind == "discount":
            low, high = self._number(self.intervals[0].low), self._number(self.intervals[-1].high)
            return say("sensitivity.discount", low=low, high=high)
        if kind == "named":
            return say("sensitivity.named", name=Name(where["name"]), current=Given(current))
        paid = ("added-" if kind == "added" else "") + ("cost" if self.result.mdp.minimize else "reward")
        paid = kind if kind == "probability" else paid
        picks: list[Inline] = [[say(f"column.{key.replace('_', '-')}"), " ", Name(where[key])] for key in where]
        name = Listing(picks) if picks else say("sensitivity.step")
        return say(f"sensitivity.{paid}", name=name, current=Given(current))

    def _number(self, value: Number) -> Inline:
        return [value] if self.model.forced_exact and self.result.exact else Precise(value, self.places)

    def _range(self, interval: Interval) -> Inline:
        shape = {
            (True, True): "{low} < {x} < {high}",
            (True, False): "{x} > {low}",
            (False, True): "{x} < {high}",
            (False, False): "-∞ < {x} < ∞",
        }[interval.low > -math.inf, interval.high < math.inf]
        letter = "γ" if self.result.parameter.kind == "discount" else "x"
        return formula(shape, x=letter, low=self._number(interval.low), high=self._number(interval.high))

    def _label(self, interval: Interval) -> Inline:
        return Strong(self._range(interval)) if any(interval is each for each in self.now) else self._range(interval)

    def _best(self, interval: Interval, state: int) -> Inline:
        return "∞" if interval.rows[state] == NONE else names(self.result.best_actions(interval, state))

    def _changes(self) -> Iterator[Block]:
        result, marked = self.result, False
        also_exact = result.exact and not self.model.forced_exact
        also_exact = also_exact and all(each.denominator < LONGEST_FRACTION for each in result.thresholds)
        has_gain_slopes = result.criterion == "average" and not result.spacing
        rough = result.precision > 10.0**-self.places
        rows: list[list[Inline]] = []
        for below, above in pairwise(self.intervals):
            states = result.changed_states(below, above).tolist()
            transient = bool(states) and has_gain_slopes and _same_slopes(below, above)  # the average does not change
            marked |= transient
            lead: list[Inline] = [[self._number(above.low), " †" if transient else ""]]
            if also_exact:
                lead.append(formula(str(above.low)))
            if rough:
                lead.append(_power_of_ten(result.error_between(below, above)))
            for state in states[:MOST_CHANGES]:
                rows.append(
                    [*lead, tables.state_name(self.model, state), self._best(below, state), self._best(above, state)]
                )
                lead = [""] * len(lead)
            if len(states) > MOST_CHANGES:
                rows.append([*lead, say("sensitivity.more", count=str(len(states) - MOST_CHANGES)), "", ""])
        optional = [name for name, is_shown in {"exactly": also_exact, "within": rough}.items() if is_shown]
        columns = ["threshold", *optional, "state", "below", "above"]
        yield Table([say(f"column.{name}") for name in columns], rows, say("sensitivity.changes"), given=0)
        if marked:
            yield Paragraph(say("sensitivity.passing"))

    def _policies(self) -> Working:
        """The policy on each range if the states are few, or else the one from which the changes start."""
        model = self.model
        if model.whole and not model.readable:
            yield Paragraph(say("sensitivity.large"))
            return
        states = [state for state in model.states if len(model.rows(state)) > 1] if model.whole else model.states
        intervals = (
            self.intervals if len(states) <= MOST_ACROSS or not model.whole else (self.now or self.intervals)[:1]
        )
        caption = say("sensitivity.policies" if intervals is self.intervals else "sensitivity.one-policy")
        for first in range(0, len(states), MOST_ACROSS):
            part = states[first : first + MOST_ACROSS]
            rows = [[self._label(each), *(self._cell(each, state) for state in part)] for each in intervals]
            header = [say("column.range"), *(tables.state_name(model, state) for state in part)]
            yield Table(header, rows, "" if first else caption, given=0)
        if any(each.rows[state] == NONE for each in intervals for state in states):
            yield Paragraph(say("sensitivity.infinite"))

    def _cell(self, interval: Interval, state: int) -> Inline:
        best = [row for row in self.model.rows(state) if interval.best[row]]
        return "∞" if interval.rows[state] == NONE else tables.arrows(self.model, best)

    def _values(self) -> Table:
        infinite = say("word.infinite")  # +∞ or -∞
        rows = [
            [self._label(each), signed_sum(zip(each.value, ["", " x"], strict=True)) if each.value else infinite]
            for each in self.intervals
        ]
        value = say("column.average" if self.result.criterion == "average" else "column.start-value")
        return Table([say("column.range"), value], rows, given=0)


def _power_of_ten(size: float) -> Inline:
    return formula(f"10^({round(math.log10(size))})")


def _same_slopes(below: Interval, above: Interval) -> bool:
    return bool(np.all(abs(below.slopes - above.slopes) <= (0 if below.slopes.dtype.hasobject else 1e-12)))
