"""The values and the policy that a solver found, in the user's terms."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from mdpkit.display import Displayable
from mdpkit.errors import ModelError, RoundingError
from mdpkit.kernels.table import NONE, Array, Number, frozen
from mdpkit.models.checks import row_sums
from mdpkit.models.labels import Label
from mdpkit.models.mdp import MDP
from mdpkit.planning.criteria import Criterion
from mdpkit.planning.criteria.horizon import Stages
from mdpkit.planning.criteria.reach import Reach
from mdpkit.planning.following import Policy, total_from_start
from mdpkit.planning.operators import Answer
from mdpkit.planning.run import Run
from mdpkit.rational import fraction


@dataclass(frozen=True, repr=False, eq=False)
class Findings(Displayable):
    """What a `Solution` stores. The solution adds what follows from it, such as Q and the policy's behaviour."""

    mdp: MDP
    question: Criterion
    run: Run
    answer: Answer
    stages: Stages | None = None
    later: Array | None = None  # over a finite horizon, the values after the first decision
    weights: Array | None = None  # of a policy that was evaluated: the probability of each row
    totals: dict[str, tuple[Number, Number]] = field(default_factory=dict)  # those that `total` has found

    @cached_property
    def values(self) -> Array:
        """The value of each state; under the average criterion, its gain."""
        return self._reported(self.question.state_values(self.answer.values))

    @cached_property
    def policy(self) -> Array:
        """The action of each state, `None` if it is terminal. For a stochastic policy, the likeliest action."""
        acting = self.rows != NONE
        actions = self.mdp.action_labels.array()[self.mdp.action_codes(self.rows[acting])]
        if acting.all():
            return frozen(actions)
        policy = np.full(len(acting), None)
        policy[acting] = actions
        return frozen(policy)

    @property
    def error_bound(self) -> Number:
        """No finite value is further than this from the truth, and an optimal policy loses at most twice this."""
        return self.answer.bound

    @property
    def rows(self) -> Array:
        """The row of the model's table that each state takes."""
        return self.answer.policy

    @property
    def criterion(self) -> str:
        """One of "discounted", "total", "average" and "finite-horizon"."""
        return self.question.name

    @property
    def is_chance(self) -> bool:
        """Whether the values are chances of reaching a goal. `mdp` is then the model that ends there."""
        return isinstance(self.question, Reach)

    @property
    def discount(self) -> Number:
        """`None` under the criteria that ignore it."""
        return self.question.discount

    @property
    def horizon(self) -> int | None:
        """The number of decisions, or `None` if there is no limit."""
        return self.question.horizon

    @property
    def exact(self) -> bool:
        """Whether the numbers are fractions."""
        return self.answer.values.dtype.hasobject

    @property
    def method(self) -> str:
        """The name of the method that was used."""
        return self.run.method

    @property
    def iterations(self) -> int:
        """The number of steps that the method took."""
        return self.run.iterations

    @property
    def history(self) -> list[tuple[int, float]]:
        """The (iteration, bound) of the steps on the way."""
        return self.run.history

    @property
    def route(self) -> list[str]:
        """The name of each thing that the solver did, in order."""
        return list(self.run.route)

    @property
    def note(self) -> str:
        """What was done and why, in a line."""
        ignored = self.discount is None and self.mdp.discount not in (None, 1)
        notes = [*([] if self.method == "auto" else [self.method.replace("-", " ")]), *self.run.route.values()]
        return "; ".join([*notes, *([f"the {self.criterion} criterion ignores the discount"] if ignored else [])])

    @property
    def start_value(self) -> Number:
        """The expected value under the model's start distribution; NaN if that mixes `inf` and `-inf`."""
        return self._from_start(self.values)

    @property
    def measures(self) -> dict[str, Number]:
        """Each measure's total from the start, under this policy and criterion; NaN where it has none."""
        if not self.mdp.measures and self._values_are_totals():
            return {self.mdp.amount_name: self.start_value}
        return {name: self.total(name)[0] for name in self.mdp.named().measures}

    def total(self, measure: str) -> tuple[Number, Number]:
        """One of the `measures`, and a bound on its error."""
        mdp = self.mdp.named()
        if (name := mdp.measures.find(measure)) in self.totals:
            return self.totals[name]
        if mdp.objective and mdp.objective.weights == {name: 1} and self._values_are_totals():
            return self.start_value, self.error_bound
        try:
            self.totals[name] = total_from_start(mdp, name, self.question, self.followed_policy, self.run, self.exact)
        except (ModelError, RoundingError):
            self.totals[name] = np.nan, np.inf
        return self.totals[name]

    def _values_are_totals(self) -> bool:
        return self.stages is None or not self.stages.final.any()

    @property
    def followed_policy(self) -> Policy:
        if not self.varies or self.stages is None:
            return Policy(self.rows, self.weights)
        return Policy(self.rows, self.weights, self.stages.policies[: self.horizon], self.stages.chances)

    @cached_property
    def randomized_states(self) -> list[Label]:
        """The states in which the policy may take more than one action; with a horizon, at any stage."""
        chances = self.stages.chances if self.stages and self.varies else {self.horizon or 0: self.row_weights}
        found = np.zeros(len(self.values), bool)
        for left, weights in chances.items():
            if left <= (self.horizon or 0):
                found |= row_sums(self.mdp.with_left(left).table.offsets, 1 * (weights > 0)) > 1
        return [self.mdp.states[state] for state in np.flatnonzero(found).tolist()]

    @property
    def chooses_at_random(self) -> bool:
        """Whether this is an optimum that needs its probabilities, so that `policy` alone does not describe it."""
        return False

    @property
    def needs_probabilities(self) -> bool:
        """Whether a table must list a state's actions with their chances. That includes a policy that was evaluated."""
        if self.weights is None or self.chooses_at_random:
            return self.chooses_at_random or bool(self.stages and self.stages.chances)
        return bool(np.count_nonzero(self.weights) > np.count_nonzero(self.rows != NONE))

    def fields(self) -> dict[str, Any]:
        """What makes this solution again, as one of a subclass."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def value(self, state: Label) -> Number:
        """The value of one state."""
        return self.values.item(self.mdp.states.index(state))

    def action(self, state: Label) -> Label:
        """The action of one state, or `None` if it is terminal."""
        return self.policy.item(self.mdp.states.index(state))  # type: ignore[no-any-return]

    def probabilities(self, state: Label) -> dict[Label, Number]:
        """The chance of each action that the policy may take."""
        return self.action_probabilities(state)

    def action_probabilities(self, state: Label) -> dict[Label, Number]:
        """Another name for `probabilities`."""
        return {action: chance for action, chance in self._by_action(state, self.row_weights).items() if chance}

    @cached_property
    def row_weights(self) -> Array:
        """The probability that the policy takes each row."""
        if self.weights is not None:
            return frozen(self.weights)
        weights = np.zeros(len(self.mdp.table.rewards), self.answer.values.dtype)
        weights[self.rows[self.rows != NONE]] = 1
        return frozen(weights)

    @property
    def varies(self) -> bool:
        """Whether the policy may change with the decisions left."""
        return self.stages is not None and (
            self.weights is None or self.stages.plan is not None or bool(self.stages.chances)
        )

    def _from_start(self, values: Array) -> Number:
        weights = self.mdp.start_weights(self.exact)
        with np.errstate(invalid="ignore"):
            total = (weights[weights != 0] * values[weights != 0]).sum()
        # Weights that add up to a little less than 1 must not turn a sure thing into 0.9999999999999999.
        return total if self.exact else float(np.clip(total, values.min(), values.max()))

    def _by_action(self, state: Label, numbers: Array) -> dict[Label, Any]:
        rows = self.mdp.rows(state)
        return dict(zip(self.mdp.actions(state), numbers[rows.start : rows.stop].tolist(), strict=True))

    def _reported(self, numbers: Array) -> Array:
        numbers = 0 + self.mdp.sign * numbers
        if self.exact:
            numbers = np.array(
                [number if abs(number) == np.inf or number != number else fraction(number) for number in numbers],
                object,
            )
        return frozen(numbers)


def with_probabilities(solution: Findings, columns: Mapping[str, Array]) -> tuple[list[Label], dict[str, Array]]:
    """The states and the columns, with a record for each action that the policy may take."""
    mdp, rows = solution.mdp, np.flatnonzero(solution.row_weights)
    ends = np.flatnonzero(mdp.table.terminal)
    order = np.argsort(positions := np.append(mdp.table.owners()[rows], ends), kind="stable")
    actions = np.append(mdp.action_labels.array()[mdp.action_codes(rows)], np.full(len(ends), None))
    chances = np.append(solution.row_weights[rows], np.ones(len(ends), int))
    repeated = {name: column[positions[order]] for name, column in columns.items()}
    states = mdp.states.array()[positions[order]].tolist()
    return states, repeated | {"action": actions[order], "probability": chances[order]}
