"""The courses that `auto` takes on larger models, against a dense policy iteration in NumPy."""

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from more_workloads import (
    epidemic,
    harvest,
    job_search,
    pendulum,
    perishable,
    road_network,
    shuffled,
    shuffled_queue,
    terrain,
)
from scipy import optimize, sparse
from workloads import inventory, pack, random_sparse, replacement, savings, slippery_maze, staged, tandem_queue

import mdpkit as mk
from mdpkit.planning.run import METHODS


def cycles_in_stages(stages=40, size=12):
    """Rings that leak slowly into the next: components that sweeps do not settle."""
    state = np.arange(stages * size)
    ahead, onward = (
        state - state % size + (state + 1) % size,
        np.minimum(state + size, state[-size:].min() + state % size),
    )
    successors = np.repeat(np.stack([ahead, onward], 1), 2, 0)
    weights = np.tile([[0.999, 0.001], [0.99, 0.01]], (len(state), 1))
    return pack(successors, weights, np.random.default_rng(0).normal(size=len(weights)), np.full(len(state), 2), 0.999)


FAMILIES = {
    "random": (lambda: random_sparse(400, 4, 10), ["quick sweeps"]),
    "maze": (lambda: slippery_maze(28), ["from goal"]),
    "inventory": (lambda: inventory(200, 60, 6.0), ["shared rows", "cheap newton"]),
    "savings": (lambda: savings(100, 5), ["shared rows", "cheap newton"]),
    "queue": (lambda: tandem_queue(22), ["newton"]),
    "replacement": (lambda: replacement(600, 6), ["newton"]),
    "staged": (lambda: staged(20, 25), ["components"]),
    "rings": (cycles_in_stages, ["components"]),
    "pendulum": (lambda: pendulum(21), ["patient sweeps"]),
    "epidemic": (lambda: epidemic(30), ["newton"]),
    "perishable": (lambda: perishable(7, 3, 2.0), ["quick sweeps"]),
    "harvest": (lambda: harvest(300, 8), ["cheap newton"]),
    "shuffled queue": (lambda: shuffled_queue(22), ["newton"]),
    "shuffled maze": (lambda: shuffled(slippery_maze(25, slip=0.3)), ["newton"]),
    "roads": (lambda: road_network(500), ["newton"]),
    "terrain": (lambda: terrain(34, camps=1), ["from goal"]),
    "job search": (lambda: job_search(20, 20), ["newton"]),
}


def earned(work, rows):
    chain = work.transitions[rows].toarray()
    return np.linalg.solve(np.eye(len(rows)) - work.discount * chain, work.rewards[rows])


def optimum(work):
    rows = work.offsets[:-1]
    while True:
        values = earned(work, rows)
        q = work.rewards + work.discount * (work.transitions @ values)
        best = np.array(
            [first + q[first:last].argmax() for first, last in zip(work.offsets, work.offsets[1:], strict=False)]
        )
        if (q[best] - q[rows]).max() < 1e-11:
            return values
        rows = np.where(q[best] > q[rows] + 1e-12, best, rows)


@pytest.fixture(scope="module", params=FAMILIES)
def family(request):
    build, route = FAMILIES[request.param]
    work = build()
    return work, optimum(work), route


@pytest.fixture(autouse=True)
def treated_as_large(monkeypatch):
    monkeypatch.setattr("mdpkit.planning.auto.tuning.SMALL", 0)


SLACK = 1e-8  # of the reference itself


@pytest.mark.parametrize("method", METHODS)
def test_values_and_policy_are_within_the_bound(family, method):
    work, truth, route = family
    solution = mk.solve(mk.MDP.from_sparse(*work), method, tolerance=1e-6)
    assert abs(solution.values - truth).max() <= solution.error_bound + SLACK <= 1e-6 + SLACK
    assert (truth - earned(work, solution.rows)).max() <= 2 * solution.error_bound + SLACK
    if method == "auto":
        assert [name for name in solution.route if name != "relaxed"] == route


def test_in_one_call(family, monkeypatch):
    monkeypatch.setattr("mdpkit.planning.auto.tuning.SMALL", 10**9)
    work, truth, _ = family
    solution = mk.solve(mk.MDP.from_sparse(*work))
    assert abs(solution.values - truth).max() <= solution.error_bound + SLACK <= 1e-6 + SLACK


@pytest.mark.parametrize("tolerance", [1e-2, 1.0])
def test_a_loose_bound_is_still_true(family, tolerance):
    work, truth, _ = family
    solution = mk.solve(mk.MDP.from_sparse(*work), tolerance=tolerance)
    assert abs(solution.values - truth).max() <= solution.error_bound + SLACK <= tolerance + SLACK
    assert (truth - earned(work, solution.rows)).max() <= 2 * solution.error_bound + SLACK


def test_threads_and_factors_change_nothing_beyond_the_bound(family, monkeypatch):
    monkeypatch.setattr("mdpkit.engine.dispatch.WORTH_COMPILING", 0)
    monkeypatch.setattr("mdpkit.engine.threads.WORK_PER_THREAD", 500)
    monkeypatch.setattr("mdpkit.engine.threads.PIECE", 50)
    monkeypatch.setattr("mdpkit.linalg.solver.QUICK", 0.1)
    work, truth, _ = family
    solution = mk.solve(mk.MDP.from_sparse(*work), threads=3)
    assert abs(solution.values - truth).max() <= solution.error_bound + SLACK <= 1e-6 + SLACK


@pytest.mark.parametrize("name", ["maze", "queue", "replacement", "staged", "rings", "epidemic", "job search"])
def test_average_reward_agrees_with_its_linear_program(name):
    matrix, rewards, offsets, _ = work = FAMILIES[name][0]()
    n = matrix.shape[1]
    own = sparse.csr_array(
        (np.ones(len(rewards)), np.repeat(np.arange(n), np.diff(offsets)), np.arange(len(rewards) + 1))
    )
    constraints = sparse.bmat([[matrix - own, None], [-own, matrix - own]])  # g >= Pg and g + h >= r + Ph
    limits = np.concatenate([0 * rewards, -rewards])
    program = optimize.linprog(np.repeat([1, 0], n), constraints, limits, bounds=(None, None))
    solution = mk.solve(mk.MDP.from_sparse(*work), criterion="average")
    assert solution.error_bound <= 1e-6
    assert solution.values == pytest.approx(program.x[:n], abs=1e-4)
    assert mk.evaluate(solution.mdp, solution, criterion="average").values == pytest.approx(solution.values, abs=3e-6)


def test_a_warm_start_and_new_rewards(family):
    work, _, _ = family
    mdp = mk.MDP.from_sparse(*work)
    changed = work._replace(rewards=work.rewards + 0.01 * np.cos(np.arange(len(work.rewards))), discount=0.97)
    solution = mk.solve(mdp.with_rewards(changed.rewards).with_discount(0.97), warm_start=mk.solve(mdp))
    assert abs(solution.values - optimum(changed)).max() <= solution.error_bound + SLACK
    assert mk.solve(solution.mdp, warm_start=solution).iterations <= 2


def test_a_maze_at_discount_one():
    work = slippery_maze(30)
    solution = mk.solve(mk.MDP.from_sparse(*work).with_discount(1))
    moving = np.flatnonzero(solution.values < 0)
    chain = work.transitions[solution.rows[moving]][:, moving].toarray()
    steps = np.linalg.solve(np.eye(len(moving)) - chain, np.ones(len(moving)))
    assert len(moving) == len(solution.values) - 1
    assert abs(solution.values[moving] + steps).max() <= solution.error_bound + 1e-11
    q = work.rewards + work.transitions @ solution.values
    assert np.maximum.reduceat(q, work.offsets[:-1]) == pytest.approx(solution.values, abs=1e-6)


def test_a_long_chain_needs_no_recursion():
    n = 200_000
    state = np.arange(n)
    wait_or_step = np.stack([state, state, np.minimum(state + 1, n - 1), state], 1).reshape(-1, 2)
    rewards = np.stack([0 * state, state == n - 2], 1)
    solution = mk.solve(mk.MDP.from_sparse(*pack(wait_or_step, [0.5, 0.5], rewards, np.full(n, 2), 1.0)))
    assert abs(solution.values[:-1] - 2).max() <= solution.error_bound <= 2e-8
    assert solution.policy[:-1].all()


@pytest.mark.parametrize("n", [50, 1000])
def test_average_cost_of_a_long_line_of_wear(n):
    """States far past the repair threshold are never reached, so the gain does not depend on how many there are."""
    wear = [(s, "run", min(s + k, n - 1), p, s / 2) for s in range(n) for k, p in enumerate([0.5, 0.3, 0.2])]
    mdp = mk.MDP.from_transitions(wear + [(s, "repair", 0, 1, 100) for s in range(n)], minimize=True)
    solution = mk.solve(mdp, criterion="average")
    truth = mk.evaluate(mdp, ["run" if s < 16 else "repair" for s in range(n)], criterion="average", exact=True)
    assert solution.value(0) == pytest.approx(truth.value(0), abs=solution.error_bound)


def test_average_reward_where_ties_may_dawdle():
    solution = mk.solve(mk.MDP.from_sparse(*harvest(5000)), criterion="average")
    assert solution.error_bound < 1e-8
    assert abs(solution.values[0]) <= solution.error_bound
    assert solution.values[-1] > 0.1


def test_a_long_fair_walk_is_solved_as_a_band():
    n = 100_001
    state = np.arange(n)
    successors = np.stack([state + 1, state - 1], 1)
    successors[0], successors[-1] = 0, n - 1
    solution = mk.solve(mk.MDP.from_sparse(*pack(successors, [0.5, 0.5], (state == n - 2) / 2, np.ones(n, int), 1.0)))
    assert abs(solution.values - state / (n - 1))[:-1].max() <= solution.error_bound <= 1e-8


def test_sure_moves_in_no_order():
    rng, n = np.random.default_rng(0), 5000
    work = pack(rng.integers(n, size=(3 * n, 1)), [1.0], rng.random(3 * n), np.full(n, 3), 0.999)
    values = mk.solve(mk.MDP.from_sparse(*work)).values
    assert (work.rewards + 0.999 * (work.transitions @ values)).reshape(n, 3).max(1) == pytest.approx(values, abs=2e-9)


def test_a_lake_on_which_the_best_policy_dawdles(monkeypatch):
    lake = gymnasium.make("FrozenLake-v1", desc=generate_random_map(30, 0.9, seed=1))
    mdp = mk.MDP.from_gymnasium(lake, discount=1)
    truth = mk.solve(mdp, exact=True).values.astype(float)
    monkeypatch.setattr("mdpkit.planning.criteria.RESCUE_SIZE", 0)
    solution = mk.solve(mdp)
    assert abs(solution.values - truth).max() <= solution.error_bound < 1e-5
    assert (truth - mk.evaluate(mdp, solution, exact=True).values).max() <= 2 * solution.error_bound
