"""BiCGSTAB, which gives up as soon as it falls behind a pace. Work is counted in iterations."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mdpkit import engine, progress
from mdpkit.kernels import linear as kernels
from mdpkit.kernels.linear import Factored, GaussSeidel, MatrixFree, System, Vectors
from mdpkit.kernels.pace import Pace, keeps_pace
from mdpkit.kernels.parts import Callback
from mdpkit.kernels.table import Array
from mdpkit.linalg.systems import work_of

BATCH = 20  # the most iterations between looks at the residual, and at Ctrl-C
VECTOR_WORK = 24  # of an iteration, for each unknown


def with_gauss_seidel(system: System, constants: Array, share: float, pace: Pace) -> Array | None:
    """A solution that leaves at most this share of the residual."""
    inverses, residual, work = 1 / system.diagonal, np.empty(len(constants)), work_of(system)
    engine.run(kernels.solve_lower, system, inverses, constants, residual, work=work)
    matrix = GaussSeidel(system, inverses, np.empty_like(residual), np.empty_like(residual))
    if (solution := _bicgstab(matrix, residual, share, pace, work)) is not None:
        engine.run(kernels.solve_upper, system, inverses, solution, solution, work=work)
    return solution


def with_factors(system: System, factors: System, constants: Array, share: float, pace: Pace) -> Array | None:
    matrix = Factored(system, factors, 1 / factors.diagonal, np.empty(len(constants)))
    solution = _bicgstab(matrix, constants.copy(), share, pace, work_of(system) + work_of(factors))
    return None if solution is None else precondition(factors, solution)


def precondition(factors: System, vector: Array) -> Array:
    inverses, result = 1 / factors.diagonal, np.empty(len(vector))
    engine.run(kernels.solve_lower, factors, inverses, vector, result, work=work_of(factors))
    engine.run(kernels.solve_upper, factors, inverses, result, result, work=work_of(factors))
    return result


def matrix_free(
    multiply: Callable[[Array], Array], all_reduce: Callable[[float], float], constants: Array, share: float, pace: Pace
) -> Array | None:
    """For a matrix that is known by its products. `all_reduce` adds a number up over the processes that share it."""
    vector, term = np.empty(len(constants)), np.empty(1)
    product = Callback(lambda _: np.copyto(vector, multiply(vector)))
    matrix = MatrixFree(product, vector, Callback(lambda _: term.fill(all_reduce(term[0]))), term)
    return _bicgstab(matrix, constants.copy(), share, pace, 0)


def _bicgstab(matrix: Any, residual: Array, share: float, pace: Pace, work: int) -> Array | None:
    scale = float(matrix.add_up(abs(residual).max(initial=0)))
    if not 0 < scale < math.inf:
        return residual if scale == 0 else None
    residual /= scale  # squares must neither overflow nor vanish
    solution, *others = (np.zeros(len(residual)) for _ in range(4))
    vectors = Vectors(np.ones(3), solution, residual, residual.copy(), *others)
    best = first = math.sqrt(matrix.add_up(np.einsum("i,i", residual, residual)))
    batch, done, work = min(BATCH, math.ceil(pace.allowance)), 0, 2 * work + VECTOR_WORK * len(residual)
    while keeps_pace(pace, done, first, best):
        norm, _ = engine.run(kernels.bicgstab, matrix, vectors, share * first, batch, work=min(batch, 5) * work)
        done += batch
        if 0 <= norm <= share * first:
            solution *= scale
            return solution if math.isfinite(matrix.add_up(solution.sum())) else None
        if norm < 0:  # a breakdown, which another shadow vector avoids
            vectors.shadow[:] = np.random.default_rng(done).random(len(residual))
            vectors.direction[:], vectors.image[:], vectors.scalars[:] = 0, 0, 1
        elif norm < best:
            best = norm
            progress.report(f"evaluating a policy: the residual is down to {norm / first:.1e}")
    return None
