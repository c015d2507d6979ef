"""Solves the systems of slow random walks, on which plain BiCGSTAB needs more iterations the larger they are."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, bicgstab, splu

from mdpkit import engine, progress
from mdpkit.kernels import coarse as kernels
from mdpkit.kernels.linear import System, apply, solve_lower
from mdpkit.kernels.table import INDEX, NONE, Array

CLUSTERS = 8  # times the square root of the number of states: few enough that factorising their chain is cheap
MOST_CLUSTERS = 50_000
ITERATIONS = 200
FINEST = 1e-10  # the reduction asked of one solve, short of where it would break down
OVERSHOOT = 1.5  # a correction that is flat on each cluster falls short


def factorised(diagonal: Array, sources: Array, targets: Array, weights: Array) -> Any:
    """The sparse LU of `diagonal - weights`, or nothing if it is singular. It needs no pivoting."""
    links = sparse.coo_array((weights, (sources, targets)), shape=2 * diagonal.shape)
    try:
        return splu((sparse.diags_array(diagonal) - links).tocsc(), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0)
    except RuntimeError:
        return None


def iterate_with_clusters(system: System, constants: Array, reduction: float) -> Array | None:
    """An approximate solution, or nothing if the iteration stalls."""
    n, work = len(constants), len(system.weights) + len(constants)
    group, size = np.full(n, NONE, INDEX), max(4, round(n**0.5 / CLUSTERS))
    count = engine.run(kernels.cluster, system, size, group, np.empty(size, INDEX), work=work)
    if count > MOST_CLUSTERS or not (factors := _coarse_factors(system, group, count)):
        return None
    inverses, scale = 1 / system.diagonal, float(abs(constants).max())

    def precondition(residual: Array) -> Array:
        progress.report("evaluating a policy on clusters of states")
        result, coarse = np.empty(n), np.zeros(count)
        engine.run(solve_lower, system, inverses, residual, result, work=work)
        engine.run(kernels.restrict, system, result, group, coarse, work=work)
        correction = OVERSHOOT * factors.solve(coarse)
        engine.run(kernels.prolong, system, inverses, residual, group, correction, result, work=work)
        return result

    def multiply(vector: Array) -> Array:
        engine.run_split(apply, system.starts, system, vector, image := np.empty(n), work=work)
        return image

    matrix, inverse = (LinearOperator((n, n), function, dtype=float) for function in (multiply, precondition))
    with np.errstate(all="ignore"):
        solution, failed = bicgstab(
            matrix, constants / scale, rtol=max(reduction, FINEST), maxiter=ITERATIONS, M=inverse
        )
    return None if failed else np.asarray(solution * scale)


def _coarse_factors(system: System, group: Array, count: int) -> Any:
    size = len(system.weights)
    diagonal, links = np.zeros(count), (np.empty(size, INDEX), np.empty(size, INDEX), np.empty(size))
    crossing = engine.run(kernels.lump, system, group, diagonal, *links, work=size)
    return factorised(diagonal, *(array[:crossing] for array in links))
