"""Carries values outwards from the absorbing states, in the order of distance from them."""

import numpy as np

from mdpkit import engine, progress
from mdpkit.kernels.ordered import solve_out_loops, sweep_wave
from mdpkit.kernels.table import INDEX, Array, Table, boundaries, spans
from mdpkit.planning.bellman import Bellman
from mdpkit.planning.graph import Reach
from mdpkit.planning.problem import Problem
from mdpkit.planning.subtables import rebuild

PASSES = 80  # over each state reached: beyond this, the wave is not travelling and sweeps are the wrong tool
BATCH = 1_000_000  # backups between looks at the progress
HURRIED_PASSES = 4


def from_goal(bellman: Bellman, reach: Reach, order: Array) -> Array:
    """Values close to the optimum, if the best moves mostly lead towards the goal. `order` lists every state."""
    problem = bellman.problem
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order), dtype=INDEX)
    table = _renumbered(problem, order, rank)
    layers = boundaries(np.append(np.bincount(reach.distance[reach.order]), len(order) - len(reach.order)))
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
    offsets = problem.table.offsets
    table = rebuild(problem.table, spans(offsets, order), boundaries(np.diff(offsets)[order]), rank)
    weights, rewards = np.empty_like(table.probabilities), np.empty_like(table.rewards)
    arguments = table, problem.discount, problem.leak, weights, rewards
    engine.run_split(solve_out_loops, table.offsets, *arguments, work=table.size)
    return Table.of(*table[:3], weights, rewards)
