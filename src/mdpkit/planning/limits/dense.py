"""Columns for a small model, by policy iteration on one dense matrix. There, calls cost more than arithmetic.

Row r of the matrix M is its state, less the discounted chance of each next state. Under the average criterion the
start is added too. A policy's rows then give its values, M w = rewards, and its visits, x M = start; its total is
start . w; and rewards - M w holds every action's advantage, which bounds the error.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mdpkit.kernels.table import INDEX, NONE, Array, Number
from mdpkit.models.checks import UNIT
from mdpkit.models.mdp import MDP
from mdpkit.planning.criteria import AVERAGE, DISCOUNTED, FINITE, Criterion
from mdpkit.planning.following import Policy
from mdpkit.planning.limits.columns import NOISE, SHARE, Best, Column, Columns
from mdpkit.planning.operators import Answer
from mdpkit.planning.results.solution import Solution
from mdpkit.planning.run import Run

MOST_STATES, MOST_CELLS = 200, 400_000
MOST_ROUNDS = 40


class DoubtError(Exception):
    """A policy has several recurrent classes, never ends or rounds too much. The general columns handle those."""


def suits(mdp: MDP, criterion: Criterion, run: Run, exact: bool) -> bool:
    if exact or criterion.name == FINITE or run.method != "auto" or run.max_iterations:
        return False
    table = mdp.table
    is_small = table.n_states <= MOST_STATES and 0 < len(table.rewards) * table.n_states <= MOST_CELLS
    return is_small and not (criterion.name == AVERAGE and table.terminal.any())


class _Known(NamedTuple):
    """A policy to start from."""

    rows: Array
    values: Array  # a column for each goal
    totals: Array


class DenseColumns(Columns):
    arithmetic = float

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        table = self.operator.table
        n_rows, n, owners = len(table.rewards), table.n_states, table.owners()
        cells = np.repeat(np.arange(n_rows) * n, np.diff(table.starts)) + table.successors
        matrix: Array = np.bincount(cells, -self.operator.discount * table.probabilities, n_rows * n).reshape(n_rows, n)
        matrix[np.arange(n_rows), owners] += 1
        matrix += self.start if self.criterion.name == AVERAGE else 0
        self.live = np.flatnonzero(~self.mdp.absorbing if self.criterion.name != AVERAGE else ~table.terminal)
        if not len(self.live):
            raise DoubtError
        self.matrix, self.live_start = matrix[:, self.live] if len(self.live) < n else matrix, self.start[self.live]
        firsts, counts = table.offsets[self.live].astype(int), np.diff(table.offsets)[self.live].astype(int)
        self.choices = firsts[:, None] + np.minimum(np.arange(counts.max()), counts[:, None] - 1)  # the last repeats
        self._any_rows = np.where(table.terminal, INDEX(NONE), table.offsets[:-1])
        self._least_leak = float(self.matrix.sum(axis=1)[self.choices].min())
        self._roundoff = self.operator.roundoff + (n + 8) * UNIT
        errors = [self.mdp.measures.rewards(goal)[1] for goal in self.goals]
        self._reward_roundings = self._roundoff * np.array(self.scales) + errors
        # The first policy is a random one, which ends if any does.
        random = _solve(self.matrix[self.choices].mean(axis=1), self.rewards.T[self.choices].mean(axis=1))
        self._known = [_Known(self.choices[:, 0], random, self.live_start @ random)]

    def _best(self, weights: Sequence[Number]) -> Best:
        mix, states = np.array(weights), np.arange(len(self.live))
        rewards, paying = mix @ self.rewards, abs(mix) @ self._reward_roundings
        rows, goal_values, totals = max(self._known, key=lambda known: known.totals @ mix)
        for _ in range(MOST_ROUNDS):
            values = goal_values @ mix
            advantages, scale = rewards - self.matrix @ values, abs(values).max()
            best = self.choices[states, advantages[self.choices].argmax(axis=1)]
            rounding, most = 3 * self._roundoff * scale + paying, advantages[best]
            better = most > advantages[rows] + rounding / 8
            if not better.any() and self.run.iterations:
                break
            rows, self.run.iterations = np.where(better, best, rows), self.run.iterations + 1
            goal_values = _solve(self.matrix[rows], self.rewards[:, rows].T)
        totals = self.live_start @ goal_values
        self._known = [*self._known[: self.solves], _Known(rows, goal_values, totals)]  # without the random one
        self.solves += 1
        bound = (max(most.max(), 0) + rounding) * self._most_steps(rewards, values) if weights[0] else 0.0
        if not bound <= SHARE * self.run.tolerance.target(scale, self.scales[0]) or better.any():
            raise DoubtError
        whole = self._any_rows.copy()
        whole[self.live] = rows
        noise = NOISE * (abs(totals) + abs(goal_values).max(axis=0) / 100)
        return Best(Column(whole, values[:0], totals, noise), weights, self.live_start @ values + bound, bound)

    def with_visits(self, column: Column) -> Column:
        return self.column(column.rows)

    def _most_steps(self, rewards: Array, values: Array) -> float:
        """The most that the best policy's visits add up to."""
        if self.criterion.name == AVERAGE:
            return 1.0
        if self.criterion.name == DISCOUNTED or self._least_leak > 1e-6:
            return 1.001 / float(self.operator.shortfall or self._least_leak)
        least_cost = -rewards[self.choices].max()
        return float(2 * abs(values).max() / least_cost) if least_cost > 0 else np.inf

    def _rounding(self, values: Array, rewards: Array, error: float) -> float:
        return float(self._roundoff * (3 * abs(values).max() + abs(rewards).max()) + error)

    def column(self, rows: Array) -> Column:
        own = _solve(self.matrix[taken := rows[self.live]].T, self.live_start)
        if own.min() < -NOISE * own.sum() or not own.sum() < 1e6:
            raise DoubtError
        visits, paid = np.zeros(len(rows)), self.rewards[:, taken]
        visits[self.live] = own = np.maximum(own, 0)
        noise = NOISE * (abs(paid) @ own + np.array(self.scales) / 100)
        return Column(rows, visits, paid @ own, noise, 0 * visits if self.criterion.name == AVERAGE else None)

    def earnings(self, policy: Policy) -> Solution:
        """With every measure's total, from one solve. The last column counts the steps, which bounds the error."""
        assert policy.weights is not None
        mdp, shares = self.mdp, policy.weights[self.choices] * (np.diff(self.choices, prepend=-1) > 0)
        paying = [mdp.checked, *mdp.measures.values()]
        paid = np.transpose([*(each.numbers.table.rewards for each in paying), np.ones(len(policy.weights))])
        matrix, rewards = (np.einsum("sa,sat->st", shares, each[self.choices]) for each in (self.matrix, paid))
        values = _solve(matrix, rewards)
        errors = [*(each.reward_error for each in paying), 0.0]
        roundings = np.array([*map(self._rounding, values.T, paid.T, errors)])
        residuals = abs(rewards - matrix @ values).max(axis=0) + roundings
        if not (values[:, -1].min() > 0 and residuals[-1] < 0.001):
            raise DoubtError
        bounds, totals = (1.01 * values[:, -1].max() * residuals).tolist(), (self.live_start @ values).tolist()
        targets = [self.run.tolerance.target(scale, 1) for scale in abs(values).max(axis=0).tolist()]
        if any(bound > target for bound, target in zip(bounds[:-1], targets, strict=False)):
            raise DoubtError
        own = np.zeros(len(self.start))
        own[self.live] = totals[0] if self.criterion.name == AVERAGE else values[:, 0]
        known = dict(zip(mdp.measures, zip(totals[1:], bounds[1:], strict=True), strict=False))
        answer, run = Answer(own, policy.rows, bounds[0]), Run(tolerance=self.run.tolerance)
        return Solution(mdp, self.criterion, run, answer, weights=policy.weights, totals=known)


def _solve(matrix: Array, constants: Array) -> Array:
    try:
        solution = np.linalg.solve(matrix, constants)
    except np.linalg.LinAlgError:
        raise DoubtError from None
    if not abs(solution).max() < 1e100:
        raise DoubtError
    return solution
