"""Policy iteration."""

from collections.abc import Iterator

import numpy as np

from mdpkit.kernels.table import Array
from mdpkit.planning.methods import Search
from mdpkit.planning.operators import Operator, Step


def policy_iteration(operator: Operator, values: Array, search: Search) -> Iterator[Step]:
    """Evaluate a policy, improve it, and end when it no longer changes."""
    equations, memo = operator.policy_operator(), None
    policy = operator.proper(operator.backup(values).policy if search.policy is None else search.policy)
    while True:
        values = values + equations.solve(policy, operator.changes(policy, values))
        step = operator.backup(values, policy, memo)
        yield step._replace(evaluated=policy)
        improved, memo = operator.proper(step.policy, policy), step.memo
        if all(operator.all_gather(np.array_equal(improved, policy))):
            return
        policy = improved
