"""One solve's settings and record, and the watch that it keeps on a method's steps."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar

from mdpkit import progress
from mdpkit.errors import ConvergenceError, ModelError
from mdpkit.kernels.table import Array
from mdpkit.planning.auto import auto
from mdpkit.planning.bellman import Bellman, Method, Step
from mdpkit.planning.gauss_seidel import gauss_seidel
from mdpkit.planning.linear_programming import linear_programming
from mdpkit.planning.modified_policy_iteration import modified_policy_iteration
from mdpkit.planning.policy_iteration import policy_iteration
from mdpkit.planning.problem import TOO_LONG, Problem, RoundingError
from mdpkit.planning.tolerance import Tolerance
from mdpkit.planning.value_iteration import value_iteration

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
STALL = 1e6  # a residual that stops falling within this factor of the noise is held up by rounding
LARGEST_VALUE = 1e300


@dataclass
class Run:
    methods: ClassVar[dict[str, Method]] = METHODS
    operator: ClassVar[type[Bellman]] = Bellman

    method: str = "auto"
    tolerance: Tolerance = field(default_factory=Tolerance)
    max_iterations: int | None = None
    iterations: int = 0
    history: list[tuple[int, float]] = field(default_factory=list)  # (iteration, bound)
    notes: list[str] = field(default_factory=list)  # what was done, and why

    def steps(self, bellman: Bellman, values: Array) -> Iterator[tuple[Step, bool]]:
        """The method's steps, each with whether it is the last: one that rounding would not let it improve on."""
        earlier, next_look = math.inf, 16
        for count, step in enumerate(self.methods[self.method](bellman, values)):
            _refuse_overflow(step, bellman.problem)
            self._count(step, count)
            residual = bellman.residual(step.low, step.high)
            last = residual <= step.noise / 2 or (count == next_look and earlier <= residual <= STALL * step.noise)
            if count == next_look:
                earlier, next_look = residual, count + max(16, count // 8)
            yield step, last
            if last:
                return
        yield step, True

    def approach(self, bellman: Bellman, goal: float) -> Step:
        """Iterate from zero to a residual of `goal`, or as near as rounding allows, with no guarantee."""
        bellman.goal = goal
        steps = self.steps(bellman, bellman.problem.zeros())
        step = next(step for step, last in steps if last or bellman.residual(step.low, step.high) <= goal)
        self.note(*([] if bellman.warm else bellman.notes))
        return step

    def record(self, bound: float) -> None:
        if bound < math.inf:
            self.history.append((self.iterations, bound))
        progress.report(f"iteration {self.iterations:,}" + (f": error at most {bound:.2g}" if bound < math.inf else ""))

    def note(self, *notes: str) -> None:
        self.notes.extend(note for note in notes if note not in self.notes)

    def _count(self, step: Step, count: int) -> None:
        self.iterations += step.sweeps
        if self.iterations > (self.max_iterations or MAX_SWEEPS) or (count > MAX_STEPS and not self.max_iterations):
            advice = "Use method 'auto', or raise" if self.method in SWEEPING else "Raise"
            raise ConvergenceError(
                f"Method {self.method!r} had not met the tolerance after {self.iterations - step.sweeps:,} iterations. "
                f"{advice} max_iterations or the tolerance."
            )


def _refuse_overflow(step: Step, problem: Problem) -> None:
    if step.scale < LARGEST_VALUE:
        return
    if problem.reward_scale < math.sqrt(LARGEST_VALUE):  # then it is the steps that are too many
        raise RoundingError(TOO_LONG)
    raise ModelError("The values are too large for floats. Divide the rewards by a constant.")
