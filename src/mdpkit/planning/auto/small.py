"""Solves a small discounted model without returning to Python between steps."""

import numpy as np

from mdpkit import engine
from mdpkit.kernels.bellman import Stored
from mdpkit.kernels.linear import GaussSeidel, Vectors
from mdpkit.kernels.newton import newton
from mdpkit.kernels.table import INDEX, NONE, Array
from mdpkit.linalg.systems import UNFILLED, empty_system, room_for_any_policy
from mdpkit.planning.auto import tuning
from mdpkit.planning.methods import Search
from mdpkit.planning.operators import Operator, Step


def in_one_call(operator: Operator, values: Array, search: Search) -> Step | None:
    """A step that is optimal up to rounding, unless BiCGSTAB was too slow."""
    if operator.discount == 1 or operator.work > tuning.SMALL or not (stored := operator.stored()):
        return None
    table, n, values = stored.table, len(values), values.copy()
    scratch = list(np.empty((9, n)))
    matrix = GaussSeidel(empty_system(table, room_for_any_policy(table)), *scratch[:3])
    policy = np.full(n, NONE, INDEX) if search.policy is None else search.policy.copy()
    solver = matrix, Vectors(np.empty(3), *scratch[3:]), tuning.SMALL_ITERATIONS, np.full(n, UNFILLED, INDEX)
    work = tuning.SMALL_ITERATIONS * (table.size + 10 * n)
    rounds = engine.run(newton, Stored(table, stored.discount), stored.shortfall, *solver, policy, values, work=work)
    search.route["small"] = "policy iteration, as the model is small"
    return operator.backup(values, policy)._replace(sweeps=max(rounds, 1))
