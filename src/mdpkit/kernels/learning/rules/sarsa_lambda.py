"""SARSA(λ) with accumulating traces: each TD error is shared among the episode's recent steps."""

from typing import NamedTuple

from mdpkit.kernels.learning.rules.common import Learner, Step, Supplies, Trajectory, next_value, rate_at
from mdpkit.kernels.table import Number

FAINTEST = 0.01  # a visit whose trace has decayed below this is forgotten


class SarsaLambda(NamedTuple):
    episode: Trajectory
    trace_decay: Number

    @classmethod
    def build(cls, supplies: Supplies) -> "SarsaLambda":
        return cls(Trajectory.build(supplies), supplies.options["trace_decay"])

    def looks_ahead(self) -> bool:
        return True

    def update(self, learner: Learner, step: Step) -> None:
        self.episode.record(step)
        q, time, trace = learner.q, step.time, 1
        error = step.reward + learner.discount * next_value(q, step) - q.value(step.state, step.action)
        while time >= 0 and trace >= FAINTEST:
            state, action = self.episode.states[time], self.episode.actions[time]
            q.add(state, action, rate_at(learner, state, action) * error * trace)
            time, trace = time - 1, trace * learner.discount * self.trace_decay
