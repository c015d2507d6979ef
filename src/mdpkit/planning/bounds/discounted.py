"""The bound below discount 1."""

import numpy as np

from mdpkit.kernels.table import Array
from mdpkit.models.checks import UNIT
from mdpkit.planning.bounds import SAFETY
from mdpkit.planning.operators import Operator, Step


class DiscountedBound:
    """MacQueen's: with d = Tv - v, the optimum lies between Tv + min(d) g/(1-g) and Tv + max(d) g/(1-g)."""

    def __init__(self, operator: Operator) -> None:
        self.operator = operator
        self.horizon = 1 / operator.shortfall  # the error is about the residual times this

    def bound(self, step: Step, target: float, last: bool) -> float:
        spread = self.operator.discount * (step.high - step.low) / 2 + step.rounding
        return float(SAFETY * spread * self.horizon + 32 * UNIT * abs(self._shift(step)))

    def estimate(self, step: Step) -> Array:
        """The midpoint."""
        return np.where(self.operator.terminal, 0.0, step.backed_up + self._shift(step))

    def _shift(self, step: Step) -> float:
        return float((step.low + step.high) / 2 * self.operator.discount * self.horizon)
