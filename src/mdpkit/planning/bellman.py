"""The Bellman operator of one problem, as the methods use it."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mdpkit import engine
from mdpkit.kernels import bellman as kernels
from mdpkit.kernels.table import INDEX, NONE, Array, Number, Table, frozen
from mdpkit.planning import graph
from mdpkit.planning.linear import ROUNDING
from mdpkit.planning.packed_policy import PackedPolicy
from mdpkit.planning.policy_system import PolicySystem
from mdpkit.planning.problem import Problem, largest
from mdpkit.planning.shortcuts import ShortcutKeeper

MARGIN = 1 / 8  # of the allowance for rounding: a smaller gain does not change an action, or ties would cycle
PASSES = 30  # over the table, which even a quick solve makes


class Step(NamedTuple):
    """Some values, and one full backup of them, from which their error follows."""

    values: Array
    backed_up: Array
    policy: Array  # greedy for `values`, within `noise`
    low: Number  # the least of backed_up - values
    high: Number  # and the greatest
    scale: Number  # the greatest size of a value, before or after
    noise: Number  # the most that rounding may have moved a backup
    switched: int  # the number of states whose action changed
    sweeps: int = 1  # the iterations since the step before
    evaluated: Array | None = None  # the policy whose values these are, if any


class Bellman:
    """Backs up values and evaluates policies, and remembers the greedy policy from one backup to the next."""

    def __init__(self, problem: Problem | Table, discount: Number = None, policy: Array | None = None) -> None:
        self.problem = problem if isinstance(problem, Problem) else Problem(problem, discount)
        self.table, self.discount = self.problem.table, self.problem.discount
        self.warm = policy is not None  # whether the search begins near the optimum
        self.policy = np.full(self.table.n_states, NONE, INDEX) if policy is None else policy
        self.goal = 0.0  # the residual that would end the solve: no method need aim lower
        self.notes: list[str] = []  # what was done, and why
        self.order: Array | None = None  # see `reorder`
        self._packed: PackedPolicy | None = None
        self._equations: PolicySystem | None = None
        self._shortcuts = ShortcutKeeper(self.problem)
        self.work = self._shortcuts.work  # of a backup
        engine.expect(0 if self.table.exact else PASSES * self.table.size)

    def backup(self, values: Array) -> Step:
        table, result, policy = self.table, np.empty_like(values), self.policy.copy()
        before = largest(values)
        noise = self.problem.noise(before)
        shortcuts = self._shortcuts.for_values(values, noise)
        if not before:  # with nothing to expect, the outcomes need not be read
            table = table._replace(starts=frozen(np.zeros(len(table.starts), INDEX)))
        elif len(shortcuts.ceilings) > 2 * table.n_states and self._packed and self._packed.policy is self.policy:
            shortcuts = shortcuts._replace(held=self._packed.follow(self.policy, values)[0])
        arguments = table, self.discount, values, 0 if table.exact else MARGIN * noise, shortcuts, result, policy
        parts = engine.run_split(kernels.backup, table.offsets, *arguments, work=self.work)
        lows, highs, scales, switched = zip(*parts, strict=True)
        self.policy, scale = policy, max(before, *scales)
        if not table.exact:
            noise = (1 + MARGIN) * self.problem.noise(scale + MARGIN * abs(shortcuts.rise))
            noise *= 2 if len(shortcuts.held) else 1  # the packed rows were summed once more
        return Step(values, result, policy, min(lows), max(highs), scale, noise, sum(switched))

    def residual(self, low: Number, high: Number) -> Number:
        """The measure of a backup's changes that the error is proportional to."""
        return (high - low) / 2 if self.discount < 1 else max(high, -low)

    def follow(self, policy: Array, values: Array, sweeps: int) -> tuple[Array, float]:
        """Some backups of a fixed policy, and the residual of the last."""
        result, low, high = self.packed.follow(policy, values, sweeps)
        return result, self.residual(low, high)

    def evaluate(self, policy: Array, near: Array | None = None) -> Array:
        """The values of a policy, as a correction to some that are `near` them."""
        near = self.problem.zeros() if near is None else near
        return np.asarray(near + self.accumulate(policy, self.problem.policy_values(policy, near) - near))

    def accumulate(self, policy: Array, rewards: Array, reduction: float = ROUNDING) -> Array:
        """What the policy earns when each state pays the given reward."""
        return self.equations.accumulate(policy, rewards, reduction)

    @property
    def packed(self) -> PackedPolicy:
        """The policy laid out for sweeps. It and `equations` take turns in memory."""
        self._equations = None
        self._packed = self._packed or PackedPolicy(self.problem)
        return self._packed

    @property
    def equations(self) -> PolicySystem:
        self._packed = None
        self._equations = self._equations or PolicySystem(self.problem, self.order)
        return self._equations

    def reorder(self, order: Array | None) -> None:
        """Take the states in this order in linear solves, as it suits them better than their own."""
        self.order, self._equations, self._packed = order, None, None

    def proper(self, policy: Array, fallback: Array | None = None) -> Array:
        """At discount 1, the policy with its endless parts replaced by those of a policy that ends."""
        if self.discount < 1 or not (endless := graph.never_ending(self.table, policy)).any():
            return policy
        return np.where(endless, self.ending_policy if fallback is None else fallback, policy)

    @cached_property
    def ending_policy(self) -> Array:
        return graph.towards(self.table, self.table.terminal)


Method = Callable[[Bellman, Array], Iterator[Step]]
