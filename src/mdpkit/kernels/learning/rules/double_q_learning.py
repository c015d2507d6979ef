"""Double Q-learning: one table selects the next action and the other evaluates it (Sutton and Barto, section 6.7)."""

from typing import NamedTuple

from mdpkit.kernels.learning.exploration import greedy_action
from mdpkit.kernels.learning.rules.common import Allocator, Learner, Step, step_size_after
from mdpkit.kernels.learning.values import Values
from mdpkit.kernels.sampling import uniform


class DoubleQLearning(NamedTuple):
    """The learner's own Q, which it acts on, is the mean of the two."""

    first: Values
    second: Values

    @classmethod
    def build(cls, memory: Allocator) -> "DoubleQLearning":
        return cls(memory.values("first"), memory.values("second"))

    def needs_next_action(self) -> bool:
        return False

    def update(self, learner: Learner, step: Step) -> None:
        q, other = (self.first, self.second) if uniform(learner.rng) < 0.5 else (self.second, self.first)
        best_action = 0 if step.terminated else greedy_action(q, step.next_state, learner.rng)
        double_q_learning(learner, step, q, other, best_action)


def double_q_learning(learner: Learner, step: Step, q: Values, other: Values, best_action: int) -> None:
    """Update `q`, whose best action in the next state is valued by the other table."""
    state, action = step.state, step.action
    next_value = 0 if step.terminated else other.value(step.next_state, best_action)
    target = step.reward + learner.discount * next_value
    visits = (learner.q.visits[learner.q.row(state, action)] + 1) // 2  # each table gets half of them
    change = step_size_after(learner, visits) * (target - q.value(state, action))
    q.add(state, action, change)
    learner.q.add(state, action, change / 2)
