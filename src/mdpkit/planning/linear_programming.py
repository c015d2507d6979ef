"""Linear programming."""

from collections.abc import Iterator

import numpy as np

from mdpkit import engine
from mdpkit.kernels.table import Array
from mdpkit.planning.bellman import Bellman, Step
from mdpkit.planning.policy_iteration import policy_iteration


def linear_programming(bellman: Bellman, values: Array) -> Iterator[Step]:
    """The least values that no Q exceeds, from HiGHS. Its tolerances are loose, so policy iteration finishes."""
    from scipy import optimize, sparse

    table, scale = bellman.table, bellman.problem.reward_scale or 1.0
    if len(table.rewards) and not bellman.warm:
        shape = len(table.rewards), table.n_states
        moves = sparse.csr_array((table.probabilities, table.successors, table.starts), shape, copy=True)
        own = sparse.csr_array((np.ones(shape[0]), table.owners(), np.arange(shape[0] + 1)), shape)
        limits = np.where(table.terminal[:, None], 0, [-np.inf, np.inf])
        constraints = bellman.discount * moves - own, -table.rewards / scale
        result = engine.interruptibly(
            lambda: optimize.linprog(np.ones(shape[1]), *constraints, bounds=limits, method="highs-ipm")
        )
        if result.success:
            values = scale * result.x
            yield bellman.backup(values)
        else:
            bellman.notes.append("HiGHS found no optimum within its tolerances, so policy iteration took over")
    yield from policy_iteration(bellman, values)
