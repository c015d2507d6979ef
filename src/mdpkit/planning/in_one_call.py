"""Solves a small discounted model without returning to Python between steps."""

import numpy as np

from mdpkit import engine
from mdpkit.kernels.linear import Vectors
from mdpkit.kernels.newton import newton
from mdpkit.kernels.table import INDEX, Array
from mdpkit.planning.bellman import Bellman
from mdpkit.planning.krylov import ALONE
from mdpkit.planning.shortcuts import NO_SHORTCUTS
from mdpkit.planning.systems import UNFILLED, empty_system, room_for_any_policy

SMALL = 100_000  # transitions
PASSES = 100  # about the work of a solve


def in_one_call(bellman: Bellman, values: Array) -> tuple[Array, int]:
    """Values that are optimal up to rounding unless BiCGSTAB failed, and the number of policies tried."""
    problem, table, n = bellman.problem, bellman.table, len(values)
    system, (inverses, *scratch) = empty_system(problem, room_for_any_policy(table)), np.empty((9, n))
    model = table, problem.discount, problem.leak, NO_SHORTCUTS, system, Vectors(np.empty(3), *scratch), ALONE, inverses
    values, bellman.policy = values.copy(), bellman.policy.copy()
    rounds = engine.run(newton, *model, np.full(n, UNFILLED, INDEX), bellman.policy, values, work=PASSES * table.size)
    return values, rounds
