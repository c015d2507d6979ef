"""Incomplete LU factors, for slow chains: random walks, long ways round, and traps that take long to leave."""

from typing import NamedTuple

import numpy as np

from mdpkit import engine
from mdpkit.kernels import incomplete as kernels
from mdpkit.kernels.linear import System
from mdpkit.kernels.table import INDEX, NONE
from mdpkit.linalg.systems import transposed, width_of, work_of

WIDEST = 100  # entries in the usual row; the cost of elimination grows as their square


class Factors(NamedTuple):
    triangles: System
    effort: int  # the entries handled in making them


def factorise(system: System, least: float, fill: int) -> Factors:
    """Factors of a policy's system or of its transpose; if those are singular or too costly, Gauss-Seidel's.

    They have up to `fill` entries a row more than the system, and none below the share `least` of its row.
    """
    if 0 < width_of(system) <= WIDEST:
        if factors := _by_rows(system, least, fill):
            return factors
        if factors := _by_rows(transposed(system), least, fill):
            return factors._replace(triangles=transposed(factors.triangles))
    return Factors(system, 0)


def _by_rows(system: System, least: float, fill: int) -> Factors | None:
    n = len(system.diagonal)
    fill = min(fill, (NONE - len(system.weights)) // n)
    # Only the pages that get written take up memory. Single floats will do, as the pivots are summed from them.
    size, middles = len(system.weights) + fill * n, np.empty(n, INDEX)
    columns, weights = np.empty(size, INDEX), np.empty(size, np.float32)
    factors = System(np.empty(n + 1, INDEX), middles, middles, columns, weights, np.empty(n))
    scratch = kernels.Work(np.zeros(n), np.empty(n + 1, INDEX), np.empty(n + 1, INDEX), np.empty(n))
    effort = engine.run(kernels.factorise, system, least, fill, scratch, factors, work=10 * work_of(system))
    used = slice(factors.starts[-1] if effort >= 0 else 0)
    return Factors(factors._replace(columns=columns[used], weights=weights[used]), effort) if effort >= 0 else None
