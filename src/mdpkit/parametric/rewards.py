"""Follows the optimal policy as a parameter moves the rewards: parametric policy iteration.

A fixed policy's values are linear in the parameter, and so is every action's advantage over it. The policy stays
optimal until the first advantage rises through 0; there it is improved for the values just beyond, and so on.
Fractions tell what holds just beyond a point from the slopes. Floats step on until the advantage stands clear of
rounding, so that every change of policy is a real gain and none can be undone.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mdpkit.algebra.lines import Line
from mdpkit.errors import ConvergenceError
from mdpkit.kernels.table import NONE, Array, Number, Table
from mdpkit.parametric.expansion import Expansion, Term
from mdpkit.parametric.result import Interval
from mdpkit.planning import graph
from mdpkit.planning.problem import Problem, largest

NOISE = 1e-11  # in floats, an advantage below this share of the values is a tie
RESOLUTION = 1e-10  # in floats, thresholds closer than this share of the rewards are one
MOST_IMPROVEMENTS = 1000


class Rise(NamedTuple):
    """How far on an advantage becomes a gain to act on, and how far on it is 0."""

    clear: Number
    zero: Number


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

    def __init__(self, problem: Problem, slopes: Array, policy: Array, criterion: str, starts: Array) -> None:
        self.problem, self.slopes, self.policy, self.criterion, self.starts = problem, slopes, policy, criterion, starts
        self.precision = 0.0  # of the thresholds so far

    def __iter__(self) -> Iterator[Interval]:
        at = low = 0
        while low < math.inf:
            verdict = self._optimise(at)
            if (high := at + verdict.rise.zero) > low + verdict.blur:
                yield self._interval(verdict, at)._replace(low=low, high=high)
                low = high
            self.precision = max(self.precision, float(verdict.blur), float(low - high) if low < math.inf else 0)
            at += verdict.rise.clear

    def _optimise(self, at: Number) -> Verdict:
        for _ in range(MOST_IMPROVEMENTS):
            if (verdict := self._judge(at)).improved is None:
                return verdict
            self.policy = verdict.improved
        raise ConvergenceError("Rounding hides which policy is best near a threshold. Ask for exact arithmetic.")

    def _judge(self, at: Number) -> Verdict:
        """Compare every row with the policy, in the first term that tells them apart."""
        table, expansion = self.problem.table, Expansion(self.problem, self.policy)
        best = tied = np.ones(len(table.rewards), bool)
        terms, rises, blur = list[Line](), list[Rise](), 0
        pairs = zip(expansion.terms(table.rewards + at * self.slopes), expansion.terms(self.slopes), strict=True)
        for here, slope in pairs:
            noise = self._noise(here, slope, at)
            margins, trends = _cleaned(Line(here.advantages, slope.advantages), noise)
            for gains in (margins, np.where(margins == 0, trends, 0)) if table.exact else (margins,):
                if (tied & (gains > 0)).any():
                    return Verdict(switched(table, self.policy, np.where(tied, gains, 0)), terms, tied, Rise(0, 0), 0)
            rises.append(_first_rise(Line(here.advantages[tied], trends[tied]), noise.intercept))
            terms.append(_cleaned(Line(here.values, slope.values), noise))
            if self.criterion == "total" and len(terms) == 1:  # the sign of a gain decides what is infinite
                sides = np.where(terms[0].slope < 0, -1, 1)
                rises.append(_first_rise(Line(sides * here.values, sides * terms[0].slope), noise.intercept))
            tied = tied & (margins == 0) & (trends == 0)
            if len(terms) <= 2:
                best, blur = tied, RESOLUTION * noise.intercept / noise.slope if noise.slope else 0
            if len(terms) == 2 and np.count_nonzero(tied) == np.count_nonzero(self.policy != NONE):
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
            infinite, values = (values.intercept != 0) | (values.slope != 0), verdict.terms[1]
            best = _earning(table, self.policy, best, values) & ~infinite[table.owners()]
        value = None if self.starts[infinite].any() else Line(self.starts @ values(-at), self.starts @ values.slope)
        return Interval(0, 0, np.where(infinite, NONE, self.policy), best, value, values.slope)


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
    """The best rows, less those that tie only by going round in a circle for free while there is more to earn."""
    owed = (values.intercept != 0) | (values.slope != 0)
    earning = best.copy()
    earning[graph.end_components(table, np.flatnonzero(best & owed[table.owners()])).rows] = False
    earning[policy[policy != NONE]] = True
    return earning
