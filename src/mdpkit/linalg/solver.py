"""Solves a policy's linear system, by the cheapest means that keeps pace."""

import numpy as np

from mdpkit import engine
from mdpkit.errors import RoundingError
from mdpkit.kernels.linear import System, spread_out
from mdpkit.kernels.pace import Pace
from mdpkit.kernels.table import Array, ranks
from mdpkit.linalg import krylov
from mdpkit.linalg.exact import eliminate
from mdpkit.linalg.ilu import Factors, factorise
from mdpkit.linalg.systems import narrowed, width_of, work_of

TOO_LONG = "A policy takes too long to end for floats to evaluate it."
ROUNDING = 1e-13  # about the least share of a residual that one solve in floats can leave
DENSE_STATES = 100  # up to here, a dense solve costs less than setting up any other
QUICK, PATIENT = 3, 30  # iterations for a tenfold fall that beat making factors: of short rows, and of any
NARROW = 4  # entries in a short row
# Rough and fine factors: the least entry kept, the entries added to a row, and the pace expected of them.
LEVELS = ((0.02, 16, Pace(15, 6)), (0.004, 24, Pace(30, 30)))
FINEST = 1e-14, 64, Pace(60, 40)


class LinearSolver:
    """BiCGSTAB with Gauss-Seidel, then with ever finer factors. Remembers what was too slow for the last system."""

    def __init__(self) -> None:
        self._level = -1  # without factors
        self._allowance = 0.0
        self._factors: Factors | None = None

    def solve(self, system: System, constants: Array, share: float = ROUNDING, same: bool = False) -> Array:
        """Leave at most this share of the residual; in fractions, none. `same` says that the last factors still fit."""
        if system.diagonal.dtype.hasobject:
            return eliminate(system, constants)
        if not constants.any():
            return np.zeros(len(constants))
        self._factors = self._factors if same else None
        if system.diagonal.all():
            means = _dense if len(constants) <= DENSE_STATES else self._iterate
            if (solution := means(system, constants, max(share, ROUNDING))) is not None:
                return solution
        raise RoundingError(TOO_LONG)

    def _iterate(self, system: System, constants: Array, share: float) -> Array | None:
        if self._level < 0:
            allowance = self._allowance or min(PATIENT, QUICK * max(1, width_of(system) / NARROW) ** 2)
            solution = krylov.with_gauss_seidel(system, constants, share, Pace(allowance / 3, allowance))
            if solution is not None:
                return solution
            self._level, self._allowance = 0, allowance
        for level, (least, fill, pace) in list(enumerate(LEVELS))[self._level :]:
            self._level, self._factors = level, self._factors or factorise(system, least, fill)
            solution = krylov.with_factors(system, self._factors.triangles, constants, share, pace)
            if solution is not None:
                self._reconsider(self._factors.effort / (2.5 * work_of(system)))
                return solution
            self._factors = None
        solution = _in_narrow_order(system, constants, share)
        self._level = -1 if solution is None else len(LEVELS)
        return solution

    def _reconsider(self, iterations: float) -> None:
        """If the factors cost as much as many iterations, the next system is allowed that many without them."""
        if self._level == 0 and iterations > 1.5 * self._allowance:
            self._level, self._allowance, self._factors = -1, iterations, None


def _in_narrow_order(system: System, constants: Array, share: float) -> Array | None:
    """With the finest factors, which are exact if the system is long and thin."""
    (least, fill, pace), (order, copy) = FINEST, narrowed(system)
    solution = krylov.with_factors(copy, factorise(copy, least, fill).triangles, constants[order], share, pace)
    return None if solution is None else solution[ranks(order)]


def _dense(system: System, constants: Array, share: float) -> Array | None:
    matrix = np.zeros(2 * constants.shape)
    engine.run(spread_out, system, matrix, work=work_of(system))
    try:
        solution = np.linalg.solve(matrix, constants)
    except np.linalg.LinAlgError:
        return None
    return solution if np.isfinite(solution).all() else None
