"""Where a Markov chain goes in the long run."""

from functools import cached_property

import numpy as np

from mdpkit.errors import RoundingError
from mdpkit.graphs.graph import Graph
from mdpkit.kernels.linear import System
from mdpkit.kernels.table import INDEX, NONE, Array, Table, largest, pick, spans
from mdpkit.linalg.solver import LinearSolver
from mdpkit.linalg.systems import residual, system_of, transposed

ACCURACY = 1e-6  # relative: a second solve that changes more than this shows that floats are not enough


class Chain:
    """A table with at most one row a state, in floats or in fractions."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.rows = np.where(table.terminal, INDEX(NONE), table.offsets[:-1])
        graph = Graph(table)
        self.label, self.recurrent = graph.components.label, graph.closed_components()  # terminal states too

    def arrivals(self, start: Array) -> Array:
        """The chance that each state is the first recurrent one, from a distribution over states."""
        return np.where(self.recurrent, self.visits(start), 0 * start)

    def visits(self, start: Array) -> Array:
        """The expected visits to each state, up to and including the first recurrent one."""
        return _solve(transposed(self._system(self.recurrent)), start) if start[~self.recurrent].any() else start

    def long_run_share(self, start: Array, visits: Array | None = None) -> Array:
        """`visits` spares a solve, if they are known."""
        return np.asarray(self._class_sums(self.arrivals(start) if visits is None else visits) * self.stationary)

    def gain_and_bias(self, rewards: Array | None = None) -> tuple[Array, Array]:
        """The reward a step in the long run, and the total by which each state's rewards exceed it."""
        rewards = pick(self.table.rewards, self.rows, 0) if rewards is None else rewards
        gain = self._long_run_mean(rewards)
        excess = _solve(self._system(self._anchors), np.where(self._anchors, 0 * gain, rewards - gain))
        return gain, excess - self._long_run_mean(excess)

    @cached_property
    def stationary(self) -> Array:
        """Each state's share of the time in its recurrent class: its visits between two visits to an anchor."""
        table, first_moves = self.table, np.zeros(self.table.n_states, self.table.rewards.dtype)
        entries = spans(table.starts, self.rows[self._anchors & ~table.terminal])
        np.add.at(first_moves, table.successors[entries], table.probabilities[entries])
        first_moves[table.terminal] = 1
        visits = _solve(transposed(self._system(self._anchors | ~self.recurrent)), first_moves)
        return np.asarray(visits / np.where(self.recurrent, self._class_sums(visits), 1))

    @cached_property
    def _anchors(self) -> Array:
        """A state of each recurrent class. Floats need one that is visited often, or the systems are ill-posed."""
        visits = np.ones(self.table.n_states)
        if not self.table.exact:
            visits = LinearSolver().solve(transposed(system_of(self.table, 1 - 1e-7, self.rows)), visits, 1e-4)
        order = np.lexsort((-visits, self.label))
        anchors = np.zeros(len(order), bool)
        anchors[order[np.unique(self.label[order], return_index=True)[1]]] = True
        return np.asarray(anchors & self.recurrent)

    def _long_run_mean(self, numbers: Array) -> Array:
        means = self._class_sums(self.stationary * numbers)
        return _solve(self._system(self.recurrent), np.where(self.recurrent, means, 0 * means))

    def _class_sums(self, numbers: Array) -> Array:
        sums = np.zeros_like(numbers)
        np.add.at(sums, self.label, numbers)
        return np.asarray(sums[self.label])

    def _system(self, stops: Array) -> System:
        """The equations of the chain when it ends at the marked states."""
        return system_of(self.table, 1 if self.table.exact else 1.0, np.where(stops, INDEX(NONE), self.rows))


def _solve(system: System, constants: Array) -> Array:
    solver = LinearSolver()
    solution = solver.solve(system, constants)
    if solution.dtype.hasobject:
        return solution
    correction = solver.solve(system, residual(system, solution, constants), 1e-4, same=True)
    # Rounding can hide in a residual of 0, so the size of the solution is checked as well.
    if (
        largest(correction) > ACCURACY * largest(solution)
        or largest(solution) * 1e-16 > ACCURACY * abs(constants).sum()
    ):
        raise RoundingError("This policy takes too long to settle for floats to follow it. Solve with exact=True.")
    return np.asarray(solution + correction)
