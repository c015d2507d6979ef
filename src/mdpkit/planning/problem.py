"""What the algorithms are given and what they give back: indices only, with rewards to maximise."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mdpkit import engine
from mdpkit.errors import ConvergenceError
from mdpkit.kernels.bellman import action_values, advantages, policy_values
from mdpkit.kernels.table import Array, Number, Table
from mdpkit.models.checks import UNIT
from mdpkit.models.sharing import Sharing
from mdpkit.rational import fraction

TOO_LONG = "A policy takes too long to end for floats to evaluate it."


class RoundingError(ConvergenceError):
    """Floats cannot settle the question; fractions could."""


class Answer(NamedTuple):
    values: Array
    policy: Array  # the row that each state takes, or NONE
    bound: Number


@dataclass(frozen=True)
class Problem:
    """A table at a discount, and how far its floats may stray from the model that they stand for."""

    table: Table
    discount: Number
    roundoff: float = 100 * UNIT  # the relative error of an expectation over a row
    reward_error: float = 0.0
    sharing: Sharing | None = None

    @cached_property
    def leak(self) -> Number:
        """1 - discount, to full precision even for a discount close to 1."""
        leak = 1 - fraction(self.discount)
        return leak if self.table.exact else float(leak)

    @cached_property
    def reward_scale(self) -> Number:
        return self.largest(self.table.rewards)

    @cached_property
    def n_states(self) -> int:
        return int(sum(self.pooled(self.table.n_states)))

    def pooled(self, figure: Number) -> list[Number]:
        """A figure from each process that holds some of the states. Whatever steers a shared method must be pooled."""
        return [figure]

    def largest(self, values: Array) -> Number:
        return max(self.pooled(largest(values)))

    def zeros(self) -> Array:
        return np.zeros(self.table.n_states, self.table.rewards.dtype)

    def noise(self, scale: float) -> Number:
        """The most that rounding can move a backup, when values before and after are at most `scale` in size."""
        if self.table.exact:
            return 0
        # Only a row that can win matters, and its reward is at most twice the scale.
        return self.roundoff * (scale + min(self.reward_scale, 2 * scale)) + self.reward_error

    def on(self, table: Table) -> "Problem":
        return replace(self, table=table, sharing=self.sharing if table.successors is self.table.successors else None)

    def paying(self, rewards: Array) -> "Problem":
        return self.on(self.table.paying(rewards))

    def in_floats(self) -> "Problem":
        table = self.table
        return Problem(Table.of(*table[:3], *(array.astype(float) for array in table[3:])), float(self.discount))

    def action_values(self, values: Array) -> Array:
        """The Q of every row."""
        table, result = self.table, np.empty_like(self.table.rewards)
        engine.run_split(action_values, table.starts, table, self.discount, values, result, work=table.size)
        return result

    def policy_values(self, policy: Array, values: Array) -> Array:
        """The Q of the row that each state takes."""
        result, work = self.zeros(), self.table.size * len(policy) // max(len(self.table.rewards), 1)
        engine.run_split(policy_values, len(policy), self.table, self.discount, values, policy, result, work=work)
        return result

    def relative_to(self, values: Array) -> "Problem":
        """The problem whose optimum is this one's minus `values`: each row pays its advantage."""
        rewards, errors = self.advantages(values)
        error = 0.0 if self.table.exact else float(errors.max(initial=0))
        return replace(self, table=self.table.paying(rewards), reward_error=error)

    def advantages(self, values: Array) -> tuple[Array, Array]:
        """Q(s, a) - V(s) for each row, and its error apart from a share `roundoff` of its own size."""
        table, (rewards, errors) = self.table, np.empty((2, len(self.table.rewards)), self.table.rewards.dtype)
        arguments = table, self.discount, self.leak, values, rewards, errors
        engine.run_split(advantages, table.offsets, *arguments, work=table.size)
        return rewards, errors if table.exact else self.reward_error + 2 * self.roundoff * errors


def expectations(table: Table, values: Array) -> Array:
    """The expected value of each row's successor."""
    return Problem(table.paying(np.zeros_like(table.rewards)), 1 if table.exact else 1.0).action_values(values)


def largest(numbers: Array) -> Number:
    """The greatest size among the numbers."""
    size = max(numbers.max(initial=0), -numbers.min(initial=0))
    return size if numbers.dtype.hasobject else float(size)
