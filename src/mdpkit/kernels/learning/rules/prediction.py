"""Rules for a given policy: learn the values of its states, or only score it."""

from typing import NamedTuple

from mdpkit.kernels.learning.rules.common import Allocator, Learner, Rule, Step


class StateValues(NamedTuple):
    """Learns V(s) with an on-policy rule for Q, by telling it that every action was the state's first."""

    rule: Rule

    def needs_next_action(self) -> bool:
        return False

    def update(self, learner: Learner, step: Step) -> None:
        learner.q.visits[learner.q.row(step.state, step.action)] -= 1
        learner.q.visits[learner.q.row(step.state, 0)] += 1
        same_action = Step(step.time, step.state, 0, step.reward, step.next_state, 0, step.terminated, step.last)
        self.rule.update(learner, same_action)


class NoLearning(NamedTuple):
    """Learns nothing."""

    @classmethod
    def build(cls, memory: Allocator) -> "NoLearning":
        return cls()

    def needs_next_action(self) -> bool:
        return False

    def update(self, learner: Learner, step: Step) -> None:
        pass
