"""Logit choice probabilities, their derivatives, and the likelihood of observed choices."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.kernels.table import Array, Number, frozen
from mdpkit.models.builders.packing import row_rewards
from mdpkit.models.labels import Label
from mdpkit.planning.logit.operator import SoftMaximum
from mdpkit.planning.results.solution import Solution


class Derivatives(NamedTuple):
    """Each array has a column for each of the `names`."""

    names: tuple[str, ...]
    values: Array  # a row for each state
    probabilities: Array  # a row for each row of the model: see `mdp.row(state, action)`
    log_probabilities: Array


class Likelihood(NamedTuple):
    log: float
    gradient: Array  # in the order of the objective's measures, or of the features
    information: Array  # Fisher's; its inverse estimates the covariance of the estimates


@dataclass(frozen=True, repr=False, eq=False)
class LogitSolution(Solution):
    """The soft maximum. `values` include the bonus for entropy, and `measures` do not."""

    logit: float = 1.0

    @property
    def chooses_at_random(self) -> bool:
        return True

    def probabilities(self, state: Label) -> dict[Label, Number]:
        """The chance of each action."""
        return self._by_action(state, self.row_weights)

    @cached_property
    def log_probabilities(self) -> Array:
        """Of each row of the model's table. They are finite even where a probability is too small for a float."""
        later = self.answer.values if self.later is None else self.later
        return frozen(self._operator.soft_maximum(self._operator.action_values(later))[1])

    def derivatives(self, features: Mapping[str, Any] | None = None) -> Derivatives:
        """How values and choice probabilities change with the weight of each measure in the objective.

        For other parameters, `features` gives {name: the derivative of each row's reward or cost}.
        """
        names, direct = self._features(features)
        soft, weights = self._operator, self.row_weights

        def action_values(values: Array) -> Array:
            return np.asarray(
                direct + soft.discount * np.transpose([soft.row_expectations(v.copy()) for v in values.T])
            )

        def averaged(q: Array, weights: Array) -> Array:
            return np.transpose([soft.sums(weights * each) for each in q.T])

        if self.mdp.stages:
            raise ModelError("Derivatives need a model that is the same at every stage.")
        if self.stages:
            values, q = np.zeros((len(self.values), len(names))), 0 * direct
            for left in range(1, (self.horizon or 0) + 1):
                values = averaged(q := action_values(values), self.stages.chances[left])
        else:
            values = soft.policy_operator().solve(weights, averaged(direct, weights))
            q = action_values(values)
        logarithms = self.mdp.sign * (q - np.repeat(averaged(q, weights), soft.counts, axis=0)) / self.logit
        return Derivatives(names, values, weights[:, None] * logarithms, logarithms)

    def likelihood(self, choices: Any, features: Mapping[str, Any] | None = None) -> Likelihood:
        """The log-likelihood of observed choices, with its gradient and its information, as for `derivatives`.

        `choices` is {(state, action): count}, some (state, action) pairs, or an array with a count for each row.
        """
        counts, slopes = self._counts(choices), self.derivatives(features).log_probabilities
        expected = np.repeat(self._operator.sums(counts), self._operator.counts) * self.row_weights
        return Likelihood(
            float(counts @ self.log_probabilities), counts @ slopes, slopes.T @ (expected[:, None] * slopes)
        )

    def _values_are_totals(self) -> bool:
        return False

    @cached_property
    def _operator(self) -> SoftMaximum:
        return SoftMaximum(self.question.operator(self.mdp, False), self.logit)

    def _features(self, features: Mapping[str, Any] | None) -> tuple[tuple[str, ...], Array]:
        mdp = self.mdp
        if features is not None:
            if not isinstance(features, Mapping):
                raise ModelError("features must be {name: a number for each row of the model}.")
            records = row_rewards(features, len(mdp.table.rewards), mdp.place)
            return tuple(features), np.transpose([records[name].astype(float) for name in features])
        if not mdp.objective:
            raise ModelError("The model has no measures. Give rewards as {measure: number}, or pass features.")
        names = tuple(mdp.objective.weights)
        return names, np.transpose([mdp.measures[name].numbers.table.rewards for name in names])

    def _counts(self, choices: Any) -> Array:
        n_rows = len(self.mdp.table.rewards)
        if isinstance(choices, np.ndarray) and choices.ndim == 1:
            if len(choices) != n_rows or not (choices >= 0).all():
                raise ModelError(f"An array of counts needs a number from 0 up for each of the {n_rows:,} rows.")
            return choices.astype(float)
        counts = np.zeros(n_rows)
        for (state, action), count in _tallied(choices).items():
            counts[self.mdp.row(state, action)] += count
        return counts


def _tallied(choices: Mapping[Any, Any] | Iterable[Any]) -> Mapping[Any, Any]:
    from collections import Counter

    try:
        tally = choices if isinstance(choices, Mapping) else Counter(map(tuple, choices))
        if all(len(pair) == 2 and count >= 0 for pair, count in tally.items()):
            return tally
    except TypeError:
        pass
    raise ModelError("choices must be {(state, action): count}, or some (state, action) pairs.")
