"""What the graph of possible moves alone can tell."""

from typing import NamedTuple

import numpy as np

from mdpkit import engine, progress
from mdpkit.kernels import graph as kernels
from mdpkit.kernels.table import INDEX, NONE, Array, Table, boundaries
from mdpkit.planning.subtables import chain_of, pick, select

SAMPLE = 256  # states, to judge their numbering by


class Components(NamedTuple):
    """Strongly connected components, numbered so that none leads to a later one."""

    label: Array  # of each state
    order: Array  # the states, by component


class EndComponents(NamedTuple):
    """Maximal sets of states in which a policy can stay, and visit them all, for ever."""

    label: Array  # of each state, from 0 up, or NONE
    rows: Array  # those that stay inside
    number: int


class Reach(NamedTuple):
    """The states that may reach some targets."""

    order: Array  # nearest first
    distance: Array  # the fewest moves from each state, or NONE

    @property
    def found(self) -> Array:
        return np.not_equal(self.distance, NONE)


def components(table: Table, limit: int = NONE) -> Components | None:
    """The strongly connected components, or nothing as soon as one proves larger than `limit`."""
    n = table.n_states
    label, order = np.full(n, NONE, INDEX), np.empty(n, INDEX)
    scratch = (np.empty(n, INDEX) for _ in range(4))
    count = engine.run(
        kernels.strong_components,
        table.starts[table.offsets],
        table.successors,
        limit,
        label,
        order,
        *scratch,
        work=table.size,
    )
    return Components(label - n, order) if count >= 0 else None


def all_components(table: Table) -> Components:
    found = components(table)
    assert found
    return found


def local_order(table: Table, policy: Array) -> Array | None:
    """An order in which neighbours are close, if a policy's moves show the states' own order to be shuffled."""
    states = np.arange(0, table.n_states, max(1, table.n_states // SAMPLE))
    states = states[policy[states] != NONE]
    starts = table.starts[policy[states]]
    middles = (starts + table.starts[policy[states] + 1].astype(int)) // 2
    # Moves to one common state, such as a restart, say nothing about the order.
    successors, firsts = np.unique(table.successors[middles], return_index=True)
    if len(firsts) < len(states) / 2 or np.median(abs(states[firsts] - successors)) < table.n_states / 8:
        return None
    corner = int(_breadth_first(table, 0, table.n_states)[0][-1])  # from there, the layers are thin
    return _breadth_first(table, corner, table.n_states)[0]


def moves_to_cover(table: Table, count: int) -> int:
    """How many moves it takes a state in the middle to have so many others within reach."""
    return _breadth_first(table, table.n_states // 2, count)[1]


def _breadth_first(table: Table, origin: int, count: int) -> tuple[Array, int]:
    order, seen = np.empty(count, INDEX), np.zeros(table.n_states, bool)
    return order, engine.run(kernels.search_forwards, table, origin, seen, order, work=table.size)


def absorbing(table: Table) -> Array:
    """Whether no action leaves each state."""
    result = np.empty(table.n_states, bool)
    engine.run_split(kernels.mark_absorbing, table.n_states, table, result, work=table.n_states)
    return result


def staying(table: Table, group: Array) -> Array:
    """Whether each row is sure to stay in the group of its state."""
    result = np.empty(len(table.rewards), bool)
    engine.run_split(kernels.stays_within, table.offsets, table, group.astype(INDEX), result, work=table.size)
    return result


def _arrivals(table: Table) -> tuple[Array, Array, Array]:
    """The graph backwards: where each state's arriving rows begin, those rows, and the state of every row."""
    counts, arrivals = np.zeros(table.n_states, INDEX), np.empty(len(table.successors), INDEX)
    engine.run(kernels.count_arrivals, table, counts, work=table.size)
    starts = boundaries(counts)
    engine.run(kernels.list_arrivals, table, starts.copy(), arrivals, work=table.size)
    return starts, arrivals, table.owners()


def _queue(marked: Array) -> tuple[Array, int]:
    """The marked states, with room for all the others."""
    queue, seeds = np.empty(len(marked), INDEX), np.flatnonzero(marked)
    queue[: len(seeds)] = seeds
    return queue, len(seeds)


def reach(table: Table, targets: Array) -> Reach:
    """Search backwards from the marked states."""
    order, seeds = _queue(targets)
    distance = np.where(targets, INDEX(0), INDEX(NONE))
    found = engine.run(kernels.search_backwards, *_arrivals(table), order, seeds, distance, work=table.size)
    return Reach(order[:found], distance)


def towards(table: Table, targets: Array, rows: Array | None = None) -> Array:
    """A policy of the given rows that may reach the targets from wherever that is possible; NONE elsewhere."""
    part = table if rows is None else select(table, rows)
    policy = np.full(table.n_states, NONE, INDEX)
    engine.run_split(kernels.steer, part.offsets, part, reach(part, targets).distance, policy, work=part.size)
    return policy if rows is None else pick(rows.astype(INDEX), policy, NONE)


def never_ending(table: Table, policy: Array) -> Array:
    """Whether the policy has no chance to end from each state."""
    return ~reach(chain_of(table, policy), table.terminal).found


def _pruned(table: Table, live: Array, spared: Array) -> Array:
    """The live rows, less those that risk a state which is not spared and has no live row that leaves it."""
    starts, arrivals, owners = _arrivals(table)
    leaving = live & ~staying(table, np.arange(table.n_states))
    exits = np.bincount(owners[leaving], minlength=table.n_states) + spared
    live = live.copy()
    engine.run(kernels.prune, starts, arrivals, owners, exits, live, *_queue(exits == 0), work=table.size)
    return live


def end_components(table: Table, rows: Array) -> EndComponents:
    """The maximal end components that the given rows make."""
    label, number = np.full(table.n_states, NONE, INDEX), 0
    while len(rows):
        progress.report(f"looking for cycles among {len(rows):,} actions")
        part = select(table, rows)
        component = all_components(part).label
        if (inside := staying(part, component)).all():
            names, label[~part.terminal] = np.unique(component[~part.terminal], return_inverse=True)
            number = len(names)
            break
        rows = rows[_pruned(part, inside, np.zeros(table.n_states, bool))]
    return EndComponents(label, rows, number)


def surely_reaching(table: Table, targets: Array) -> tuple[Array, Array]:
    """Whether some policy is sure to reach the targets from each state, and the rows that keep that so."""
    rows = np.arange(len(table.rewards), dtype=INDEX)
    while True:
        part = select(table, rows)
        found = reach(part, targets).found
        if found.all() or (safe := staying(part, found) & found[part.owners()]).all():
            return found, rows
        rows = rows[_pruned(part, safe, targets)]
