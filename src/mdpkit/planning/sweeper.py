"""Follows a policy for as many sweeps as pay."""

import math

from mdpkit.kernels.table import Array
from mdpkit.planning.bellman import Bellman, Step

CALM = 0.001  # the share of the states that may change their action, for a policy to be worth following further
WINDOW = 4  # sweeps over which the rate of convergence is first measured
WARY = 20  # the longest batch, where sweeps might prove too slow


class Sweeper:
    """Sweeps in batches, each as long as the last one's rate of convergence suggests."""

    def __init__(self, bellman: Bellman, most: int, slowest: float | None = None) -> None:
        self.bellman, self.most, self.slowest = bellman, most, slowest
        self.rate: float | None = None  # the share of the residual that a sweep leaves
        self.done, self.too_slow = 0, False

    def follow(self, step: Step) -> Array:
        """The values after following the step's policy, for up to `most` sweeps or four times that once it is calm."""
        bellman, values, done = self.bellman, step.backed_up, 0
        residual = bellman.residual(step.low, step.high)
        # The fewer actions have just changed, the likelier the policy is to last.
        useful = min(0.25, (step.switched / bellman.problem.n_states) ** 0.5)
        enough = max(bellman.goal / 2, step.noise / 2, useful * residual)
        most = self.most * (4 if is_calm(bellman, step) else 1)
        while done < most and residual > enough and not self.too_slow:
            longest = most - done if not self.slowest else WARY if self.done else max(2, done)
            batch = math.ceil(min(longest, 2 if self.rate is None else _sweeps_needed(residual, enough, self.rate)))
            earlier, (values, residual) = residual, bellman.follow(step.policy, values, batch)
            self.rate, done = min(1.0, residual / earlier) ** (1 / batch), done + batch
            self.too_slow = done >= WINDOW and self.rate > (self.slowest or 1) and residual > enough
        self.done += done
        return values

    def outlook(self, step: Step) -> float:
        """The number of sweeps that seem to be left."""
        bellman = self.bellman
        goal, rate = max(bellman.goal, step.noise), min(self.rate or 0, bellman.discount)
        return _sweeps_needed(bellman.residual(step.low, step.high), goal, rate)


def _sweeps_needed(residual: float, goal: float, rate: float) -> float:
    if residual <= goal or rate == 0:
        return 1
    return max(1, (math.log(goal) - math.log(residual)) / math.log(rate)) if rate < 1 and goal > 0 else math.inf


def is_calm(bellman: Bellman, step: Step) -> bool:
    return step.switched <= CALM * bellman.problem.n_states
