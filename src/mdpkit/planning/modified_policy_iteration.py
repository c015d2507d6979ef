"""Modified policy iteration."""

from collections.abc import Generator

from mdpkit.kernels.table import Array
from mdpkit.planning.bellman import Bellman, Step
from mdpkit.planning.sweeper import WINDOW, Sweeper, is_calm

MAX_SWEEPS = 200
ROUNDS = 60  # beyond these, it is the improvements that are slow, and Gauss-Seidel must help them
GRACE = 200  # sweeps allowed before their rate is judged, as a residual often stays level for a while and then falls
OUTLOOK = 1200  # sweeps that may then seem to be left: as many cost what solving for the policies would
CALM_OUTLOOK = 300  # the same once the policy is calm, and so needs few solves


def modified_policy_iteration(
    bellman: Bellman, values: Array, slowest: float | None = None
) -> Generator[Step, None, Step]:
    """After each backup, follow the greedy policy for as many sweeps as pay.

    Gives up, and returns its last step, once each sweep leaves more than the share `slowest` of the residual, or
    each improvement more than two such sweeps would.
    """
    sweeper = Sweeper(bellman, MAX_SWEEPS, slowest)
    rounds: list[float] = []
    while True:
        yield (step := bellman.backup(values))
        rounds.append(bellman.residual(step.low, step.high))
        stalled = slowest and len(rounds) > WINDOW and rounds[-1] > slowest ** (2 * WINDOW) * rounds[-1 - WINDOW]
        if stalled or sweeper.too_slow:
            return step
        values = sweeper.follow(step)


def while_promising(bellman: Bellman, step: Step, sweeps: int) -> Generator[Step, None, Step]:
    """Follow each policy for about so many sweeps, as long as that seems the quickest way. Returns the last step."""
    sweeper = Sweeper(bellman, sweeps)
    for _ in range(ROUNDS):
        yield (step := bellman.backup(sweeper.follow(step)))
        left = sweeper.outlook(step)
        if (left > CALM_OUTLOOK and is_calm(bellman, step)) or (left > OUTLOOK and sweeper.done >= GRACE):
            break
    return step
