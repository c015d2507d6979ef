"""How close is close enough."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

from mdpkit.errors import ModelError, RoundingError

ABSOLUTE, RELATIVE = 1e-6, 1e-8  # the default asks for both
LAST_RESORT = 1e-4  # of the scale, where rounding forbids the default
NEGLIGIBLE = 1e-30  # of the largest reward: values known to be smaller count as 0


@dataclass(frozen=True)
class Tolerance:
    """The largest error that the user allows in any value, or the default if none."""

    requested: float | None = None
    share: float = 1.0  # of the tolerance that this part of a solve may use

    @classmethod
    def of(cls, tolerance: Any) -> "Tolerance":
        if tolerance is None:
            return cls()
        if isinstance(tolerance, bool) or not isinstance(tolerance, Real) or not 0 < float(tolerance) < math.inf:
            raise ModelError(f"The tolerance must be a positive number, not {tolerance!r}. For none, solve exactly.")
        return cls(float(tolerance))

    def target(self, scale: float, reward_scale: float) -> float:
        """The bound to aim for, when the largest value is at least `scale` in size."""
        default = min(ABSOLUTE, max(RELATIVE * scale, NEGLIGIBLE * reward_scale))
        return self.share * (self.requested or default)

    def check(self, bound: float, scale: float) -> None:
        """Refuse a final bound that is too wide. `scale` is the greatest size of a finite value."""
        allowed = self.requested or LAST_RESORT * scale
        if not bound <= allowed:
            reached = f"the best bound is {bound:.2g}" if bound < math.inf else "no bound could be proved"
            raise RoundingError(f"Rounding forbids an error of at most {allowed:.2g}: {reached}.")
