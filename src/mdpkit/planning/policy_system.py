"""Keeps the equations of a policy as it changes."""

import numpy as np

from mdpkit.kernels.linear import System
from mdpkit.kernels.table import INDEX, Array, ranks
from mdpkit.planning.krylov import iterate
from mdpkit.planning.linear import FILL, LinearSolver
from mdpkit.planning.problem import Problem
from mdpkit.planning.shortcuts import NO_INDICES
from mdpkit.planning.systems import UNFILLED, empty_system, fill, room_for_any_policy, system_of

ROOMY = 1.4  # times the usual row, beyond which keeping room for each state's longest is a waste


class PolicySystem:
    """The equations of a policy that changes.

    Where a state's rows are about as long as each other, only the states whose action changed are filled again.
    """

    def __init__(self, problem: Problem, order: Array | None = None) -> None:
        table, room = problem.table, room_for_any_policy(problem.table)
        self.problem, self.order, self.rank = problem, order, NO_INDICES if order is None else ranks(order)
        self._refilled = int(room.sum()) * len(table.rewards) <= ROOMY * len(table.successors) * len(room)
        self._system = empty_system(problem, self._inside(room)) if self._refilled else None
        self._filled = np.full(len(room) if self._refilled else 0, UNFILLED, INDEX)
        self._policy: Array | None = None  # that the system is of
        self._solved = NO_INDICES  # the policy that the solver had last
        # The system and its factors should take no more memory than the model, which is small with two actions.
        self.solver = LinearSolver(FILL // 2 if len(room) < len(table.rewards) <= 2 * len(room) else FILL)

    def accumulate(self, policy: Array, rewards: Array, reduction: float) -> Array:
        again, self._solved = np.array_equal(policy, self._solved), policy
        return self._outside(self.solver.solve(self.of(policy), self._inside(rewards), reduction, again))

    def attempt(self, policy: Array, rewards: Array, reduction: float, pace: float) -> Array | None:
        """The same by plain BiCGSTAB, or nothing if that cannot keep up the pace."""
        system = self.of(policy)
        solution = iterate(system, self._inside(rewards), reduction, pace=pace) if system.diagonal.all() else None
        return self._outside(solution) if solution is not None and np.isfinite(solution).all() else None

    def of(self, policy: Array) -> System:
        stale, self._policy = policy is not self._policy, policy
        if not self._system or (stale and not self._refilled):
            self._system = None  # frees the old one first
            self._system = system_of(self.problem, self._inside(policy), self.rank)
        elif stale:
            fill(self._system, self.problem, self._inside(policy), self.rank, self._filled)
        return self._system

    def _inside(self, array: Array) -> Array:
        return array if self.order is None else array.take(self.order)

    def _outside(self, array: Array) -> Array:
        return array if self.order is None else array.take(self.rank)
