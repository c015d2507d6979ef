"""SARSA(λ) with accumulating traces: recent steps share each TD error (Sutton and Barto, section 12.7)."""

from typing import NamedTuple

from mdpkit.kernels.learning.rules.common import Allocator, Learner, Step, Trajectory, step_size
from mdpkit.kernels.table import Number


class SarsaLambda(NamedTuple):
    episode: Trajectory
    trace_decay: Number
    smallest_trace: Number = 0.01  # a visit whose trace has decayed below this is forgotten

    @classmethod
    def build(cls, memory: Allocator) -> "SarsaLambda":
        return cls(Trajectory.build(memory), memory.options["trace_decay"])

    def needs_next_action(self) -> bool:
        return True

    def update(self, learner: Learner, step: Step) -> None:
        self.episode.record(step)
        q = learner.q
        next_value = 0 if step.terminated else q.value(step.next_state, step.next_action)
        target = step.reward + learner.discount * next_value
        error = target - q.value(step.state, step.action)
        time, trace = step.time, 1
        while time >= 0 and trace >= self.smallest_trace:
            state, action = self.episode.states[time], self.episode.actions[time]
            q.add(state, action, step_size(learner, state, action) * error * trace)
            time, trace = time - 1, trace * learner.discount * self.trace_decay
