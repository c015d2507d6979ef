"""Gauss-Seidel sweeps in an order that the model's structure gives."""

from math import inf

from mdpkit.kernels.bellman import action_value, prefetch_row
from mdpkit.kernels.hints import any_order
from mdpkit.kernels.primitives import onwards, prefetch
from mdpkit.kernels.table import Array, Table


@any_order
def value_on_leaving(table: Table, discount: float, leak: float, values: Array, state: int) -> float:
    """The best value of repeating one action until the state changes; `leak` is 1 - discount."""
    best = -inf
    for row in range(table.offsets[state], table.offsets[state + 1]):
        expected, leaving = 0.0, 0.0
        for entry in range(table.starts[row], table.starts[row + 1]):
            chance = table.probabilities[entry] if table.successors[entry] != state else 0.0
            expected += chance * values[table.successors[entry]]
            leaving += chance
        if leak + leaving > 0:
            best = max(best, (table.rewards[row] + discount * expected) / (leak + discount * leaving))
    return best if best > -inf else 0.0


@any_order
def settle_components(
    table: Table,
    discount: float,
    leak: float,
    order: Array,
    label: Array,
    first: int,
    goal: float,
    sweeps: int,
    values: Array,
) -> int:
    """Solve the components in turn, from `order[first]`. Gives where one begins that `sweeps` would not settle."""
    n_states = len(order)
    while first < n_states:
        if first + 16 < n_states:
            _prefetch_ahead(table, order, first)
        last = first + 1
        while last < n_states and label[last] == label[first]:
            last += 1
        earlier = inf
        for done in range(sweeps):
            change = 0.0
            for position in range(first, last):
                state = order[position]
                value = value_on_leaving(table, discount, leak, values, state)
                change, values[state] = max(change, abs(value - values[state])), value
            if change <= goal or last == first + 1:
                break
            if done > 2 and change * min(change / earlier, 1.0) ** (sweeps - done - 1) > goal:
                return first
            earlier = change
        first = last
    return first


def _prefetch_ahead(table: Table, order: Array, position: int) -> None:
    """Each address on the way to a state's entries comes from the one before, so ask for them in stages."""
    prefetch(table.offsets, order[position + 16])
    prefetch(table.starts, table.offsets[order[position + 12]])
    prefetch(table.rewards, table.offsets[order[position + 12]])
    prefetch_row(table, table.offsets[order[position + 6]])


def renumber(table: Table, discount: float, leak: float, order: Array, rank: Array, result: Table) -> None:
    """Copy the states in `order`. Each row then repeats its action until the state changes, and holds the discount."""
    n_rows = n_entries = 0
    for position in range(len(order)):
        if position + 16 < len(order):
            _prefetch_ahead(table, order, position)
        state = order[position]
        for row in range(table.offsets[state], table.offsets[state + 1]):
            first, leaving = n_entries, leak
            for entry in range(table.starts[row], table.starts[row + 1]):
                weight, moves = discount * table.probabilities[entry], table.successors[entry] != state
                result.successors[n_entries], result.probabilities[n_entries] = rank[table.successors[entry]], weight
                n_entries, leaving = n_entries + moves, leaving + weight * moves
            if leaving > 0:
                for entry in range(first, n_entries):
                    result.probabilities[entry] /= leaving
                result.rewards[n_rows], result.starts[n_rows + 1] = table.rewards[row] / leaving, n_entries
                n_rows += 1
        result.offsets[position + 1] = n_rows


@any_order
def sweep_wave(
    table: Table, layers: Array, changes: Array, wave: Array, goal: float, budget: int, values: Array
) -> int:
    """Sweep the layers `wave[0]:wave[1]`, whose front moves on by a layer each sweep and whose tail drops the calm.

    A layer is skipped while neither it nor a neighbour changes by more than `goal`: `changes[k + 1]` is the last change
    in layer k. Counts the sweeps in `wave[2]`, stops after about `budget` backups, and gives their number.
    """
    n_layers, done = len(layers) - 1, 0
    while wave[0] < n_layers and done < budget:
        if wave[1] < n_layers:
            wave[1] += 1
            changes[wave[1]] = inf
        tail = wave[1]
        for layer in range(wave[0], wave[1]):
            done += 1
            if max(changes[layer], changes[layer + 1], changes[layer + 2]) > goal:
                changes[layer + 1] = _sweep_layer(table, layers[layer], layers[layer + 1], values)
                done += layers[layer + 1] - layers[layer]
                tail = min(tail, max(layer - 1, 0)) if changes[layer + 1] > goal else tail
        wave[0], wave[2] = tail, wave[2] + 1
    return done


@any_order
def _sweep_layer(table: Table, first: int, last: int, values: Array) -> float:
    change = 0.0
    for state in onwards(first, last):
        if table.offsets[state] < table.offsets[state + 1]:
            best = -inf
            for row in range(table.offsets[state], table.offsets[state + 1]):
                best = max(best, action_value(table, 1.0, values, row))
            change, values[state] = max(change, abs(best - values[state])), best
    return change
