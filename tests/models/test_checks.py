"""What a model's construction refuses and mends, and what a float stands for."""

from fractions import Fraction
from math import inf, nan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from workloads import random_sparse, savings

import mdpkit as mk
from mdpkit.rational import fraction


@given(st.fractions(-1000, 1000, max_denominator=10**5))
def test_a_float_means_the_fraction_that_was_typed(number):
    assert fraction(float(number)) == number


@pytest.mark.parametrize(("number", "meant"), [(0.33333333333333337, "1/3"), (1 - 0.95, "1/20"), (1e-12, "1e-12")])
def test_a_float_means_the_simplest_fraction_nearby(number, meant):
    assert fraction(number) == Fraction(meant)


@pytest.mark.parametrize(
    ("outcomes", "message"),
    [
        ([(0.333, 0), (0.67, 0)], r"sum to 1.003, not 1. Write 1/3 for 0.333 and 2/3 for 0.67\."),
        ([(0.3, 0)] * 3, "sum to 0.9,"),
        ([(0.7, 0), (0.2, 0), (0.09, 0)], "sum to 0.99,"),
        ([(0.99, 0), (0.005, 0)], "sum to 0.995,"),
        ([(0.05, 0)] * 19, "sum to 0.95,"),
        ([(0.3333, 0), (0.3333, 0), (0.3331, 0)], "sum to 0.9997,"),
        ([(1, 0), (-1e-9, 0)], "which is negative"),
        ([(0.5, 0), (0.500002, 0)], "sum to 1.000002"),
        ([(1.5, 0), (-0.5, 0)], "-0.5, which is negative"),
        ([(nan, 0)], "a probability is NaN"),
        ([(inf, 0)], "sum to inf"),
        ([(0, 0)], "sum to 0"),
        ([(1, -inf)], "the reward is -inf"),
        ([("1", 0)], "the probability '1' is not a number"),
    ],
)
def test_a_bad_row_is_named(outcomes, message):
    rows = [("a", "fine", "a", 1, 0), *(("b", "go", k, p, r) for k, (p, r) in enumerate(outcomes))]
    with pytest.raises(mk.ModelError, match=f"State 'b', action 'go': .*{message}"):
        mk.MDP.from_transitions(rows, discount=0.9)


@pytest.mark.parametrize("form", [".3f", ".4f", ".6f", ".3g", ".6g", ".4e"])
@pytest.mark.parametrize("kind", [float, np.float32])
def test_printed_probabilities_are_rescaled(form, kind):
    P = np.random.default_rng(0).dirichlet(np.ones(12), (20, 12))
    printed = np.array([float(format(chance, form)) for chance in P.flat], kind).reshape(P.shape)
    read, _ = mk.MDP.from_arrays(printed, np.zeros(12)).to_arrays()
    assert read.sum(axis=2) == pytest.approx(1, abs=1e-14)
    assert read == pytest.approx(P, abs=2e-3)


@pytest.mark.parametrize("third", [0.33, 0.333, Fraction("0.3333")])
def test_printed_thirds_are_thirds(third):
    thirds = dict.fromkeys("abc", third)
    mdp = mk.MDP.from_transitions([("a", "go", state, third, 1) for state in "abc"], 1, start=thirds)
    assert mk.solve(mdp, exact=True).start_value == Fraction(1, 2)


def test_a_residue_below_zero_is_no_outcome():
    up, down = 0.1 / 0.6, 0.5 / 0.6
    assert 1 - up - down < 0
    mdp = mk.MDP.from_transitions(
        [("s", "a", end, p, 1) for end, p in zip("xyz", (up, down, 1 - up - down), strict=True)], 0.9
    )
    assert [outcome[0] for outcome in mdp.outcomes("s", "a")] == ["x", "y"]
    assert mk.solve(mdp).start_value == pytest.approx(1)


def test_a_model_cannot_be_changed():
    mdp = mk.example("courier")
    for name in ("layout", "axes", "recipe", "time_limit", "checked", "discount", "table"):
        with pytest.raises(AttributeError):
            setattr(mdp, name, None)
    mdp.parameters["terminal"]["M"] = 99
    assert mdp.parameters["terminal"]["M"] == 1
    assert not any(array.flags.writeable for array in (*mdp.table, mdp.absorbing, mdp.layout.states))


@pytest.mark.parametrize("discount", [-0.1, 1.01, nan, "0.9"])
def test_a_bad_discount(discount):
    with pytest.raises(mk.ModelError, match="from 0 to 1"):
        mk.MDP.from_transitions([("a", "go", "a", 1, 0)], discount)


@pytest.mark.parametrize("fault", [-0.25, nan, 0.9])
def test_one_bad_row_among_shared_ones_is_found(fault):
    work = savings(100, 5)
    work.transitions.data[work.transitions.indptr[work.offsets[321] + 2] + 3] = fault
    with pytest.raises(mk.ModelError, match="State 321, action 2"):
        mk.MDP.from_sparse(*work)


def test_sparse_rows_in_any_state_mean_the_same_and_borrowed_arrays_are_left_alone():
    clean = random_sparse(50, 2, 4)
    matrix = clean.transitions
    indices = np.repeat(matrix.indices, 3).astype(np.int64)
    data = np.outer(matrix.data, [0.25, 0, 0.75 + 1e-7]).ravel()
    for first, last in zip(3 * matrix.indptr, 3 * matrix.indptr[1:], strict=False):
        indices[first:last], data[first:last] = indices[first:last][::-1].copy(), data[first:last][::-1].copy()
    messy, before = sparse.csr_array((data, indices, 3 * matrix.indptr.astype(np.int64))), data.copy()
    solution = mk.solve(mk.MDP.from_sparse(messy, *clean[1:], copy=False))
    assert solution.values == pytest.approx(mk.solve(mk.MDP.from_sparse(*clean)).values, abs=1e-9)
    assert np.array_equal(messy.data, before)


def test_copying_and_borrowing():
    work = random_sparse(50, 2, 4)
    for copy in (True, False):
        table = mk.MDP.from_sparse(*work, copy=copy).table
        assert np.shares_memory(table.probabilities, work.transitions.data) != copy
        assert not any(array.flags.writeable for array in table)


@pytest.mark.parametrize("successor", [-1, 2, 2**32])
def test_a_successor_that_is_no_state(successor):
    matrix = sparse.eye_array(2, format="csr")
    matrix.indices = np.array([0, successor], np.int64 if successor > 2 else np.int32)
    with pytest.raises(mk.ModelError, match=r"no next state|corrupt"):
        mk.MDP.from_sparse(matrix, [0, 0], [0, 1, 2])
