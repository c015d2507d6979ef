"""Merges each end component into one state, and carries an answer back."""

from dataclasses import dataclass

import numpy as np

from mdpkit.kernels.table import INDEX, NONE, Array, Table, boundaries
from mdpkit.planning import graph
from mdpkit.planning.graph import EndComponents
from mdpkit.planning.problem import Answer, Problem
from mdpkit.planning.subtables import pick, rebuild


@dataclass(frozen=True)
class Reduction:
    """A problem in which moving inside an end component is free, so that only its ways out remain."""

    original: Table
    ends: EndComponents
    problem: Problem
    node: Array  # the merged state of each state
    rows: Array  # the original of each row; NONE for "stay"

    def carry(self, values: Array | None) -> Array | None:
        """Values of the original states as a guess at those of the merged ones."""
        if values is None:
            return None
        guess = self.problem.zeros()
        guess[self.node] = values
        return np.where(self.problem.table.terminal, 0.0, guess)

    def lift(self, answer: Answer, staying: Array | None = None) -> Answer:
        """The answer on the original states. Those that stay in their component take their rows from `staying`."""
        table, inside = self.original, self.ends.label != NONE
        policy = pick(self.rows, answer.policy, NONE)[self.node]
        if inside.any():
            owners = table.owners()
            if staying is None:
                staying = np.full(table.n_states, NONE, INDEX)
                staying[owners[self.ends.rows[::-1]]] = self.ends.rows[::-1]
            leaves = inside & (policy != NONE)
            door = leaves & (pick(owners, policy, NONE) == np.arange(table.n_states))
            if (walks := leaves & ~door).any():
                policy[walks] = graph.towards(table, door, self.ends.rows)[walks]
            policy = np.where(inside & ~leaves, staying, policy)
        return Answer(answer.values[self.node], policy, answer.bound)


def reduce(problem: Problem, ends: EndComponents, stay: Array | None = None, allowed: Array | None = None) -> Reduction:
    """Merge the components, and keep only the allowed rows. `stay` is what each pays for staying in it for ever."""
    table, n = problem.table, problem.table.n_states
    if not ends.number and (allowed is None or allowed.all()):
        return Reduction(table, ends, problem, np.arange(n), np.arange(len(table.rewards), dtype=INDEX))
    members = np.flatnonzero(ends.label != NONE)
    leaders = members[np.unique(ends.label[members], return_index=True)[1]]
    kept = np.append(ends.label == NONE, True)  # the last is a new end state, for staying
    kept[leaders] = True
    node = boundaries(kept)[:-1]
    node[members] = node[leaders][ends.label[members]]

    allowed = np.ones(len(table.rewards), bool) if allowed is None else allowed.copy()
    allowed[ends.rows] = False
    stayers = leaders[: 0 if stay is None else None]
    sources = node[np.concatenate([stayers, table.owners()[allowed]])]
    order = np.argsort(sources, kind="stable")
    rows = np.concatenate([np.full(len(stayers), NONE), np.flatnonzero(allowed)]).astype(INDEX)[order]
    merged = rebuild(table, rows, boundaries(np.bincount(sources, minlength=int(node[-1]) + 1)), node)
    if stay is not None:
        rewards = merged.rewards.copy()
        rewards[rows == NONE] = stay[order[rows == NONE]]
        merged = merged.paying(rewards)
    return Reduction(table, ends, problem.on(merged), node[:-1], rows)
