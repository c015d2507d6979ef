"""Solves the systems of slow chains: random walks, long ways round, and traps that take long to leave."""

from typing import NamedTuple

import numpy as np

from mdpkit import engine
from mdpkit.kernels import incomplete as kernels
from mdpkit.kernels.linear import System, Vectors, solve_lower, solve_upper
from mdpkit.kernels.table import INDEX, NONE, Array
from mdpkit.planning.krylov import converge
from mdpkit.planning.systems import transposed, width_of, work_of

WIDEST = 100  # entries in the usual row


class Factors(NamedTuple):
    triangles: System
    effort: int  # the entries handled in making them


def factorise(system: System, least: float, fill: int) -> Factors | None:
    """Incomplete factors of a policy's system or of its transpose, or nothing if they are singular or too costly.

    They have up to `fill` entries a row more than the system, and none below the share `least` of its row.
    """
    if width_of(system) > WIDEST:
        return None
    factors = _by_rows(system, least, fill)
    if not factors and (factors := _by_rows(transposed(system), least, fill)):
        return factors._replace(triangles=transposed(factors.triangles))
    return factors


def iterate_with(
    factors: Factors, system: System, constants: Array, reduction: float, pace: float | None = None
) -> Array | None:
    """An approximate solution, or nothing if the iteration stalls or cannot keep up the pace."""
    # Each in an array of its own, so that the solution can outlive the rest. The last is never used.
    vectors = Vectors._make([np.ones(3), *(np.zeros(len(constants)) for _ in range(7)), np.empty(0)])
    triangles, inverses = factors.triangles, 1 / factors.triangles.diagonal
    vectors.residual[:] = constants
    if not converge(system, inverses, vectors, kernels.Factored(triangles), reduction, pace):
        return None
    solution = vectors.solution
    engine.run(solve_lower, triangles, inverses, solution, solution, work=work_of(triangles))
    engine.run(solve_upper, triangles, inverses, solution, solution, work=work_of(triangles))
    return solution


def _by_rows(system: System, least: float, fill: int) -> Factors | None:
    n = len(system.diagonal)
    fill = min(fill, (NONE - len(system.weights)) // n)
    # Only the pages that get written take up memory. Single floats will do, as the pivots are summed from them.
    size, middles = len(system.weights) + fill * n, np.empty(n, INDEX)
    columns, weights = np.empty(size, INDEX), np.empty(size, np.float32)
    factors = System(np.empty(n + 1, INDEX), middles, middles, columns, weights, np.empty(n))
    scratch = kernels.Work(np.zeros(n), np.empty(n + 1, INDEX), np.empty(n + 1, INDEX), np.empty(n))
    effort = engine.run(kernels.factorise, system, least, fill, scratch, factors, work=10 * work_of(system))
    if effort < 0:
        return None
    return Factors(
        factors._replace(columns=columns[: factors.starts[-1]], weights=weights[: factors.starts[-1]]), effort
    )
