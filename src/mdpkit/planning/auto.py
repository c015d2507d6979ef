"""The method that picks its course from the model's structure and from its own progress."""

from collections.abc import Iterator

from mdpkit.kernels.table import Array
from mdpkit.planning.bellman import Bellman, Step
from mdpkit.planning.inexact_policy_iteration import inexact_policy_iteration
from mdpkit.planning.linear import DENSE_STATES
from mdpkit.planning.modified_policy_iteration import modified_policy_iteration
from mdpkit.planning.policy_iteration import policy_iteration

SLOWEST = 0.7  # the share of the residual that a sweep may leave before sweeping counts as slow


def auto(bellman: Bellman, values: Array) -> Iterator[Step]:
    if bellman.table.n_states <= DENSE_STATES:
        bellman.notes.append("policy iteration, as its linear systems cost next to nothing")
        yield from policy_iteration(bellman, values)
        return
    bellman.notes.append("modified policy iteration, as the model mixes fast")
    step = yield from modified_policy_iteration(bellman, values, SLOWEST)
    bellman.notes[-1] = "policy iteration with BiCGSTAB, as the model mixes slowly"
    yield from inexact_policy_iteration(bellman, step)
