"""The soft maximum, against plain soft iteration and against differences."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import logsumexp, softmax

import mdpkit as mk


def random_model(seed, discount):
    rng = np.random.default_rng(seed)
    n, m = rng.integers(2, 9), rng.integers(1, 4)
    P = rng.random((n, m, n)) ** 6
    P /= P.sum(axis=2, keepdims=True)
    F = rng.normal(size=(2, n, m))
    return mk.MDP.from_arrays(P, {"x": F[0], "y": F[1]}, discount, layout="sas"), P, F


def soft_iteration(P, R, discount, scale, sweeps):
    values = np.zeros(len(P))
    for _ in range(sweeps):
        q = R + discount * P @ values
        values = scale * np.logaddexp.reduce(q / scale, axis=1)
    return values, softmax(q / scale, axis=1)


@pytest.mark.parametrize("horizon", [None, 5])
def test_values_and_choices_agree_with_soft_iteration(horizon):
    for seed in range(100):
        (mdp, P, F), scale, sign = random_model(seed, 0.8), 10.0 ** (seed % 5 - 3), (-1) ** seed
        solution = mk.solve(mdp, horizon=horizon, logit=scale, **{"maximize" if sign > 0 else "minimize": "x"})
        values, chances = soft_iteration(P, sign * F[0], 0.8, scale, horizon or 170)
        assert abs(solution.values - sign * values).max() <= solution.error_bound + 1e-13 < 1e-6
        assert [*solution.probabilities(1).values()] == pytest.approx(chances[1], abs=1e-6)


@pytest.mark.parametrize("method", ["auto", "value-iteration", "policy-iteration", "modified-policy-iteration"])
@pytest.mark.parametrize("n", [20, 400])
def test_every_method_at_either_size(method, n):
    moves = sparse.csr_array(
        (np.ones(2 * n), np.c_[np.arange(1, n + 1) % n, np.zeros(n, int)].ravel(), range(2 * n + 1))
    )
    R = np.c_[-np.arange(n) / n, -np.ones(n)]
    solution = mk.solve(mk.MDP.from_sparse(moves, R.ravel(), range(0, 2 * n + 1, 2), 0.7), method, logit=0.5)
    values, _ = soft_iteration(moves.toarray().reshape(n, 2, n), R, 0.7, 0.5, 100)
    assert abs(solution.values - values).max() <= solution.error_bound + 1e-13


def test_a_discount_near_one_keeps_the_bound():
    for seed in range(10):
        mdp, P, F = random_model(seed, 0.9999)
        solution = mk.solve(mdp, maximize="x", logit=1)
        values = solution.values.astype(np.longdouble)
        for _ in range(3):  # Newton's method, with residuals in long floats
            q = F[0] + np.longdouble(9999) / 10000 * ((P / P.sum(2, np.longdouble, keepdims=True)) @ values)
            chain = np.einsum("sa,sat->st", softmax(q, axis=1).astype(float), P)
            values += np.linalg.solve(np.eye(len(P)) - 0.9999 * chain, (logsumexp(q, axis=1) - values).astype(float))
        assert abs(solution.values - values).max() <= solution.error_bound <= 1e-6


@pytest.mark.parametrize("horizon", [None, 3])
@pytest.mark.parametrize("sense", ["minimize", "maximize"])
def test_derivatives_agree_with_differences(horizon, sense):
    mdp, step = random_model(4, 0.95)[0], 1e-4
    counts = np.arange(len(mdp.table.rewards))

    def solved(y):
        return mk.solve(mdp, horizon=horizon, logit=0.7, **{sense: {"x": 1, "y": y}})

    solution, above, below = solved(0.5), solved(0.5 + step), solved(0.5 - step)
    found = solution.derivatives()
    assert found.names == ("x", "y")
    assert found.values[:, 1] == pytest.approx((above.values - below.values) / (2 * step), abs=1e-5)
    assert found.probabilities[:, 1] == pytest.approx((above.row_weights - below.row_weights) / (2 * step), abs=1e-6)
    slope = (above.likelihood(counts).log - below.likelihood(counts).log) / (2 * step)
    assert solution.likelihood(counts).gradient[1] == pytest.approx(slope, rel=1e-5)


def test_measures_leave_out_the_entropy():
    mdp = mk.MDP.from_transitions([("s", "a", "end", 1, 1), ("s", "b", "end", 1, 1)], 0.9)
    solution = mk.solve(mdp, logit=2)
    assert (solution.start_value, solution.measures) == (pytest.approx(1 + 2 * np.log(2)), {"reward": pytest.approx(1)})
    assert solution.likelihood([("s", "a")] * 3, {"bonus": [1, 0]})[:2] == (
        pytest.approx(-np.log(8)),
        pytest.approx([0.75]),
    )
    assert mk.evaluate(mdp, solution).start_value == pytest.approx(1)


@pytest.mark.parametrize(
    ("asked", "message"),
    [({"logit": 0}, "above 0"), ({"logit": "1"}, "finite number"), ({"logit": 1, "exact": True}, "exact")],
)
def test_bad_questions_are_refused(asked, message):
    with pytest.raises(mk.ModelError, match=message):
        mk.solve(random_model(0, 0.9)[0], maximize="x", **asked)
