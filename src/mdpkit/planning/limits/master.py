"""The best mixture of a few known policies: the master problem of Dantzig and Wolfe's column generation.

It has a row for each limit and one more, so the simplex method can work in fractions and needs no tolerances.
"""

from collections.abc import Sequence
from fractions import Fraction
from operator import mul
from typing import NamedTuple

from mdpkit.errors import ModelError
from mdpkit.kernels.table import Number

Vector = list[Fraction]


class _Variable(NamedTuple):
    column: Vector  # what it adds to the sum of the shares, and then to each limited goal
    gain: Fraction  # what it adds to the objective
    penalty: Fraction = Fraction(0)  # for a shortfall: what it adds to the violation of the limits


class Master:
    """Maximises the first goal, with each other one at least at its floor. Until then, it minimises the violation.

    `scales` makes the goals' shortfalls comparable. Policies are numbered as they are added, from the `first`.
    """

    def __init__(self, floors: Sequence[Number], scales: Sequence[Number], first: Sequence[Number]) -> None:
        size = self._size = len(floors)
        units = [[Fraction(row == column) for column in range(size + 1)] for row in range(size + 1)]
        surpluses = [_Variable([-each for each in unit], Fraction(0)) for unit in units[1:]]
        shortfalls = [
            _Variable(unit, Fraction(0), 1 / Fraction(scale)) for unit, scale in zip(units[1:], scales, strict=True)
        ]
        self._variables = [*surpluses, *shortfalls]
        self._basis, self._inverse = [-1, *range(size, 2 * size)], units
        self._levels = [Fraction(1), *map(Fraction, floors)]
        self._append(first, False)
        self._pivot(2 * size, 0, self._variables[-1].column)
        self._drop_shortfalls()

    @property
    def feasible(self) -> bool:
        return not any(self._variables[number].penalty for number in self._basis)

    @property
    def shares(self) -> dict[int, Fraction]:
        """Of each policy that is in the mixture."""
        pairs = zip(self._basis, self._levels, strict=True)
        return {number - 2 * self._size: level for number, level in pairs if number >= 2 * self._size and level}

    @property
    def value(self) -> Fraction:
        """The mixture's objective or, while it is not feasible, minus its violation."""
        return _dot(self._worths(self._basis), self._levels)

    def weights(self) -> Vector:
        """A policy can improve the mixture only if it is good by this weighted sum of the goals."""
        return [Fraction(self.feasible), *(-dual for dual in self._duals()[1:])]

    def add(self, totals: Sequence[Number], ray: bool = False) -> None:
        """Add a policy's totals or, as a `ray`, those of a cycle that may be gone round any number of times."""
        self._append(totals, ray)
        while (entering := self._entering()) is not None:
            direction = [_dot(row, self._variables[entering].column) for row in self._inverse]
            ratios = [(self._levels[at] / step, self._basis[at], at) for at, step in enumerate(direction) if step > 0]
            if not ratios:
                raise ModelError("No policy is best: within these limits, a cycle improves the total without end.")
            self._pivot(entering, min(ratios)[2], direction)
            self._drop_shortfalls()

    def _append(self, totals: Sequence[Number], ray: bool) -> None:
        gain, *limited = map(Fraction, totals)
        self._variables.append(_Variable([Fraction(not ray), *limited], gain))

    def _worths(self, numbers: Sequence[int]) -> Vector:
        feasible, variables = self.feasible, [self._variables[number] for number in numbers]
        return [each.gain if feasible else -each.penalty for each in variables]

    def _duals(self) -> Vector:
        worths = self._worths(self._basis)
        return [_dot(worths, column) for column in zip(*self._inverse, strict=True)]

    def _entering(self) -> int | None:
        """The first variable that improves the mixture. That is Bland's rule, which cannot cycle."""
        duals = self._duals()
        numbers = [at for at, each in enumerate(self._variables) if not each.penalty and at not in self._basis]
        for number, worth in zip(numbers, self._worths(numbers), strict=True):
            if worth > _dot(duals, self._variables[number].column):
                return number
        return None

    def _pivot(self, entering: int, leaving: int, direction: Vector) -> None:
        row = [each / direction[leaving] for each in self._inverse[leaving]]
        level = self._levels[leaving] / direction[leaving]
        for at, step in enumerate(direction):
            if at != leaving and step:
                self._inverse[at] = [own - step * other for own, other in zip(self._inverse[at], row, strict=True)]
                self._levels[at] -= step * level
        self._basis[leaving], self._inverse[leaving], self._levels[leaving] = entering, row, level

    def _drop_shortfalls(self) -> None:
        """A shortfall of 0 or less is a surplus."""
        for at, number in enumerate(self._basis):
            if self._variables[number].penalty and self._levels[at] <= 0:
                self._basis[at], self._levels[at] = number - self._size, -self._levels[at]
                self._inverse[at] = [-each for each in self._inverse[at]]


def _dot(left: Sequence[Fraction], right: Sequence[Fraction]) -> Fraction:
    return sum(map(mul, left, right), Fraction(0))
