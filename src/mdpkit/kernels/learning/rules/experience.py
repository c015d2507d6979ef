"""A model learned from counts, for the rules that plan."""

from typing import NamedTuple

from mdpkit.kernels.learning.rules.common import Step, Supplies
from mdpkit.kernels.learning.rules.q_learning import best_ahead
from mdpkit.kernels.learning.values import Values
from mdpkit.kernels.table import Array, Number

OUTCOMES, PAIRS = range(2)


class Experience(NamedTuple):
    """Each distinct outcome seen, numbered from 1, with its count and mean reward. Lists are linked, and end at 0."""

    sizes: Array  # how many OUTCOMES and PAIRS
    pairs: Array  # the rows that have been tried
    newest_of: Array  # for each row, the head of the list of its outcomes
    newest_into: Array  # for each state, the head of the list of outcomes that lead to it
    older_of: Array  # this and the rest have an item for each outcome
    older_into: Array
    rows: Array
    states: Array
    next_states: Array
    ends: Array
    counts: Array
    rewards: Array

    @classmethod
    def build(cls, supplies: Supplies) -> "Experience":
        n_rows, n_states, indices = supplies.n_rows, supplies.n_states, supplies.indices
        sizes = indices("model_sizes", 2, below=2**31)
        room = int(sizes[OUTCOMES]) + supplies.coming + 1
        return cls(
            sizes,
            indices("model_pairs", int(sizes[PAIRS]) + supplies.coming, below=n_rows),
            indices("model_newest_of", n_rows, below=room),
            indices("model_newest_into", n_states, below=room),
            indices("model_older_of", room, below=room),
            indices("model_older_into", room, below=room),
            indices("model_rows", room, below=n_rows),
            indices("model_states", room, below=n_states),
            indices("model_next_states", room, below=n_states),
            indices("model_ends", room, below=2),
            supplies.numbers("model_counts", room),
            supplies.numbers("model_rewards", room),
        )

    def note(self, row: int, step: Step) -> None:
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

    def recall(self, q: Values, outcome: int) -> Step:
        """An outcome as a transition."""
        state = self.states[outcome]
        action = self.rows[outcome] - q.row(state, 0)
        return Step(
            0, state, action, self.rewards[outcome], self.next_states[outcome], 0, self.ends[outcome] != 0, False
        )

    def expected_target(self, q: Values, row: int, discount: Number) -> Number:
        total, outcome = 0, self.newest_of[row]
        while outcome:
            step = self.recall(q, outcome)
            total += self.counts[outcome] * (step.reward + discount * best_ahead(q, step))
            outcome = self.older_of[outcome]
        return total / q.visits[row]
