"""Passes over the graph of possible moves. None of them recurses."""

from typing import NamedTuple

from mdpkit.kernels.primitives import onwards, prefetch
from mdpkit.kernels.table import NONE, Array, Number, Table

FANOUT = 16  # successors whose own successors are fetched ahead


class Arrivals(NamedTuple):
    """The graph backwards."""

    starts: Array  # the rows that may lead to state s are rows[starts[s]:starts[s + 1]]
    rows: Array
    sources: Array  # the state of each row of the table
    loops: Array  # and whether the row is sure to stay there


def list_arrivals(table: Table, arrivals: Arrivals) -> None:
    """A counting sort of the entries by successor. `arrivals.starts` begins as zeros."""
    starts, rows, sources, loops = arrivals
    for entry in range(len(table.successors)):
        starts[table.successors[entry]] += 1
    for state in range(1, len(starts)):
        starts[state] += starts[state - 1]
    for state in onwards(0, len(starts) - 1):
        for row in range(table.offsets[state], table.offsets[state + 1]):
            stays = True
            for entry in range(table.starts[row], table.starts[row + 1]):
                starts[table.successors[entry]] -= 1
                rows[starts[table.successors[entry]]] = row
                stays &= table.successors[entry] == state
            sources[row], loops[row] = state, stays


def search_backwards(arrivals: Arrivals, live: Array, order: Array, found: int, distance: Array) -> int:
    """Breadth first over the live rows from the `found` states of `order`, to which it appends. Gives their number."""
    head = 0
    while head < found < len(order):
        _prefetch_arrivals(arrivals, order, head, found)
        state, head = order[head], head + 1
        for arrival in range(arrivals.starts[state], arrivals.starts[state + 1]):
            row = arrivals.rows[arrival]
            source = arrivals.sources[row]
            if distance[source] == NONE and live[row]:
                distance[source], order[found] = distance[state] + 1, source
                found += 1
    return found


def _prefetch_arrivals(arrivals: Arrivals, queue: Array, head: int, end: int) -> None:
    """Each address comes from the one before, so ask for them in stages."""
    if head + 12 < end:
        prefetch(arrivals.starts, queue[head + 12])
        prefetch(arrivals.rows, arrivals.starts[queue[head + 8]])
        for arrival in range(arrivals.starts[queue[head + 4]], arrivals.starts[queue[head + 4] + 1]):
            prefetch(arrivals.sources, arrivals.rows[arrival])


def prune(table: Table, arrivals: Arrivals, live: Array, left: Array, dead: Array) -> int:
    """Strike out the live rows that may lead to a dead state, and count them.

    A state dies when it has no live row `left` apart from loops. That count begins at 1 if it is spared, or else at 0.
    """
    count = struck = head = 0
    for row in range(len(live)):
        left[arrivals.sources[row]] += live[row] & (not arrivals.loops[row])
    for state in range(len(left)):
        dead[count] = state
        count += left[state] == 0
    if 2 * count > len(left):  # so it is quicker to start from the live rows than from the dead states
        head = count
        for row in range(len(live)):
            if live[row] and not arrivals.loops[row] and _risks_death(table, row, left):
                count, struck = _strike(arrivals, row, live, left, dead, count), struck + 1
    while head < count:
        _prefetch_arrivals(arrivals, dead, head, count)
        state, head = dead[head], head + 1
        for arrival in range(arrivals.starts[state], arrivals.starts[state + 1]):
            row = arrivals.rows[arrival]
            if live[row] and not arrivals.loops[row]:
                count, struck = _strike(arrivals, row, live, left, dead, count), struck + 1
    return struck


def _risks_death(table: Table, row: int, left: Array) -> bool:
    risky = False
    for entry in range(table.starts[row], table.starts[row + 1]):
        risky |= left[table.successors[entry]] == 0
    return risky


def _strike(arrivals: Arrivals, row: int, live: Array, left: Array, dead: Array, count: int) -> int:
    """Strike out a row. If that was its state's last, the state joins the `count` dead. Gives their number."""
    live[row], owner = False, arrivals.sources[row]
    left[owner] -= 1
    if left[owner] == 0:
        dead[count], count = owner, count + 1
    return count


def search_forwards(table: Table, origin: int, seen: Array, order: Array) -> int:
    """Fill `order` breadth first from `origin`, going on from any other state when those run out. Counts the layers."""
    found, spare, layers, layer_end = 0, 0, 0, 0
    for head in range(len(order)):
        if head == found:
            while head and seen[spare]:
                spare += 1
            order[found] = spare if head else origin
            seen[order[found]] = True
            found += 1
        if head == layer_end:
            layers, layer_end = layers + 1, found
        state = order[head]
        for entry in range(table.starts[table.offsets[state]], table.starts[table.offsets[state + 1]]):
            if found == len(order):
                return layers
            if not seen[table.successors[entry]]:
                order[found], seen[table.successors[entry]] = table.successors[entry], True
                found += 1
    return layers


def steer(first: int, last: int, table: Table, live: Array, distance: Array, policy: Array) -> None:
    """Among each state's live rows that may shorten its distance, pick the one with the least expected distance."""
    for state in onwards(first, last):
        if distance[state] == NONE:
            continue
        least: Number = -1
        for row in range(table.offsets[state], table.offsets[state + 1]):
            if live[row]:
                expected, closer = 0, False
                for entry in range(table.starts[row], table.starts[row + 1]):
                    expected += table.probabilities[entry] * distance[table.successors[entry]]
                    closer |= distance[table.successors[entry]] < distance[state]
                if closer and (least < 0 or expected < least):
                    least, policy[state] = expected, row


def stays_within(first: int, last: int, table: Table, group: Array, result: Array) -> None:
    """Whether every successor of each row is in the group of the row's state."""
    for state in onwards(first, last):
        for row in range(table.offsets[state], table.offsets[state + 1]):
            inside = True
            for entry in range(table.starts[row], table.starts[row + 1]):
                inside &= group[table.successors[entry]] == group[state]
            result[row] = inside


class Search(NamedTuple):
    """The stacks of a depth-first search."""

    path: Array  # the states being searched from
    cursors: Array  # and the next entry of each
    roots: Array  # the place of the first state of each component that is still open
    finished: Array  # the states of open components that have been searched


def strong_components(
    starts: Array,
    successors: Array,
    origins: Array,
    limit: int,
    search: Search,
    label: Array,
    order: Array,
    bounds: Array,
) -> int:
    """Gabow's path-based search, from each origin in turn. No component leads to a later one; each is in postorder.

    Gives their number, or -1 on meeting one with more than `limit` states. `label` starts as NONE. While a state's
    component is open it holds the state's place among the open ones, and then the component plus the number of states.
    """
    path, cursors, roots, finished = search
    n_states = len(label)
    count = listed = n_open = n_roots = n_finished = bounds[0] = 0
    for origin in origins:
        state, depth = origin if label[origin] == NONE else NONE, -1
        while state != NONE or depth >= 0:
            if state != NONE:
                depth += 1
                path[depth], cursors[depth], label[state], roots[n_roots] = state, starts[state], n_open, n_open
                n_open, n_roots = n_open + 1, n_roots + 1
                for entry in range(starts[state], min(starts[state + 1] + 0, starts[state] + FANOUT)):
                    if label[successors[entry]] == NONE:
                        prefetch(successors, starts[successors[entry]])
            here, state = path[depth], NONE
            for entry in range(cursors[depth], starts[here + 1]):
                place = label[successors[entry]]
                if place == NONE:
                    state, cursors[depth] = successors[entry], entry + 1
                    break
                while roots[n_roots - 1] > place:
                    n_roots -= 1
            size = n_open - roots[n_roots - 1]
            if size > limit:
                return -1
            if state != NONE:
                continue
            finished[n_finished], n_finished, depth = here, n_finished + 1, depth - 1
            if roots[n_roots - 1] == label[here]:
                for place in onwards(n_finished - size, n_finished):
                    order[listed], label[finished[place]], listed = finished[place], n_states + count, listed + 1
                n_open, n_roots, n_finished, count = n_open - size, n_roots - 1, n_finished - size, count + 1
                bounds[count] = listed
    return count


def copy_rows(
    first: int, last: int, table: Table, rows: Array, node: Array, starts: Array, successors: Array, weights: Array
) -> None:
    """Copy the given rows, renaming each successor to its `node`. NONE stands for a sure move to the last node."""
    for position in onwards(first, last):
        target, row = starts[position] + 0, rows[position]
        if row == NONE:
            successors[target], weights[target] = node[len(node) - 1], 1
            continue
        for entry in range(table.starts[row], table.starts[row + 1]):
            successors[target], weights[target] = node[table.successors[entry]], table.probabilities[entry]
            target += 1


def copy_states(
    first: int,
    last: int,
    table: Table,
    states: Array,
    node: Array,
    values: Array,
    discount: Number,
    bases: Array,
    result: Table,
    rows: Array,
) -> None:
    """Copy some states, whose entries go from `bases` on, and list their rows. Leaving them pays the value reached."""
    for position in onwards(first, last):
        if position + 8 < last:
            prefetch(table.starts, table.offsets[states[position + 8]])
            prefetch(table.probabilities, table.starts[table.offsets[states[position + 4]]])
            prefetch(table.successors, table.starts[table.offsets[states[position + 4]]])
        target, copied = bases[position] + 0, result.offsets[position] + 0
        for row in range(table.offsets[states[position]], table.offsets[states[position] + 1]):
            outside = 0
            for entry in range(table.starts[row], table.starts[row + 1]):
                successor, chance = table.successors[entry], table.probabilities[entry]
                if node[successor] == len(states):
                    outside += chance * values[successor]
                result.successors[target], result.probabilities[target], target = node[successor], chance, target + 1
            result.rewards[copied], result.starts[copied + 1] = table.rewards[row] + discount * outside, target
            rows[copied], copied = row, copied + 1
