"""The method that picks its course over MPI, where no rank sees the whole graph or can factorise the whole system."""

from collections.abc import Generator, Iterator
from itertools import count, cycle
from typing import cast

import numpy as np

from mdpkit.distributed.bellman import BlockBellman
from mdpkit.kernels.table import INDEX, Array
from mdpkit.planning import graph
from mdpkit.planning.auto import SLOWEST
from mdpkit.planning.bellman import Bellman, Step
from mdpkit.planning.inexact_policy_iteration import inexact_policy_iteration
from mdpkit.planning.modified_policy_iteration import modified_policy_iteration
from mdpkit.planning.relaxation import sweep_in_place
from mdpkit.planning.run import STALL

SWEEPING = 2500  # the length of the first turn of sweeps, times the actions that a state has
PATIENCE = 16  # steps that the first turn of Newton's method may take without halving the residual
STRIDE = 16  # the most sweeps between two looks at the error


def auto(bellman: Bellman, values: Array) -> Iterator[Step]:
    """Follow policies while that is fast. Then Newton's method, which is quick, takes ever longer turns with
    Gauss-Seidel, which is sure. That goes first if there is a goal, as Newton's method finds a way to it slowly."""
    problem, notes = bellman.problem, bellman.notes
    notes.append("modified policy iteration, as the model mixes fast")
    step = yield from modified_policy_iteration(bellman, values, SLOWEST)
    notes.pop()
    has_goal, values = any(problem.pooled(graph.absorbing(bellman.table).any())), step.backed_up
    if has_goal and not bellman.warm:  # from below, one good move corrects a value at once
        floor = min(problem.pooled(bellman.table.rewards.min(initial=0))) / problem.leak
        values = np.where(bellman.table.terminal, 0.0, floor)
    sweeps = _gauss_seidel(cast(BlockBellman, bellman), values)
    actions = max(1, sum(problem.pooled(len(bellman.table.rewards))) / problem.n_states)
    for turn in count():
        if has_goal or turn:
            notes.append("Gauss-Seidel within each block")
            left = SWEEPING * 2**turn / actions
            while left > 0:
                yield (step := next(sweeps))
                left -= step.sweeps
        notes.append("policy iteration with BiCGSTAB, as the model mixes slowly")
        if (yield from _newton(bellman, step, PATIENCE * 2**turn)):
            return


def _newton(bellman: Bellman, start: Step, patience: int) -> Generator[Step, None, bool]:
    """Gives whether it came as near as rounding allows. Rough evaluations can also lead it astray."""
    best = residual = bellman.residual(start.low, start.high)
    astray, idle = 10 * best / bellman.problem.leak, 0
    for step in inexact_policy_iteration(bellman, start):
        residual = bellman.residual(step.low, step.high)
        best, idle = (residual, 0) if residual < best / 2 else (best, idle + 1)
        if not residual <= astray or idle > patience:
            return False
        yield step
    return bool(residual <= STALL * step.noise)


def _gauss_seidel(bellman: BlockBellman, values: Array) -> Iterator[Step]:
    """Each rank sweeps its own block in place, with the ghosts of the sweep before."""
    problem, halo, orders = bellman.problem, bellman.problem.halo, _orders(bellman)
    values, done = halo.extended(values.copy()), 0
    while True:
        stride = min(STRIDE, 1 + done // 2)
        for _ in range(stride):
            sweep_in_place(problem, next(orders), values)
            halo.fill(values)
        done += stride
        yield bellman.backup(values[: halo.own].copy())._replace(sweeps=stride)


def _orders(bellman: BlockBellman) -> Iterator[Array]:
    """Successors first, if the block has no large cycle; or else back and forth."""
    halo = bellman.problem.halo
    if found := graph.components(halo.squared(bellman.table), limit=halo.own // 2):
        return cycle([found.order[found.order < halo.own]])
    forth = np.arange(halo.own, dtype=INDEX)
    return cycle([forth, forth[::-1].copy()])
