"""Carries values outwards from a goal, in the order of distance from them."""

import numpy as np

from mdpkit import engine, progress
from mdpkit.kernels.ordered import renumber, sweep_wave
from mdpkit.kernels.table import INDEX, Array, Table, boundaries, ranks
from mdpkit.planning.bellman import Bellman, Step
from mdpkit.planning.graph import Reach
from mdpkit.planning.problem import Problem

FEW = 0.02  # the share of the states that may count as the goal
PASSES = 200  # over each state: beyond this, sweeps are the wrong tool
FEW_RESTLESS = 0.2  # once only this share of the states still changes,
LINGERING = 10  # it gets so many passes' worth of sweeps, and then a linear solve is quicker


def goal_states(bellman: Bellman, step: Step) -> Array | None:
    """The few states that the first backups find far better than the usual one, if value is so concentrated."""
    table, values = bellman.table, step.backed_up
    acting = values[~table.terminal]
    usual, best = np.median(acting[:: max(1, len(acting) // 1000)]), acting.max()
    goals = (values > (usual + best) / 2) & ~table.terminal
    return goals if 0 < np.count_nonzero(goals) <= FEW * len(acting) else None


def from_goal(bellman: Bellman, reach: Reach) -> Array:
    """Values close to the optimum, if the best moves mostly lead towards the goal."""
    problem = bellman.problem
    # The states that cannot reach the goal depend on no other, so they come first.
    order = np.append(np.flatnonzero(~reach.found), reach.order).astype(INDEX)
    bellman.reorder(order)
    table = _renumbered(problem, order, rank := ranks(order))
    layers = boundaries(np.append(len(order) - len(reach.order), np.bincount(reach.distance[reach.order])))
    # From below, one good move corrects a value at once; from above, it would sink a step at a time.
    steps = min(1 / problem.leak if problem.leak else np.inf, 10 * len(layers))
    values = np.where(table.terminal, 0.0, min(problem.table.rewards.min(), 0) * steps)
    # At discount 1 the error is the residual times the steps to the end, which only the layers reveal so far.
    goal = max(bellman.goal / (2 if problem.leak else 2 * len(layers)), problem.noise(-values.min()))
    n_layers, n = len(layers) - 1, len(order)
    restless, wave, done, lingering = np.zeros(n_layers + 2, bool), np.zeros(2, np.int64), 0, 0
    while wave[0] < n_layers and done < PASSES * n and lingering < LINGERING:
        progress.report(f"sweeping outwards from the goal: {layers[wave[1]]:,} of {n:,} states reached")
        if done > PASSES * n / 2 and wave[1] < n_layers:  # no time to wait for the front
            restless[wave[1] + 1 : -1], wave[1] = True, n_layers
        done += engine.run(sweep_wave, table, layers, restless, wave, goal, n, values, work=table.size)
        lingering += wave[1] == n_layers and np.diff(layers)[restless[1:-1]].sum() < FEW_RESTLESS * n
    return np.asarray(values[rank])


def _renumbered(problem: Problem, order: Array, rank: Array) -> Table:
    table = problem.table
    result = Table._make([*map(np.zeros_like, table[:2]), *map(np.empty_like, table[2:])])
    engine.run(renumber, table, problem.discount, problem.leak, order, rank, result, work=table.size)
    return result
