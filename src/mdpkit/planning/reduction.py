"""Merges each end component into one state, and carries an answer back."""

from dataclasses import dataclass

import numpy as np

from mdpkit.kernels.table import INDEX, NONE, Array, Table, boundaries, spans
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
    node: Array | None = None  # the merged state of each state, unless they keep their numbers
    rows: Array | None = None  # likewise the original of each row; NONE for "stay"

    def spread(self, numbers: Array) -> Array:
        """A number for each original state, from those of the merged ones."""
        return numbers[: self.original.n_states] if self.node is None else numbers[self.node]

    def carry(self, values: Array | None) -> Array | None:
        """Values of the original states as a guess at those of the merged ones."""
        if values is None:
            return None
        guess = self.problem.zeros()
        guess[slice(len(values)) if self.node is None else self.node] = values
        return np.where(self.problem.table.terminal, 0.0, guess)

    def lift(self, answer: Answer, staying: Array | None = None) -> Answer:
        """The answer on the original states. Those that stay in their component take their rows from `staying`."""
        table, inside = self.original, self.ends.label != NONE
        policy = self.spread(answer.policy if self.rows is None else pick(self.rows, answer.policy, NONE))
        if self.node is None and staying is not None:
            policy = np.where(np.isin(policy, self.ends.rows), staying, policy)
        elif self.node is not None and inside.any():
            owners = table.owners()
            if staying is None:
                staying = np.full(table.n_states, NONE, INDEX)
                staying[owners[self.ends.rows[::-1]]] = self.ends.rows[::-1]
            leaves = inside & (policy != NONE)
            door = leaves & (pick(owners, policy, NONE) == np.arange(table.n_states))
            if (walks := leaves & ~door).any():
                policy[walks] = graph.towards(table, door, self.ends.rows)[walks]
            policy = np.where(inside & ~leaves, staying, policy)
        return Answer(self.spread(answer.values), policy, answer.bound)


def reduce(problem: Problem, ends: EndComponents, stay: Array | None = None, allowed: Array | None = None) -> Reduction:
    """Merge the components, and keep only the allowed rows. `stay` is what each pays for staying in it for ever."""
    table = problem.table
    if not ends.number and (allowed is None or allowed.all()):
        return Reduction(table, ends, problem)
    members = np.flatnonzero(ends.label != NONE)
    if len(members) == ends.number and stay is not None and allowed is None:
        return Reduction(table, ends, problem.on(_loops_as_exits(table, ends, stay)))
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


def _loops_as_exits(table: Table, ends: EndComponents, stay: Array) -> Table:
    """Components of one state need no merging: their inner rows lead to a new end state, and most arrays are shared."""
    successors, rewards = table.successors.copy(), table.rewards
    if stay.any():
        rewards = rewards.copy()
        rewards[ends.rows] = stay[ends.label[table.owners()[ends.rows]]]
    successors[spans(table.starts, ends.rows)] = table.n_states
    return Table.of(np.append(table.offsets, table.offsets[-1]), table.starts, successors, table.probabilities, rewards)
