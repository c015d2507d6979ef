"""Modified policy iteration."""

import math
from collections.abc import Iterator

from mdpkit.kernels.pace import Pace, keeps_pace
from mdpkit.kernels.table import Array
from mdpkit.planning.methods import Search
from mdpkit.planning.operators import Operator, PolicyOperator, Step

MOST_SWEEPS = 200  # of one policy


class Progress:
    """How far the residual has fallen for the work done, held against a pace."""

    def __init__(self, pace: Pace, residual: float) -> None:
        self.pace, self.first, self.best, self.work = pace, residual, residual, 0.0
        self.rate = 0.0  # the share of the residual that the latest sweep left

    def record(self, work: float, residual: float) -> None:
        self.work, self.best = self.work + work, min(self.best, residual)

    @property
    def on_pace(self) -> bool:
        return keeps_pace(self.pace, self.work, self.first, self.best)


def modified_policy_iteration(operator: Operator, values: Array, search: Search) -> Iterator[Step]:
    """After each backup, follow the greedy policy for some sweeps."""
    yield (step := operator.backup(values, search.policy))
    yield from while_on_pace(operator, step, search, Pace(math.inf, 1), MOST_SWEEPS)


def while_on_pace(operator: Operator, step: Step, search: Search, pace: Pace, most: int) -> Iterator[Step]:
    """The same from a step already taken, as long as the sweeps keep a pace."""
    moves, progress = operator.policy_operator(), Progress(pace, step.residual)
    while progress.on_pace:
        values = _evaluate_partly(moves, step, search.goal, progress, most)
        yield (step := operator.backup(values, step.policy, step.memo))
        progress.record(0, step.residual)


def _evaluate_partly(moves: PolicyOperator, step: Step, goal: float, progress: Progress, most: int) -> Array:
    """The fewer actions have just changed, the likelier the policy is to last, and the further it is followed."""
    restless = step.switched / moves.operator.n_states
    enough = max(goal / 2, step.rounding / 2, min(0.25, math.sqrt(restless)) * step.residual)
    first_change = change = step.backed_up - step.values
    residual, done = step.residual, 0
    while done < most * (4 if restless <= 0.001 else 1):
        needed = math.log(enough / residual, progress.rate) if 0 < progress.rate < 1 and 0 < enough < residual else most
        batch = math.ceil(min(needed, most, max(2, progress.work)))
        earlier, (change, residual) = residual, moves.sweep(step.policy, first_change, change, batch)
        progress.record(batch, residual)
        progress.rate, done = (residual / earlier) ** (1 / batch) if earlier else 0.0, done + batch
        if residual <= enough or not progress.on_pace:
            break
    change += step.values
    return change
