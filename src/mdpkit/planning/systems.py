"""Builds the linear system of a policy."""

import numpy as np

from mdpkit import engine
from mdpkit.kernels import linear as kernels
from mdpkit.kernels.linear import System
from mdpkit.kernels.table import INDEX, NONE, Array, Table, boundaries
from mdpkit.planning.problem import Problem
from mdpkit.planning.shortcuts import NO_INDICES
from mdpkit.planning.subtables import row_lengths

UNFILLED = NONE - 1


def system_of(problem: Problem, rows: Array, rank: Array = NO_INDICES) -> System:
    """I - discount * P, where equation i follows `rows[i]` and state s is the unknown `rank[s]`."""
    system = empty_system(problem, row_lengths(problem.table, rows, 0))
    fill(system, problem, rows, rank, np.full(len(rows), UNFILLED, INDEX))
    return system


def room_for_any_policy(table: Table) -> Array:
    room = np.empty(table.n_states, INDEX)
    engine.run_split(kernels.longest_rows, table.offsets, table, room, work=len(table.rewards))
    return room


def empty_system(problem: Problem, room: Array) -> System:
    n, starts, kind = len(room), boundaries(room), problem.table.probabilities.dtype
    indices = np.empty(n, INDEX), np.empty(n, INDEX), np.empty(starts[-1], INDEX)
    return System(starts, *indices, np.empty(starts[-1], kind), np.empty(n, kind))


def fill(system: System, problem: Problem, rows: Array, rank: Array, filled: Array) -> None:
    arguments = problem.table, problem.discount, problem.leak, rows, rank, filled, system
    engine.run_split(kernels.fill_system, system.starts, *arguments, work=work_of(system))


def transposed(system: System) -> System:
    n, size = len(system.diagonal), len(system.weights)
    starts = boundaries(np.bincount(system.columns, minlength=n))
    entries = np.empty(size, INDEX), np.empty(size, system.weights.dtype)
    result = System(starts, np.empty(n, INDEX), np.empty(n, INDEX), *entries, system.diagonal)
    engine.run(kernels.transpose, system, starts.copy(), result, work=work_of(system))
    return result


def residual(system: System, solution: Array, constants: Array) -> Array:
    image = np.empty_like(solution)
    engine.run_split(kernels.apply, system.starts, system, solution, image, work=work_of(system))
    return np.asarray(constants - image)


def work_of(system: System) -> int:
    return len(system.weights) + len(system.diagonal)


def width_of(system: System) -> float:
    """The mean number of other unknowns in an equation."""
    return float(len(system.weights) - (system.highs - system.lows).sum()) / len(system.diagonal)


def equations_of(system: System) -> Array:
    """The equation of each entry."""
    return np.repeat(np.arange(len(system.diagonal), dtype=INDEX), system.starts[1:] - system.starts[:-1])
