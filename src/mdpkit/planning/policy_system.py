"""Keeps the equations of a policy as it changes."""

import numpy as np

from mdpkit.kernels.linear import System
from mdpkit.kernels.table import INDEX, Array, ranks
from mdpkit.planning.krylov import iterate
from mdpkit.planning.linear import LinearSolver
from mdpkit.planning.problem import Problem
from mdpkit.planning.shortcuts import NO_INDICES
from mdpkit.planning.systems import UNFILLED, empty_system, fill, room_for_any_policy


class PolicySystem:
    """The equations of a policy that changes.

    Each state has room for its longest row, so that only the states whose action changed are filled again.
    """

    def __init__(self, problem: Problem, order: Array | None = None) -> None:
        room = room_for_any_policy(problem.table)
        self.problem, self.order, self.rank = problem, order, NO_INDICES if order is None else ranks(order)
        self.system = empty_system(problem, self._inside(room))
        self.policy: Array | None = None
        self._solved = NO_INDICES  # the policy that the solver had last
        self._filled = np.full(len(room), UNFILLED, INDEX)
        self.solver = LinearSolver()

    def accumulate(self, policy: Array, rewards: Array, reduction: float) -> Array:
        again, self._solved = np.array_equal(policy, self._solved), policy
        return self._outside(self.solver.solve(self.of(policy), self._inside(rewards), reduction, again))

    def attempt(self, policy: Array, rewards: Array, reduction: float, pace: float) -> Array | None:
        """The same by plain BiCGSTAB, or nothing if that cannot keep up the pace."""
        system = self.of(policy)
        solution = iterate(system, self._inside(rewards), reduction, pace=pace) if system.diagonal.all() else None
        return self._outside(solution) if solution is not None and np.isfinite(solution).all() else None

    def of(self, policy: Array) -> System:
        if policy is not self.policy:
            fill(self.system, self.problem, self._inside(policy), self.rank, self._filled)
            self.policy = policy
        return self.system

    def _inside(self, array: Array) -> Array:
        return array if self.order is None else array.take(self.order)

    def _outside(self, array: Array) -> Array:
        return array if self.order is None else array.take(self.rank)
