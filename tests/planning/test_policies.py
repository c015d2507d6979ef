"""Policies with probabilities, where states list their actions in different orders."""

from fractions import Fraction

import numpy as np
import pandas
import pytest

import mdpkit as mk
from mdpkit.planning.evaluate import policy_weights

MOVES = [("a", "x"), ("a", "y"), ("b", "z"), ("b", "y"), ("b", "x")]
MODEL = mk.MDP.from_transitions([(*move, "end", 1, 1) for move in MOVES], 0.9, states=["a", "end", "b"])


def test_each_chance_reaches_its_row():
    third = Fraction(1, 3)
    policy = {"b": {"x": third, "z": 2 * third}, "a": {"y": 0.5, "x": 0.5}}
    assert list(policy_weights(MODEL, policy, exact=True)) == [0.5, 0.5, 2 * third, 0, third]
    assert list(mk.evaluate(MODEL, policy).policy) == ["x", None, "z"]


@pytest.mark.parametrize("choice", ["z", "w", {"x": 0.5, "z": 0.5}, {"w": 1}, ["x"]])
def test_an_action_that_the_state_lacks_is_named(choice):
    with pytest.raises(mk.ModelError, match="State 'a' has no action"):
        mk.evaluate(MODEL, {"a": choice, "b": "x"})


MOVES = np.array([[[0.25, 0.75, 0], [0, 0.5, 0.5], [0, 0, 1]], [[1, 0, 0], [1, 0, 0], [0.5, 0.5, 0]]])


@pytest.mark.parametrize("form", [np.array, list, pandas.DataFrame])
def test_a_policy_as_a_matrix(form):
    mdp = mk.MDP.from_arrays(MOVES, [[4.5, 1], [2, 0], [0, -3]], 0.9)
    values = mk.evaluate(mdp, form([[0.25, 0.75], [0.5, 0.5], [0, 1]])).values
    assert values == pytest.approx([14.970719, 12.731145, 9.465839], abs=1e-6)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[1, 0], [0.5, 0.5], [1, 0]], "State 1, action 1: .* does not have it"),
        ([[0.5, 0.4], [1, 0], [1, 0]], "State 0: .* sum to 0.9"),
        ([[1.5, -0.5], [1, 0], [1, 0]], "State 0, action 1: .* is -0.5"),
        (np.eye(3), "each of the 2 actions"),
        (np.ones((2, 3)) / 2, "2 rows, but the model has 3 states"),
    ],
)
def test_a_bad_policy_matrix(matrix, message):
    with pytest.raises(mk.ModelError, match=message):
        mk.evaluate(mk.MDP.from_arrays(MOVES, [[4.5, 1], [2, -np.inf], [0, -3]], 0.9), matrix)
