"""A finite horizon, by backward induction."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mdpkit import progress
from mdpkit.errors import ModelError
from mdpkit.kernels.table import INDEX, NONE, Array, Number
from mdpkit.models.checks import UNIT
from mdpkit.planning.bellman import Bellman
from mdpkit.planning.bounds import SAFETY
from mdpkit.planning.problem import Problem, largest

MAX_KEPT = 10**9  # states times stages, when all stages are needed at once
KEPT_FOR_LOOKUP = 2 * 10**7  # beyond this, one stage is worked out again instead


class Stage(NamedTuple):
    """The answer with some number of decisions left."""

    values: Array
    policy: Array
    bound: Number
    later: Array  # the values with one decision fewer


@dataclass(frozen=True)
class Stages:
    """The stages of a problem, kept only once they are asked for."""

    problem: Problem
    final: Array
    horizon: int
    plan: Array | None = None  # the policy to follow with 1, 2, ... decisions left, instead of the best
    operator: type[Bellman] = Bellman

    def __iter__(self) -> Iterator[Stage]:
        """With 0, 1, ... decisions left."""
        problem, bellman = self.problem, self.operator(self.problem)
        rounding = 0 if problem.table.exact else 32 * UNIT * largest(self.final)
        yield (stage := Stage(self.final, bellman.policy, rounding, self.final))
        for left in range(self.horizon):
            progress.report(f"stage {left + 1:,} of {self.horizon:,}")
            bellman.policy = np.full(len(self.final), NONE, INDEX)  # so that ties go to the first action
            step = bellman.backup(stage.values)
            values, policy, noise = step.backed_up, step.policy, step.noise
            if self.plan is not None:
                policy = self.plan[left]
                values = problem.policy_values(policy, stage.values)
                noise = 2 * problem.noise(max(step.scale, largest(values)))
            bound = noise and SAFETY * noise + problem.discount * stage.bound
            yield (stage := Stage(values, policy, bound, stage.values))

    def last(self) -> Stage:
        return deque(self, maxlen=1)[0]

    def at(self, left: int) -> Stage:
        if len(self.final) * self.horizon <= KEPT_FOR_LOOKUP:
            return self._all[left]
        return Stages(self.problem, self.final, left, self.plan).last()

    @cached_property
    def policies(self) -> Array:
        """The policy with 1, 2, ... decisions left."""
        if len(self.final) * self.horizon > MAX_KEPT:
            raise ModelError(f"Following a policy needs all its stages; states times stages may be up to {MAX_KEPT:,}.")
        policies = np.empty((self.horizon + 1, len(self.final)), INDEX)
        for left, stage in enumerate(self):
            policies[left] = stage.policy
        return policies[1:]

    @cached_property
    def _all(self) -> list[Stage]:
        return list(self)
