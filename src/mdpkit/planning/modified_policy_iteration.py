"""Modified policy iteration."""

from collections.abc import Generator

from mdpkit.kernels.table import Array
from mdpkit.planning.bellman import Bellman, Step

MAX_SWEEPS = 200
WINDOW = 4  # sweeps over which the rate of convergence is measured


def modified_policy_iteration(
    bellman: Bellman, values: Array, slowest: float | None = None
) -> Generator[Step, None, Step]:
    """After each backup, follow the greedy policy for as many sweeps as pay.

    Gives up, and returns its last step, once each sweep leaves more than the share `slowest` of the residual, or
    each improvement more than two such sweeps would.
    """
    rounds: list[float] = []
    while True:
        step = bellman.backup(values)
        yield step
        values, residuals = step.backed_up, [bellman.residual(step.low, step.high)]
        rounds.append(residuals[0])
        if _too_slow(rounds, slowest and slowest**2):
            return step
        enough = max(bellman.goal / 2, step.noise / 2, residuals[0] * useful_reduction(bellman, step))
        while len(residuals) <= MAX_SWEEPS and (len(residuals) == 1 or residuals[-1] > enough):
            values, residual = bellman.follow(step.policy, values)
            residuals.append(residual)
            if _too_slow(residuals, slowest):
                return step


def _too_slow(residuals: list[float], rate: float | None) -> bool:
    return bool(rate and len(residuals) > WINDOW and residuals[-1] > rate**WINDOW * residuals[-1 - WINDOW])


def useful_reduction(bellman: Bellman, step: Step) -> float:
    """How far to evaluate a policy: the fewer actions have just changed, the likelier it is to last."""
    return min(0.1, step.switched / bellman.problem.n_states / 2)
