"""Passes over the graph of possible moves. None of them recurses."""

from mdpkit.kernels.primitives import prefetch
from mdpkit.kernels.table import NONE, Array, Number, Table

FANOUT = 16  # successors whose own successors are fetched ahead


def count_arrivals(table: Table, counts: Array) -> None:
    for entry in range(len(table.successors)):
        counts[table.successors[entry]] += 1


def list_arrivals(table: Table, cursors: Array, arrivals: Array) -> None:
    """Group the rows by the states that they may lead to."""
    for row in range(len(table.rewards)):
        for entry in range(table.starts[row], table.starts[row + 1]):
            successor = table.successors[entry]
            arrivals[cursors[successor]] = row
            cursors[successor] += 1


def search_backwards(starts: Array, arrivals: Array, owners: Array, order: Array, seeds: int, distance: Array) -> int:
    """Breadth first from the first `seeds` states of `order`, to which it appends; gives the number found."""
    head, found = 0, seeds
    while head < found:
        state = order[head]
        head += 1
        for arrival in range(starts[state], starts[state + 1]):
            source = owners[arrivals[arrival]]
            if distance[source] == NONE:
                distance[source] = distance[state] + 1
                order[found] = source
                found += 1
    return found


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


def steer(first: int, last: int, table: Table, distance: Array, policy: Array) -> None:
    """Among each state's rows that may shorten its distance, pick the one with the least expected distance."""
    for state in range(first, last):
        least: Number = -1
        for row in range(table.offsets[state], table.offsets[state + 1]):
            expected, closer = 0, False
            for entry in range(table.starts[row], table.starts[row + 1]):
                expected += table.probabilities[entry] * distance[table.successors[entry]]
                closer |= distance[table.successors[entry]] < distance[state]
            if closer and distance[state] != NONE and (least < 0 or expected < least):
                least, policy[state] = expected, row


def stays_within(first: int, last: int, table: Table, group: Array, result: Array) -> None:
    """Whether every successor of each row is in the group of the row's state."""
    for state in range(first, last):
        for row in range(table.offsets[state], table.offsets[state + 1]):
            inside = True
            for entry in range(table.starts[row], table.starts[row + 1]):
                inside &= group[table.successors[entry]] == group[state]
            result[row] = inside


def mark_absorbing(first: int, last: int, table: Table, result: Array) -> None:
    """Whether no action leaves each state."""
    for state in range(first, last):
        entry, end = table.starts[table.offsets[state]] + 0, table.starts[table.offsets[state + 1]]
        while entry < end and table.successors[entry] == state:
            entry += 1
        result[state] = entry == end


def prune(starts: Array, arrivals: Array, owners: Array, exits: Array, live: Array, dead: Array, count: int) -> None:
    """Strike out the rows that may lead from other states to the first `count` states of `dead`.

    A state dies in turn when its number of `exits` falls to 0.
    """
    head = 0
    while head < count:
        state = dead[head]
        head += 1
        for arrival in range(starts[state], starts[state + 1]):
            row = arrivals[arrival]
            if live[row] and owners[row] != state:
                live[row] = False
                exits[owners[row]] -= 1
                if exits[owners[row]] == 0:
                    dead[count] = owners[row]
                    count += 1


def strong_components(
    starts: Array,
    successors: Array,
    limit: int,
    component: Array,
    order: Array,
    stack: Array,
    roots: Array,
    path: Array,
    cursors: Array,
) -> int:
    """Gabow's path-based search. Numbers the components so that none leads to a later one, and lists their states.

    Gives their number, or -1 on meeting one with more than `limit` states. `component` starts as NONE; while a state
    is on the stack it holds its place there, and afterwards its component plus the number of states.
    """
    n_states = len(component)
    count = listed = height = n_roots = 0
    for origin in range(n_states):
        state = origin if component[origin] == NONE else NONE
        depth = -1
        while state != NONE or depth >= 0:
            if state != NONE:
                depth += 1
                path[depth], cursors[depth] = state, starts[state]
                for entry in range(starts[state], min(starts[state + 1] + 0, starts[state] + FANOUT)):
                    if component[successors[entry]] == NONE:
                        prefetch(successors, starts[successors[entry]])
                stack[height], component[state], roots[n_roots] = state, height, height
                height += 1
                n_roots += 1
            here, state = path[depth], NONE
            for entry in range(cursors[depth], starts[here + 1]):
                place = component[successors[entry]]
                if place == NONE:
                    state, cursors[depth] = successors[entry], entry + 1
                    break
                while roots[n_roots - 1] > place:
                    n_roots -= 1
            if height - roots[n_roots - 1] > limit:
                return -1
            if state != NONE:
                continue
            depth -= 1
            if roots[n_roots - 1] == component[here]:
                n_roots -= 1
                while height > roots[n_roots]:
                    height -= 1
                    order[listed], component[stack[height]] = stack[height], n_states + count
                    listed += 1
                count += 1
    return count


def copy_rows(
    first: int, last: int, table: Table, rows: Array, node: Array, starts: Array, successors: Array, weights: Array
) -> None:
    """Copy the given rows, renaming each successor to its `node`. NONE stands for a sure move to the last node."""
    for position in range(first, last):
        target, row = starts[position] + 0, rows[position]
        if row == NONE:
            successors[target], weights[target] = node[len(node) - 1], 1
            continue
        for entry in range(table.starts[row], table.starts[row + 1]):
            successors[target], weights[target] = node[table.successors[entry]], table.probabilities[entry]
            target += 1
