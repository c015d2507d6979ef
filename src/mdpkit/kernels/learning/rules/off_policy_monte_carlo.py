"""Off-policy Monte Carlo: the greedy policy's values, by weighted importance sampling (Sutton and Barto, 5.7)."""

from typing import NamedTuple

from mdpkit.kernels.learning.rules.common import Allocator, Learner, Step, Trajectory, step_size
from mdpkit.kernels.learning.values import best, max_value
from mdpkit.kernels.table import Array

LARGEST_WEIGHT = 1e100  # keeps the sums of weights finite


class OffPolicyMonteCarlo(NamedTuple):
    episode: Trajectory
    chances: Array  # with which each action of the episode was taken
    totals: Array  # of the weights of each row's returns

    @classmethod
    def build(cls, memory: Allocator) -> "OffPolicyMonteCarlo":
        chances = memory.numbers("action_chances", memory.longest + 1, saved=False)
        return cls(Trajectory.build(memory), chances, memory.numbers("totals", memory.n_rows))

    def needs_next_action(self) -> bool:
        return True

    def update(self, learner: Learner, step: Step) -> None:
        self.episode.record(step)
        if not step.last:
            self.chances[step.time + 1] = learner.chances[step.next_action]
            return
        q, weight = learner.q, 1
        target = 0 if step.terminated else max_value(q, step.next_state)
        for time in range(step.time, -1, -1):
            state, action = self.episode.states[time], self.episode.actions[time]
            target = self.episode.rewards[time] + learner.discount * target
            row = q.row(state, action)
            # With alpha = 1/n this is the book's plain sum of weights. Any other alpha lets old returns count less.
            forgetting = 0 if learner.power == 1 else step_size(learner, state, action)
            self.totals[row] = (1 - forgetting) * self.totals[row] + weight
            q.add(state, action, weight / self.totals[row] * (target - q.value(state, action)))
            top, _, ties = best(q, state)
            if time == 0 or q.value(state, action) != top or weight > LARGEST_WEIGHT:
                break
            weight /= ties * self.chances[time]
