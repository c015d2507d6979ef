"""n-step SARSA: n rewards, then bootstrap from the action that is taken next (Sutton and Barto, section 7.2)."""

from typing import NamedTuple

from mdpkit.kernels.learning.rules.common import Allocator, Learner, Step, Trajectory, step_size


class NStepSarsa(NamedTuple):
    episode: Trajectory
    n: int

    @classmethod
    def build(cls, memory: Allocator) -> "NStepSarsa":
        return cls(Trajectory.build(memory), memory.options["n"])

    def needs_next_action(self) -> bool:
        return True

    def update(self, learner: Learner, step: Step) -> None:
        self.episode.record(step)
        q, (states, actions, rewards) = learner.q, self.episode
        first = step.time + 1 - self.n  # the step whose n rewards are now known
        last = step.time if step.last else first  # at the end of an episode, the later steps get no more rewards
        for time in range(max(first, 0), last + 1):
            target = 0 if step.terminated else q.value(step.next_state, step.next_action)
            for later in range(step.time, time - 1, -1):
                target = rewards[later] + learner.discount * target
            state, action = states[time], actions[time]
            q.add(state, action, step_size(learner, state, action) * (target - q.value(state, action)))
