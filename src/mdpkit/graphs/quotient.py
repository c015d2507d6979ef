"""Merges each end component into one state, and carries values and policies back."""

from typing import NamedTuple

import numpy as np

from mdpkit.graphs.end_components import EndComponents, owners_of
from mdpkit.graphs.graph import Graph
from mdpkit.graphs.subtables import rebuild
from mdpkit.kernels.table import INDEX, NONE, Array, Table, boundaries, pick, spans


class Quotient(NamedTuple):
    """A table in which moving inside an end component is free, so that only its ways out remain."""

    original: Graph
    ends: EndComponents
    table: Table
    node: Array | None = None  # the merged state of each state, unless they keep their numbers
    rows: Array | None = None  # likewise the original of each row; NONE for "stay"

    def spread(self, numbers: Array) -> Array:
        """A number for each original state, from those of the merged ones."""
        return numbers[: len(self.ends.label)] if self.node is None else numbers[self.node]

    def carry(self, values: Array | None) -> Array | None:
        """Values of the original states as a guess at those of the merged ones."""
        if values is None:
            return None
        guess = np.zeros(self.table.n_states)
        guess[slice(len(values)) if self.node is None else self.node] = values
        return np.where(self.table.terminal, 0.0, guess)

    def lift(self, merged: Array, staying: Array | None = None) -> Array:
        """A policy for the original states. Those that stay in their component take their rows from `staying`."""
        policy = self.spread(merged if self.rows is None else pick(self.rows, merged, NONE))
        if self.node is None:
            return policy if staying is None else np.where(np.isin(policy, self.ends.rows), staying, policy)
        graph, inside = self.original, self.ends.label != NONE
        if staying is None:
            states, counts = owners_of(graph.table, self.ends.rows)
            staying = np.full(len(policy), NONE, INDEX)
            staying[states] = self.ends.rows[boundaries(counts)[:-1]]
        leaves = inside & (policy != NONE)
        exits = leaves & (graph.table.offsets[:-1] <= policy) & (policy < graph.table.offsets[1:])
        if (walks := leaves & ~exits).any():
            live = np.zeros(len(graph.table.rewards), bool)
            live[self.ends.rows] = True
            policy[walks] = graph.towards(graph.reach(exits, live), live)[walks]
        return np.where(inside & ~leaves, staying, policy)


def quotient(
    graph: Graph, table: Table, ends: EndComponents, stay: Array | None = None, allowed: Array | None = None
) -> Quotient:
    """Merge the components, and keep only the allowed rows. `stay` is what each pays for staying in it for ever."""
    if not ends.number and (allowed is None or allowed.all()):
        return Quotient(graph, ends, table)
    members = np.flatnonzero(ends.label != NONE)
    if len(members) == ends.number and stay is not None and allowed is None:
        return Quotient(graph, ends, _loops_as_exits(table, ends, stay))
    leaders = members[np.unique(ends.label[members], return_index=True)[1]]
    kept = np.append(ends.label == NONE, True)  # the last is a new end state, for staying
    kept[leaders] = True
    node = boundaries(kept)[:-1]
    node[members] = node[leaders][ends.label[members]]

    allowed = graph.all_rows() if allowed is None else allowed.copy()
    allowed[ends.rows] = False
    stayers = leaders[:0] if stay is None else leaders
    sources = node[np.concatenate([stayers, table.owners()[allowed]])]
    order = np.argsort(sources, kind="stable")
    rows = np.concatenate([np.full(len(stayers), NONE), np.flatnonzero(allowed)]).astype(INDEX)[order]
    merged = rebuild(table, rows, boundaries(np.bincount(sources, minlength=int(node[-1]) + 1)), node)
    if stay is not None:
        rewards = merged.rewards.copy()
        rewards[rows == NONE] = stay[order[rows == NONE]]
        merged = merged.paying(rewards)
    return Quotient(graph, ends, merged, node[:-1], rows)


def _loops_as_exits(table: Table, ends: EndComponents, stay: Array) -> Table:
    """Components of one state need no merging: their inner rows lead to a new end state, and most arrays are shared."""
    successors, rewards = table.successors.copy(), table.rewards
    if stay.any():
        rewards = rewards.copy()
        rewards[ends.rows] = stay[ends.label[table.owners()[ends.rows]]]
    successors[spans(table.starts, ends.rows)] = table.n_states
    return Table.of(np.append(table.offsets, table.offsets[-1]), table.starts, successors, table.probabilities, rewards)
