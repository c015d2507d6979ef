"""A whole run of policy iteration in one call, for models so small that calls cost more than arithmetic."""

from math import inf, sqrt

from mdpkit.kernels.bellman import Shortcuts, backup
from mdpkit.kernels.hints import any_order
from mdpkit.kernels.linear import Alone, System, Vectors, bicgstab, fill_system, inner, solve_lower, solve_upper
from mdpkit.kernels.parts import takes_parts
from mdpkit.kernels.table import Array, Table

ROUNDS, ITERATIONS = 50, 100  # of improvement, and of BiCGSTAB within each
SETTLED = 2e-15  # of the largest value


@takes_parts
@any_order
def newton(
    table: Table,
    discount: float,
    leak: float,
    plain: Shortcuts,
    system: System,
    vectors: Vectors,
    alone: Alone,
    inverses: Array,
    filled: Array,
    policy: Array,
    values: Array,
) -> int:
    """Improve `values` and `policy` in place until only rounding is left, or a solve fails; gives the rounds done."""
    n, changes, residual = len(values), vectors.smoothed, vectors.residual
    scale, earlier = 0.0, inf
    for done in range(ROUNDS):
        low, high, scale, switched = backup(0, n, table, discount, values, SETTLED * scale, plain, changes, policy)
        change = max(high, -low)
        if change <= SETTLED * scale or (not switched and change > earlier / 2):
            return done
        scale, earlier = max(scale, change), change
        fill_system(0, n, table, discount, leak, policy, plain.kinds, filled, system)
        for i in range(n):
            changes[i], inverses[i] = (changes[i] - values[i]) / scale, 1 / system.diagonal[i]
        solve_lower(system, inverses, changes, residual)
        for i in range(n):
            vectors.shadow[i], vectors.solution[i], vectors.direction[i], vectors.image[i] = residual[i], 0, 0, 0
        vectors.scalars[0], vectors.scalars[1], vectors.scalars[2] = 1, 1, 1
        goal = max(sqrt(inner(residual, residual)) * min(0.01, switched / n / 100), SETTLED / 8)
        if not 0 <= bicgstab(system, inverses, vectors, alone, goal, ITERATIONS)[0] <= goal:
            return done
        solve_upper(system, inverses, vectors.solution, changes)
        for i in range(n):
            values[i] += scale * changes[i]
    return ROUNDS
