"""The solution of a model that is not written out."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from mdpkit.dynamics.simulator import Simulator, actions_in
from mdpkit.errors import ModelError
from mdpkit.kernels.table import INDEX, NONE, Array, Number, Table, boundaries, frozen
from mdpkit.models.builders.packing import Parts
from mdpkit.models.checks import UNIT, Numbers, row_sums
from mdpkit.models.labels import Label, Labels
from mdpkit.models.mdp import MDP
from mdpkit.planning.following import Policy
from mdpkit.planning.results.behaviour import Behaviour
from mdpkit.planning.results.policy_table import PolicyTable
from mdpkit.planning.results.solution import Solution


@dataclass(frozen=True, repr=False, eq=False)
class RuleSolution(Solution):
    """Its answer's policy holds slots. What concerns one state, or the policy alone, writes out no more than that."""

    simulator: Simulator = field(kw_only=True)
    evaluated: bool = field(kw_only=True, default=False)

    @cached_property
    def policy(self) -> Array:
        slots = self.answer.policy
        acting, (codes, labels) = slots != NONE, self.simulator.chosen(slots)
        if acting.all():
            return frozen(labels.array()[codes])
        policy = np.full(len(acting), None)
        policy[acting] = labels.array()[codes]
        return frozen(policy)

    @property
    def rows(self) -> Array:
        return self._rows

    @cached_property
    def _rows(self) -> Array:
        return self._as_rows(self.answer.policy)

    def _as_rows(self, slots: Array) -> Array:
        table = self.mdp.table
        rows, taken = np.full(len(slots), NONE, INDEX), self._all_slots == slots[table.owners()]
        rows[slots != NONE] = np.flatnonzero(taken)
        return rows

    @cached_property
    def _all_slots(self) -> Array:
        return self.simulator.first.pairs(self.simulator.states.cells)[1].slots

    def q(self, state: Label) -> dict[Label, Number]:
        if self.horizon == 0:
            raise ModelError("With no decision left, actions have no values.")
        position = self.mdp.states.index(state)
        parts = self.simulator.parts(np.array([position]))
        table, sign = parts.numbers.table, self.mdp.sign
        if self.bias is None:
            ahead, less = sign * (self.answer.values if self.later is None else self.later)[table.successors], 0.0
        else:
            ahead, less = self.bias[table.successors], self.values[position]
        expected = row_sums(table.starts, table.probabilities * ahead)
        q = table.rewards + float(1 if self.discount is None else self.discount) * expected - less
        return dict(zip(actions_in(parts), q.tolist(), strict=True))

    def best_actions(self, state: Label) -> list[Label]:
        q = {action: self.mdp.sign * value for action, value in self.q(state).items()}
        best = max(q.values(), default=0.0)
        return [action for action in q if q[action] >= best - 2 * self.error_bound - 200 * UNIT * abs(best)]

    def action_probabilities(self, state: Label) -> dict[Label, Number]:
        return {} if self.answer.policy[self.mdp.states.index(state)] == NONE else {self.action(state): 1.0}

    @property
    def varies(self) -> bool:
        return self.stages is not None and not self.evaluated

    @cached_property
    def randomized_states(self) -> list[Label]:
        return []

    @property
    def followed_policy(self) -> Policy:
        return Policy(self.rows, None, self._plan()) if self.varies else Policy(self.rows, None)

    def _plan(self) -> Array:
        assert self.stages
        return np.array(list(map(self._as_rows, self.stages.policies[: self.horizon])), INDEX)

    def at(self, decisions_left: int) -> Solution:
        earlier = Solution.at(Solution(self.mdp, self.question, self.run, self.answer, self.stages), decisions_left)
        return replace(self, question=earlier.question, answer=earlier.answer, later=earlier.later, totals={})

    def policy_table(self) -> PolicyTable:
        plan = self.stages.policies[: self.horizon] if self.stages and self.varies else self.answer.policy[None]
        actions: dict[Label, int] = {}
        codes = np.full(plan.shape, NONE, INDEX)
        for stage, slots in enumerate(plan):
            own, labels = self.simulator.chosen(slots)
            numbers = np.array([actions.setdefault(each, len(actions)) for each in labels], INDEX)
            codes[stage, slots != NONE] = numbers[own]
        return PolicyTable(Labels(tuple(actions), "action"), codes, np.zeros((0, 4)))

    @cached_property
    def outline(self) -> Solution:
        """For figures of the values and the policy: the same, on a model that holds just the chosen actions."""
        acting, (codes, labels) = self.answer.policy != NONE, self.simulator.chosen(self.answer.policy)
        count = len(codes)
        table = Table.of(
            boundaries(acting), np.arange(count + 1), np.flatnonzero(acting), np.ones(count), np.zeros(count)
        )
        mdp = MDP(
            Parts(self.mdp.states, labels, frozen(codes), Numbers(table)), self.mdp.discount, None, self.mdp.minimize
        )
        answer = self.answer._replace(policy=np.where(acting, table.offsets[:-1], INDEX(NONE)))
        outline = Solution(mdp.with_axes(*self.mdp.axes), self.question, self.run, answer, later=self.later)
        vars(outline)["bias"] = self.bias
        return outline

    @cached_property
    def followed(self) -> MDP:
        """The model in which each state has only the action that this policy takes."""
        parts = self.simulator.parts(slice(None), self.answer.policy, "Following the policy in the long run")
        followed = MDP(parts, self.mdp.discount, self.mdp.start, self.mdp.minimize)
        # A state in which this policy waits for nothing is an end only if every other action does the same.
        waiting = np.flatnonzero(followed.absorbing & ~self.mdp.terminal)
        vars(followed)["absorbing"] = self.simulator.absorbing_among(waiting)
        return followed

    @cached_property
    def _behaviour(self) -> Behaviour:
        final = self.stages.final if self.stages else None
        if self.varies:
            return Behaviour(self.mdp, self.question, False, self.rows, None, self._plan(), final)
        table = self.followed.table
        rows = np.where(table.terminal, INDEX(NONE), table.offsets[:-1])
        return Behaviour(self.followed, self.question, False, rows, None, None, final)
