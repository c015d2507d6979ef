"""n-step SARSA: n rewards, then bootstrap from the action that is taken next."""

from typing import NamedTuple

from mdpkit.kernels.learning.rules.common import Learner, Step, Supplies, Trajectory, next_value, rate_at


class NStepSarsa(NamedTuple):
    episode: Trajectory
    n: int

    @classmethod
    def build(cls, supplies: Supplies) -> "NStepSarsa":
        return cls(Trajectory.build(supplies), supplies.options["n"])

    def looks_ahead(self) -> bool:
        return True

    def update(self, learner: Learner, step: Step) -> None:
        self.episode.record(step)
        states, actions, rewards = self.episode
        due = step.time + 1 - self.n
        for time in range(max(due, 0), (step.time if step.last else due) + 1):  # at the end, all that are still due
            target = next_value(learner.q, step)
            for later in range(step.time, time - 1, -1):
                target = rewards[later] + learner.discount * target
            learner.q.move(states[time], actions[time], target, rate_at(learner, states[time], actions[time]))
