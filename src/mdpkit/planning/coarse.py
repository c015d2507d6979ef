"""Solves the systems of slow random walks, on which plain BiCGSTAB needs more iterations the larger they are."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from mdpkit import engine
from mdpkit.kernels import coarse as kernels
from mdpkit.kernels.linear import System, Vectors
from mdpkit.kernels.parts import Callback
from mdpkit.kernels.table import INDEX, NONE, Array
from mdpkit.planning.krylov import converge

CLUSTERS = 8  # times the square root of the number of states: few enough that factorising their chain is cheap
MOST_CLUSTERS = 40_000
OVERSHOOT = 1.5  # a correction that is flat on each cluster falls short


def factorised(diagonal: Array, sources: Array, targets: Array, weights: Array) -> Any:
    """The sparse LU of `diagonal - weights`, or nothing if it is singular. It needs no pivoting."""
    links = sparse.coo_array((weights, (sources, targets)), shape=2 * diagonal.shape)
    try:
        return splu(
            (sparse.diags_array(diagonal) - links).tocsc(),
            permc_spec="MMD_AT_PLUS_A",
            diag_pivot_thresh=0,
            options={"SymmetricMode": True},
        )
    except RuntimeError:
        return None


def iterate_with_clusters(system: System, constants: Array, reduction: float) -> Array | None:
    """An approximate solution, or nothing if the iteration stalls."""
    n, work = len(constants), len(system.weights) + len(constants)
    group, size = np.full(n, NONE, INDEX), max(4, round(n**0.5 / CLUSTERS))
    count = engine.run(kernels.cluster, system, size, group, np.empty(size, INDEX), work=work)
    if count > MOST_CLUSTERS or not (factors := _coarse_factors(system, group, count)):
        return None
    inverses, coarse, vectors = 1 / system.diagonal, np.empty(count), Vectors(np.ones(3), *np.zeros((8, n)))
    clusters = kernels.Clusters(group, coarse, Callback(lambda _: np.copyto(coarse, OVERSHOOT * factors.solve(coarse))))
    vectors.residual[:] = constants
    if not converge(system, inverses, vectors, clusters, reduction):
        return None
    solution = np.empty(n)
    engine.run(kernels.precondition, system, inverses, clusters, vectors.solution, solution, vectors.lower, work=work)
    return solution


def _coarse_factors(system: System, group: Array, count: int) -> Any:
    size = len(system.weights)
    diagonal, links = np.zeros(count), (np.empty(size, INDEX), np.empty(size, INDEX), np.empty(size))
    crossing = engine.run(kernels.lump, system, group, diagonal, *links, work=size)
    return factorised(diagonal, *(array[:crossing] for array in links))
