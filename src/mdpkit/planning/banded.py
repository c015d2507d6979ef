"""Where no move goes far in the order of the states, as in one queue, elimination makes no new entries."""

import numpy as np

from mdpkit.kernels.linear import System
from mdpkit.kernels.table import Array
from mdpkit.planning.systems import equations_of, residual

BAND = 5  # diagonals on either side


def solve_if_banded(system: System, constants: Array) -> Array | None:
    n = len(constants)
    middle = system.columns[system.starts[n // 2] : system.starts[n // 2 + 1]]
    if len(middle) > 2 * BAND or np.count_nonzero(abs(middle.astype(int) - n // 2) > BAND) > 1:
        return None
    # End states, and those that lead only to them, are known at once, so they may lie anywhere.
    equations = equations_of(system).astype(int)
    ends = (system.lows == system.starts[:-1]) & (system.highs == system.starts[1:])
    known = np.ones(n, bool)
    known[equations[~ends[system.columns] & (system.columns != equations)]] = False
    offsets = np.where(known[system.columns], 0, equations - system.columns)
    below, above = int(offsets.max(initial=0)), -int(offsets.min(initial=0))
    if max(below, above) > BAND:
        return None
    from scipy.linalg import solve_banded

    solution = np.where(ends, constants / system.diagonal, 0)
    solution += np.where(known, residual(system, solution, constants) / system.diagonal, 0)
    band = -np.bincount((above + offsets) * n + system.columns, system.weights, (below + above + 1) * n).reshape(-1, n)
    band[above] = system.diagonal
    try:
        rest = solve_banded((below, above), band, np.where(known, 0, residual(system, solution, constants)))
    except np.linalg.LinAlgError:
        return None
    return np.asarray(solution + rest)
