"""Gauss-Seidel sweeps in an order that the model's structure gives."""

from math import inf
from typing import NamedTuple

from mdpkit.kernels.bellman import Leaving, Stored, prefetch_row, sweep
from mdpkit.kernels.hints import any_order
from mdpkit.kernels.pace import Pace, keeps_pace
from mdpkit.kernels.parts import takes_parts
from mdpkit.kernels.primitives import onwards, prefetch
from mdpkit.kernels.table import Array, Table

ULPS = 2e-15  # of a value: a smaller change is rounding


class Aim(NamedTuple):
    """When the sweeps of a component end."""

    goal: float  # a change that is small enough
    may_fall: bool  # whether only rises count
    pace: Pace


@takes_parts
@any_order
def settle_components(
    rows: Leaving,
    order: Array,
    bounds: Array,
    begin: int,
    aim: Aim,
    spare: int,
    values: Array,
    guess: Array,
    slow: Array,
) -> None:
    """Sweep the components `order[bounds[k]:bounds[k + 1]]` in turn, from number `begin`, if their values are -inf.

    Sweeps begin from `guess`. A component that cannot keep the pace is marked `slow`, and leaves its rough values
    there. Its `values` become +inf, and so do those of all that lead to it, which must wait. Stops once `spare` more
    states wait than are slow.
    """
    for component in onwards(begin, len(bounds) - 1):
        first, last = bounds[component] + 0, bounds[component + 1] + 0
        if values[order[first]] > -inf:
            continue
        _prefetch_ahead(rows.table, order, first)
        settled = True
        if last == first + 1:
            sweep(rows, order, first, last, values, values)
        else:
            settled = _settle(rows, order, first, last, aim, values, guess)
        waits = values[order[last - 1]] == inf
        if waits or not settled:
            for position in range(first, last):
                state = order[position]
                if not waits:
                    guess[state], slow[state] = values[state] if values[state] > -inf else 0.0, True
                values[state] = inf
            spare += (last - first) * (-1 if waits else 1)
            if spare < 0:
                return


@any_order
def _settle(rows: Leaving, order: Array, first: int, last: int, aim: Aim, values: Array, guess: Array) -> bool:
    """Sweep one component, and say whether that kept the pace."""
    for position in onwards(first, last):
        values[order[position]] = guess[order[position]]
    done, largest = 0, 0.0
    while True:
        rise, fall = sweep(rows, order, first, last, values, values)
        change, root, done = rise if aim.may_fall else max(rise, fall), values[order[last - 1]], done + 1
        if change <= max(aim.goal, ULPS * abs(root) if abs(root) < inf else 0.0):
            return True
        if rise == inf:
            for position in onwards(first, last):
                if values[order[position]] == inf:
                    values[order[last - 1]] = inf  # the sign that the component waits
                    return True
        largest = max(largest, change) if change < inf else largest
        if not keeps_pace(aim.pace, done, largest, change):
            return False


def _prefetch_ahead(table: Table, order: Array, position: int) -> None:
    """Each address on the way to a state's entries comes from the one before, so ask for them in stages."""
    if position + 16 < len(order):
        prefetch(table.offsets, order[position + 16])
        prefetch(table.starts, table.offsets[order[position + 12]])
        prefetch(table.rewards, table.offsets[order[position + 12]])
        prefetch_row(table, table.offsets[order[position + 6]])


def renumber(rows: Leaving, order: Array, rank: Array, result: Table) -> None:
    """Copy the states in `order`. Each row then repeats its action until the state changes, and holds the discount."""
    table, discount, shortfall = rows
    n_rows = n_entries = 0
    for position in range(len(order)):
        _prefetch_ahead(table, order, position)
        state = order[position]
        for row in range(table.offsets[state], table.offsets[state + 1]):
            first, leaving = n_entries, shortfall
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


@takes_parts
@any_order
def sweep_wave(
    rows: Stored, order: Array, layers: Array, changes: Array, wave: Array, goal: float, budget: int, values: Array
) -> int:
    """Sweep the layers `wave[0]:wave[1]`. Each sweep adds a layer at the front, and drops settled ones at the tail.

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
                changes[layer + 1] = max(sweep(rows, order, layers[layer], layers[layer + 1], values, values))
                done += layers[layer + 1] - layers[layer]
                tail = min(tail, max(layer - 1, 0)) if changes[layer + 1] > goal else tail
        wave[0], wave[2] = tail, wave[2] + 1
    return done
