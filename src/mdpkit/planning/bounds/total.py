"""The bound at discount 1, where every policy that may never end earns minus infinity."""

import math
from contextlib import suppress
from itertools import islice

import numpy as np

from mdpkit import engine
from mdpkit.errors import RoundingError
from mdpkit.kernels.bellman import pay_for_steps
from mdpkit.kernels.table import INDEX, Array, largest
from mdpkit.linalg.solver import DENSE_STATES
from mdpkit.planning.bounds import SAFETY
from mdpkit.planning.methods import Method, Search
from mdpkit.planning.operators import Step
from mdpkit.planning.operators.stored import StoredRows

FIRST_GUESS = 1e4  # at the number of steps to the end
LARGEST_GUESS = 1e5  # a larger one widens the bound, and saves little more
DURATION_STEPS = 300  # allowed to the search for it
ROUGHNESS = 0.25  # the residual at which that search may stop
FEW_FREE = 0.1  # the share of the rows that may pay a prize, for a simple w to be worth looking for


class TotalBound:
    """Let d bound the residual, and let w fall by at least 1 a step along the policy, and along every other action by
    enough to make up for its advantage over d. Then T(v + dw) <= v + dw, and the policy ends and earns v - dw or more.

    Any `method` may look for w, since a full backup checks what it finds.
    """

    def __init__(self, operator: StoredRows, method: Method) -> None:
        self.operator, self.method, self.horizon = operator, method, FIRST_GUESS
        rewards = operator.table.rewards
        sample = rewards[:: len(rewards) // 1000 + 1]
        self.cost = self.prize = 0.0
        if np.count_nonzero(sample >= 0) <= FEW_FREE * len(sample):
            self.cost, self.prize = _least_cost(operator)
        elif np.count_nonzero(sample <= 0) <= FEW_FREE * len(sample):
            self.cost, self.prize = _least_cost(operator.paying(-rewards))

    def bound(self, step: Step, target: float, last: bool) -> float:
        slack = step.residual + step.rounding
        if not slack:  # an exact fixed point, of which there is only one
            return 0.0
        if step.residual > self.operator.reward_scale:  # the bound would exceed the values
            return math.inf
        duration = math.inf
        if self.cost > 0:  # every step costs something, or every step gains something, so |prize - v| / cost is a w
            self.horizon = max(FIRST_GUESS, (self.prize + step.scale + self.cost) / self.cost)
            duration = (self.prize + step.scale + self.cost) / (self.cost - slack) if slack < self.cost else math.inf
        if not slack * duration <= target and (last or slack * self.horizon <= target):
            duration = self.horizon = min(duration, self._duration(step, slack, target / slack))
        return float(SAFETY * slack * duration) if duration < math.inf else math.inf

    def estimate(self, step: Step) -> Array:
        return step.values

    def _duration(self, step: Step, slack: float, allowed: float) -> float:
        """The largest w. It is an upper bound on the values of another problem, so a rough solve from above will do."""
        operator, table = self.operator, self.operator.table
        rewards = np.empty(len(table.rewards))
        terms = step.values, step.policy, 1 - 2 * operator.roundoff, 2 * step.rounding, slack, ROUGHNESS
        engine.run_split(pay_for_steps, table.offsets, table, *terms, rewards, work=table.size)
        durations = operator.paying(rewards, reward_error=0.0)
        search = Search(
            step.policy, warm=True, goal=ROUGHNESS / 2, may_fall=True, limit=ROUGHNESS / durations.roundoff / 10
        )
        with suppress(RoundingError):
            for attempt in islice(self.method(durations, _first_durations(step, allowed), search), DURATION_STEPS):
                if attempt.high + attempt.rounding <= ROUGHNESS:
                    return float(attempt.scale)
                if attempt.scale > search.limit:
                    break
        return math.inf


def _first_durations(step: Step, allowed: float) -> Array:
    """A guess at w. Where rewards have one sign, |v| does not rise on average along a best action.

    So a root of it falls, at every step that pays or that leads to different values.
    """
    if len(step.values) <= DENSE_STATES or not step.scale:  # there the least w costs no more
        return np.zeros(len(step.values))
    return np.asarray(min(allowed / 2, LARGEST_GUESS) * np.sqrt(np.sqrt(abs(step.values) / step.scale)))


def _least_cost(operator: StoredRows) -> tuple[float, float]:
    """What every step costs at least, once a prize for ending is taken off the rewards; and that prize."""
    rewards, roundoff = operator.table.rewards, operator.roundoff
    free = rewards >= -2 * operator.reward_error
    cost = -float(rewards.max(where=~free, initial=-largest(rewards))) * (1 - roundoff) - operator.reward_error
    rows = np.flatnonzero(free).astype(INDEX)
    ending, paid = operator.expectation(rows, operator.terminal.astype(float)), rewards[rows]
    if cost <= 0 or not ending.all():
        return 0.0, 0.0
    with np.errstate(over="ignore"):
        prize = float(((paid + operator.reward_error + cost) / ending).max(initial=0))
    return cost, (1 + 4 * roundoff) * prize
