"""The best mixture of a few known policies: the master problem of Dantzig and Wolfe's column generation.

It has a row for each limit and one more, so the simplex method can work in fractions. Near the end the policies' totals
are nearly equal, and floats may then fail.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from operator import mul
from typing import NamedTuple

from mdpkit.errors import ModelError
from mdpkit.kernels.table import Number

Vector = list[Number]

FLOAT_SLACK = 1e-13  # in floats, the least share by which a variable must improve the mixture


class _Variable(NamedTuple):
    column: Vector  # what it adds to the sum of the shares, and then to each limited goal
    gain: Number  # what it adds to the objective
    penalty: Number = 0  # for a shortfall: what it adds to the violation of the limits


class Master:
    """Maximises the first goal, with each other one at least at its floor. Until then, it minimises the violation.

    `scales` makes the goals' shortfalls comparable. Policies are numbered as they are added, from the `first`.
    """

    feasible: bool
    value: Number  # the mixture's objective or, while it is not feasible, minus its violation

    def __init__(
        self, floors: Vector, scales: Vector, first: Vector, kind: Callable[[Number], Number] = Fraction
    ) -> None:
        size = self._size = len(floors)
        self._kind, self._slack = kind, FLOAT_SLACK if kind is float else 0
        units = [[kind(row == column) for column in range(size + 1)] for row in range(size + 1)]
        surpluses = [_Variable([-each for each in unit], 0) for unit in units[1:]]
        shortfalls = [_Variable(unit, 0, 1 / kind(scale)) for unit, scale in zip(units[1:], scales, strict=True)]
        self._variables = [*surpluses, *shortfalls]
        self._basis, self._inverse, self._levels = [-1, *range(size, 2 * size)], units, [*map(kind, [1, *floors])]
        self._append(first, ray=False)
        self._pivot(2 * size, 0, self._variables[-1].column)

    @property
    def shares(self) -> dict[int, Number]:
        """Of each policy that is in the mixture."""
        pairs = zip(self._basis, self._levels, strict=True)
        return {number - 2 * self._size: level for number, level in pairs if number >= 2 * self._size and level > 0}

    def weights(self) -> Vector:
        """A policy can improve the mixture only if it is good by this weighted sum of the goals."""
        return [int(self.feasible), *(max(-dual, 0) for dual in self._duals[1:])]

    def add(self, totals: Vector, ray: bool = False) -> None:
        """Add a policy's totals or, as a `ray`, those of a cycle that may be gone round any number of times."""
        self._append(totals, ray)
        seen = set()
        while (entering := self._entering()) is not None and (basis := frozenset(self._basis)) not in seen:
            seen.add(basis)  # only floats can come back to one
            direction = [_dot(row, self._variables[entering].column) for row in self._inverse]
            ratios = [(self._levels[at] / step, self._basis[at], at) for at, step in enumerate(direction) if step > 0]
            if not ratios:
                raise ModelError("No policy is best: within these limits, a cycle improves the total without end.")
            self._pivot(entering, min(ratios)[2], direction)

    def _append(self, totals: Vector, ray: bool) -> None:
        gain, *limited = map(self._kind, totals)
        self._variables.append(_Variable([self._kind(not ray), *limited], gain))

    def _worth(self, variable: _Variable) -> Number:
        return variable.gain if self.feasible else -variable.penalty

    def _entering(self) -> int | None:
        """The first variable that improves the mixture. That is Bland's rule, which cannot cycle."""
        for number, variable in enumerate(self._variables):
            if not variable.penalty and number not in self._basis:
                terms = list(map(mul, self._duals, variable.column))
                if self._worth(variable) - sum(terms) > (self._slack and self._slack * max(map(abs, terms))):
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
        self._drop_shortfalls()
        basic = [self._variables[number] for number in self._basis]
        self.feasible = not any(each.penalty for each in basic)
        worths = [self._worth(each) for each in basic]
        self.value = _dot(worths, self._levels)
        self._duals = [_dot(worths, column) for column in zip(*self._inverse, strict=True)]

    def _drop_shortfalls(self) -> None:
        """A shortfall of 0 or less is a surplus."""
        for at, number in enumerate(self._basis):
            if self._variables[number].penalty and self._levels[at] <= 0:
                self._basis[at], self._levels[at] = number - self._size, -self._levels[at]
                self._inverse[at] = [-each for each in self._inverse[at]]


def _dot(left: Sequence[Number], right: Sequence[Number]) -> Number:
    return sum(map(mul, left, right))
