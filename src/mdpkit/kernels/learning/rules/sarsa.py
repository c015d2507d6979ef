"""SARSA: bootstrap from the action that is taken next (Sutton and Barto, section 6.4)."""

from typing import NamedTuple

from mdpkit.kernels.learning.rules.common import Allocator, Learner, Step, step_size


class Sarsa(NamedTuple):
    @classmethod
    def build(cls, memory: Allocator) -> "Sarsa":
        return cls()

    def needs_next_action(self) -> bool:
        return True

    def update(self, learner: Learner, step: Step) -> None:
        q, state, action = learner.q, step.state, step.action
        next_value = 0 if step.terminated else q.value(step.next_state, step.next_action)
        target = step.reward + learner.discount * next_value
        q.add(state, action, step_size(learner, state, action) * (target - q.value(state, action)))
