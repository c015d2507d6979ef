"""Dyna-Q: Q-learning on each real step, then on steps drawn from a learned model (Sutton and Barto, section 8.2)."""

from typing import NamedTuple

from mdpkit.kernels.learning.rules.common import Allocator, Learner, Step
from mdpkit.kernels.learning.rules.learned_model import PAIRS, LearnedModel
from mdpkit.kernels.learning.rules.q_learning import q_learning
from mdpkit.kernels.sampling import below


class DynaQ(NamedTuple):
    model: LearnedModel
    planning: int

    @classmethod
    def build(cls, memory: Allocator) -> "DynaQ":
        return cls(LearnedModel.build(memory), memory.options["planning"])

    def needs_next_action(self) -> bool:
        return False

    def update(self, learner: Learner, step: Step) -> None:
        q_learning(learner, step)
        self.model.observe_step(learner.q.row(step.state, step.action), step)
        for _ in range(self.planning):
            q_learning(learner, self.simulate(learner))

    def simulate(self, learner: Learner) -> Step:
        """A random pair that was tried before, with an outcome drawn in proportion to its count."""
        model = self.model
        row = model.pairs[below(learner.rng, model.sizes[PAIRS])]
        outcome, left = model.newest_of[row], below(learner.rng, learner.q.visits[row])
        while left >= model.counts[outcome] and model.older_of[outcome]:
            left, outcome = left - model.counts[outcome], model.older_of[outcome]
        return model.as_step(learner.q, outcome)
