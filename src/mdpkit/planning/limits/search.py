"""Finds the best mixture of policies within some limits, and the prices that prove it best.

At any prices, the best policy for objective + prices * (goals - floors) bounds what a policy within the limits can
earn. The master problem mixes the policies found so far and proposes the next prices, until the two meet.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mdpkit.errors import ConvergenceError
from mdpkit.kernels.table import Number
from mdpkit.planning.limits.columns import Best, Column, Columns
from mdpkit.planning.limits.master import Master
from mdpkit.planning.limits.mixing import Mixture

MOST_SOLVES = 2000
MANY_STATES = 1000
RARE = 1e-9  # of the visits to the commonest state: a state with fewer hardly counts
ROUGH = 1e-4  # of the gap: the error allowed in a solve at guessed prices
GUESSES, STEEPER = 3, 10  # the prices that are tried first, and the factor between them


class Round(NamedTuple):
    """One solve, and what is known after it."""

    best: Best
    mixture: Mixture  # empty while the limits are not met
    ceiling: Number  # no policy within the limits has a greater objective

    @property
    def gap(self) -> Number:
        return self.ceiling - sum(share * each.totals[0] for each, share in self.mixture) if self.mixture else np.inf


class Search:
    """Column generation. Goal k + 1 must reach `floors[k]`."""

    def __init__(self, columns: Columns, floors: Sequence[Number]) -> None:
        self.columns, self.floors = columns, [columns.number(floor) for floor in floors]
        self.rounds: list[Round] = []
        self.mixture: Mixture = []  # empty if the limits cannot be met
        self.ceiling: Number = np.inf
        self.ceiling_error: Number = 0  # how much of it is the allowance for a solve's error
        self.prices: Sequence[Number] = [0] * len(floors)
        self.pure: Column | None = None  # the best policy seen that meets the limits by itself
        self._generate()
        self.mixture = [(columns.with_visits(column), share) for column, share in self.mixture]

    @property
    def value(self) -> Number:
        return sum(share * column.totals[0] for column, share in self.mixture)

    def target(self, value: Number) -> Number:
        """The distance from the best that the tolerance allows."""
        return 0 if self.columns.exact else self.columns.run.tolerance.target(abs(value), self.columns.scales[0])

    def mix(self, *known: Column) -> Mixture | None:
        """The best mixture of a few policies, if it meets the limits and is about as good as the best."""
        known = tuple(sorted(known, key=lambda column: column.ray))
        if known[0].ray:
            return None
        master = self._master(known[0])
        for column in known[1:]:
            master.add(self._totals(column), column.ray)
        good = master.feasible and master.value >= self.value - self.target(self.value) / 4 - known[0].noise[0]
        return self._mixture(master, known) if good else None

    def _generate(self) -> None:
        best = self.columns.best([1, *self.prices])
        known = [self.columns.best([0, *self.prices]).column, best.column] if best.column.ray else [best.column]
        if known[0].ray:
            raise ConvergenceError("No policy with finite totals was found. Use a discount below 1, or a horizon.")
        master = self._master(known[0])
        if best.column.ray:
            master.add(self._totals(best.column), ray=True)
        while True:
            self._record(best, self._mixture(master, known) if master.feasible else [])
            if self.mixture and self.ceiling - self.value <= self.target(self.value) / 2:
                return
            if len(self.rounds) > MOST_SOLVES:
                raise ConvergenceError(f"The limits had not been settled after {MOST_SOLVES:,} solves.")
            before, weights = (master.feasible, master.value), master.weights()
            guess = self._interpolated_price() if master.feasible else self._raised_prices(weights, known[0])
            slack = self._slack() if guess else 0.0
            best = self.columns.best(guess or weights, slack)
            known.append(best.column)
            master.add(self._totals(best.column), best.column.ray)
            if not guess and (master.feasible, master.value) == before and master.weights() == weights:
                self._record(best, self.mixture)
                return

    def _raised_prices(self, weights: Sequence[Number], first: Column) -> list[Number] | None:
        """While the limits are not met, a few steep prices are tried before the objective is dropped altogether.

        A policy that minds only the limits is far from the best, and its problem is often much harder to solve.
        """
        violation = sum(
            w * abs(total - floor) for w, total, floor in zip(weights[1:], first.totals[1:], self.floors, strict=True)
        )
        if self.columns.exact or len(self.rounds) > GUESSES or not violation or not first.totals[0]:
            return None
        steepness = abs(first.totals[0]) / violation * STEEPER ** (len(self.rounds) - 1) / 2
        return [1, *(float(steepness * weight) for weight in weights[1:])]

    def _interpolated_price(self) -> list[Number] | None:
        """Where many states are visited, the total is smooth in the price, and the secant rule closes in sooner."""
        gaps = [each.gap for each in self.rounds[-3:]]
        if len(self.floors) > 1 or self.columns.exact or len(gaps) < 3 or not gaps[-1] < gaps[-3] / 2:
            return None
        visits = self.rounds[-1].best.column.visits
        if len(visits) <= MANY_STATES or np.count_nonzero(visits > RARE * visits.max()) <= MANY_STATES:
            return None
        solves = [each.best for each in self.rounds if each.best.weights[0] == 1 and not each.best.column.ray]
        tried = {float(each.column.totals[1] - self.floors[0]): float(each.weights[1]) for each in solves}
        low = max((price for surplus, price in tried.items() if surplus < 0), default=0.0)
        high = min((price for surplus, price in tried.items() if surplus >= 0), default=0.0)
        if len(tried) < 2:
            return None
        first, second = sorted(tried, key=abs)[:2]
        aim = -first / 2 if first * second > 0 else 0  # a mixture needs a near policy on the other side too
        price = tried[first] + (aim - first) * (tried[second] - tried[first]) / (second - first)
        return [1, price] if low < price < high else None

    def _slack(self) -> float:
        """While the gap is wide, a rough solve teaches as much as a fine one."""
        gap = self.rounds[-1].gap
        return ROUGH * float(gap if gap < np.inf else abs(self.ceiling)) if self.ceiling < np.inf else 0.0

    def _master(self, first: Column) -> Master:
        return Master(self.floors, self.columns.scales[1:], self._totals(first), self.columns.arithmetic)

    def _record(self, best: Best, mixture: Mixture) -> None:
        objective, *prices = best.weights
        if objective == 1:
            ceiling = best.ceiling - sum(price * floor for price, floor in zip(prices, self.floors, strict=True))
            if ceiling <= self.ceiling:
                self.ceiling, self.ceiling_error, self.prices = ceiling, best.error, prices
        self.mixture = mixture
        self.rounds.append(Round(best, mixture, self.ceiling))
        if mixture and not self.columns.exact:
            self.columns.run.history.append((self.columns.run.iterations, float(max(self.ceiling - self.value, 0))))

    def _mixture(self, master: Master, known: Sequence[Column]) -> Mixture:
        return [(known[number], self.columns.number(share)) for number, share in sorted(master.shares.items())]

    def _totals(self, column: Column) -> list[Number]:
        """A total that is within rounding of its floor is on it, or prices would be paid for mere noise."""
        if column.ray:
            return list(column.totals)
        objective, *limited = column.totals.tolist()
        compared = zip(self.floors, limited, column.noise[1:].tolist(), strict=True)
        limited = [floor if abs(total - floor) <= noise else total for floor, total, noise in compared]
        meets = all(total >= floor for total, floor in zip(limited, self.floors, strict=True))
        if meets and (self.pure is None or objective > self.pure.totals[0]):
            self.pure = column
        return [objective, *limited]
