"""Keeps the equations of a policy as it changes."""

import numpy as np

from mdpkit import engine
from mdpkit.kernels import linear as kernels
from mdpkit.kernels.linear import System
from mdpkit.kernels.table import INDEX, Array, Number, ranks
from mdpkit.planning.linear import LinearSolver
from mdpkit.planning.problem import Problem
from mdpkit.planning.shortcuts import NO_INDICES
from mdpkit.planning.systems import UNFILLED, empty_system, fill, room_for_any_policy, work_of


class PolicySystem:
    """The equations of a policy that changes, packed closely so that sweeps stream through them.

    Each state has room for its longest row, so that only the states whose action changed are filled again.
    """

    def __init__(self, problem: Problem, order: Array | None = None) -> None:
        table, room = problem.table, room_for_any_policy(problem.table)
        self.problem, self.order, self.rank = problem, order, NO_INDICES if order is None else ranks(order)
        self.system = empty_system(problem, self._inside(room))
        self.policy: Array | None = None
        self._filled = np.full(len(room), UNFILLED, INDEX)
        self._rewards = np.empty(len(room), table.rewards.dtype)
        self.solver = LinearSolver()

    def follow(self, policy: Array, values: Array) -> tuple[Array, Number, Number]:
        """One backup of the policy, and the least and greatest change."""
        system, result = self.of(policy), np.empty_like(self._rewards)
        arguments = system, self._rewards, self._inside(values), result
        lows, highs = zip(
            *engine.run_split(kernels.follow, system.starts, *arguments, work=work_of(system)), strict=True
        )
        return self._outside(result), min(lows), max(highs)

    def accumulate(self, policy: Array, rewards: Array, reduction: float) -> Array:
        return self._outside(self.solver.solve(self.of(policy), self._inside(rewards), reduction))

    def of(self, policy: Array) -> System:
        if policy is not self.policy:
            fill(self.system, self.problem, self._inside(policy), self.rank, self._filled, self._rewards)
            self.policy = policy
        return self.system

    def _inside(self, array: Array) -> Array:
        return array if self.order is None else array.take(self.order)

    def _outside(self, array: Array) -> Array:
        return array if self.order is None else array.take(self.rank)
