"""Prioritized sweeping: expected updates on a learned model, first where they would change most."""

from typing import NamedTuple

from mdpkit.kernels.learning.rules.common import Learner, Step, Supplies
from mdpkit.kernels.learning.rules.experience import Experience
from mdpkit.kernels.learning.values import best
from mdpkit.kernels.table import Array, Number

SETTLED = 1e-9  # a value that changes by less than this share of itself is not passed on


class Queue(NamedTuple):
    """A binary heap of rows, greatest priority first."""

    heap: Array  # from position 1; position 0 holds the size
    places: Array  # of each row in the heap, or 0
    priorities: Array

    def raise_by(self, row: int, amount: Number) -> None:
        self.priorities[row] += amount
        place = self.places[row]
        if not place:
            self.heap[0] = place = self.heap[0] + 1
        while place > 1 and self.priorities[self.heap[place // 2]] < self.priorities[row]:
            self.put(self.heap[place // 2], place)
            place //= 2
        self.put(row, place)

    def pop(self) -> int:
        heap, priorities = self.heap, self.priorities
        top, sinking, place = int(heap[1]), heap[heap[0]], 1
        heap[0] -= 1
        while 2 * place <= heap[0]:
            child = 2 * place
            if child < heap[0] and priorities[heap[child + 1]] > priorities[heap[child]]:
                child += 1
            if priorities[heap[child]] <= priorities[sinking]:
                break
            self.put(heap[child], place)
            place = child
        self.put(sinking, place)
        self.places[top], priorities[top] = 0, 0
        return top

    def put(self, row: int, place: int) -> None:
        self.heap[place], self.places[row] = row, place


class PrioritizedSweeping(NamedTuple):
    model: Experience
    queue: Queue
    planning: int

    @classmethod
    def build(cls, supplies: Supplies) -> "PrioritizedSweeping":
        heap, places = supplies.indices("heap", supplies.n_rows + 1), supplies.indices("places", supplies.n_rows)
        queue = Queue(heap, places, supplies.numbers("priorities", supplies.n_rows, saved=False))
        return cls(Experience.build(supplies), queue, supplies.options["planning"])

    def looks_ahead(self) -> bool:
        return False

    def update(self, learner: Learner, step: Step) -> None:
        row = learner.q.row(step.state, step.action)
        self.model.note(row, step)
        for done in range(self.planning + 1):
            self.back_up(learner, row)
            if done == self.planning or not self.queue.heap[0]:
                break
            row = self.queue.pop()

    def back_up(self, learner: Learner, row: int) -> None:
        """Update a row, and queue the rows that lead to its state by how much that moves their targets."""
        q, model = learner.q, self.model
        state = model.states[model.newest_of[row]]
        before = best(q, state)[0]
        q.weights[row] = model.expected_target(q, row, learner.discount)
        change = abs(best(q, state)[0] - before)
        outcome = model.newest_into[state] if change > SETTLED * abs(before) else 0
        while outcome:
            source = model.rows[outcome]
            self.queue.raise_by(source, learner.discount * change * model.counts[outcome] / q.visits[source])
            outcome = model.older_into[outcome]
