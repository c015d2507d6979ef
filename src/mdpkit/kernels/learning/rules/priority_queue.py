"""The queue of prioritized sweeping."""

from typing import NamedTuple

from mdpkit.kernels.table import Array, Number


class PriorityQueue(NamedTuple):
    """A binary heap of rows, greatest priority first."""

    heap: Array  # from position 1; position 0 holds the size
    places: Array  # of each row in the heap, or 0
    priorities: Array

    def raise_priority(self, row: int, amount: Number) -> None:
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
        top, last, place = int(heap[1]), heap[heap[0]], 1
        heap[0] -= 1
        while 2 * place <= heap[0]:
            child = 2 * place
            if child < heap[0] and priorities[heap[child + 1]] > priorities[heap[child]]:
                child += 1
            if priorities[heap[child]] <= priorities[last]:
                break
            self.put(heap[child], place)
            place = child
        self.put(last, place)
        self.places[top], priorities[top] = 0, 0
        return top

    def put(self, row: int, place: int) -> None:
        self.heap[place], self.places[row] = row, place
