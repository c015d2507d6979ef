"""The parts that evaluate a policy, interpreted and compiled, against dense algebra."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from mdpkit import engine
from mdpkit.kernels.pace import Pace
from mdpkit.kernels.table import INDEX, NONE, Table, boundaries
from mdpkit.linalg.ilu import factorise
from mdpkit.linalg.krylov import precondition, with_factors
from mdpkit.linalg.orderings import cuthill_mckee
from mdpkit.linalg.sweeps import PackedPolicy
from mdpkit.linalg.systems import permuted, residual, system_of, transposed
from mdpkit.planning.operators.stored import StoredRows

SEEDS = st.integers(0, 2**32)


@pytest.fixture(scope="module", params=[10**18, 0], ids=["interpreted", "compiled"], autouse=True)
def either_engine(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mdpkit.engine.dispatch.WORTH_COMPILING", request.param)
        patch.setattr("mdpkit.engine.threads.WORK_PER_THREAD", 10)
        patch.setattr("mdpkit.engine.threads.PIECE", 10)
        yield


def ragged(rng, n, discount=0.95):
    """Rows of 1 to 20 entries, some repeated, and states of 0 to 2 rows."""
    offsets = boundaries(np.append(rng.integers(3, size=n - 1), 1))
    starts = boundaries(rng.choice([1, 2, 3, 6, 7, 20], offsets[-1]))
    weights = rng.exponential(size=starts[-1]) ** 3
    weights /= np.repeat(np.add.reduceat(weights, starts[:-1].astype(int)), np.diff(starts))
    table = Table.of(offsets, starts, rng.integers(n, size=starts[-1]), weights, rng.normal(size=offsets[-1]))
    return StoredRows(table, discount)


def any_policy(rng, table):
    rows = table.offsets[:-1] + rng.integers(2, size=table.n_states) % np.maximum(np.diff(table.offsets), 1)
    return np.where(table.terminal, NONE, rows).astype(INDEX)


def chain(problem, policy):
    """The discounted moves and the rewards of a policy."""
    table, acting = problem.table, policy != NONE
    entries = table.probabilities, table.successors.astype(int), table.starts.astype(int)
    moves = sparse.csr_array(entries, (len(table.rewards), len(policy)), copy=True).toarray()
    rows = np.where(acting, policy, 0)
    return problem.discount * moves[rows] * acting[:, None], table.rewards[rows] * acting


def dense(system):
    matrix = np.diag(system.diagonal)
    np.subtract.at(matrix, (np.repeat(np.arange(len(matrix)), np.diff(system.starts)), system.columns), system.weights)
    return matrix


def product(factors):
    triangles = dense(factors.triangles)
    return np.tril(triangles) / np.diag(triangles) @ np.triu(triangles)


@given(SEEDS, st.integers(1, 70), st.integers(1, 6), st.integers(1, 5))
def test_sweeps_of_a_changing_policy(seed, n, sweeps, threads):
    rng = np.random.default_rng(seed)
    problem = ragged(rng, n)
    packed = PackedPolicy(problem.table, problem.discount)
    for _ in range(3):
        policy, iterates = any_policy(rng, problem.table), [rng.normal(size=n)]
        moves, rewards = chain(problem, policy)
        for _ in range(sweeps):
            iterates.append(rewards + moves @ iterates[-1])
        with engine.using_threads(threads):
            values, low, high = packed.sweep(policy, rewards, iterates[0], sweeps)
        changes = iterates[-1] - iterates[-2]
        assert [*values, low, high] == pytest.approx([*iterates[-1], changes.min(), changes.max()], abs=1e-12)
        assert problem.follow(policy, iterates[0]) == pytest.approx(iterates[1], abs=1e-12)


def test_crews_that_share_the_threads_all_give_the_very_same_values():
    rng = np.random.default_rng(0)
    problem = ragged(rng, 500, discount=0.999)
    policy, values = any_policy(rng, problem.table), rng.normal(size=500)

    def swept(threads):
        with engine.using_threads(threads):
            packed = PackedPolicy(problem.table, problem.discount)
            return packed.sweep(policy, problem.rewards(policy), values, 60)[0].tolist()

    with ThreadPoolExecutor(4) as users:
        assert all(result == swept(1) for result in users.map(swept, [2, 8, 8, 3] * 2))


@given(SEEDS, st.integers(1, 40), st.booleans())
def test_factors_that_drop_nothing_are_exact(seed, n, backwards):
    rng = np.random.default_rng(seed)
    problem = ragged(rng, n)
    policy = any_policy(rng, problem.table)
    system, matrix = system_of(problem.table, problem.discount, policy), np.eye(n) - chain(problem, policy)[0]
    system, matrix = (transposed(system), matrix.T) if backwards else (system, matrix)
    assert dense(system) == pytest.approx(matrix, abs=1e-14)
    assert product(factorise(system, 0.0, n)) == pytest.approx(matrix, abs=1e-6)


@given(SEEDS, st.integers(1, 40), st.sampled_from([0, 1, 40]))
def test_rough_factors_lead_to_the_solution(seed, n, fill):
    rng = np.random.default_rng(seed)
    problem = ragged(rng, n)
    system, constants = system_of(problem.table, problem.discount, any_policy(rng, problem.table)), rng.normal(size=n)
    factors = factorise(system, 0.05, fill)
    assert len(factors.triangles.weights) <= len(system.weights) + fill * n
    solution = with_factors(system, factors.triangles, constants, 1e-10, Pace(300, 100))
    assert dense(system) @ solution == pytest.approx(constants, abs=1e-8)
    if fill >= n:  # with room enough, they lose what the chain loses
        assert product(factors).sum(1) == pytest.approx(dense(system).sum(1), abs=1e-5)


def test_a_cycle_that_never_ends_has_no_factors():
    ring = Table.of(np.arange(4), np.arange(4), np.array([1, 2, 0]), np.ones(3), np.ones(3))
    system = system_of(ring, 1.0, np.arange(3, dtype=INDEX))
    assert factorise(system, 0.02, 16).triangles is system  # which leaves Gauss-Seidel


def test_hubs_come_last_so_that_a_shuffled_line_has_exact_factors():
    n, rng = 600, np.random.default_rng(0)
    place = rng.permutation(n)
    here = np.argsort(place)
    successors = place[np.column_stack([np.maximum(here - 1, 0), np.minimum(here + 1, n - 1), np.full(n, n // 2)])]
    table = Table.of(
        np.arange(n + 1), 3 * np.arange(n + 1), successors.ravel(), np.tile([0.6, 0.39, 0.01], n), np.ones(n)
    )
    system, constants = system_of(table, 0.9999, table.offsets[:-1]), rng.random(n)
    order = cuthill_mckee(system)
    copy = permuted(system, order)
    assert order[-1] == place[n // 2]
    solution = np.empty(n)
    solution[order] = precondition(factorise(copy, 0.0, 4).triangles, constants[order])
    assert abs(residual(system, solution, constants)).max() < 1e-5


def test_a_policy_s_changes_keep_digits_that_its_values_hide():
    table = Table.of(np.arange(3), np.array([0, 2, 3]), np.array([0, 1, 0]), np.array([0.3, 0.7, 1]), np.full(2, 1e-9))
    assert StoredRows(table, 1.0).changes(table.offsets[:-1], np.full(2, 1e12)).tolist() == [1e-9, 1e-9]
