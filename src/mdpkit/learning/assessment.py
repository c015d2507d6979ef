"""How good a learned policy truly is, where the model is known."""

from typing import TYPE_CHECKING, NamedTuple

from mdpkit.models.mdp import MDP

if TYPE_CHECKING:
    from mdpkit.learning.agent import Agent
    from mdpkit.planning.solution import Solution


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


def assess(mdp: MDP, agent: "Agent") -> Assessment:
    from mdpkit.planning.evaluate import evaluate
    from mdpkit.planning.solve import solve

    terminal = set(mdp.terminal_states)
    policy = {state: action for state, action in agent.policy.items() if state not in terminal}
    learned, optimal = evaluate(mdp, policy), solve(mdp)
    bound = float(max(learned.error_bound, optimal.error_bound))
    return Assessment(float(learned.start_value), float(optimal.start_value), bound, learned, optimal)
