"""The Bellman operator of one problem, as the methods use it."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mdpkit import engine
from mdpkit.kernels import bellman as kernels
from mdpkit.kernels.table import INDEX, NONE, Array, Number, Table
from mdpkit.planning import graph
from mdpkit.planning.linear import ROUNDING, solve_system, system_of
from mdpkit.planning.problem import Problem, largest
from mdpkit.planning.shortcuts import ShortcutKeeper

MARGIN = 1 / 8  # of the allowance for rounding: a smaller gain does not change an action, or ties would cycle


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
        self.order: Array | None = None  # of the states, for the linear solver, where theirs is poor
        self._shortcuts = ShortcutKeeper(self.problem)

    def backup(self, values: Array) -> Step:
        table, result, policy = self.table, np.empty_like(values), self.policy.copy()
        before = largest(values)
        noise = self.problem.noise(before)
        shortcuts = self._shortcuts.for_values(values, noise)
        arguments = table, self.discount, values, 0 if table.exact else MARGIN * noise, shortcuts
        parts = engine.run_split(kernels.backup, table.offsets, *arguments, result, policy, work=self._shortcuts.work)
        lows, highs, scales, switched = zip(*parts, strict=True)
        self.policy, scale = policy, max(before, *scales)
        noise = (1 + MARGIN) * self.problem.noise(scale + MARGIN * abs(shortcuts.rise)) if not table.exact else 0
        return Step(values, result, policy, min(lows), max(highs), scale, noise, sum(switched))

    def residual(self, low: Number, high: Number) -> Number:
        """The measure of a backup's changes that the error is proportional to."""
        return (high - low) / 2 if self.discount < 1 else max(high, -low)

    def action_values(self, values: Array) -> Array:
        return self.problem.action_values(values)

    def follow(self, policy: Array, values: Array) -> tuple[Array, Number]:
        """One backup of a fixed policy, and its residual."""
        table, result = self.table, np.empty_like(values)
        work = table.size * len(values) // max(len(values), len(table.rewards))
        parts = engine.run_split(kernels.follow, len(values), table, self.discount, policy, values, result, work=work)
        return result, self.residual(min(low for low, _ in parts), max(high for _, high in parts))

    def evaluate(self, policy: Array, near: Array | None = None) -> Array:
        """The values of a policy, as a correction to some that are `near` them."""
        near = self.problem.zeros() if near is None else near
        return np.asarray(near + self.accumulate(policy, self.follow(policy, near)[0] - near))

    def accumulate(self, policy: Array, rewards: Array, reduction: float = ROUNDING) -> Array:
        """What the policy earns when each state pays the given reward."""
        if self.order is None:
            return solve_system(system_of(self.problem, policy), rewards, reduction)
        rank = np.empty_like(self.order)
        rank[self.order] = np.arange(len(rank), dtype=INDEX)
        return solve_system(system_of(self.problem, policy[self.order], rank), rewards[self.order], reduction)[rank]

    def proper(self, policy: Array, fallback: Array | None = None) -> Array:
        """At discount 1, the policy with its endless parts replaced by those of a policy that ends."""
        if self.discount < 1 or not (endless := graph.never_ending(self.table, policy)).any():
            return policy
        return np.where(endless, self.ending_policy if fallback is None else fallback, policy)

    @cached_property
    def ending_policy(self) -> Array:
        return graph.towards(self.table, self.table.terminal)


Method = Callable[[Bellman, Array], Iterator[Step]]
