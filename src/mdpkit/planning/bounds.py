"""Turns one full backup into a guarantee, whatever produced the values."""

import math
from contextlib import suppress
from itertools import islice

import numpy as np

from mdpkit.kernels.table import NONE, Array
from mdpkit.models.checks import UNIT
from mdpkit.planning.auto import auto
from mdpkit.planning.bellman import Bellman, Step
from mdpkit.planning.problem import Problem, RoundingError, expectations, largest

SAFETY = 1 + 1e-9  # covers the rounding of a bound's own formula
FIRST_GUESS = 1e3  # at the number of steps to the end
DURATION_STEPS = 2000  # allowed to the search for it
ROUGHNESS = 0.25  # the residual at which that search may stop


class DiscountedBound:
    """With d = Tv - v, the optimum lies between Tv + min(d) g/(1-g) and Tv + max(d) g/(1-g)."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.horizon = 1 / problem.leak  # the error is about the residual times this

    def bound(self, step: Step, target: float, last: bool) -> float:
        spread = self.problem.discount * (step.high - step.low) / 2 + step.noise
        return float(SAFETY * spread * self.horizon + 32 * UNIT * abs(self._shift(step)))

    def estimate(self, step: Step) -> Array:
        """The midpoint."""
        return np.where(self.problem.table.terminal, 0.0, step.backed_up + self._shift(step))

    def _shift(self, step: Step) -> float:
        return float((step.low + step.high) / 2 * self.problem.discount * self.horizon)


class TotalBound:
    """For discount 1, where every policy that may never end earns minus infinity.

    Let d bound the residual, and let w fall by at least 1 a step along the policy, and along every other action by
    enough to make up for its advantage over d. Then T(v + dw) <= v + dw, and the policy ends and earns v - dw or more.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.horizon = FIRST_GUESS
        self.cost, self.prize = least_cost(problem)

    def bound(self, step: Step, target: float, last: bool) -> float:
        slack = max(step.high, -step.low) + step.noise
        duration = math.inf if self.problem.reward_scale or slack else 0.0
        if self.cost > 0:  # every step costs something, so (prize - v) / cost serves as w
            self.horizon = (self.prize + step.scale + self.cost) / self.cost
            duration = self.horizon * self.cost / (self.cost - slack) if slack < self.cost else math.inf
        if not slack * duration <= target and (last or slack * self.horizon <= target):
            duration = self.horizon = min(duration, self._duration(step, slack))
        return float(SAFETY * slack * duration) if duration < math.inf else math.inf

    def estimate(self, step: Step) -> Array:
        return step.values

    def _duration(self, step: Step, slack: float) -> float:
        """The largest w, from a rough solve of the problem that it is the value of."""
        problem = self.problem
        advantages = problem.action_values(step.values) - step.values[problem.table.owners()]
        advantages += 2 * problem.roundoff * abs(advantages) + step.noise
        rewards = np.clip(advantages, -1e100 * slack, slack) / (slack or 1) + ROUGHNESS
        rewards[step.policy[step.policy != NONE]] = 1 + ROUGHNESS
        bellman = Bellman(Problem(problem.table.paying(rewards), 1.0, problem.roundoff), policy=step.policy)
        bellman.goal = ROUGHNESS / 2
        with suppress(RoundingError):
            for attempt in islice(auto(bellman, problem.zeros()), DURATION_STEPS):
                if attempt.high + attempt.noise <= ROUGHNESS:
                    return float(attempt.scale)
                if attempt.noise > ROUGHNESS:
                    break
        return math.inf


def least_cost(problem: Problem) -> tuple[float, float]:
    """What every step costs at least, once a prize for ending is taken off the rewards; and that prize."""
    table = problem.table
    ending = expectations(table, table.terminal.astype(float))
    rewards = table.rewards + problem.roundoff * abs(table.rewards) + problem.reward_error
    cost = 0 - float(rewards.max(where=ending == 0, initial=-largest(rewards)))
    with np.errstate(over="ignore"):
        prize = float(((rewards[ending > 0] + cost) / ending[ending > 0]).max(initial=0))
    return cost, (1 + 2 * problem.roundoff) * prize
