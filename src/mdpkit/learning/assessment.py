"""The exact value of a learned policy, where the model is known."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mdpkit.kernels.table import Array
from mdpkit.learning.greedy import GreedyPolicy
from mdpkit.models.mdp import MDP

if TYPE_CHECKING:
    from mdpkit.planning.results.solution import Solution


class Assessment(NamedTuple):
    """Values from the start, at the agent's discount and with no time limit."""

    value: float  # of the greedy policy
    optimum: float
    error_bound: float  # on each of the two
    learned: "Solution"
    optimal: "Solution"

    @property
    def loss(self) -> float:
        """How much worse the policy is than the optimum."""
        return 0.0 if self.value == self.optimum else abs(self.optimum - self.value)

    def __repr__(self) -> str:
        return f"<Assessment: value {self.value:.6g}, optimum {self.optimum:.6g}, both ± {self.error_bound:.0e}>"


def assess(mdp: MDP, agent: GreedyPolicy) -> Assessment:
    from mdpkit.planning.evaluate import evaluate
    from mdpkit.planning.solve import solve

    learned, optimal = evaluate(mdp, _greedy_policy(mdp, agent)), solve(mdp)
    bound = float(max(learned.error_bound, optimal.error_bound))
    return Assessment(float(learned.start_value), float(optimal.start_value), bound, learned, optimal)


class _ByRows(NamedTuple):
    """A policy in the form that a solution has, in which no label needs looking up."""

    mdp: MDP
    row_weights: Array


def _greedy_policy(mdp: MDP, agent: GreedyPolicy) -> Any:
    """How the agent acts in the states of its model, as `mk.evaluate` takes it."""
    if not agent.run.coding.of_model:  # then its own states may be features of the model's
        mask_at = getattr(agent.run.task.env.unwrapped, "action_mask", lambda state: None)
        return lambda state: agent.act(state, mask_at(state))
    if not mdp.is_stored:
        acting, rows = agent.run.greedy_rows()
        actions = np.full(len(acting), None)
        actions[acting] = mdp.action_labels.array()[mdp.action_codes(rows)]
        return actions
    weights = np.zeros(len(mdp.table.rewards))
    weights[agent.run.greedy_rows()[1]] = 1
    return _ByRows(mdp, weights)
