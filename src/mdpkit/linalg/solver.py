"""Solves a policy's linear system, by the cheapest means that keeps pace."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mdpkit import engine
from mdpkit.errors import RoundingError
from mdpkit.kernels.linear import System, spread_out
from mdpkit.kernels.pace import Pace
from mdpkit.kernels.table import Array, ranks
from mdpkit.linalg import krylov
from mdpkit.linalg.exact import eliminate
from mdpkit.linalg.ilu import Factors, factorise
from mdpkit.linalg.orderings import cuthill_mckee, multilevel
from mdpkit.linalg.systems import permuted, width_of, work_of

TOO_LONG = "A policy takes too long to end for floats to evaluate it."
ROUNDING = 1e-13  # about the least share of a residual that one solve in floats can leave
DENSE_STATES = 100  # up to here, a dense solve costs less than setting up any other
QUICK, PATIENT = 3, 30  # iterations for a tenfold fall that beat making factors: of short rows, and of any
NARROW = 4  # entries in a short row


class Level(NamedTuple):
    """A kind of incomplete factors."""

    least: float  # the least entry kept
    fill: int  # the entries added to a row
    pace: Pace  # that is expected of them
    ordering: Callable[[System], Array] | None = None


LEVELS = (
    Level(0.02, 16, Pace(15, 6)),
    Level(0.004, 24, Pace(15, 6)),
    Level(0.004, 24, Pace(30, 15), multilevel),
    Level(1e-14, 64, Pace(60, 40), cuthill_mckee),  # exact, if the system is long and thin
)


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
        while self._level < len(LEVELS):
            if (solution := self._with_factors(system, constants, share, LEVELS[self._level])) is not None:
                return solution
            self._level, self._factors = self._level + 1, None
        self._level = -1
        return None

    def _with_factors(self, system: System, constants: Array, share: float, level: Level) -> Array | None:
        if (order := level.ordering(system) if level.ordering else None) is not None:
            system, constants = permuted(system, order), constants[order]
        self._factors = factors = self._factors or factorise(system, level.least, level.fill)
        if (solution := krylov.with_factors(system, factors.triangles, constants, share, level.pace)) is None:
            return None
        self._reconsider(factors.effort / (2.5 * work_of(system)))
        return solution if order is None else solution[ranks(order)]

    def _reconsider(self, iterations: float) -> None:
        """If the factors cost as much as many iterations, the next system is allowed that many without them."""
        if self._level == 0 and iterations > 1.5 * self._allowance:
            self._level, self._allowance, self._factors = -1, iterations, None


def _dense(system: System, constants: Array, share: float) -> Array | None:
    matrix = np.zeros(2 * constants.shape)
    engine.run(spread_out, system, matrix, work=work_of(system))
    try:
        solution = np.linalg.solve(matrix, constants)
    except np.linalg.LinAlgError:
        return None
    return solution if np.isfinite(solution).all() else None
