"""A model learned from counts, for the rules that plan."""

from typing import NamedTuple

from mdpkit.kernels.learning.rules.common import Allocator, Step
from mdpkit.kernels.learning.values import Values
from mdpkit.kernels.table import Array

OUTCOMES, PAIRS = range(2)


class LearnedModel(NamedTuple):
    """Each distinct outcome seen, numbered from 1, with its count and mean reward. Lists are linked, and end at 0."""

    sizes: Array  # how many OUTCOMES and PAIRS
    pairs: Array  # the rows that have been tried
    newest_of: Array  # for each row, the head of the list of its outcomes
    newest_into: Array  # for each state, the head of the list of outcomes that lead to it
    older_of: Array  # for each outcome, the next in the list of its row
    older_into: Array  # for each outcome, the next in the list of its next state
    rows: Array  # this and the rest have an item for each outcome
    states: Array
    next_states: Array
    ends: Array
    counts: Array
    rewards: Array

    @classmethod
    def build(cls, memory: Allocator) -> "LearnedModel":
        n_rows, n_states, indices = memory.n_rows, memory.n_states, memory.indices
        sizes = indices("model_sizes", 2, below=2**31)
        room = int(sizes[OUTCOMES]) + memory.coming + 1
        return cls(
            sizes,
            indices("model_pairs", int(sizes[PAIRS]) + memory.coming, below=n_rows),
            indices("model_newest_of", n_rows, below=room),
            indices("model_newest_into", n_states, below=room),
            indices("model_older_of", room, below=room),
            indices("model_older_into", room, below=room),
            indices("model_rows", room, below=n_rows),
            indices("model_states", room, below=n_states),
            indices("model_next_states", room, below=n_states),
            indices("model_ends", room, below=2),
            memory.numbers("model_counts", room),
            memory.numbers("model_rewards", room),
        )

    def observe_step(self, row: int, step: Step) -> None:
        outcome = self.newest_of[row]
        while outcome and (self.next_states[outcome] != step.next_state or self.ends[outcome] != step.terminated):
            outcome = self.older_of[outcome]
        if not outcome:
            outcome = self.add_outcome(row, step)
        self.counts[outcome] += 1
        self.rewards[outcome] += (step.reward - self.rewards[outcome]) / self.counts[outcome]

    def add_outcome(self, row: int, step: Step) -> int:
        self.sizes[OUTCOMES] += 1
        outcome = int(self.sizes[OUTCOMES])
        self.rows[outcome], self.states[outcome] = row, step.state
        self.next_states[outcome], self.ends[outcome] = step.next_state, step.terminated
        self.older_of[outcome], self.newest_of[row] = self.newest_of[row], outcome
        if not step.terminated:
            self.older_into[outcome], self.newest_into[step.next_state] = self.newest_into[step.next_state], outcome
        if not self.older_of[outcome]:
            self.pairs[self.sizes[PAIRS]] = row
            self.sizes[PAIRS] += 1
        return outcome

    def as_step(self, q: Values, outcome: int) -> Step:
        state = self.states[outcome]
        action = self.rows[outcome] - q.row(state, 0)
        return Step(
            0, state, action, self.rewards[outcome], self.next_states[outcome], 0, self.ends[outcome] != 0, False
        )
