"""On-policy Monte Carlo: when an episode ends, move each visited pair towards its return."""

from typing import NamedTuple

from mdpkit.kernels.learning.rules.common import Learner, Step, Supplies, Trajectory, next_value, step_size
from mdpkit.kernels.table import Array, Number


class MonteCarlo(NamedTuple):
    episode: Trajectory
    samples: Array  # how many returns each row has taken in
    credited: Array  # marks the rows that this episode has updated
    first_visit: bool
    whole_episode: bool  # credit every visit with the return from the episode's start

    @classmethod
    def build(cls, supplies: Supplies) -> "MonteCarlo":
        samples, credited = supplies.numbers("samples", supplies.n_rows), supplies.indices("credited", supplies.n_rows)
        first_visit, whole_episode = supplies.options["visits"] == "first", supplies.options["credit"] == "episode"
        return cls(Trajectory.build(supplies), samples, credited, first_visit, whole_episode)

    def looks_ahead(self) -> bool:
        return True

    def update(self, learner: Learner, step: Step) -> None:
        self.episode.record(step)
        if step.last:
            _add_up(self.episode.rewards, step.time + 1, learner.discount, next_value(learner.q, step))
            self.credit(learner, step.time + 1)

    def credit(self, learner: Learner, length: int) -> None:
        states, actions, returns = self.episode
        for time in range(length):
            row = learner.q.row(states[time], actions[time])
            if not self.credited[row]:
                self.credited[row] = self.first_visit
                self.samples[row] += 1
                target = returns[0 if self.whole_episode else time]
                learner.q.move(states[time], actions[time], target, step_size(learner, self.samples[row]))
        for time in range(length):
            self.credited[learner.q.row(states[time], actions[time])] = False


def _add_up(rewards: Array, length: int, discount: Number, tail: Number) -> None:
    """Replace each reward by the return from that step on."""
    for time in range(length - 1, -1, -1):
        tail = rewards[time] + discount * tail
        rewards[time] = tail
