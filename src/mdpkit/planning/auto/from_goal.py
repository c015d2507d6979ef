"""Carries values outwards from a goal, in the order of distance from it."""

from collections.abc import Iterator

import numpy as np

from mdpkit import engine, progress
from mdpkit.graphs.end_components import owners_of
from mdpkit.graphs.graph import Reach
from mdpkit.kernels.bellman import Stored
from mdpkit.kernels.ordered import renumber, sweep_wave
from mdpkit.kernels.table import INDEX, Array, Table, boundaries, ranks
from mdpkit.planning.auto import tuning
from mdpkit.planning.auto.newton import newton_in_order
from mdpkit.planning.methods import Search
from mdpkit.planning.operators import Operator, Step
from mdpkit.planning.operators.stored import StoredRows


def from_goal(operator: Operator, step: Step, search: Search) -> Iterator[Step]:
    """If some states are far from a goal, sweep outwards from it, and finish by Newton's method in that order."""
    if search.warm or not (stored := operator.stored()) or (goals := _goals(stored, step)) is None:
        return
    # A search backwards costs many sweeps, so look first whether anything is far from anything.
    if stored.table.size > tuning.SMALL and stored.graph.moves_to_cover(len(goals) // 16) < tuning.FAR / 4:
        return
    reach = stored.graph.reach(goals)
    if (distance := int(reach.distance[reach.order[-1]])) < tuning.FAR:
        return
    # Where the discount hides the goal, values come from the rewards nearby. Only if those are even is there no work.
    if distance * stored.shortfall > tuning.HIDDEN and np.ptp(np.quantile(_some_rewards(stored, step), [0.1, 0.9])):
        return
    search.route["from goal"] = f"Gauss-Seidel outwards from the best states, as some are {distance:,} moves away"
    # The states that cannot reach the goal depend on no other, so they come first.
    order = np.append(np.flatnonzero(~reach.found), reach.order).astype(INDEX)
    yield (step := operator.backup(_swept_outwards(stored, reach, order, step, search.goal), step.policy, step.memo))
    yield from newton_in_order(operator, step, search, order)


def _some_rewards(stored: StoredRows, step: Step) -> Array:
    return stored.rewards(step.policy[:: len(step.policy) // 1000 + 1])


def _goals(stored: StoredRows, step: Step) -> Array | None:
    """Where all costs end; or else the few states that pay far more than the usual one."""
    values = step.backed_up
    table, usual = stored.table, np.median(_some_rewards(stored, step))
    if usual < 0 and (free := stored.terminal | (values == 0)).any() and table.rewards.max() <= 0:
        return np.asarray(free)
    if usual < 0 and stored.discount == 1 and stored.terminal.any():
        return stored.terminal
    rows = np.flatnonzero(table.rewards > (usual + table.rewards.max()) / 2)
    if not 0 < len(rows) <= tuning.FEW_GOALS * len(table.rewards):
        return None
    goals = np.zeros(len(values), bool)
    goals[owners_of(table, rows)[0]] = True
    return goals


def _swept_outwards(stored: StoredRows, reach: Reach, order: Array, step: Step, goal: float) -> Array:
    """Values close to the optimum, if the best moves mostly lead towards the goal."""
    table, rank = stored.table, ranks(order)
    copy = Table._make([*map(np.zeros_like, table[:2]), *map(np.empty_like, table[2:])])
    engine.run(renumber, stored.leaving, order, rank, copy, work=table.size)
    layers = boundaries(np.append(len(order) - len(reach.order), np.bincount(reach.distance[reach.order])))
    # From below, one good move corrects a value at once; from above, it would sink a step at a time.
    steps = min(1 / stored.shortfall if stored.shortfall else np.inf, 10 * len(layers))
    free = stored.terminal | ((reach.distance == 0) & (step.backed_up == 0))
    values = np.where(free[order], 0.0, min(table.rewards.min(), 0) * steps)
    scale = max(stored.reward_scale, -values.min())
    _send_wave(Stored(copy, 1.0), layers, max(goal / 2, stored.rounding(scale)), scale, values)
    return np.asarray(values[rank])


def _send_wave(rows: Stored, layers: Array, goal: float, scale: float, values: Array) -> None:
    """Sweep the layers until their changes fall from `scale` to `goal`. The goal rises whenever that is too slow."""
    n_layers, n, near = len(layers) - 1, len(values), tuning.NEAR
    order, changes, wave = np.empty(0, INDEX), np.zeros(n_layers + 2), np.zeros(3, np.int64)
    allowed, spare, reached = tuning.WAVE_PASSES, 0.0, 0
    while wave[0] < n_layers:
        progress.report(f"sweeping outwards from the goal: {reached:,} of {n:,} states reached")
        done = engine.run(sweep_wave, rows, order, layers, changes, wave, goal, n, values, work=rows.table.size)
        _, front, sweeps = wave.tolist()
        spare, reached = spare + allowed * (int(layers[front]) - reached) - done, int(layers[front])
        on_course = max(goal, scale * (goal / scale) ** (sweeps / tuning.WAVE_PASSES))
        if spare < 0 or (sweeps >= 3 * near and np.median(changes[2 : 2 + near]) > on_course):
            allowed, spare, goal = tuning.ROUGH_PASSES, 0.0, 10 * goal
