"""SARSA: bootstrap from the action that is taken next."""

from typing import NamedTuple

from mdpkit.kernels.learning.rules.common import Learner, Step, Supplies, learn_from, next_value


class Sarsa(NamedTuple):
    @classmethod
    def build(cls, supplies: Supplies) -> "Sarsa":
        return cls()

    def looks_ahead(self) -> bool:
        return True

    def update(self, learner: Learner, step: Step) -> None:
        learn_from(learner, step, next_value(learner.q, step))
