"""Q-learning: bootstrap from the best next action."""

from typing import NamedTuple

from mdpkit.kernels.learning.rules.common import Learner, Step, Supplies, learn_from
from mdpkit.kernels.learning.values import Values, best
from mdpkit.kernels.table import Number


def best_ahead(q: Values, step: Step) -> Number:
    return 0 if step.terminated else best(q, step.next_state)[0]


class QLearning(NamedTuple):
    @classmethod
    def build(cls, supplies: Supplies) -> "QLearning":
        return cls()

    def looks_ahead(self) -> bool:
        return False

    def update(self, learner: Learner, step: Step) -> None:
        learn_from(learner, step, best_ahead(learner.q, step))
