"""Carries values outwards from a goal, in the order of distance from them."""

import numpy as np

from mdpkit import engine, progress
from mdpkit.kernels.ordered import renumber, sweep_wave
from mdpkit.kernels.table import INDEX, Array, Table, boundaries, ranks
from mdpkit.planning.bellman import Bellman, Step
from mdpkit.planning.graph import Reach
from mdpkit.planning.problem import Problem

FEW = 0.02  # the share of the states that may count as the goal
PASSES = 80  # over each state reached: beyond this, the wave is not travelling and sweeps are the wrong tool
BATCH = 1_000_000  # backups between looks at the progress
HURRIED_PASSES = 4


def goal_states(bellman: Bellman, step: Step) -> Array | None:
    """The few states that two backups find far better than the usual one, if value is so concentrated."""
    table, values = bellman.table, bellman.backup(step.backed_up).backed_up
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
    goal = max(bellman.goal / 2, problem.noise(-values.min()))
    wave, done, batch = np.zeros(2, np.int64), 0, min(BATCH, 2 * len(order))
    while wave[0] < len(layers) - 1 and done <= PASSES * int(layers[wave[1]]):
        progress.report(f"sweeping outwards from the goal: {layers[wave[0]]:,} of {len(order):,} states settled")
        done += engine.run(sweep_wave, table, layers, wave, goal, batch, values, work=2 * table.size)
    if wave[1] < len(layers) - 1:  # give the rest at least a direction
        everything = np.array([layers[wave[0]], len(order)], INDEX)
        engine.run(sweep_wave, table, everything, 0 * wave, goal, HURRIED_PASSES * len(order), values, work=table.size)
    return np.asarray(values[rank])


def _renumbered(problem: Problem, order: Array, rank: Array) -> Table:
    table = problem.table
    result = Table._make([*map(np.zeros_like, table[:2]), *map(np.empty_like, table[2:])])
    engine.run(renumber, table, problem.discount, problem.leak, order, rank, result, work=table.size)
    return result
