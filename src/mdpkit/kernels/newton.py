"""A whole run of policy iteration in one call, for models so small that calls cost more than arithmetic."""

from math import inf, sqrt

from mdpkit.kernels.bellman import Stored, backup
from mdpkit.kernels.hints import any_order
from mdpkit.kernels.linear import GaussSeidel, Vectors, bicgstab, fill_system, inner, solve_lower, solve_upper
from mdpkit.kernels.parts import takes_parts
from mdpkit.kernels.table import Array

SETTLED = 2e-15  # of the largest value


@takes_parts
@any_order
def newton(
    rows: Stored,
    shortfall: float,
    matrix: GaussSeidel,
    vectors: Vectors,
    left: int,
    filled: Array,
    policy: Array,
    values: Array,
) -> int:
    """Improve `values` and `policy` in place, until only rounding or no iteration is `left`. Gives the rounds done."""
    n, changes, residual, (system, inverses, _, _) = len(values), vectors.smoothed, vectors.residual, matrix
    scale, earlier, rounds = 0.0, inf, 0
    while left > 0:
        low, high, scale, switched = backup(0, n, rows, values, SETTLED * scale, changes, policy)
        change = max(high, -low)
        if change <= SETTLED * scale or (not switched and change > earlier / 2):
            break
        scale, earlier = max(scale, change), change
        fill_system(0, n, rows.table, rows.discount, shortfall, policy, filled, system)
        for i in range(n):
            changes[i], inverses[i] = (changes[i] - values[i]) / scale, 1 / system.diagonal[i]
        solve_lower(system, inverses, changes, residual)
        for i in range(n):
            vectors.shadow[i], vectors.solution[i], vectors.direction[i], vectors.image[i] = residual[i], 0, 0, 0
        vectors.scalars[0], vectors.scalars[1], vectors.scalars[2] = 1, 1, 1
        goal = max(sqrt(inner(residual, residual)) * min(0.01, switched / n / 100), SETTLED / 8)
        norm, iterations = bicgstab(matrix, vectors, goal, left)
        if not 0 <= norm <= goal:
            break
        solve_upper(system, inverses, vectors.solution, changes)
        for i in range(n):
            values[i] += scale * changes[i]
        left, rounds = left - iterations, rounds + 1
    return rounds
