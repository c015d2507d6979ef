"""Solves a policy's linear system, by the means that suits it."""

import numpy as np

from mdpkit import engine
from mdpkit.kernels.linear import System, fill_system
from mdpkit.kernels.table import INDEX, Array, boundaries
from mdpkit.planning.elimination import eliminate
from mdpkit.planning.krylov import iterate
from mdpkit.planning.problem import Problem, RoundingError
from mdpkit.planning.subtables import row_lengths

DENSE_STATES = 100  # up to here, a dense solve costs less than setting up any other
ROUNDING = 1e-13  # about the most that one solve in floats can reduce a residual


def system_of(problem: Problem, rows: Array, rank: Array | None = None) -> System:
    """I - discount * P, where equation i follows `rows[i]` and state s is the unknown `rank[s]`."""
    table, n = problem.table, len(rows)
    starts = boundaries(row_lengths(table, rows, 0))
    size, kind = int(starts[-1]), table.probabilities.dtype
    indices = np.empty(n, INDEX), np.empty(n, INDEX), np.empty(size, INDEX)
    system = System(starts, *indices, np.empty(size, kind), np.empty(n, kind))
    rank = np.arange(n, dtype=INDEX) if rank is None else rank
    engine.run_split(fill_system, starts, table, problem.discount, problem.leak, rows, rank, system, work=size + n)
    return system


def transposed(system: System) -> System:
    n, equations = len(system.diagonal), _equations(system)
    order = np.argsort(system.columns, kind="stable")
    starts = boundaries(np.bincount(system.columns, minlength=n))
    lows = starts[:-1] + np.bincount(system.columns[equations < system.columns], minlength=n).astype(INDEX)
    highs = starts[1:] - np.bincount(system.columns[equations > system.columns], minlength=n).astype(INDEX)
    return System(starts, lows, highs, equations[order], system.weights[order], system.diagonal)


def residual(system: System, solution: Array, constants: Array) -> Array:
    linked = np.bincount(_equations(system), system.weights * solution[system.columns], len(solution))
    return np.asarray(constants + linked - system.diagonal * solution)


def solve_system(system: System, constants: Array, reduction: float = ROUNDING) -> Array:
    """Solve exactly, or at least until the residual has shrunk by the factor `reduction`."""
    if system.diagonal.dtype.hasobject:
        return eliminate(system, constants)
    if len(constants) <= DENSE_STATES:
        solution = _solve_dense(system, constants)
    elif (solution := iterate(system, constants, max(reduction, ROUNDING))) is None:
        solution = _solve_sparse(system, constants)
    if solution is None or not np.isfinite(solution).all():
        raise RoundingError("A policy takes too long to end for floats to evaluate it.")
    return solution


def _equations(system: System) -> Array:
    return np.repeat(np.arange(len(system.diagonal), dtype=INDEX), system.starts[1:] - system.starts[:-1])


def _solve_dense(system: System, constants: Array) -> Array | None:
    n = len(constants)
    matrix = 0.0 - np.bincount(_equations(system) * n + system.columns, system.weights, n * n)
    matrix[:: n + 1] = system.diagonal
    try:
        return np.linalg.solve(matrix.reshape(n, n), constants)
    except np.linalg.LinAlgError:
        return None


def _solve_sparse(system: System, constants: Array) -> Array | None:
    from scipy import sparse
    from scipy.sparse.linalg import splu

    links = sparse.coo_array((system.weights, (_equations(system), system.columns)), shape=2 * constants.shape)
    try:
        factors = splu((sparse.diags_array(system.diagonal) - links).tocsc())
    except RuntimeError:  # singular
        return None
    return np.asarray(factors.solve(constants))
