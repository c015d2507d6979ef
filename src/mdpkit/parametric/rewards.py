"""Follows the optimal policy as a parameter moves the rewards: parametric policy iteration.

A fixed policy's values are linear in the parameter, and so is every action's advantage over it. The policy stays
optimal until the first advantage rises through 0; there it is improved for the values just beyond, and so on.
Fractions tell what holds just beyond a point from the slopes. Floats step on until the advantage is larger than
rounding, so that every change of policy is a real gain and none can be undone.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mdpkit.algebra.lines import Line
from mdpkit.errors import ConvergenceError
from mdpkit.graphs.end_components import end_components
from mdpkit.graphs.graph import Graph
from mdpkit.kernels.table import NONE, Array, Number, Table, largest
from mdpkit.linalg.solver import LinearSolver
from mdpkit.parametric.expansion import Expansion, Term
from mdpkit.parametric.result import Interval
from mdpkit.planning.operators.stored import StoredRows

NOISE = 1e-11  # in floats, an advantage below this share of the values is a tie
RESOLUTION = 1e-10  # in floats, thresholds closer than this share of the rewards are one
MOST_IMPROVEMENTS = 1000
THOROUGH_IMPROVEMENTS = 20  # after these, an average in floats is judged without the third term


class Rise(NamedTuple):
    """How much further the parameter goes until a rising advantage matters."""

    clear: Number  # until it is larger than rounding
    zero: Number  # until it is 0


class Verdict(NamedTuple):
    """A policy at one point."""

    improved: Array | None  # a better policy, if there is one
    terms: list[Line]  # the values, or with no discount the gains and the biases; each with its slopes
    best: Array  # whether each row ties with the policy in those terms
    rise: Rise  # the first to come
    blur: Number  # the distance within which points cannot be told apart


class Walk:
    """Yields ranges of t from 0 up, for the rewards plus t * `slopes`, with the value of the `starts` on each.

    Neighbouring ranges may have the same best actions.
    """

    def __init__(self, problem: StoredRows, slopes: Array, policy: Array, criterion: str, starts: Array) -> None:
        self.problem, self.slopes, self.policy, self.criterion, self.starts = problem, slopes, policy, criterion, starts
        self.solver = LinearSolver()
        self.expansion: Expansion | None = None  # of the last policy judged

    def __iter__(self) -> Iterator[Interval]:
        at = low = error = 0
        while low < math.inf:
            verdict = self._optimise(at)
            if (high := at + verdict.rise.zero) > low + verdict.blur:
                yield self._interval(verdict, at)._replace(low=low, high=high, error=error)
                low, error = high, verdict.blur
            else:  # a gain so small that it became larger than rounding only after the last threshold
                error = max(error, abs(low - high))
            at += verdict.rise.clear

    def _optimise(self, at: Number) -> Verdict:
        if self.criterion == "total":
            self.policy = np.where(self._unbounded(at), NONE, self.policy)
        tried = set[int]()
        for count in range(MOST_IMPROVEMENTS):
            # Near ties can make the third term undo the second, and an average is optimal without it.
            thorough = self.criterion != "average" or self.problem.table.exact or count < THOROUGH_IMPROVEMENTS
            if (verdict := self._judge(at, thorough)).improved is None:
                return verdict
            self.policy = verdict.improved
            if (mark := hash((thorough, self.policy.tobytes()))) in tried and count >= THOROUGH_IMPROVEMENTS:
                break  # it goes round in a circle
            tried.add(mark)
        raise ConvergenceError("Rounding hides which policy is best near a threshold. Ask for exact arithmetic.")

    def _unbounded(self, at: Number) -> Array:
        """The states that can reach a loop that pays, and will go on paying.

        They are left out from here on, since the search among their policies would pass some too long for floats.
        """
        table = self.problem.table
        paid = _just_past(Line(table.rewards + at * self.slopes, self.slopes))
        loops = end_components(Graph(table), np.flatnonzero((paid >= 0) & (self.slopes >= 0))).rows
        paying = np.zeros(table.n_states, bool)
        paying[table.owners()[loops[paid[loops] > 0]]] = True
        return Graph(table).reach(paying).found

    def _judge(self, at: Number, thorough: bool) -> Verdict:
        """Compare every row with the policy, in the first term that tells them apart."""
        if self.expansion is None or not np.array_equal(self.expansion.policy, self.policy):
            self.expansion = Expansion(self.problem, self.slopes, self.policy, self.solver)
        table = self.problem.table
        best = tied = (self.policy != NONE)[table.owners()]
        terms, rises, blur = list[Line](), list[Rise](), 0
        for order, (here, slope) in enumerate(self.expansion.at(at)):
            noise = self._noise(here, slope, at)
            blur = RESOLUTION * noise.intercept / noise.slope if noise.slope and order < 2 else blur
            margins, trends = _cleaned(Line(here.advantages, slope.advantages), noise)
            if (gains := np.where(tied, _just_past(Line(margins, trends)), 0)).max(initial=0) > 0:
                return Verdict(switched(table, self.policy, gains), terms, tied, Rise(0, 0), 0)
            rises.append(_first_rise(Line(here.advantages[tied], trends[tied]), noise.intercept))
            if order == 2:
                break
            terms.append(values := _cleaned(Line(here.values, slope.values), noise))
            best = tied = tied & (margins == 0) & (trends == 0)
            if order == 0 and self.criterion == "total":  # the sign of a gain decides what is infinite
                sides = np.where(values.slope < 0, -1, 1)
                rises.append(_first_rise(Line(sides * here.values, sides * values.slope), noise.intercept))
            if order == 1:  # going round for ever among ties can pay only where some bias is negative
                loops = end_components(Graph(table), np.flatnonzero(tied))
                inside = loops.label != NONE
                rises.append(_first_rise(Line(-here.values[inside], -values.slope[inside]), noise.intercept))
                may_gain = np.isin(loops.label, loops.label[inside & (_just_past(values) < 0)])
                tied = np.isin(np.arange(len(tied)), loops.rows) & may_gain[table.owners()]
                if not thorough or np.count_nonzero(tied) == np.count_nonzero(tied[self.policy[may_gain]]):
                    break
        return Verdict(None, terms, best, min(rises), blur)

    def _noise(self, here: Term, slope: Term, at: Number) -> Line:
        if self.problem.table.exact:
            return Line(0, 0)
        steepest = max(slope.scale, largest(self.slopes))
        return Line(NOISE * (here.scale + at * steepest or self.problem.reward_scale or 1), NOISE * steepest)

    def _interval(self, verdict: Verdict, at: Number) -> Interval:
        table, best, values = self.problem.table, verdict.best, verdict.terms[0]
        infinite = np.zeros(table.n_states, bool)
        if self.criterion == "total":
            infinite = (values.intercept != 0) | (values.slope != 0) | ((self.policy == NONE) & ~table.terminal)
            values = verdict.terms[1]
            best = _earning(table, self.policy, best, values) & ~infinite[table.owners()]
        value = None if self.starts[infinite].any() else Line(self.starts @ values(-at), self.starts @ values.slope)
        return Interval(0, 0, np.where(infinite, NONE, self.policy), best, value, values.slope)


def _just_past(lines: Line) -> Array:
    """Numbers with the signs that the lines have just past 0."""
    exact = lines.intercept.dtype.hasobject
    return np.asarray(np.where(lines.intercept == 0, lines.slope, lines.intercept) if exact else lines.intercept)


def _first_rise(lines: Line, noise: Number) -> Rise:
    rising = (lines.slope > 0) & ((lines.intercept < 0) if lines.slope.dtype.hasobject else (lines.intercept <= noise))
    if not rising.any():
        return Rise(math.inf, math.inf)
    values, slopes = lines.intercept[rising], lines.slope[rising]
    clear = (3 * noise - values) / slopes
    first = clear.argmin()
    return Rise(clear.item(first), -values.item(first) / slopes.item(first))


def switched(table: Table, policy: Array, margins: Array) -> Array:
    """The policy with each state's row of greatest margin, where one is positive."""
    better = np.flatnonzero(margins > 0)
    falling = better[np.argsort(-margins[better], kind="stable")]
    states, firsts = np.unique(table.owners()[falling], return_index=True)
    policy = policy.copy()
    policy[states] = falling[firsts]
    return policy


def _cleaned(lines: Line, noise: Line) -> Line:
    """With 0 for what is only rounding."""
    return Line(
        *(np.where(abs(part) > size, part, 0.0) if size else part for part, size in zip(lines, noise, strict=True))
    )


def _earning(table: Table, policy: Array, best: Array, values: Line) -> Array:
    """The best rows, except those that tie only by cycling at zero reward among states whose value is not 0."""
    has_value = (values.intercept != 0) | (values.slope != 0)
    earning = best.copy()
    earning[end_components(Graph(table), np.flatnonzero(best & has_value[table.owners()])).rows] = False
    earning[policy[policy != NONE]] = True
    return earning
