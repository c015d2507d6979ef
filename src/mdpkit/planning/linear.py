"""A policy's linear system, and the means that suits it."""

import numpy as np

from mdpkit import engine
from mdpkit.kernels import linear as kernels
from mdpkit.kernels.linear import System
from mdpkit.kernels.table import INDEX, NONE, Array, Number, Table, boundaries, ranks
from mdpkit.planning import graph
from mdpkit.planning.elimination import eliminate
from mdpkit.planning.krylov import iterate
from mdpkit.planning.problem import Problem, RoundingError
from mdpkit.planning.shortcuts import NO_INDICES
from mdpkit.planning.subtables import row_lengths

DENSE_STATES = 100  # up to here, a dense solve costs less than setting up any other
CLUSTER_STATES = 4000  # from here, clusters repay their setting up
FACTORISED_STATES = 10_000  # beyond, a sparse LU might fill the memory
BAND = 5  # diagonals on either side, up to which a system counts as banded
ROUNDING = 1e-13  # about the most that one solve in floats can reduce a residual
UNFILLED = NONE - 1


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
        self._solver = LinearSolver()

    def follow(self, policy: Array, values: Array) -> tuple[Array, Number, Number]:
        """One backup of the policy, and the least and greatest change."""
        system, result = self.of(policy), np.empty_like(self._rewards)
        arguments = system, self._rewards, self._inside(values), result
        lows, highs = zip(*engine.run_split(kernels.follow, system.starts, *arguments, work=_size(system)), strict=True)
        return self._outside(result), min(lows), max(highs)

    def accumulate(self, policy: Array, rewards: Array, reduction: float) -> Array:
        return self._outside(self._solver.solve(self.of(policy), self._inside(rewards), reduction))

    def of(self, policy: Array) -> System:
        if policy is not self.policy:
            _fill(self.system, self.problem, self._inside(policy), self.rank, self._filled, self._rewards)
            self.policy = policy
        return self.system

    def _inside(self, array: Array) -> Array:
        return array if self.order is None else array.take(self.order)

    def _outside(self, array: Array) -> Array:
        return array if self.order is None else array.take(self.rank)


class LinearSolver:
    """Tries the cheapest means first, and remembers for the next system that it was too slow."""

    def __init__(self) -> None:
        self.failures = 0

    def solve(self, system: System, constants: Array, reduction: float = ROUNDING) -> Array:
        """Solve exactly, or at least until the residual has shrunk by the factor `reduction`."""
        if system.diagonal.dtype.hasobject:
            return eliminate(system, constants)
        if not constants.any():
            return np.zeros(len(constants))
        means = (_dense,) if len(constants) <= DENSE_STATES else MEANS
        while self.failures < len(means) and system.diagonal.all():
            solution = means[self.failures](system, constants, max(reduction, ROUNDING))
            if solution is not None and np.isfinite(solution).all():
                return solution
            self.failures += 1
        raise RoundingError("A policy takes too long to end for floats to evaluate it.")


def solve_system(system: System, constants: Array, reduction: float = ROUNDING) -> Array:
    return LinearSolver().solve(system, constants, reduction)


def system_of(problem: Problem, rows: Array, rank: Array = NO_INDICES) -> System:
    """I - discount * P, where equation i follows `rows[i]` and state s is the unknown `rank[s]`."""
    system = empty_system(problem, row_lengths(problem.table, rows, 0))
    rewards = np.empty(len(rows), problem.table.rewards.dtype)
    _fill(system, problem, rows, rank, np.full(len(rows), UNFILLED, INDEX), rewards)
    return system


def transposed(system: System) -> System:
    n, equations = len(system.diagonal), _equations(system)
    order = np.argsort(system.columns, kind="stable")
    starts = boundaries(np.bincount(system.columns, minlength=n))
    lows = starts[:-1] + np.bincount(system.columns[equations < system.columns], minlength=n).astype(INDEX)
    highs = starts[1:] - np.bincount(system.columns[equations > system.columns], minlength=n).astype(INDEX)
    return System(starts, lows, highs, equations[order], system.weights[order], system.diagonal)


def residual(system: System, solution: Array, constants: Array) -> Array:
    image = np.empty_like(solution)
    engine.run_split(kernels.apply, system.starts, system, solution, image, work=_size(system))
    return np.asarray(constants - image)


def room_for_any_policy(table: Table) -> Array:
    room = np.empty(table.n_states, INDEX)
    engine.run_split(kernels.longest_rows, table.offsets, table, room, work=len(table.rewards))
    return room


def empty_system(problem: Problem, room: Array) -> System:
    n, starts, kind = len(room), boundaries(room), problem.table.probabilities.dtype
    indices = np.empty(n, INDEX), np.empty(n, INDEX), np.empty(starts[-1], INDEX)
    return System(starts, *indices, np.empty(starts[-1], kind), np.empty(n, kind))


def _fill(system: System, problem: Problem, rows: Array, rank: Array, filled: Array, rewards: Array) -> None:
    arguments = problem.table, problem.discount, problem.leak, rows, rank, filled, system, rewards
    engine.run_split(kernels.fill_system, system.starts, *arguments, work=_size(system))


def _size(system: System) -> int:
    return len(system.weights) + len(system.diagonal)


def _equations(system: System) -> Array:
    return np.repeat(np.arange(len(system.diagonal), dtype=INDEX), system.starts[1:] - system.starts[:-1])


def _dense(system: System, constants: Array, reduction: float) -> Array | None:
    matrix = np.zeros(2 * constants.shape)
    engine.run(kernels.spread_out, system, matrix, work=_size(system))
    try:
        return np.linalg.solve(matrix, constants)
    except np.linalg.LinAlgError:
        return None


def _quickly(system: System, constants: Array, reduction: float) -> Array | None:
    large = len(constants) >= CLUSTER_STATES
    if large and len(system.weights) <= len(constants):  # sure moves make paths, which only the right order solves
        return None
    return iterate(system, constants, reduction, hurried=large)


def _downstream_first(system: System, constants: Array, reduction: float) -> Array | None:
    """Where the policy makes only small cycles, one sweep in the order of its components all but solves it."""
    n = len(constants)
    links = Table.of(np.arange(n + 1), system.starts, system.columns, system.weights, constants)
    if not (found := graph.components(links, limit=n // 4)):
        return None
    rank = ranks(found.order)
    ordered = system_of(Problem(links, 1.0), found.order, rank)._replace(diagonal=system.diagonal[found.order])
    solution = iterate(ordered, constants[found.order], reduction, hurried=True)
    return None if solution is None else solution[rank]


def _banded(system: System, constants: Array, reduction: float) -> Array | None:
    """Where no move goes far in the order of the states, as in one queue, elimination makes no new entries."""
    n = len(constants)
    middle = system.columns[system.starts[n // 2] : system.starts[n // 2 + 1]]
    if n < CLUSTER_STATES or len(middle) > 2 * BAND or np.count_nonzero(abs(middle.astype(int) - n // 2) > BAND) > 1:
        return None
    equations = _equations(system).astype(int)
    # An end state is known at once, so it may lie anywhere.
    known = (system.lows == system.starts[:-1]) & (system.highs == system.starts[1:])
    offsets = np.where(known[system.columns], 0, equations - system.columns)
    below, above = int(offsets.max(initial=0)), -int(offsets.min(initial=0))
    if max(below, above) > BAND:
        return None
    from scipy.linalg import solve_banded

    ends = np.where(known, constants / system.diagonal, 0)
    band = -np.bincount((above + offsets) * n + system.columns, system.weights, (below + above + 1) * n).reshape(-1, n)
    band[above] = system.diagonal
    try:
        return np.asarray(
            ends + solve_banded((below, above), band, residual(system, ends, constants), overwrite_ab=True)
        )
    except np.linalg.LinAlgError:
        return None


def _with_clusters(system: System, constants: Array, reduction: float) -> Array | None:
    if len(constants) < CLUSTER_STATES:
        return None
    from mdpkit.planning.coarse import iterate_with_clusters

    return iterate_with_clusters(system, constants, reduction)


def _factorised(system: System, constants: Array, reduction: float) -> Array | None:
    if len(constants) > FACTORISED_STATES:
        return None
    from mdpkit.planning.coarse import factorised

    factors = factorised(system.diagonal, _equations(system), system.columns, system.weights)
    return np.asarray(factors.solve(constants)) if factors else None


MEANS = (_banded, _quickly, _downstream_first, _with_clusters, iterate, _factorised)
