"""Policy iteration."""

from collections.abc import Iterator

import numpy as np

from mdpkit.kernels.table import Array
from mdpkit.planning.bellman import Bellman, Step

POLISHES = 3  # further solves for a policy that has settled, each mending the rounding of the last


def policy_iteration(bellman: Bellman, values: Array, policy: Array | None = None) -> Iterator[Step]:
    """Evaluate a policy, improve it, and end when it no longer changes. Starts greedy for `values` by default."""
    policy = bellman.proper(bellman.backup(values).policy if policy is None else policy)
    polishes = 0
    while polishes <= (0 if bellman.table.exact else POLISHES):
        values = bellman.evaluate(policy, near=values)
        bellman.policy = policy
        step = bellman.backup(values)
        yield step._replace(evaluated=policy)
        improved = bellman.proper(step.policy, policy) if step.switched else policy
        polishes = polishes + 1 if all(bellman.problem.pooled(np.array_equal(improved, policy))) else 0
        policy = improved
