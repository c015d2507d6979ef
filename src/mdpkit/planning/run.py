"""One solve's settings and record, and the watch that it keeps on a method's steps."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from mdpkit import progress
from mdpkit.errors import ConvergenceError, ModelError, RoundingError
from mdpkit.kernels.table import Array
from mdpkit.linalg.solver import TOO_LONG
from mdpkit.planning.auto import auto
from mdpkit.planning.methods import LARGEST_VALUE, Method, Search
from mdpkit.planning.methods.gauss_seidel import gauss_seidel
from mdpkit.planning.methods.linear_programming import linear_programming
from mdpkit.planning.methods.modified_policy_iteration import modified_policy_iteration
from mdpkit.planning.methods.policy_iteration import policy_iteration
from mdpkit.planning.methods.value_iteration import value_iteration
from mdpkit.planning.operators import Operator, Step
from mdpkit.planning.tolerance import Tolerance

METHODS: dict[str, Method] = {
    "auto": auto,
    "value-iteration": value_iteration,
    "gauss-seidel": gauss_seidel,
    "policy-iteration": policy_iteration,
    "modified-policy-iteration": modified_policy_iteration,
    "linear-programming": linear_programming,
}
SWEEPING = ("value-iteration", "gauss-seidel", "modified-policy-iteration")  # their work grows with the horizon

MAX_STEPS = 200_000  # by default; each may hold many sweeps of a small model
MAX_SWEEPS = 10**8
STALL = 1e6  # a residual that stops falling within this factor of the rounding is held up by it


@dataclass
class Run:
    method: str = "auto"
    tolerance: Tolerance = field(default_factory=Tolerance)
    max_iterations: int | None = None
    iterations: int = 0
    history: list[tuple[int, float]] = field(default_factory=list)  # (iteration, bound)
    route: dict[str, str] = field(default_factory=dict)  # the name of each thing done, and a sentence about it
    relative_values: tuple[Array, float] | None = (
        None  # under the average criterion: h, and the horizon that settled it
    )

    def steps(self, operator: Operator, values: Array, search: Search) -> Iterator[tuple[Step, bool]]:
        """The method's steps, each with whether it is the last: one that rounding would not let it improve on."""
        earlier, next_look = math.inf, 16
        for count, step in enumerate(METHODS[self.method](operator, values, search)):
            if not step.scale < search.limit:
                raise _too_large(operator)
            self.count(step, count)
            stalled = count == next_look and earlier <= step.residual <= STALL * step.rounding
            if count == next_look:
                earlier, next_look = step.residual, count + max(16, count // 8)
            if stalled or step.residual <= step.rounding / 2:
                break
            yield step, False
        yield step, True

    def approach(
        self, operator: Operator, goal: float, policy: Array | None = None, limit: float = LARGEST_VALUE
    ) -> Step:
        """Iterate from zero to a residual of `goal`, or as near as rounding allows, with no guarantee."""
        search = Search(policy, warm=policy is not None, goal=goal, limit=limit)
        steps = self.steps(operator, operator.zeros(), search)
        step = next(step for step, last in steps if last or step.residual <= goal)
        self.route |= {} if search.policy is not None else search.route
        return step

    def record(self, bound: float) -> None:
        if bound < math.inf:
            self.history.append((self.iterations, bound))
        progress.report(f"iteration {self.iterations:,}" + (f": error at most {bound:.2g}" if bound < math.inf else ""))

    def count(self, step: Step, count: int) -> None:
        self.iterations += step.sweeps
        if self.iterations > (self.max_iterations or MAX_SWEEPS) or (count > MAX_STEPS and not self.max_iterations):
            advice = "Use method 'auto', or raise" if self.method in SWEEPING else "Raise"
            raise ConvergenceError(
                f"Method {self.method!r} had not met the tolerance after {self.iterations - step.sweeps:,} iterations. "
                f"{advice} max_iterations or the tolerance."
            )


def _too_large(operator: Operator) -> Exception:
    if operator.reward_scale < math.sqrt(LARGEST_VALUE):  # then it is the steps that are too many
        return RoundingError(TOO_LONG)
    return ModelError("The values are too large for floats. Divide the rewards by a constant.")
