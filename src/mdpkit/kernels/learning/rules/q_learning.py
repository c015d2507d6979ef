"""Q-learning: bootstrap from the best next action (Sutton and Barto, section 6.5)."""

from typing import NamedTuple

from mdpkit.kernels.learning.rules.common import Allocator, Learner, Step, step_size
from mdpkit.kernels.learning.values import max_value


def q_learning(learner: Learner, step: Step) -> None:
    q, state, action = learner.q, step.state, step.action
    next_value = 0 if step.terminated else max_value(q, step.next_state)
    target = step.reward + learner.discount * next_value
    q.add(state, action, step_size(learner, state, action) * (target - q.value(state, action)))


class QLearning(NamedTuple):
    @classmethod
    def build(cls, memory: Allocator) -> "QLearning":
        return cls()

    def needs_next_action(self) -> bool:
        return False

    def update(self, learner: Learner, step: Step) -> None:
        q_learning(learner, step)
