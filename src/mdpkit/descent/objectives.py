"""The functions that gradient descent minimises."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from mdpkit.algebra.given import listed, number, numbers
from mdpkit.algebra.matrices import any_solution, eigenvalues, is_diagonal
from mdpkit.errors import ModelError, check_choice
from mdpkit.kernels.table import Array, Number
from mdpkit.models.builders.packing import check_flag

Vector = tuple[Number, ...]

MOST_WEIGHTS = 40
LOSSES = ("mean", "half-mean", "sum", "half-sum")


class Function:
    """Any function with its gradient. Each takes one argument for each weight: `Function(lambda x, y: ..., ...)`."""

    def __init__(self, value: Callable[..., Number], gradient: Callable[..., Any]) -> None:
        self._value, self._gradient = value, gradient

    def value(self, weights: Sequence[Number]) -> Number:
        return self._value(*weights)

    def gradient(self, weights: Sequence[Number]) -> Vector:
        slopes = tuple(listed(self._gradient(*weights), "The gradient"))
        if len(slopes) != len(weights):
            raise ModelError(f"The gradient must give {len(weights)} numbers, one for each weight, not {len(slopes)}.")
        return slopes


class Quadratic:
    """J(w) = wᵀ `matrix` w + `linear`ᵀ w + `constant`, in exact fractions."""

    def __init__(self, matrix: Any, linear: Any = None, constant: Any = 0) -> None:
        square = _matrix(matrix, "the matrix")
        self.size = _check_size(len(square))
        if square.shape != (self.size, self.size):
            raise ModelError(f"The matrix must be square, not {self.size} by {square.shape[1]}.")
        self.hessian = square + square.T
        self.linear = np.array(numbers([0] * self.size if linear is None else linear, "the linear terms"), object)
        if len(self.linear) != self.size:
            raise ModelError(f"There must be {self.size} linear terms, one for each weight, not {len(self.linear)}.")
        self.constant = number(constant, "The constant")

    def value(self, weights: Sequence[Number]) -> Number:
        point = np.array(weights, object)
        return point @ (self.hessian @ point / 2 + self.linear) + self.constant

    def gradient(self, weights: Sequence[Number]) -> Vector:
        return tuple(self.hessian @ np.array(weights, object) + self.linear)

    @property
    def separable(self) -> bool:
        """Whether the gradient for each weight depends on that weight alone."""
        return is_diagonal(self.hessian)

    @cached_property
    def curvatures(self) -> list[Fraction | float]:
        """The distinct eigenvalues of the Hessian, in increasing order: fractions where they are rational."""
        return eigenvalues(self.hessian)

    @cached_property
    def minimum(self) -> Vector | None:
        """Weights at which J is least, or `None` if J has no minimum. They are unique unless a curvature is 0."""
        solution = any_solution(self.hessian, -self.linear) if self.curvatures[0] >= 0 else None
        return None if solution is None else tuple(solution)

    @property
    def largest_stable_rate(self) -> Fraction | float | None:
        """Descent converges from every start at positive rates below this. `None` if no rate does, or all do."""
        return 2 / self.curvatures[-1] if self.minimum is not None and self.curvatures[-1] else None

    @property
    def best_rate(self) -> Fraction | float | None:
        """The rate whose largest error factor is least."""
        nonzero = [curvature for curvature in self.curvatures if curvature]
        return 2 / (nonzero[0] + nonzero[-1]) if self.largest_stable_rate else None

    def error_factors(self, rate: Any) -> list[Fraction | float]:
        """What one step multiplies the error by: in each weight if `separable`, or else for each of `curvatures`."""
        rate = number(rate, "The rate")
        return [1 - rate * curvature for curvature in (self.hessian.diagonal() if self.separable else self.curvatures)]


class LeastSquares(Quadratic):
    """The squared error of the model y = w·x on `points`, each of which is its inputs followed by its target.

    With `intercept`, the model is y = w·x + b, and b is the last weight. `loss` is "mean", "half-mean", "sum" or
    "half-sum".
    """

    def __init__(self, points: Any, intercept: bool = False, loss: str = "mean") -> None:
        check_choice("loss", loss, LOSSES)
        self.points, self.intercept = _matrix(points, "the points"), check_flag("intercept", intercept)
        inputs, targets = self.points[:, :-1], self.points[:, -1]
        if intercept:
            inputs = np.column_stack([inputs, np.ones(len(inputs), object)])
        if not _check_size(inputs.shape[1]):
            raise ModelError("Each of the points must be its inputs followed by its target, such as [1, 3].")
        self.scale = scale = Fraction(1, (2 if "half" in loss else 1) * (len(targets) if "mean" in loss else 1))
        super().__init__(inputs.T @ inputs * scale, targets @ inputs * -2 * scale, targets @ targets * scale)


def _matrix(given: Any, name: str) -> Array:
    rows = [numbers(row, f"the entries in row {count} of {name}") for count, row in enumerate(listed(given, name), 1)]
    for count, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            raise ModelError(f"Row {count} of {name} has {len(row)} numbers, but the first has {len(rows[0])}.")
    return np.array(rows, object)


def _check_size(weights: int) -> int:
    if weights > MOST_WEIGHTS:
        raise ModelError(f"Exact descent takes up to {MOST_WEIGHTS} weights, not {weights:,}. Use a Function for more.")
    return weights
