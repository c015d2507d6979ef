"""Carries values outwards from a goal, in the order of distance from them."""

import numpy as np

from mdpkit import engine, progress
from mdpkit.kernels.ordered import renumber, sweep_wave
from mdpkit.kernels.table import INDEX, Array, Table, boundaries, ranks
from mdpkit.planning.bellman import Bellman, Step
from mdpkit.planning.graph import Reach
from mdpkit.planning.problem import Problem

FEW = 0.02  # the share of the states that may count as the goal
PASSES = 200  # over each state: if it needs more, sweeps are the wrong tool
FEW_RESTLESS = 0.2  # once only this share of the states still changes,
LINGERING = 10  # it gets so many passes' worth of sweeps, and then a linear solve is quicker
NEAR = 10  # layers, whose changes tell early whether the values will settle


def goal_states(bellman: Bellman, step: Step) -> Array | None:
    """Where all costs end; or else the few states that the first sweeps find far better than the usual one."""
    table, values = bellman.table, step.backed_up
    if 0 < np.count_nonzero(free := values == 0) <= len(values) / 2 and values.max() == 0:
        return np.asarray(free)
    acting = values[~table.terminal]
    usual, best = np.median(acting[:: max(1, len(acting) // 1000)]), acting.max()
    goals = (values > (usual + best) / 2) & ~table.terminal
    return goals if 0 < np.count_nonzero(goals) <= FEW * len(acting) else None


def from_goal(bellman: Bellman, reach: Reach, step: Step) -> Array:
    """Values close to the optimum, if the best moves mostly lead towards the goal."""
    problem = bellman.problem
    # The states that cannot reach the goal depend on no other, so they come first.
    order = np.append(np.flatnonzero(~reach.found), reach.order).astype(INDEX)
    bellman.reorder(order)
    table = _renumbered(problem, order, rank := ranks(order))
    layers = boundaries(np.append(len(order) - len(reach.order), np.bincount(reach.distance[reach.order])))
    # From below, one good move corrects a value at once; from above, it would sink a step at a time.
    steps = min(1 / problem.leak if problem.leak else np.inf, 10 * len(layers))
    free = (reach.distance == 0) & (step.backed_up == 0)
    values = np.where(table.terminal | free[order], 0.0, min(problem.table.rewards.min(), 0) * steps)
    # At discount 1 the error is the residual times the steps to the end, which only the layers reveal so far.
    goal = max(bellman.goal / (2 if problem.leak else 2 * len(layers)), problem.noise(-values.min()))
    _sweep_outwards(table, layers, goal, max(problem.reward_scale, -values.min()), values)
    return np.asarray(values[rank])


def _sweep_outwards(table: Table, layers: Array, goal: float, scale: float, values: Array) -> None:
    """Send a wave of sweeps over the layers, until their changes fall from `scale` to `goal`, or fall too slowly."""
    n_layers, n = len(layers) - 1, len(values)
    changes, wave = np.zeros(n_layers + 2), np.zeros(3, np.int64)
    passes, most = 0.0, np.inf
    while wave[0] < n_layers and passes < most:
        progress.report(f"sweeping outwards from the goal: {layers[wave[1]]:,} of {n:,} states reached")
        passes += engine.run(sweep_wave, table, layers, changes, wave, goal, n, values, work=table.size) / n
        tail, front, sweeps = wave.tolist()
        on_course = max(goal, scale * (goal / scale) ** (sweeps / PASSES))
        hopeless = sweeps >= 3 * NEAR and np.median(changes[2 : 2 + NEAR]) > on_course
        stuck = passes > (PASSES / 2 if tail < front / 4 else 2 * PASSES)
        if hopeless or stuck:  # no time to wait for the front
            changes[front + 1 : -1], wave[1] = np.inf, n_layers
        nearly = front == n_layers and np.diff(layers)[changes[1:-1] > goal].sum() < FEW_RESTLESS * n
        if hopeless or stuck or nearly:
            most = min(most, passes + LINGERING)


def _renumbered(problem: Problem, order: Array, rank: Array) -> Table:
    table = problem.table
    result = Table._make([*map(np.zeros_like, table[:2]), *map(np.empty_like, table[2:])])
    engine.run(renumber, table, problem.discount, problem.leak, order, rank, result, work=table.size)
    return result
