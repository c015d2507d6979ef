"""Solves a policy's linear system, by the means that suits it."""

import numpy as np

from mdpkit import engine
from mdpkit.kernels import linear as kernels
from mdpkit.kernels.linear import System
from mdpkit.kernels.table import Array, Table, ranks
from mdpkit.planning import graph
from mdpkit.planning.banded import solve_if_banded
from mdpkit.planning.elimination import eliminate
from mdpkit.planning.krylov import iterate
from mdpkit.planning.problem import Problem, RoundingError
from mdpkit.planning.systems import equations_of, system_of, work_of

DENSE_STATES = 100  # up to here, a dense solve costs less than setting up any other
CLUSTER_STATES = 4000  # from here, clusters and bands repay their setting up
FACTORISED_STATES = 10_000  # beyond, a sparse LU might fill the memory
ROUNDING = 1e-13  # about the most that one solve in floats can reduce a residual


class LinearSolver:
    """Tries the cheapest means first, and remembers for the next system that it was too slow."""

    def __init__(self) -> None:
        self.failures, self.doubted = 0, False

    def distrust(self) -> None:
        """The present means reports success but does not help, as on nearly singular systems: factorise, if small."""
        self.doubted = True

    def solve(self, system: System, constants: Array, reduction: float = ROUNDING) -> Array:
        """Solve exactly, or at least until the residual has shrunk by the factor `reduction`."""
        if system.diagonal.dtype.hasobject:
            return eliminate(system, constants)
        if not constants.any():
            return np.zeros(len(constants))
        means = (_dense,) if len(constants) <= DENSE_STATES else MEANS
        if self.doubted and DENSE_STATES < len(constants) <= FACTORISED_STATES:
            self.failures = max(self.failures, MEANS.index(_factorised))
        while self.failures < len(means) and system.diagonal.all():
            solution = means[self.failures](system, constants, max(reduction, ROUNDING))
            if solution is not None and np.isfinite(solution).all():
                return solution
            self.failures += 1
        raise RoundingError("A policy takes too long to end for floats to evaluate it.")


def solve_system(system: System, constants: Array, reduction: float = ROUNDING) -> Array:
    return LinearSolver().solve(system, constants, reduction)


def _dense(system: System, constants: Array, reduction: float) -> Array | None:
    matrix = np.zeros(2 * constants.shape)
    engine.run(kernels.spread_out, system, matrix, work=work_of(system))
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
    return solve_if_banded(system, constants) if len(constants) >= CLUSTER_STATES else None


def _with_clusters(system: System, constants: Array, reduction: float) -> Array | None:
    if len(constants) < CLUSTER_STATES:
        return None
    from mdpkit.planning.coarse import iterate_with_clusters

    return iterate_with_clusters(system, constants, reduction)


def _factorised(system: System, constants: Array, reduction: float) -> Array | None:
    if len(constants) > FACTORISED_STATES:
        return None
    from mdpkit.planning.coarse import factorised

    factors = factorised(system.diagonal, equations_of(system), system.columns, system.weights)
    return np.asarray(factors.solve(constants)) if factors else None


MEANS = (_banded, _quickly, _downstream_first, _with_clusters, iterate, _factorised)
