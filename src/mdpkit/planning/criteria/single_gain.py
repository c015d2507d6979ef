"""Average reward without a graph, for a model whose states all have the same best gain.

For any values v, every state's gain lies between the least and the greatest of Tv - v, and the greedy policy earns at
least the former. So the bound holds in any model; but it closes only where the gains are equal.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mdpkit.errors import RoundingError
from mdpkit.kernels.table import Array, Number
from mdpkit.planning.auto import tuning
from mdpkit.planning.bounds import SAFETY
from mdpkit.planning.criteria.gains import LAST_HORIZON, first_horizon, next_horizon
from mdpkit.planning.methods import Search
from mdpkit.planning.methods.modified_policy_iteration import while_on_pace
from mdpkit.planning.operators import Answer, Operator, Step
from mdpkit.planning.run import SWEEPING, Run

Proved = tuple[Answer, Array]  # with the values v

FRUITLESS = 4  # rounds in a row that do not narrow the bound by a tenth, although their horizons grow


def by_sweeps(operator: Operator, run: Run, start: Array | None) -> Proved | None:
    """Relative value iteration, with sweeps of one policy between backups, for as long as it keeps its pace."""
    search, most = Search(), int(7 + 3.3 * operator.work / operator.policy_operator().work)

    def steps() -> Iterator[Step]:
        yield (step := operator.backup(operator.zeros() if start is None else start))
        yield from while_on_pace(operator, step, search, tuning.PATIENT_SWEEPS, most)

    for count, step in enumerate(steps()):
        run.count(step, count)
        if answer := _answer(operator, step, run):
            run.route["relative sweeps"] = "relative value iteration, with sweeps of one policy between backups"
            return answer
        search.goal = 0.9 * _target(operator, step, run) - step.rounding
    return None


def by_discounting(operator: Operator, run: Run) -> Proved | None:
    """Correct v by the values of ever longer discounted problems, which every method can solve, whatever the period."""
    sweeping, fruitless = run.method in SWEEPING, 0
    horizon, step = first_horizon(run), operator.backup(operator.zeros())
    while not (answer := _answer(operator, step, run)):
        if horizon > LAST_HORIZON or fruitless >= (4 * FRUITLESS if sweeping else FRUITLESS):
            return None
        goal = max(step.residual / horizon / 4, _target(operator, step, run) / 4)
        try:
            found = run.approach(_Correction(operator, step, 1 - 1 / horizon), goal, step.policy)
        except RoundingError:
            return None
        values = step.values + found.backed_up
        earlier, step = step.residual, operator.backup(values - sum(operator.extremes(values)) / 2, found.policy)
        fruitless = fruitless + 1 if step.residual > 0.9 * earlier else 0
        horizon = next_horizon(run, horizon, step.residual / earlier)
    return answer


def _target(operator: Operator, step: Step, run: Run) -> float:
    return run.tolerance.target(max(step.low, -step.high, 0), operator.reward_scale)


def _answer(operator: Operator, step: Step, run: Run) -> Proved | None:
    """If the bound meets the tolerance, or is as narrow as rounding allows."""
    radius = (step.high - step.low) / 2
    run.record(bound := float(SAFETY * (radius + 2 * step.rounding)))
    if bound > _target(operator, step, run) and radius > step.rounding:
        return None
    return Answer(np.where(operator.terminal, 0.0, (step.low + step.high) / 2), step.policy, bound), step.values


class _Correction(Operator):
    """Discounted, with the advantages under a step's values as rewards, less their middle gain."""

    def __init__(self, whole: Operator, step: Step, discount: float) -> None:
        self.whole, self.base, self.base_scale, self.discount = whole, step.values, step.scale, discount
        self.terminal, self.reward_scale, self.work = whole.terminal, whole.reward_scale, whole.work
        self.taken = np.where(self.terminal, 0.0, step.values + (step.low + step.high) / 2)

    def backup(self, values: Array, held: Array | None = None, memo: Any = None) -> Step:
        step = self.whole.backup(self.base + self.discount * values, held)
        return self.step(values, step.backed_up - self.taken, step.policy, step.switched)

    def rewards(self, policy: Array) -> Array:
        return np.asarray(self.whole.follow(policy, self.base) - self.taken)

    def expectation(self, policy: Array, values: Array) -> Array:
        return self.whole.expectation(policy, values)

    def rounding(self, scale: float) -> Number:
        return 2 * self.whole.rounding(self.base_scale + scale)
