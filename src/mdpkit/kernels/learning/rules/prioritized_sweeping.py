"""Prioritized sweeping: expected updates on a learned model, largest first (Sutton and Barto, section 8.4)."""

from typing import NamedTuple

from mdpkit.kernels.learning.rules.common import Allocator, Learner, Step
from mdpkit.kernels.learning.rules.learned_model import LearnedModel
from mdpkit.kernels.learning.rules.priority_queue import PriorityQueue
from mdpkit.kernels.learning.values import max_value

THRESHOLD = 1e-9  # a value that changes by less than this share of itself is not passed on


class PrioritizedSweeping(NamedTuple):
    model: LearnedModel
    queue: PriorityQueue
    planning: int

    @classmethod
    def build(cls, memory: Allocator) -> "PrioritizedSweeping":
        heap, places = memory.indices("heap", memory.n_rows + 1), memory.indices("places", memory.n_rows)
        queue = PriorityQueue(heap, places, memory.numbers("priorities", memory.n_rows, saved=False))
        return cls(LearnedModel.build(memory), queue, memory.options["planning"])

    def needs_next_action(self) -> bool:
        return False

    def update(self, learner: Learner, step: Step) -> None:
        row = learner.q.row(step.state, step.action)
        self.model.observe_step(row, step)
        for done in range(self.planning + 1):
            self.back_up(learner, row)
            if done == self.planning or not self.queue.heap[0]:
                break
            row = self.queue.pop()

    def back_up(self, learner: Learner, row: int) -> None:
        """Set a row to its expected target, and queue its state's predecessors by how much their targets moved."""
        q, model = learner.q, self.model
        state = model.states[model.newest_of[row]]
        before = max_value(q, state)

        total, outcome = 0, model.newest_of[row]
        while outcome:
            next_value = 0 if model.ends[outcome] else max_value(q, model.next_states[outcome])
            target = model.rewards[outcome] + learner.discount * next_value
            total += model.counts[outcome] * target
            outcome = model.older_of[outcome]
        q.weights[row] = total / q.visits[row]

        change = abs(max_value(q, state) - before)
        if change <= THRESHOLD * abs(before):
            return
        outcome = model.newest_into[state]
        while outcome:
            predecessor = model.rows[outcome]
            priority = learner.discount * change * model.counts[outcome] / q.visits[predecessor]
            self.queue.raise_priority(predecessor, priority)
            outcome = model.older_into[outcome]
