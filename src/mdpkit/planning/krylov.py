"""Runs BiCGSTAB, and notices when it fails."""

import math
from typing import Any

import numpy as np

from mdpkit import engine, progress
from mdpkit.kernels import linear as kernels
from mdpkit.kernels.linear import Alone, System, Vectors
from mdpkit.kernels.table import Array

BATCH = 20  # iterations between looks at the residual, and at Ctrl-C
PATIENCE = 15  # batches allowed without halving the residual
RESTARTS = 5
ALONE = Alone()


def iterate(
    system: System, constants: Array, reduction: float, peers: Any = ALONE, pace: float | None = None
) -> Array | None:
    """An approximate solution, or nothing if the iteration stalls."""
    n, size = len(constants), len(system.weights) + len(constants)
    inverses, vectors = 1 / system.diagonal, Vectors(np.ones(3), *np.zeros((8, n)))
    engine.run(kernels.solve_lower, system, inverses, constants, vectors.residual, work=size)
    if not converge(system, inverses, vectors, peers, reduction, pace):
        return None
    solution = np.empty(n)
    engine.run(kernels.solve_upper, system, inverses, vectors.solution, solution, work=size)
    return solution


def converge(
    system: System, inverses: Array, vectors: Vectors, peers: Any, reduction: float, pace: float | None = None
) -> bool:
    """Bring the residual of `vectors` down by the factor `reduction`, and say whether that worked.

    With a `pace`, gives up as soon as it needs more iterations than that for each tenfold reduction.
    """
    scale = float(peers.pooled_sum(abs(vectors.residual).max(initial=0)))
    if not 0 < scale < np.inf:
        return scale == 0
    vectors.residual[:] /= scale  # squares must neither overflow nor vanish
    best = first = float(np.sqrt(peers.pooled_sum(np.square(vectors.residual).sum())))
    goal, allowed, idle, restarts = reduction * first, (1 if pace else 1e8) * first, 0, 0
    batch = min(BATCH, math.ceil(pace)) if pace else BATCH
    vectors.shadow[:] = vectors.residual
    work = 3 * (len(system.weights) + 8 * len(inverses))
    while idle < PATIENCE and restarts < RESTARTS:
        norm, _ = engine.run(kernels.bicgstab, system, inverses, vectors, peers, goal, batch, work=min(batch, 5) * work)
        if 0 <= norm <= goal:
            vectors.solution[:] *= scale
            return True
        allowed *= 0.1 ** (batch / pace) if pace else 1
        if not norm < 2 * allowed:
            break
        if norm < 0:
            restarts += 1
            vectors.shadow[:] = np.random.default_rng(restarts).random(len(inverses))
            vectors.direction[:], vectors.image[:], vectors.scalars[:] = 0, 0, 1
        else:
            best, idle = (norm, 0) if norm < best / 2 else (best, idle + 1)
            progress.report(f"evaluating a policy: the residual is down to {norm / first:.1e}")
    return False
