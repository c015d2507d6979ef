"""Modified policy iteration."""

from collections.abc import Generator

from mdpkit.kernels.table import Array
from mdpkit.planning.bellman import Bellman, Step

MAX_SWEEPS = 200
ROUGH_ROUNDS, ROUGH_SWEEPS = 30, 20
CALM = 0.001  # the share of the states that may still change their action, for a policy to be worth solving for
BRISK = 0.6  # but rough rounds go on while each leaves no more than this share of the residual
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
        yield (step := bellman.backup(values))
        rounds.append(bellman.residual(step.low, step.high))
        if _too_slow(rounds, slowest and slowest**2):
            return step
        values, slow = _followed(bellman, step, MAX_SWEEPS, slowest)
        if slow:
            return step


def while_restless(bellman: Bellman, step: Step) -> Generator[Step, None, Step]:
    """A policy that is about to change is not worth solving for: a few sweeps tell as much. Returns the last step."""
    for _ in range(ROUGH_ROUNDS):
        earlier = bellman.residual(step.low, step.high)
        yield (step := bellman.backup(_followed(bellman, step, ROUGH_SWEEPS)[0]))
        if step.switched < CALM * len(step.values) and bellman.residual(step.low, step.high) > BRISK * earlier:
            break
    return step


def _followed(bellman: Bellman, step: Step, sweeps: int, slowest: float | None = None) -> tuple[Array, bool]:
    """The values after following the step's policy for up to so many sweeps, and whether they were too slow."""
    values, residuals = step.backed_up, [bellman.residual(step.low, step.high)]
    enough = max(bellman.goal / 2, step.noise / 2, residuals[0] * useful_reduction(bellman, step))
    for _ in range(sweeps):
        values, residual = bellman.follow(step.policy, values)
        residuals.append(residual)
        if residual <= enough or _too_slow(residuals, slowest):
            break
    return values, residuals[-1] > enough and _too_slow(residuals, slowest)


def _too_slow(residuals: list[float], rate: float | None) -> bool:
    return bool(rate and len(residuals) > WINDOW and residuals[-1] > rate**WINDOW * residuals[-1 - WINDOW])


def useful_reduction(bellman: Bellman, step: Step) -> float:
    """How far to evaluate a policy: the fewer actions have just changed, the likelier it is to last."""
    return min(0.1, step.switched / bellman.problem.n_states / 2)
