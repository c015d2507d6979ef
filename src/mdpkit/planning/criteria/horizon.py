"""A finite horizon, by backward induction."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mdpkit import progress
from mdpkit.errors import ModelError
from mdpkit.kernels.table import INDEX, NONE, Array, Number
from mdpkit.models.checks import UNIT, row_sums
from mdpkit.planning.bounds import SAFETY
from mdpkit.planning.operators import Operator
from mdpkit.planning.operators.stored import StoredRows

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

    operator: Operator
    final: Array
    horizon: int
    plan: Array | None = None  # the policy to follow with 1, 2, ... decisions left, instead of the best
    by_stage: Callable[[int], Operator] | None = None  # gives the operator for the decisions left, where it varies
    chances: Mapping[int, Array] = field(default_factory=dict)  # {decisions left: row weights} where a plan randomises

    def randomising(self, chances: Mapping[int, Array]) -> "Stages":
        return replace(self, chances=chances)

    def __iter__(self) -> Iterator[Stage]:
        """With 0, 1, ... decisions left."""
        operator, memo = self.operator, None
        bound = 0 if operator.exact else 32 * UNIT * operator.largest(self.final)
        yield (stage := Stage(self.final, np.full(len(self.final), NONE, INDEX), bound, self.final))
        for left in range(self.horizon):
            progress.report(f"stage {left + 1:,} of {self.horizon:,}")
            if self.by_stage is not None:
                operator, memo = self.by_stage(left + 1), None
            step = operator.backup(stage.values, memo=memo)  # no policy is held, so ties go to the first action
            values, policy, rounding, memo = step.backed_up, step.policy, step.rounding, step.memo
            if self.plan is not None:
                policy = self.plan[left]
                values = operator.follow(policy, stage.values)
                rounding = 2 * operator.rounding(max(step.scale, operator.largest(values)))
            if (weights := self.chances.get(left + 1)) is not None:
                values, rounding = _mean_backup(operator, weights, stage.values)
            bound = 0 if operator.exact else SAFETY * rounding + operator.discount * stage.bound
            yield (stage := Stage(values, policy, bound, stage.values))

    def last(self) -> Stage:
        return deque(self, maxlen=1)[0]

    def at(self, left: int) -> Stage:
        if len(self.final) * self.horizon <= KEPT_FOR_LOOKUP:
            return self._all[left]
        return replace(self, horizon=left).last()

    @cached_property
    def policies(self) -> Array:
        """The policy with 1, 2, ... decisions left."""
        return self.policies_and_last()[0] if self.plan is None else self.plan

    def policies_and_last(self) -> tuple[Array, Stage]:
        if len(self.final) * self.horizon > MAX_KEPT:
            raise ModelError(f"Following a policy needs all its stages; states times stages may be up to {MAX_KEPT:,}.")
        policies = np.empty((self.horizon + 1, len(self.final)), INDEX)
        for left, stage in enumerate(self):
            policies[left] = stage.policy
        return policies[1:], stage

    @cached_property
    def _all(self) -> list[Stage]:
        return list(self)


def _mean_backup(operator: Operator, weights: Array, later: Array) -> tuple[Array, Number]:
    """The values of taking each row with its weight, and how far they may be rounded."""
    assert isinstance(operator, StoredRows)
    offsets, q = operator.table.offsets, operator.action_values(later)
    rounding = operator.rounding(max(operator.largest(later), operator.largest(q)))
    return row_sums(offsets, weights.astype(q.dtype) * q), (2 + int(np.diff(offsets).max())) * rounding
