"""Arrays as people have them, and the way back to arrays."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import io, sparse

import mdpkit as mk

P = np.array([[[0.25, 0.75, 0], [0, 0.5, 0.5], [0, 0, 1]], [[1, 0, 0], [1, 0, 0], [0.5, 0.5, 0]]])
R = np.array([[4.5, 1], [2, 0], [0, -3]])
VALUES = pytest.approx([26.865672, 24.179104, 19.970149], abs=1e-6)


def values(*arrays, **options):
    return mk.solve(mk.MDP.from_arrays(*arrays, 0.9, **options)).values


@pytest.mark.parametrize("kind", [">f8", ">f4", "f2", "g", "c16", object, np.dtype(float).newbyteorder("<")])
def test_any_type_and_byte_order(kind):
    assert values(P.astype(kind), R.astype(kind)) == VALUES
    rows, rewards = P.swapaxes(0, 1).reshape(6, 3).astype(kind), R.ravel().astype(kind)
    assert values(rows, rewards, s_indices=np.repeat([0.0, 1, 2], 2), a_indices=np.array([0, 1] * 3, ">u2")) == VALUES
    offsets = np.array([0, 2, 4, 6], np.dtype("u4").newbyteorder("<"))
    assert mk.solve(mk.MDP.from_sparse(rows, rewards, offsets, 0.9, copy=False)).values == VALUES


def test_half_precision_rows_are_rescaled():
    moves = np.random.default_rng(0).dirichlet(np.ones(9), (4, 9))
    assert values(moves.astype("f2"), np.arange(9, dtype="u1")) == pytest.approx(values(moves, range(9)), rel=1e-3)


def test_what_matlab_saves(tmp_path):
    cells = np.empty((1, 2), object)
    cells[0, 0], cells[0, 1] = map(sparse.csc_matrix, P)
    paid = np.repeat(R[:, None, :], 3, axis=1)
    io.savemat(tmp_path / "m.mat", {"P": np.moveaxis(P, 0, 2), "R": R, "cells": cells, "paid": paid, "own": R[:, 0]})
    saved = io.loadmat(tmp_path / "m.mat")
    assert values(saved["P"], saved["R"], layout="ssa") == VALUES
    assert values(saved["P"], saved["paid"], layout="ssa") == VALUES
    assert values(saved["cells"], saved["R"]) == VALUES
    assert values(saved["cells"], saved["R"], layout="ssa") == VALUES
    assert values(saved["cells"], saved["own"]) == pytest.approx(values(P, R[:, 0]))
    with pytest.raises(mk.ModelError, match='pass layout="ssa"'):
        values(saved["P"], saved["R"])


@pytest.mark.parametrize("form", [np.array, lambda array: list(map(sparse.csr_array, array))])
@pytest.mark.parametrize(("row", "reward"), [(np.nan, np.nan), (0, 0), (0, 50), (np.nan, 0)])
def test_an_empty_row_is_a_missing_action(form, row, reward):
    moves, rewards = P.copy(), R.copy()
    moves[1, 0], rewards[0, 1] = row, reward
    assert mk.MDP.from_arrays(form(moves), rewards).actions(0) == [0]


def test_a_stray_nan_is_refused():
    with pytest.raises(mk.ModelError, match="State 0, action 0: a probability is NaN"):
        values(np.where(P == 0.25, np.nan, P), R)
    with pytest.raises(mk.ModelError, match="State 1, action 0: the reward is NaN"):
        values(P, np.where(R == 2, np.nan, R))


@pytest.mark.parametrize("terminal", [[2], 2, np.array([2.0]), {2}, [False, False, True]])
def test_a_state_with_no_action_must_be_declared_an_end(terminal):
    rewards = np.where([[0], [0], [1]], -np.inf, R)
    with pytest.raises(mk.ModelError, match=r"State 2 has no feasible action.*terminal=\[2\]"):
        values(P, rewards)
    assert values(P, rewards, terminal=terminal)[2] == values(P, R, terminal=terminal)[2] == 0


def test_the_reward_of_an_end_is_not_dropped():
    assert values(P, [-1, -1, -1], terminal=[2])[2] == 0
    with pytest.raises(mk.ModelError, match="would never be paid"):
        values(P, [-1, -1, 10], terminal=[2])


def test_a_square_list_of_rewards_needs_the_layout():
    moves, rewards = [sparse.eye_array(2), sparse.csr_array([[0, 1], [1, 0]])], [np.array([1, 2]), np.array([3, 4])]
    with pytest.raises(mk.ModelError, match=r"R is a square list.*layout"):
        values(moves, rewards)
    assert mk.MDP.from_arrays(moves, rewards, layout="ass").outcomes(0, 1) == [(1, 1, 2)]


@pytest.mark.parametrize("as_sparse", [False, True])
@pytest.mark.parametrize("name", ["courier", "gambler", "two-state", "inventory"])
def test_to_arrays_and_back(name, as_sparse):
    mdp = mk.example(name, discount=0.9)
    moves, rewards = mdp.to_arrays(sparse=as_sparse)
    assert all(np.allclose(matrix.sum(axis=1), 1) for matrix in moves)
    assert values(moves, rewards, minimize=mdp.minimize) == pytest.approx(mk.solve(mdp).values, abs=1e-6)


def test_a_list_is_looked_up_as_the_tuple():
    solution = mk.solve(mk.grid((2, 2), step_reward=-1, terminal=[(1, 1)], discount=1, start=np.array([0, 1])))
    assert (solution.value([0, 0]), solution.action(np.array([0, 1])), solution.start_value) == (-2, "down", -1)
    assert solution.expected_steps([0, 0]) == 2


def test_small_models_need_only_numpy():
    script = """if True:
        import sys
        sys.modules.update(scipy=None, numba=None, gymnasium=None)
        import mdpkit as mk
        mk.MDP.from_arrays(*mk.grid((3, 3), 0.8).to_arrays())
        mk.MDP.from_table({0: {0: [(1, 0, 1, True)]}})
        print(mk.MDP.from_function(0, lambda n: [("go", (n + 1) % 3, 1, 0)]))
    """
    assert "3 states" in subprocess.check_output([sys.executable, "-c", script], text=True)
