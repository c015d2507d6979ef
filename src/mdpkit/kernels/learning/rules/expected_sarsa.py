"""Expected SARSA: bootstrap from the mean over the next action (Sutton and Barto, section 6.6)."""

from typing import NamedTuple

from mdpkit.kernels.learning.rules.common import Allocator, Learner, Step, step_size


class ExpectedSarsa(NamedTuple):
    @classmethod
    def build(cls, memory: Allocator) -> "ExpectedSarsa":
        return cls()

    def needs_next_action(self) -> bool:
        return True

    def update(self, learner: Learner, step: Step) -> None:
        q, state, action = learner.q, step.state, step.action
        next_value = 0
        if not step.terminated:
            for next_action in range(q.n_actions(step.next_state)):
                next_value += learner.chances[next_action] * q.value(step.next_state, next_action)
        target = step.reward + learner.discount * next_value
        q.add(state, action, step_size(learner, state, action) * (target - q.value(state, action)))
