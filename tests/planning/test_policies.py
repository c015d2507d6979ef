"""Policies with probabilities, where states list their actions in different orders."""

from fractions import Fraction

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
