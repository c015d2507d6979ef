"""Solves the systems of slow chains: random walks, long ways round, and traps that take long to leave."""

import numpy as np

from mdpkit import engine
from mdpkit.kernels import incomplete as kernels
from mdpkit.kernels.linear import System, Vectors, solve_lower, solve_upper
from mdpkit.kernels.table import INDEX, NONE, Array
from mdpkit.planning.krylov import converge
from mdpkit.planning.systems import transposed, work_of


def factorise(system: System, least: float, fill: int) -> System | None:
    """Incomplete factors of a policy's system or of its transpose, or nothing if they are singular.

    They have up to `fill` entries a row more than the system, and none below the share `least` of its row.
    """
    factors = _by_rows(system, least, fill)
    if not factors and (of_transpose := _by_rows(transposed(system), least, fill)):
        factors = transposed(of_transpose)
    return factors


def iterate_with(
    factors: System, system: System, constants: Array, reduction: float, pace: float | None = None
) -> Array | None:
    """An approximate solution, or nothing if the iteration stalls or cannot keep up the pace."""
    inverses, vectors = 1 / factors.diagonal, Vectors(np.ones(3), *np.zeros((8, len(constants))))
    vectors.residual[:] = constants
    if not converge(system, inverses, vectors, kernels.Factored(factors), reduction, pace):
        return None
    solution = np.empty(len(constants))
    engine.run(solve_lower, factors, inverses, vectors.solution, solution, work=work_of(factors))
    engine.run(solve_upper, factors, inverses, solution, solution, work=work_of(factors))
    return solution


def _by_rows(system: System, least: float, fill: int) -> System | None:
    n = len(system.diagonal)
    fill = min(fill, (NONE - len(system.weights)) // n)
    # Only the pages that get written take up memory. Single floats will do, as the pivots are summed from them.
    size, middles = len(system.weights) + fill * n, np.empty(n, INDEX)
    columns, weights = np.empty(size, INDEX), np.empty(size, np.float32)
    factors = System(np.empty(n + 1, INDEX), middles, middles, columns, weights, np.empty(n))
    scratch = kernels.Work(np.zeros(n), np.empty(n + 1, INDEX), np.empty(n + 1, INDEX), np.empty(n))
    if not engine.run(kernels.factorise, system, least, fill, scratch, factors, work=10 * work_of(system)):
        return None
    return factors._replace(columns=columns[: factors.starts[-1]], weights=weights[: factors.starts[-1]])
