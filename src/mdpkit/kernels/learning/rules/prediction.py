"""Rules for a given policy: learn the values of its states, or only watch it."""

from typing import NamedTuple

from mdpkit.kernels.learning.rules.common import Learner, Rule, Step, Supplies


class StateValues(NamedTuple):
    """An on-policy rule that is blind to the action, and so learns V(s) in the place of each state's first action."""

    rule: Rule

    def looks_ahead(self) -> bool:
        return False

    def update(self, learner: Learner, step: Step) -> None:
        learner.q.visits[learner.q.row(step.state, step.action)] -= 1
        learner.q.visits[learner.q.row(step.state, 0)] += 1
        blind = Step(step.time, step.state, 0, step.reward, step.next_state, 0, step.terminated, step.last)
        self.rule.update(learner, blind)


class Watching(NamedTuple):
    """Learns nothing."""

    @classmethod
    def build(cls, supplies: Supplies) -> "Watching":
        return cls()

    def looks_ahead(self) -> bool:
        return False

    def update(self, learner: Learner, step: Step) -> None:
        pass
