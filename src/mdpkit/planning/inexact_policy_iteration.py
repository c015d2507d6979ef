"""Policy iteration that evaluates each policy only as well as the next improvement needs."""

from collections.abc import Callable, Iterator

import numpy as np

from mdpkit.kernels.table import Array
from mdpkit.planning.bellman import Bellman, Step

LOOSEST = 0.03  # the share of its residual that an evaluation may leave
TIGHTENING = 0.7  # of that share after each step without progress, since rough evaluations can make policies cycle
FRUITLESS = 6  # solves for an unchanged policy that fail to halve the residual

Solve = Callable[[Array, Array, float], Array | None]  # like `Bellman.accumulate`, but it may give up


def inexact_policy_iteration(
    bellman: Bellman, step: Step, aid: Callable[[Array], Array] | None = None, solve: Solve | None = None
) -> Iterator[Step]:
    """Newton's method on the Bellman equation, from a step already taken. `aid` improves each policy's values."""
    pooled = bellman.problem.pooled
    # Without an end, a constant added to all values changes nothing that matters, and values near 0 round less.
    floating = bellman.discount < 1 and not aid and not any(pooled(bellman.table.terminal.any()))
    policy, fruitless, best, loosest = None, 0, np.inf, LOOSEST
    earlier = np.inf
    while fruitless < FRUITLESS:
        last, policy = policy, bellman.proper(step.policy, policy)
        backed_up = step.backed_up if policy is step.policy else bellman.problem.policy_values(policy, step.values)
        changes = backed_up - step.values
        if floating:
            changes -= sum(pooled(changes.sum())) / bellman.problem.n_states
        residual = bellman.residual(step.low, step.high)
        best, loosest = (residual, loosest) if residual < best else (best, loosest * TIGHTENING)
        needed = max(bellman.goal, step.noise) / (residual or 1) / 10
        reduction = min(loosest, max(needed, _forcing(bellman, step, residual / earlier)))
        earlier = residual or np.inf
        if (values := (solve or bellman.accumulate)(policy, changes, reduction)) is None:
            return
        values += step.values
        if floating:
            values -= (max(pooled(values.max(initial=-np.inf))) + min(pooled(values.min(initial=np.inf)))) / 2
        bellman.policy = policy
        step = bellman.backup(aid(values) if aid and step.switched else values)
        yield step
        unchanged = last is not None and all(pooled(np.array_equal(last, policy)))
        fruitless = fruitless + 1 if unchanged and bellman.residual(step.low, step.high) > residual / 2 else 0
        if fruitless > 1:
            bellman.equations.solver.distrust()


def _forcing(bellman: Bellman, step: Step, progress: float) -> float:
    """The share of its residual that an evaluation may leave, given the share that the last step left."""
    restless = min(0.1, step.switched / bellman.problem.n_states / 2)  # the policy is the less likely to last
    if any(bellman.problem.pooled(bool(bellman.problem.sharing))):  # then backups cost more than evaluations
        return restless / 100
    # Eisenstat and Walker's rule: going deeper than Newton's method is converging is wasted.
    return max(restless, progress**2 if step.switched else 0)
