"""Expected SARSA: bootstrap from the mean over the next action, under the exploring policy."""

from typing import NamedTuple

from mdpkit.kernels.learning.rules.common import Learner, Step, Supplies, learn_from


class ExpectedSarsa(NamedTuple):
    @classmethod
    def build(cls, supplies: Supplies) -> "ExpectedSarsa":
        return cls()

    def looks_ahead(self) -> bool:
        return True

    def update(self, learner: Learner, step: Step) -> None:
        ahead = 0
        for action in range(0 if step.terminated else learner.q.n_actions(step.next_state)):
            ahead += learner.chances[action] * learner.q.value(step.next_state, action)
        learn_from(learner, step, ahead)
