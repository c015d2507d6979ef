"""Double Q-learning: one table picks the next action and the other values it, so noise is not maximised."""

from typing import NamedTuple

from mdpkit.kernels.learning.exploration import greedy_action
from mdpkit.kernels.learning.rules.common import Learner, Step, Supplies, step_size
from mdpkit.kernels.learning.values import Values
from mdpkit.kernels.sampling import uniform


class DoubleQLearning(NamedTuple):
    """The learner's own Q, which it acts on, is the mean of the two."""

    first: Values
    second: Values

    @classmethod
    def build(cls, supplies: Supplies) -> "DoubleQLearning":
        return cls(supplies.values("first"), supplies.values("second"))

    def looks_ahead(self) -> bool:
        return False

    def update(self, learner: Learner, step: Step) -> None:
        picker, judge = (self.first, self.second) if uniform(learner.rng) < 0.5 else (self.second, self.first)
        target = step.reward
        if not step.terminated:
            picked = greedy_action(picker, step.next_state, learner.rng)
            target += learner.discount * judge.value(step.next_state, picked)
        its_visits = (learner.q.visits[learner.q.row(step.state, step.action)] + 1) // 2
        change = step_size(learner, its_visits) * (target - picker.value(step.state, step.action))
        picker.add(step.state, step.action, change)
        learner.q.add(step.state, step.action, change / 2)
