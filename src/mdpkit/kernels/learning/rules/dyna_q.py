"""Dyna-Q: Q-learning on each real step, and then on steps drawn from a learned model."""

from typing import NamedTuple

from mdpkit.kernels.learning.rules.common import Learner, Step, Supplies, learn_from
from mdpkit.kernels.learning.rules.experience import PAIRS, Experience
from mdpkit.kernels.learning.rules.q_learning import best_ahead
from mdpkit.kernels.sampling import below


class DynaQ(NamedTuple):
    model: Experience
    planning: int

    @classmethod
    def build(cls, supplies: Supplies) -> "DynaQ":
        return cls(Experience.build(supplies), supplies.options["planning"])

    def looks_ahead(self) -> bool:
        return False

    def update(self, learner: Learner, step: Step) -> None:
        learn_from(learner, step, best_ahead(learner.q, step))
        self.model.note(learner.q.row(step.state, step.action), step)
        for _ in range(self.planning):
            imagined = self.imagine(learner)
            learn_from(learner, imagined, best_ahead(learner.q, imagined))

    def imagine(self, learner: Learner) -> Step:
        """Any pair that was tried, with an outcome as likely as it has been."""
        model = self.model
        row = model.pairs[below(learner.rng, model.sizes[PAIRS])]
        outcome, left = model.newest_of[row], below(learner.rng, learner.q.visits[row])
        while left >= model.counts[outcome] and model.older_of[outcome]:
            left, outcome = left - model.counts[outcome], model.older_of[outcome]
        return model.recall(learner.q, outcome)
