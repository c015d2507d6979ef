"""Off-policy Monte Carlo: learn the greedy policy's returns from another's, by weighted importance sampling."""

from typing import NamedTuple

from mdpkit.kernels.learning.rules.common import Learner, Step, Supplies, Trajectory, rate_at
from mdpkit.kernels.learning.rules.q_learning import best_ahead
from mdpkit.kernels.learning.values import best
from mdpkit.kernels.table import Array

HEAVIEST = 1e100  # keeps the sums of weights finite


class OffPolicyMonteCarlo(NamedTuple):
    episode: Trajectory
    chances: Array  # with which each action of the episode was taken
    totals: Array  # of the weights of each row's returns

    @classmethod
    def build(cls, supplies: Supplies) -> "OffPolicyMonteCarlo":
        chances = supplies.numbers("action_chances", supplies.longest + 1, saved=False)
        return cls(Trajectory.build(supplies), chances, supplies.numbers("totals", supplies.n_rows))

    def looks_ahead(self) -> bool:
        return True

    def update(self, learner: Learner, step: Step) -> None:
        self.episode.record(step)
        if not step.last:
            self.chances[step.time + 1] = learner.chances[step.next_action]
            return
        q, target, weight = learner.q, best_ahead(learner.q, step), 1
        for time in range(step.time, -1, -1):
            state, action = self.episode.states[time], self.episode.actions[time]
            target = self.episode.rewards[time] + learner.discount * target
            row = q.row(state, action)
            fading = 0 if learner.power == 1 else rate_at(learner, state, action)  # only 1/n keeps every return whole
            self.totals[row] = (1 - fading) * self.totals[row] + weight
            q.move(state, action, target, weight / self.totals[row])
            top, _, ties = best(q, state)
            if time == 0 or q.value(state, action) != top or weight > HEAVIEST:
                break
            weight /= ties * self.chances[time]
