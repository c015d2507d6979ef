"""Reachability and strongly connected components. A set of states or of rows is an array of booleans."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from mdpkit import engine
from mdpkit.graphs.subtables import isolate
from mdpkit.kernels import graph as kernels
from mdpkit.kernels.table import INDEX, NONE, Array, Table, frozen, spans

SAMPLE = 256  # states, to judge their numbering by
LIKELY = 0.5  # a row has at most one move with a greater chance


class Components(NamedTuple):
    """Strongly connected components, numbered so that none leads to a later one."""

    label: Array  # of each state
    order: Array  # the states, by component
    bounds: Array  # component k is order[bounds[k]:bounds[k + 1]]


class Reach(NamedTuple):
    """The states that may reach some targets."""

    order: Array  # nearest first
    distance: Array  # the fewest moves from each state, or NONE

    @property
    def found(self) -> Array:
        return np.not_equal(self.distance, NONE)


class Renumbered(NamedTuple):
    """A copy whose states come in another order."""

    order: Array  # the original of each state
    rows: Array  # and of each row
    graph: "Graph"


class Graph:
    """The possible moves of a table. What one search has found out serves the next."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.known_components: Components | None = None
        self.last_copy: Renumbered | None = None

    def all_rows(self) -> Array:
        return np.ones(len(self.table.rewards), bool)

    @cached_property
    def arrivals(self) -> kernels.Arrivals:
        table, n_rows = self.table, len(self.table.rewards)
        lists = np.zeros(table.n_states + 1, INDEX), np.empty(len(table.successors), INDEX)
        arrivals = kernels.Arrivals(*lists, np.empty(n_rows, INDEX), np.empty(n_rows, bool))
        engine.run(kernels.list_arrivals, table, arrivals, work=2 * table.size)
        return arrivals

    def rows_into(self, states: Array) -> Array:
        """The rows that may lead to some states, some of them several times."""
        return np.asarray(self.arrivals.rows[spans(self.arrivals.starts, np.flatnonzero(states))])

    def reach(self, targets: Array, live: Array | None = None) -> Reach:
        """Search backwards from the targets, over the live rows."""
        order, seeds = np.empty(len(targets), INDEX), np.flatnonzero(targets)
        distance = np.full(len(targets), NONE, INDEX)
        order[: len(seeds)], distance[seeds] = seeds, 0
        arguments = self.arrivals, self.all_rows() if live is None else live, order, len(seeds), distance
        return Reach(order[: engine.run(kernels.search_backwards, *arguments, work=self.table.size)], distance)

    def towards(self, reach: Reach, live: Array | None = None) -> Array:
        """A policy of live rows that may reach the targets from wherever that is possible; NONE elsewhere."""
        table, policy = self.table, np.full(self.table.n_states, NONE, INDEX)
        live = self.all_rows() if live is None else live
        engine.run_split(kernels.steer, table.offsets, table, live, reach.distance, policy, work=table.size)
        return policy

    def prune(self, live: Array, spared: Array, loops_count: bool = False) -> int:
        """Strike out of `live` the rows that risk a dead state, which has no live row and is not spared. Counts them.

        Unless `loops_count`, a row that only stays in place keeps no state alive.
        """
        arrivals = self.arrivals._replace(loops=np.zeros_like(live)) if loops_count else self.arrivals
        left, dead = spared.astype(INDEX), np.empty(len(spared), INDEX)
        return engine.run(kernels.prune, self.table, arrivals, live, left, dead, work=self.table.size)

    def surely_reach(self, targets: Array, live: Array, first: Reach | None = None) -> Reach:
        """Where some policy is sure to reach the targets. Strikes out of `live` the rows that would put that at risk.

        `first` is the plain search for the same targets and rows, if that has been made.
        """
        reach, pruned = first, False
        live &= ~self.arrivals.loops
        while not reach or len(reach.order) < len(targets):
            if reach:
                count = np.count_nonzero(live)
                live &= reach.found.take(self.arrivals.sources)
                if pruned and count == np.count_nonzero(live):
                    break
            self.prune(live, targets)
            reach, pruned = self.reach(targets, live), True
        return reach

    def components_up_to(self, limit: int) -> Components | None:
        """The components; or nothing, if they are not known yet and one of them proves larger than `limit`."""
        if not self.known_components:
            # Starting where the moves lead keeps the search shallow, and its reads of memory close together.
            n, backwards = self.table.n_states, np.sign(self._sampled_moves()).sum() > 0
            origins = np.arange(n - 1, -1, -1, dtype=INDEX) if backwards else np.arange(n, dtype=INDEX)
            self.known_components = self._depth_first(self.table.successors, origins, limit)
        return self.known_components

    def _depth_first(self, successors: Array, origins: Array, limit: int) -> Components | None:
        table, n = self.table, self.table.n_states
        label, order, bounds = np.full(n, NONE, INDEX), np.empty(n, INDEX), np.empty(n + 1, INDEX)
        search = kernels.Search._make(np.empty(n, INDEX) for _ in range(4))
        arguments = table.starts.take(table.offsets), frozen(successors), origins, limit, search, label, order, bounds
        if (count := engine.run(kernels.strong_components, *arguments, work=2 * table.size)) < 0:
            return None
        label -= n
        return Components(label, order, bounds[: count + 1])

    @property
    def components(self) -> Components:
        found = self.components_up_to(NONE)
        assert found
        return found

    @cached_property
    def likely_order(self) -> Array:
        """The states by component, each after its likely successors where cycles allow.

        A sweep in this order reads an old value only through an unlikely move, which passes on little of its error.
        """
        table, order = self.table, self.components.order
        # An unlikely move is sent to the first origin, which has been seen already, so the search never follows it.
        found = self._depth_first(np.where(table.probabilities > LIKELY, table.successors, order[0]), order, NONE)
        assert found
        return found.order

    @cached_property
    def inner_rows(self) -> Array:
        """Whether each row is sure to stay in the component of its state."""
        return self.staying(self.components.label)

    def staying(self, group: Array) -> Array:
        """Whether each row is sure to stay in the group of its state."""
        table, result = self.table, np.empty(len(self.table.rewards), bool)
        engine.run_split(kernels.stays_within, table.offsets, table, group, result, work=table.size)
        return result

    def closed_components(self) -> Array:
        """Whether no row leaves the component of each state."""
        label, left = self.components.label, np.zeros(self.table.n_states, bool)
        left[label[self.table.owners()[~self.inner_rows]]] = True
        return np.asarray(~left[label])

    def all_may_end(self) -> bool:
        """Whether every state has a way to a terminal one."""
        if self.known_components:
            return bool(np.array_equal(self.closed_components(), self.table.terminal))
        return len(self.reach(self.table.terminal).order) == self.table.n_states

    def renumbered(self, order: Array) -> Renumbered:
        """A copy with all the states, in this order."""
        if not self.last_copy or self.last_copy.order is not order:
            self.last_copy = None  # frees its memory first
            table, rows = isolate(self.table, order, np.zeros(len(order)), 1.0)
            self.last_copy = Renumbered(order, rows, Graph(table))
        return self.last_copy

    def local_order(self) -> Array | None:
        """An order in which neighbours are close: the last that served, or a new one if the states seem shuffled."""
        if self.last_copy:
            return self.last_copy.order
        moves = self._sampled_moves()
        shuffled = len(moves) >= SAMPLE / 4 and np.median(abs(moves)) >= self.table.n_states / 8
        return self.thin_layers() if shuffled else None

    def thin_layers(self) -> Array:
        """All the states, breadth first from a far corner."""
        corner = int(self._breadth_first(0, self.table.n_states)[0][-1])
        return self._breadth_first(corner, self.table.n_states)[0]

    def moves_to_cover(self, count: int) -> int:
        """How many moves it takes a state in the middle to have so many others within reach."""
        return self._breadth_first(self.table.n_states // 2, count)[1]

    def _sampled_moves(self) -> Array:
        """How far some moves go in the numbering. Those to one common state, such as a restart, count once."""
        table = self.table
        entries = np.arange(0, len(table.successors), len(table.successors) // SAMPLE | 1, dtype=INDEX)
        successors, firsts = np.unique(table.successors[entries], return_index=True)
        rows = np.searchsorted(table.starts, entries[firsts], side="right") - 1
        return np.asarray(successors - (np.searchsorted(table.offsets, rows.astype(INDEX), side="right") - 1))

    def _breadth_first(self, origin: int, count: int) -> tuple[Array, int]:
        order, seen = np.empty(count, INDEX), np.zeros(self.table.n_states, bool)
        return order, engine.run(kernels.search_forwards, self.table, origin, seen, order, work=self.table.size)
