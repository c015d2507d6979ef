"""Follows the optimal policy as the discount moves.

Near a discount, a fixed policy's values are a power series in the change, and so is every action's advantage. In the
Bernstein basis a polynomial never exceeds its largest coefficient, so whole ranges are shown free of a better action:
unlike a search on a grid of discounts, this cannot step over a narrow interval.
"""

import math
from collections.abc import Iterator

import numpy as np

from mdpkit.errors import ConvergenceError
from mdpkit.kernels.linear import System
from mdpkit.kernels.table import Array, Table, largest
from mdpkit.linalg.solver import ROUNDING, LinearSolver
from mdpkit.linalg.systems import residual, system_of
from mdpkit.parametric.result import Interval
from mdpkit.parametric.rewards import MOST_IMPROVEMENTS, switched
from mdpkit.planning.operators.stored import expectations

DEGREE = 20
REACH = 0.2  # of 1 - discount: each term of the series is then at most this share of the one before
SHORTEST = 1e-4  # the least reach, for thresholds that are close together: a short step needs few terms
STRIDE = 8  # a step is this many times as long as the part of the last step that was used
NOISE = 1e-12  # an advantage below this share of the values is a tie
ROUGHEST = 1e-3  # a small term needs few digits, but no solve leaves more than this share of its residual
FINEST = 2.0**-40

_CHOOSE = np.array([[math.comb(row, column) for column in range(DEGREE + 1)] for row in range(DEGREE + 1)], float)
_BERNSTEIN = _CHOOSE / _CHOOSE[-1]  # from the coefficients of powers
_FIRST_HALF = _CHOOSE / 2.0 ** np.arange(DEGREE + 1)[:, None]
_SECOND_HALF = _FIRST_HALF[::-1, ::-1]


class Walk:
    """Yields the intervals from one discount to another, with `low` the end that is met first."""

    def __init__(self, table: Table, policy: Array, start: float, end: float) -> None:
        self.table, self.policy, self.start, self.end = table, policy, start, end
        self.solver, self.values = LinearSolver(), np.zeros(table.n_states)

    def __iter__(self) -> Iterator[Interval]:
        discount, began, error, reach = self.start, self.start, 0.0, REACH
        lost = np.zeros(len(self.table.rewards), bool)  # the rows that have been worse on this interval
        self._improve(discount)
        while discount != self.end:
            step = math.copysign(min(reach * (1 - discount), abs(self.end - discount)), self.end - discount)
            series, noise = self._advantages(discount, step)
            suspects = series[:, np.maximum(series[1:], 0).sum(axis=0) + series[0] > noise]
            share = _first_above(_BERNSTEIN[:, : len(series)] @ suspects, noise)
            lost |= (_powers((share or 1) * np.array([0, 0.5, 1]), len(series)) @ series < -4 * noise).any(axis=0)
            taken, reach = reach, min(max(STRIDE * (share or 1) * reach, SHORTEST), REACH)
            if share is None:
                discount = self.end if abs(step) == abs(self.end - discount) else discount + step
                continue
            discount, before = discount + share * step, self.policy
            self._improve(discount)
            # A row that never lost was as good all along, as far as floats can tell.
            if len(risen := [row for row in self.policy[self.policy != before].tolist() if lost[row]]):
                back = min(_overshoot(series[:, risen], share), REACH / taken)
                threshold = discount - step * min(back, abs((discount - began) / step) / 2)
                yield Interval(began, threshold, before, ~lost, error=error)
                began, error, lost = threshold, abs(step) * back, np.zeros_like(lost)
        yield Interval(began, self.end, self.policy, ~lost, error=error)

    def _advantages(self, discount: float, step: float) -> tuple[Array, float]:
        """Each row's advantage at discount + t * step, by powers of t; and the size of its rounding."""
        table, owners = self.table, self.table.owners()
        system, acting = system_of(table, discount, self.policy), ~table.terminal
        ratio = abs(step) / (1 - discount)  # no term is more than this share of the one before
        degree = min(math.ceil(DEGREE * math.log(REACH) / math.log(ratio)), DEGREE) if step else 0
        series, paid, constants = np.empty((degree + 1, len(owners))), table.rewards, np.zeros(table.n_states)
        for power in range(degree + 1):
            constants[acting] = paid[self.policy[acting]]
            reduction = min(ROUNDING / (2 * ratio) ** power, ROUGHEST)
            values = self.solver.solve(system, constants, reduction) if power else self._values(system, constants)
            ahead = expectations(table, values)
            series[power], paid = paid + discount * ahead - values[owners], step * ahead
            if power == 0:
                scale = largest(values) or largest(table.rewards)
        series[:, self.policy[acting]] = 0
        return series, scale * max(NOISE, 1e-15 / (1 - discount))

    def _values(self, system: System, rewards: Array) -> Array:
        """A policy's values, by correcting the last ones where those are close."""
        left = residual(system, self.values, rewards)
        if 0 < largest(left) < largest(rewards):
            reduction = min(ROUNDING * largest(rewards) / largest(left), ROUGHEST)
            self.values = self.values + self.solver.solve(system, left, reduction)
        elif left.any():
            self.values = self.solver.solve(system, rewards)
        return self.values

    def _improve(self, discount: float) -> None:
        """Policy iteration, which unlike the solver's takes every gain that the search has seen."""
        for _ in range(MOST_IMPROVEMENTS):
            (advantages,), noise = self._advantages(discount, 0)
            if not (advantages > noise / 2).any():
                return
            self.policy = switched(self.table, self.policy, advantages - noise / 2)
        raise ConvergenceError(f"Rounding hides which policy is best at the discount {discount:.6g}.")


def _overshoot(series: Array, share: float) -> float:
    """How far back the steepest of some advantages was 0, by a step of Newton's method."""
    powers = _powers(np.array([share]), len(series))[0]
    slopes = np.arange(1, len(series)) * powers[:-1] @ series[1:]
    steepest = slopes.argmax()
    return max(float(powers @ series[:, steepest]) / max(float(slopes[steepest]), 1e-300), 0)


def _powers(points: Array, count: int) -> Array:
    return np.vander(points, count, increasing=True)


def _first_above(coefficients: Array, level: float, low: float = 0, high: float = 1) -> float | None:
    """Where the first of some polynomials, one a column in the Bernstein basis, rises above a level."""
    suspects = coefficients[:, coefficients.max(axis=0) > level]
    if not suspects.size:
        return None
    if high - low < FINEST:
        return high
    middle = (low + high) / 2
    first = _first_above(_FIRST_HALF @ suspects, level, low, middle)
    return first or _first_above(_SECOND_HALF @ suspects, level, middle, high)
