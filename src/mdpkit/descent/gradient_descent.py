"""Gradient descent with a fixed rate."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import islice
from typing import Any, NamedTuple

from mdpkit.algebra.given import numbers
from mdpkit.descent.objectives import Function, Quadratic, Vector
from mdpkit.display import Displayable
from mdpkit.errors import ModelError, check_count
from mdpkit.kernels.table import Number

MOST_STEPS = 1000


class Step(NamedTuple):
    weights: Vector
    gradient: Vector
    value: Number


def gradient_descent(objective: Quadratic | Function, weights: Vector, rate: Number) -> Iterator[Step]:
    """The start, and then the point after each step, without end."""
    while True:
        gradient = objective.gradient(weights)
        yield Step(weights, gradient, objective.value(weights))
        weights = tuple(weight - rate * slope for weight, slope in zip(weights, gradient, strict=True))


def behaviour(factor: Number) -> str:
    """What an error does when each step multiplies it by `factor`."""
    special = {0: "one-step", 1: "still", -1: "endless-oscillation"}
    course = "monotone" if factor > 0 else "oscillating"
    return special.get(factor, f"{course}-{'convergence' if abs(factor) < 1 else 'divergence'}")


class Descent(Displayable):
    """A few `steps` of gradient descent from `start`, at one `rate` or at each of a list of rates.

    A quadratic starts from 0 by default, and is worked in fractions. A `Function` is worked in floats.
    """

    def __init__(self, objective: Quadratic | Function, rate: Any, start: Any = None, steps: int = 3) -> None:
        if not isinstance(objective, Quadratic | Function):
            raise ModelError("The objective must be a Quadratic, a LeastSquares or a Function(value, gradient).")
        self.objective, self.rates = objective, numbers(rate, "the rates")
        self.steps = check_count("steps", steps, 1, MOST_STEPS)
        if min(self.rates) <= 0:
            raise ModelError(f"A rate must be positive, not {float(min(self.rates)):g}.")
        size = objective.size if isinstance(objective, Quadratic) else None
        if size and size * self.steps > MOST_STEPS:
            raise ModelError(f"In fractions, {size} weights take up to {MOST_STEPS // size} steps, not {steps}.")
        if start is None and size is None:
            raise ModelError("A Function needs a start, with one number for each weight.")
        self.start = numbers([0] * (size or 0) if start is None else start, "the starting weights")
        if size not in (None, len(self.start)):
            raise ModelError(f"The start must be {size} numbers, one for each weight, not {len(self.start)}.")

    def run(self, rate: Any = None) -> list[Step]:
        """The start and each step, at the given rate or else the first."""
        rate = self.rates[0] if rate is None else numbers(rate, "the rates")[0]
        if isinstance(self.objective, Quadratic):
            return list(islice(gradient_descent(self.objective, self.start, rate), self.steps + 1))
        return self._run_in_floats(rate)

    def _run_in_floats(self, rate: Fraction) -> list[Step]:
        """If the function is not quadratic, fractions would double their digits at each step, so floats are used."""
        steps: list[Step] = []
        try:
            for step in gradient_descent(self.objective, tuple(map(float, self.start)), float(rate)):
                if not all(map(math.isfinite, (*step.gradient, step.value))):
                    break
                steps.append(step)
                if len(steps) > self.steps:
                    return steps
        except OverflowError:
            pass
        raise ModelError(
            f"At the rate {float(rate):g}, the function or its gradient is not finite at step {len(steps)}."
        )

    def __repr__(self) -> str:
        rates = ", ".join(map(str, self.rates))
        return f"<Descent: {type(self.objective).__name__}, {len(self.start)} weights, {self.steps} steps at {rates}>"
