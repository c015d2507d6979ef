"""Solves a policy's linear system, by the means that suits it."""

import math
from collections.abc import Callable

import numpy as np

from mdpkit import engine
from mdpkit.kernels import linear as kernels
from mdpkit.kernels.linear import System
from mdpkit.kernels.table import INDEX, Array, Table, spans
from mdpkit.planning import graph
from mdpkit.planning.elimination import eliminate
from mdpkit.planning.incomplete import Factors, factorise, iterate_with
from mdpkit.planning.krylov import iterate
from mdpkit.planning.problem import TOO_LONG, RoundingError
from mdpkit.planning.systems import equations_of, width_of, work_of

DENSE_STATES = 100  # up to here, a dense solve costs less than setting up any other
SLOW_STATES = 1000  # from here, incomplete factors repay their setting up
QUICK = 3  # iterations of BiCGSTAB for each tenfold reduction, beyond which they do
STEADY = 15  # and beyond which they are failing
NARROW = 4  # entries in a row, beyond which the cost of elimination grows as their square
FILL = 16  # entries that elimination may add to the usual row
SAMPLE, BAND = 64, 4  # rows looked at, and the places that each may move
FACTORISED_STATES = 10_000  # beyond, a sparse LU might fill the memory
ROUNDING = 1e-13  # about the most that one solve in floats can reduce a residual

Means = Callable[[System, Array, float], Array | None]


class LinearSolver:
    """Tries the cheapest means first, and remembers for the next system that it was too slow."""

    def __init__(self, fill: int = FILL) -> None:
        self.fill, self.failures, self.doubted = fill, 0, False
        self.pace = 0.0  # the iterations that a tenfold reduction may take without factors
        self.factors: Factors | None = None  # incomplete, of the last system

    def distrust(self) -> None:
        """The present means reports success but does not help, as on nearly singular systems: factorise, if small."""
        self.doubted = True

    def solve(self, system: System, constants: Array, reduction: float = ROUNDING, again: bool = False) -> Array:
        """Solve exactly, or at least until the residual has shrunk by the factor `reduction`.

        `again` says that the system is the same as last time.
        """
        if system.diagonal.dtype.hasobject:
            return eliminate(system, constants)
        self.factors = self.factors if again else None
        if not constants.any():
            return np.zeros(len(constants))
        means: list[Means] = [self._quickly, self._roughly, _steadily, self._finely, iterate, _factorised]
        if len(constants) <= DENSE_STATES:
            means, self.failures = [_dense], 0
        elif self.doubted and len(constants) <= FACTORISED_STATES:
            self.failures = max(self.failures, len(means) - 1)
        for rank, attempt in enumerate(means[self.failures :], self.failures):
            if not system.diagonal.all():
                break
            solution = attempt(system, constants, max(reduction, ROUNDING))
            if solution is not None and np.isfinite(solution).all():
                return solution
            self.failures, self.factors = rank + 1, None
        raise RoundingError(TOO_LONG)

    def _quickly(self, system: System, constants: Array, reduction: float) -> Array | None:
        """Without factors, while that is cheaper than making them."""
        if len(constants) < SLOW_STATES:
            return iterate(system, constants, reduction)
        self.pace = self.pace or _patience(system)
        return None if _seems_banded(system) else iterate(system, constants, reduction, pace=self.pace)

    def _roughly(self, system: System, constants: Array, reduction: float) -> Array | None:
        self.factors = self.factors or factorise(system, least=0.02, fill=self.fill)
        # If they prove costly, plain iterations deserve more patience.
        worth = self.factors.effort / (2.5 * work_of(system)) if self.factors else 0
        if worth > 1.5 * self.pace > 0:
            self.pace, self.failures = worth, 0
        return iterate_with(self.factors, system, constants, reduction, STEADY) if self.factors else None

    def _finely(self, system: System, constants: Array, reduction: float) -> Array | None:
        self.factors = self.factors or factorise(system, least=0.005, fill=FILL * 3 // 2)
        return iterate_with(self.factors, system, constants, reduction) if self.factors else None


def solve_system(system: System, constants: Array, reduction: float = ROUNDING) -> Array:
    return LinearSolver().solve(system, constants, reduction)


def _dense(system: System, constants: Array, reduction: float) -> Array | None:
    matrix = np.zeros(2 * constants.shape)
    engine.run(kernels.spread_out, system, matrix, work=work_of(system))
    try:
        return np.linalg.solve(matrix, constants)
    except np.linalg.LinAlgError:
        return None


def _patience(system: System) -> float:
    """The iterations for a tenfold reduction that cost less than elimination seems likely to."""
    n = len(system.diagonal)
    links = Table.of(np.arange(n + 1, dtype=INDEX), system.starts, system.columns, system.weights, system.diagonal)
    if graph.moves_to_cover(links, n // 16 + 1) < math.log2(n / 16):  # as in a random graph, it would fill every row
        return 2 * STEADY
    return min(2 * STEADY, QUICK * max(1, width_of(system) / NARROW) ** 2)


def _steadily(system: System, constants: Array, reduction: float) -> Array | None:
    """Where moves scatter widely, elimination drops too much to help, and plain iterations do better."""
    return iterate(system, constants, reduction, pace=3 * STEADY)


def _seems_banded(system: System) -> bool:
    """Whether a sample of rows move only a few places, as in one queue. Then elimination costs next to nothing."""
    rows = np.arange(len(system.diagonal), step=len(system.diagonal) // SAMPLE + 1)
    entries = spans(system.starts, rows)
    moves = system.columns[entries] - np.repeat(rows, system.starts[rows + 1] - system.starts[rows])
    return bool(abs(moves).max(initial=0) <= BAND)


def _factorised(system: System, constants: Array, reduction: float) -> Array | None:
    """By a sparse LU, which needs no pivoting."""
    if len(constants) > FACTORISED_STATES:
        return None
    from scipy import sparse
    from scipy.sparse.linalg import splu

    links = sparse.coo_array((system.weights, (equations_of(system), system.columns)), shape=2 * constants.shape)
    matrix = (sparse.diags_array(system.diagonal) - links).tocsc()
    try:
        factors = splu(matrix, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    except RuntimeError:  # singular
        return None
    return np.asarray(factors.solve(constants))
