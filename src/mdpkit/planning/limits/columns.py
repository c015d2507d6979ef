"""The best policy for a weighted sum of goals, how often it visits each state, and its total of each goal."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from mdpkit import progress
from mdpkit.errors import ModelError
from mdpkit.graphs.graph import Graph
from mdpkit.graphs.subtables import chain_of
from mdpkit.kernels.table import NONE, Array, Number, boundaries, largest, pick
from mdpkit.linalg.chains import Chain
from mdpkit.linalg.solver import LinearSolver
from mdpkit.linalg.systems import residual, system_of, transposed
from mdpkit.models.mdp import MDP
from mdpkit.planning.criteria import AVERAGE, DISCOUNTED, FINITE, TOTAL, Criterion
from mdpkit.planning.following import Policy, earnings
from mdpkit.planning.operators.stored import StoredRows
from mdpkit.planning.results.behaviour import Behaviour
from mdpkit.planning.results.solution import Solution
from mdpkit.planning.run import Run
from mdpkit.planning.tolerance import ABSOLUTE, Tolerance
from mdpkit.rational import fraction

Goal = Mapping[str, Number]  # a weighted sum of measures, to maximise

SHARE = 1 / 8  # of the tolerance, for each solve
NOISE = 1e-12  # the relative error of visits, as a linear solve leaves it
NUDGE = 1e-10  # of the weights: enough to make an endless cycle a loss, and too little to widen the bound


class Column(NamedTuple):
    """A policy that does not randomise. Its arrays go by node: a state or, with a horizon, a stage and a state."""

    rows: Array
    visits: Array  # expected from the start, as the criterion counts them: discounted, summed, or in the long run
    totals: Array  # of each goal
    noise: Array  # how far rounding may have moved each total
    passing: Array | None = None  # under the average criterion, the visits before the long run begins
    ray: bool = False  # whether the total is infinite; then `visits` and `totals` are those of a step in the long run


class Best(NamedTuple):
    column: Column
    weights: Sequence[Number]  # that it is best for
    ceiling: Number  # no policy's weighted total is above this
    error: Number  # of the solve, which the ceiling allows for


class Columns:
    """Finds columns. The first goal is the objective, and only it counts the final values of a horizon."""

    arithmetic: type = Fraction  # of the master problem

    def __init__(
        self, mdp: MDP, criterion: Criterion, run: Run, goals: Sequence[Goal], exact: bool, final_values: Any = None
    ) -> None:
        self.mdp, self.criterion, self.run, self.goals, self.exact = mdp, criterion, run, goals, exact
        self.final_values = final_values
        self.operator, self.start = criterion.operator(mdp, exact), mdp.start_weights(exact)
        stages = [self._rewards(mdp.with_left(left)) for left in range(1, len(mdp.stages or [0]) + 1)]
        self.rewards = np.hstack(stages)  # a row for each goal; in a model by stage, stage after stage
        firsts = boundaries(np.array([each.shape[1] for each in stages]))[:-1]
        self._firsts = np.repeat(firsts, len(self.start)) if mdp.stages else None  # of each node's stage
        self.scales = [largest(rewards) or 1 for rewards in self.rewards]
        self.solves = 0
        self._values: Array | None = None  # of the last solve, to start the next from
        self._rays: list[Array] = []  # the totals of those found so far
        self._visits = 0 * self.start  # and of the last policy
        self._tolerance = run.tolerance
        self._solver = LinearSolver()

    def number(self, number: Number) -> Number:
        return fraction(number) if self.exact else float(number)

    def best(self, weights: Sequence[Number], slack: float = 0.0) -> Best:
        """The best policy by a weighted sum of the goals, among those whose totals are finite; or else a ray.

        `slack` is an error that would do, if it is more than the tolerance.
        """
        is_rough = slack > (self.run.tolerance.requested or ABSOLUTE)
        self._tolerance = Tolerance(slack) if is_rough else replace(self.run.tolerance, share=SHARE)
        weights = [self.number(weight) for weight in weights]
        best = self._best(self._nudged(weights))
        if best.column.ray:
            self._rays.append(best.column.totals)
            if best.ceiling < np.inf:  # it goes round for ever, and these weights do not mind
                best = self._best(self._nudged(weights))
        if best.ceiling == -np.inf or best.ceiling != best.ceiling or (best.column.ray and best.ceiling < np.inf):
            raise ModelError(
                "No policy keeps every measure's total finite. Use a discount below 1, a horizon or the criterion"
                " 'average'."
            )
        return best

    def _nudged(self, weights: list[Number]) -> list[Number]:
        """Weights a little off these, under which each known ray that they value at 0 is a loss."""
        if not self._rays:
            return weights
        sizes = [weight * scale for weight, scale in zip(weights, self.scales, strict=True)]
        least = self.number(NUDGE) * (max(sizes) or 1)
        tied = [ray for ray in self._rays if abs(ray @ np.array(weights)) <= least / 100]
        if not tied:
            return weights
        ways = [-1 if paid > 0 else 1 for paid in np.sum(tied, axis=0)]
        nudged = [weight + way * least / scale for weight, way, scale in zip(weights, ways, self.scales, strict=True)]
        if not weights[0]:  # no bound is drawn from such weights, so any sign will do
            return nudged
        return [weights[0], *(max(price, 0 * price) for price in nudged[1:])]

    def _best(self, weights: Sequence[Number]) -> Best:
        self.solves += 1
        goal = self._weighted(weights)
        progress.report(f"weighing the measures: solve {self.solves:,}")
        if self.criterion.name == FINITE:
            model = self.mdp.with_objective(maximize=goal)
            stages = self.criterion.stages(model, self._paying(goal, self.exact), None)
            rows, last = replace(stages, final=weights[0] * self._final).policies_and_last()
            values, bound = last.values, last.bound
            self.run.iterations += self._horizon
        else:
            run = Run(self.run.method, self._tolerance, self.run.max_iterations)
            run.relative_values = self.run.relative_values
            values, rows, bound = self.criterion.answer(
                self.mdp, partial(self._paying, goal), run, self.exact, self._values
            )
            self.run.iterations += run.iterations
            self._values = None if self.exact else np.where(np.isfinite(values), values, 0.0)
            self.run.relative_values = run.relative_values
        starts = self.start != 0
        with np.errstate(invalid="ignore"):
            return Best(self.column(rows.ravel()), weights, self.start[starts] @ values[starts] + bound, bound)

    def column(self, rows: Array) -> Column:
        table, passing, ray, final = self.operator.table, None, False, 0
        if self.criterion.name == FINITE:
            visits, final = self._staged_visits(rows)
        elif self.criterion.name == DISCOUNTED or (self.criterion.name == TOTAL and self.operator.may_end(rows).all()):
            visits = self._summed_visits(rows)
        else:
            chain = Chain(chain_of(table, rows))
            arriving = chain.visits(self.start)
            visits = np.where(chain.recurrent, 0 * arriving, arriving)
            if self.criterion.name == AVERAGE:
                visits, passing = chain.long_run_share(self.start, arriving), visits
            elif ray := self._pays_for_ever(chain, rows):
                visits = chain.long_run_share(self.start, arriving)
        visits = np.where((rows == NONE) | (visits < 0), 0 * visits, visits)
        paid = self._paid(rows)
        totals = paid @ visits
        totals[0] += final
        noise = 0 * totals if self.exact else NOISE * (abs(paid) @ visits + np.array(self.scales) / 100)
        return Column(rows, visits, totals, noise, passing, ray)

    def with_visits(self, column: Column) -> Column:
        """A subclass may leave out a best column's visits until they are needed."""
        return column

    def earnings(self, policy: Policy) -> Solution:
        """What a policy earns in the objective, with a guaranteed bound."""
        run = Run(tolerance=replace(self.run.tolerance, share=SHARE))
        answer, stages, later = earnings(self.mdp, self.criterion, policy, run, self.exact, self.final_values)
        return Solution(self.mdp, self.criterion, run, answer, stages, later, policy.weights)

    def _pays_for_ever(self, chain: Chain, rows: Array) -> bool:
        paying = chain.recurrent & (self._paid(rows) != 0).any(axis=0)
        return bool(paying.any() and self.start[Graph(chain.table).reach(paying).found].any())

    def _rewards(self, mdp: MDP) -> Array:
        if self.exact:
            return np.array([mdp.measures.in_fractions(goal).table.rewards for goal in self.goals])
        return np.array([mdp.measures.rewards(goal)[0] for goal in self.goals])

    def _paid(self, rows: Array) -> Array:
        rows = rows if self._firsts is None else np.where(rows == NONE, rows, rows + self._firsts)
        return np.array([pick(rewards, rows, 0) for rewards in self.rewards])

    def _summed_visits(self, rows: Array) -> Array:
        """As a correction to the last policy's, since the policies come ever closer."""
        system = transposed(system_of(self.operator.table, self.operator.discount, rows))
        if self.exact:
            return self._solver.solve(system, self.start)
        missing = residual(system, self._visits, self.start)
        share = NOISE / 10 * np.linalg.norm(self.start) / (np.linalg.norm(missing) or 1)
        self._visits = self._visits + self._solver.solve(system, missing, min(float(share), 0.1))
        return np.asarray(self._visits)

    def _staged_visits(self, rows: Array) -> tuple[Array, Number]:
        """With 1, 2, ... decisions left; and what the final values add."""
        plan, discount = rows.reshape(self._horizon, len(self.start)), self.operator.discount
        behaviour = Behaviour(self.mdp, self.criterion, self.exact, rows[: len(self.start)], None, plan, None)
        visits = np.array([discount**time * where for time, where in enumerate(behaviour.distributions(self.start))])
        return visits[:-1][::-1].ravel(), visits[-1] @ self._final

    @property
    def _horizon(self) -> int:
        return self.criterion.horizon or 0

    @cached_property
    def _final(self) -> Array:
        return self.criterion.stages(self.mdp, self.operator, self.final_values).final

    def _weighted(self, weights: Sequence[Number]) -> Goal:
        goal: dict[str, Number] = {}
        for weight, each in zip(weights, self.goals, strict=True):
            for name, factor in each.items():
                goal[name] = goal.get(name, 0) + weight * self.number(factor)
        return goal

    def _paying(self, goal: Goal, exact: bool) -> StoredRows:
        if exact:
            operator = self.operator if self.exact else self.criterion.operator(self.mdp, True)
            return operator.paying(self.mdp.measures.in_fractions(goal).table.rewards)
        rewards, error = self.mdp.measures.rewards(goal)
        return self.operator.paying(rewards, reward_error=error)
