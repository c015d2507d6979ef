"""On-policy Monte Carlo: move each pair of a finished episode towards its return (Sutton and Barto, section 5.4)."""

from typing import NamedTuple

from mdpkit.kernels.learning.rules.common import Allocator, Learner, Step, Trajectory, step_size_after
from mdpkit.kernels.table import Array


class MonteCarlo(NamedTuple):
    episode: Trajectory
    samples: Array  # how many returns each row has averaged
    credited: Array  # marks the rows that this episode has updated
    first_visit: bool
    whole_episode: bool  # credit every visit with the return from the episode's start

    @classmethod
    def build(cls, memory: Allocator) -> "MonteCarlo":
        samples, credited = memory.numbers("samples", memory.n_rows), memory.indices("credited", memory.n_rows)
        first_visit, whole_episode = memory.options["visits"] == "first", memory.options["credit"] == "episode"
        return cls(Trajectory.build(memory), samples, credited, first_visit, whole_episode)

    def needs_next_action(self) -> bool:
        return True

    def update(self, learner: Learner, step: Step) -> None:
        self.episode.record(step)
        if not step.last:
            return
        q, length = learner.q, step.time + 1
        states, actions, returns = self.episode  # each reward is replaced by the return from its step

        later = 0 if step.terminated else q.value(step.next_state, step.next_action)
        for time in range(length - 1, -1, -1):
            later = returns[time] = returns[time] + learner.discount * later

        for time in range(length):
            state, action = states[time], actions[time]
            row = q.row(state, action)
            if not self.credited[row]:
                self.credited[row] = self.first_visit
                self.samples[row] += 1
                target = returns[0 if self.whole_episode else time]
                q.add(state, action, step_size_after(learner, self.samples[row]) * (target - q.value(state, action)))
        for time in range(length):
            self.credited[q.row(states[time], actions[time])] = False
