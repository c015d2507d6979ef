"""One limit, beside HiGHS and Storm; and estimating the bus model, beside Newton's method inside Nelder-Mead.

    python benchmarks/limits.py [small] [large] [bus] [--limit SECONDS]

Set OPENBLAS_NUM_THREADS=1 on a busy machine. Every time starts from the same SciPy arrays, apart from Storm's, whose
model is built untimed.
"""

import argparse
import math
import os
import time
from typing import NamedTuple

import numpy as np
from apart import measure
from scipy import optimize, sparse, special
from timing import shown

import mdpkit as mk


class Problem(NamedTuple):
    """Least cost from state 0, with risk at most `limit`. A state with no rows is an end."""

    moves: sparse.csr_array
    cost: np.ndarray
    risk: np.ndarray
    offsets: np.ndarray
    discount: float | None  # None for the long-run average
    limit: float = np.nan


def matrix(successors, chances, n):
    rows = np.repeat(np.arange(len(successors)), successors.shape[1])
    moves = sparse.csr_array(
        (np.broadcast_to(chances, successors.shape).ravel(), (rows, successors.ravel())), (len(successors), n)
    )
    moves.eliminate_zeros()
    return moves


def queue(n):
    """Three speeds, and a door that may be shut."""
    size, speed, shut = (each.ravel() for each in np.meshgrid(np.arange(n), [2, 5, 8], [0, 1], indexing="ij"))
    shut = shut | (size == n - 1)
    moves = matrix(
        np.c_[size + 1 - shut, np.maximum(size - 1, 0), size], np.c_[4 + 0 * speed, speed, 8 - speed] / 12, n
    )
    cost = np.select([speed == 5, speed == 8], [6, 20]) + size + 12 * shut
    return Problem(moves, 1.0 * cost, 1.0 * shut, np.arange(0, 6 * n + 1, 6), None, 0.02)


def scattered(n):
    """Four actions, each with five random successors."""
    rng = np.random.default_rng(0)
    moves = matrix(rng.integers(n, size=(4 * n, 5)), rng.dirichlet(np.ones(5), 4 * n), n)
    return halfway(Problem(moves, *rng.random((2, 4 * n)), np.arange(0, 4 * n + 1, 4), 0.95))


def hazards(n):
    """Across a slippery grid, in the least time. Each cell has its risk."""
    side = round(n**0.5)
    table = mk.grid((side, side), 0.8, terminal=[(side - 1, side - 1)]).table
    moves = sparse.csr_array(
        (table.probabilities, table.successors, table.starts), (len(table.rewards), side**2), copy=True
    )
    moves.sum_duplicates()
    risk = (np.random.default_rng(0).random(side**2) ** 4)[table.owners()]
    return halfway(Problem(moves, np.ones(len(risk)), risk, table.offsets.astype(int), 1.0))


def halfway(problem):
    """With the limit halfway between the least risk and that of the cheapest policy."""
    risks = [mk.solve(model(problem), minimize=name).measures["risk"] for name in ("cost", "risk")]
    return problem._replace(limit=sum(risks) / 2)


def model(problem):
    rewards = {"cost": problem.cost, "risk": problem.risk}
    return mk.MDP.from_sparse(problem.moves, rewards, problem.offsets, problem.discount, start=0, copy=False)


def ours(problem):
    asked = {"criterion": None if problem.discount else "average", "at_most": {"risk": problem.limit}}
    return lambda: mk.solve(model(problem), minimize="cost", **asked).start_value


def highs(problem):
    """The program over state-action frequencies."""
    moves, cost, risk, offsets, discount, limit = problem
    n_rows, n = moves.shape

    def solve():
        own = sparse.csr_array((np.ones(n_rows), np.arange(n_rows), offsets), (n, n_rows))
        balance = (own - (discount or 1) * moves.T)[np.diff(offsets) > 0]
        if discount is None:
            balance = sparse.vstack([np.ones((1, n_rows)), balance])
        return optimize.linprog(cost, risk[None], [limit], balance, np.eye(1, balance.shape[0])[0]).fun

    return solve


def storm(problem):
    """Its multi-objective query, at its default precision of 1e-4. A discount becomes a chance to end."""
    import stormpy
    from stormpy import datastructures, models

    os.dup2(2, 1)  # in its own process; Storm would print warnings into the table

    moves, cost, risk, offsets, discount, limit = problem
    if discount is not None:
        moves = moves[:, :-1] if discount == 1 else discount * moves
        ending = np.maximum(1 - moves.sum(axis=1), 0).round(12)[:, None]
        moves = sparse.bmat([[moves, ending], [None, np.ones((1, 1))]], "csr")
        cost, risk, offsets = np.append(cost, 0), np.append(risk, 0), np.append(np.unique(offsets), offsets[-1] + 1)
    entries = moves.sorted_indices().tocoo()
    builder = datastructures.SparseMatrixBuilder[float](force_dimensions=False, has_custom_row_grouping=True)
    builder.add_next_values(entries.row.tolist(), entries.col.tolist(), entries.data.tolist(), offsets[:-1].tolist())
    labels = models.StateLabeling(moves.shape[1])
    labels.add_label("init")
    labels.add_label_to_state("init", 0)
    paid = {
        name: models.SparseRewardModel[float](optional_state_action_reward_vector=amounts.tolist())
        for name, amounts in (("cost", cost), ("risk", risk))
    }
    built = models.SparseMdp[float](models.SparseModelComponents[float](builder.build(), labels, paid))
    aim = "C" if discount else "LRA"
    query = stormpy.parse_property(f'multi(R{{"cost"}}min=? [{aim}], R{{"risk"}}<={limit:.12f} [{aim}])')
    return lambda: stormpy.model_checking(built, query, only_initial_states=True).get_value(0)


NAMES = {scattered: "random successors, discounted", hazards: "grid with hazards, total", queue: "queue, average"}


def compare(family, n, limit):
    """A peer's time counts only if its answer is ours, to its own precision."""
    problem, warm = family(n), family(10_000 if n > 100 else 100)
    cells, answer = [NAMES[family], f"{n:,}"], None
    for solver, precision in ((ours, 0), (highs, 1e-5), (storm, 1e-3)):
        warm_up = (lambda: [ours(warm)() for _ in range(1 if n > 100 else 30)]) if solver is ours else lambda: None
        began = time.perf_counter()
        found = measure(lambda solver=solver: solver(problem), warm_up, 20 if n <= 100 else 2, limit)
        answer = found.result if found and solver is ours else answer
        if not found:
            cells.append(f"over {limit:g} s" if time.perf_counter() - began > limit else "failed")
        elif answer is not None and not math.isclose(found.result, answer, rel_tol=precision):
            cells.append("another answer")
        else:
            cells.append(shown(found.seconds))
    print(f"| {' | '.join(cells)} |", flush=True)


BINS, DISCOUNT, USE = 175, 0.9999, (0.1, 0.5, 0.35, 0.05)


def bus():
    def step(miles):
        for gain, chance in enumerate(USE):
            yield "keep", min(miles + gain, BINS - 1), chance, {"miles": miles / 1000}
            yield "replace", gain, chance, {"engine": 1}

    return mk.MDP.from_function(0, step, DISCOUNT)


def bus_by_scoring(counts):
    mdp, costs, solution = bus(), np.array([5.0, 1.0]), None
    while True:
        solution = mk.solve(mdp, minimize={"engine": costs[0], "miles": costs[1]}, logit=1, warm_start=solution)
        _, gradient, information = solution.likelihood(counts.ravel())
        costs += (change := np.linalg.solve(information, gradient))
        if abs(change).max() < 1e-6:
            return costs


def bus_by_hand(counts):
    keep, values = np.zeros((BINS, BINS)), np.zeros(BINS)
    for gain, chance in enumerate(USE):
        np.add.at(keep, (np.arange(BINS), np.minimum(np.arange(BINS) + gain, BINS - 1)), chance)

    def minus_log_likelihood(costs):
        while True:
            later = DISCOUNT * keep @ values
            q = np.c_[later - costs[1] * np.arange(BINS) / 1000, np.full(BINS, later[0] - costs[0])]
            best = np.logaddexp(*q.T)
            if abs(best - values).max() < 1e-9:
                return -(counts * (q - best[:, None])).sum()
            kept = special.expit(q[:, :1] - q[:, 1:])
            values[:] += np.linalg.solve(np.eye(BINS) - DISCOUNT * (kept * keep + (1 - kept) * keep[0]), best - values)

    return optimize.minimize(minus_log_likelihood, [5.0, 1.0], method="Nelder-Mead").x


def compare_bus():
    truth = mk.solve(bus(), minimize={"engine": 10, "miles": 2.5}, logit=1)
    frequencies = np.repeat(truth.long_run_share(), 2) * truth.row_weights
    counts = np.random.default_rng(0).multinomial(20_000, frequencies.clip(0)).reshape(BINS, 2)
    print("\n| estimating the bus model | time | the costs found |\n|---|--:|---|")
    for name, estimate in {"`logit=` and scoring": bus_by_scoring, "dense NumPy and Nelder-Mead": bus_by_hand}.items():
        found = measure(lambda estimate=estimate: lambda: estimate(counts), lambda: None, 5, 60)
        print(f"| {name} | {shown(found.seconds)} | {found.result[0]:.3f} and {found.result[1]:.3f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["bus", "small", "large"])
    parser.add_argument("--limit", type=float, default=15, help="seconds, after which a solver is stopped")
    options = parser.parse_args()
    if sizes := [n for part, n in (("small", 100), ("large", 100_000)) if part in options.parts]:
        print("| model and criterion | states | mdpkit | HiGHS | Storm |\n|---|--:|--:|--:|--:|")
    for n in sizes:
        for family in NAMES:
            compare(family, n, options.limit)
    if "bus" in options.parts:
        compare_bus()
