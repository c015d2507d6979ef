"""Builds the linear system of a policy."""

import numpy as np

from mdpkit import engine
from mdpkit.graphs.subtables import row_lengths
from mdpkit.kernels import linear as kernels
from mdpkit.kernels.linear import System
from mdpkit.kernels.table import INDEX, NONE, Array, Number, Table, boundaries, ranks, spans
from mdpkit.rational import one_minus

UNFILLED = NONE - 1
ROOMY = 1.4  # times the usual row, beyond which keeping room for each state's longest is a waste


def system_of(table: Table, discount: Number, policy: Array) -> System:
    """I - discount * P."""
    system = empty_system(table, row_lengths(table, policy, 0))
    _fill(system, table, discount, policy, np.full(len(policy), UNFILLED, INDEX))
    return system


class ChangingSystem:
    """The system of a policy that changes. Where a state's rows are of like length, only changed rows are copied."""

    def __init__(self, table: Table, discount: Number) -> None:
        self.table, self.discount, room = table, discount, room_for_any_policy(table)
        refilled = int(room.sum()) * len(table.rewards) <= ROOMY * len(table.successors) * len(room)
        self._system = empty_system(table, room) if refilled else None
        self._filled = np.full(len(room) if refilled else 0, UNFILLED, INDEX)

    def of(self, policy: Array) -> System:
        if not self._system:
            return system_of(self.table, self.discount, policy)
        _fill(self._system, self.table, self.discount, policy, self._filled)
        return self._system


def room_for_any_policy(table: Table) -> Array:
    room = np.empty(table.n_states, INDEX)
    engine.run_split(kernels.longest_rows, table.offsets, table, room, work=len(table.rewards))
    return room


def empty_system(table: Table, room: Array) -> System:
    n, starts, kind = len(room), boundaries(room), table.probabilities.dtype
    indices = np.empty(n, INDEX), np.empty(n, INDEX), np.empty(starts[-1], INDEX)
    return System(starts, *indices, np.empty(starts[-1], kind), np.empty(n, kind))


def _fill(system: System, table: Table, discount: Number, policy: Array, filled: Array) -> None:
    arguments = table, discount, one_minus(discount), policy, filled, system
    engine.run_split(kernels.fill_system, system.starts, *arguments, work=work_of(system))


def transposed(system: System) -> System:
    n, size = len(system.diagonal), len(system.weights)
    starts = boundaries(np.bincount(system.columns, minlength=n))
    entries = np.empty(size, INDEX), np.empty(size, system.weights.dtype)
    result = System(starts, np.empty(n, INDEX), np.empty(n, INDEX), *entries, system.diagonal)
    engine.run(kernels.transpose, system, starts.copy(), result, work=work_of(system))
    return result


def permuted(system: System, order: Array) -> System:
    """The same equations with their unknowns in this order."""
    entries, starts = spans(system.starts, order), boundaries(np.diff(system.starts)[order])
    moved = ranks(order)[system.columns[entries]], system.weights[entries], system.diagonal[order]
    # Transposing sorts each row's entries around the diagonal.
    return transposed(transposed(System(starts, system.lows, system.highs, *moved)))


def residual(system: System, solution: Array, constants: Array) -> Array:
    image = np.empty_like(solution)
    engine.run_split(kernels.apply, system.starts, system, solution, image, work=work_of(system))
    return np.asarray(constants - image)


def work_of(system: System) -> int:
    return len(system.weights) + len(system.diagonal)


def width_of(system: System) -> float:
    """The mean number of other unknowns in an equation."""
    return float(len(system.weights) - (system.highs - system.lows).sum()) / max(len(system.diagonal), 1)
