"""Linear programming."""

from collections.abc import Iterator

import numpy as np

from mdpkit import engine
from mdpkit.errors import ModelError
from mdpkit.kernels.table import Array
from mdpkit.planning.methods import Search
from mdpkit.planning.methods.policy_iteration import policy_iteration
from mdpkit.planning.operators import Operator, Step


def linear_programming(operator: Operator, values: Array, search: Search) -> Iterator[Step]:
    """The least values that no Q exceeds, from HiGHS. Its tolerances are loose, so policy iteration finishes."""
    from scipy import optimize, sparse

    if not (stored := operator.stored()):
        raise ModelError("Method 'linear-programming' needs a model that is written out in rows. Use 'auto'.")
    table, scale = stored.table, operator.reward_scale or 1.0
    if len(table.rewards) and not search.warm:
        shape = len(table.rewards), table.n_states
        moves = sparse.csr_array((table.probabilities, table.successors, table.starts), shape, copy=True)
        own = sparse.csr_array((np.ones(shape[0]), table.owners(), np.arange(shape[0] + 1)), shape)
        limits = np.where(table.terminal[:, None], 0, [-np.inf, np.inf])
        program = np.ones(shape[1]), operator.discount * moves - own, -table.rewards / scale
        result = engine.interruptibly(lambda: optimize.linprog(*program, bounds=limits, method="highs-ipm"))
        if result.success:
            values = scale * result.x
            yield operator.backup(values)
        else:
            search.route["no optimum"] = "HiGHS found no optimum within its tolerances, so policy iteration took over"
    yield from policy_iteration(operator, values, search)
