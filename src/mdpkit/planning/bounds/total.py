"""The bound at discount 1, where every policy that may never end earns minus infinity."""

import math
from contextlib import suppress
from itertools import islice

import numpy as np

from mdpkit.errors import RoundingError
from mdpkit.kernels.table import INDEX, NONE, Array, largest
from mdpkit.planning.bounds import SAFETY
from mdpkit.planning.methods import Method, Search
from mdpkit.planning.operators import Step
from mdpkit.planning.operators.stored import StoredRows

FIRST_GUESS = 1e3  # at the number of steps to the end
DURATION_STEPS = 300  # allowed to the search for it
ROUGHNESS = 0.25  # the residual at which that search may stop


class TotalBound:
    """Let d bound the residual, and let w fall by at least 1 a step along the policy, and along every other action by
    enough to make up for its advantage over d. Then T(v + dw) <= v + dw, and the policy ends and earns v - dw or more.

    Any `method` may look for w, since a full backup checks what it finds.
    """

    def __init__(self, operator: StoredRows, method: Method) -> None:
        self.operator, self.method, self.horizon = operator, method, FIRST_GUESS
        rewards = operator.table.rewards
        gains = 2 * np.count_nonzero(rewards > 0) > len(rewards)
        self.cost, self.prize = least_cost(operator.paying(-rewards) if gains else operator)

    def bound(self, step: Step, target: float, last: bool) -> float:
        slack = step.residual + step.rounding
        duration = math.inf if self.operator.reward_scale or slack else 0.0
        if self.cost > 0:  # every step costs something, or every step gains something, so |prize - v| / cost is a w
            self.horizon = (self.prize + step.scale + self.cost) / self.cost
            duration = self.horizon * self.cost / (self.cost - slack) if slack < self.cost else math.inf
        if not slack * duration <= target and (last or slack * self.horizon <= target):
            duration = self.horizon = min(duration, self._duration(step, slack))
        return float(SAFETY * slack * duration) if duration < math.inf else math.inf

    def estimate(self, step: Step) -> Array:
        return step.values

    def _duration(self, step: Step, slack: float) -> float:
        """The largest w, from a rough solve of the problem that it is the value of."""
        operator = self.operator
        rewards = operator.action_values(step.values)
        rewards -= np.repeat(step.values, np.diff(operator.table.offsets))
        rewards *= 1 - 2 * operator.roundoff  # each advantage is rounded up
        rewards += 2 * step.rounding
        np.clip(rewards, -1e100 * slack, slack, out=rewards)
        rewards /= slack or 1
        rewards += ROUGHNESS
        rewards[step.policy[step.policy != NONE]] = 1 + ROUGHNESS
        durations, search = operator.paying(rewards, reward_error=0.0), Search(step.policy, True, goal=ROUGHNESS / 2)
        with suppress(RoundingError):
            for attempt in islice(self.method(durations, operator.zeros(), search), DURATION_STEPS):
                if attempt.high + attempt.rounding <= ROUGHNESS:
                    return float(attempt.scale)
                if attempt.rounding > ROUGHNESS:
                    break
        return math.inf


def least_cost(operator: StoredRows) -> tuple[float, float]:
    """What every step costs at least, once a prize for ending is taken off the rewards; and that prize."""
    rewards, roundoff = operator.table.rewards, operator.roundoff
    free = rewards >= -2 * operator.reward_error
    cost = -float(rewards.max(where=~free, initial=-largest(rewards))) * (1 - roundoff) - operator.reward_error
    rows = np.flatnonzero(free).astype(INDEX)
    ending, paid = operator.expectation(rows, operator.terminal.astype(float)), rewards[rows]
    if not (ends := ending > 0).all():
        cost = 0 - float(paid.max(where=~ends, initial=0)) - operator.reward_error
    with np.errstate(over="ignore"):
        prize = float(((paid[ends] + operator.reward_error + max(cost, 0)) / ending[ends]).max(initial=0))
    return cost, (1 + 4 * roundoff) * prize
