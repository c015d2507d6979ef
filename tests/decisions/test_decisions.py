import math
from fractions import Fraction as F

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mdpkit as mk
from mdpkit.decisions import break_even, discounted_return, return_bound

PAYOFFS = {"groundnut": [8, -4], "wait": [5, 3], "millet": [6, 2]}
SOWING = mk.Decision(PAYOFFS, {"rains": 0.6, "false start": "rest"}, {"good": [0.8, 0.3], "bad": "rest"})


def test_expected_utility():
    assert SOWING.expected_utilities() == {"groundnut": F(16, 5), "wait": F(21, 5), "millet": F(22, 5)}
    assert SOWING.lines() == {"groundnut": (-4, 12), "wait": (3, 2), "millet": (2, 4)}
    assert SOWING.best_actions() == ["millet"]


def test_thresholds_are_set_apart_from_other_crossings():
    assert SOWING.crossings() == [
        (F(1, 2), ("wait", "millet"), 4, ["wait", "millet"], True),
        (F(7, 10), ("groundnut", "wait"), F(22, 5), ["millet"], False),
        (F(3, 4), ("groundnut", "millet"), 5, ["groundnut", "millet"], True),
    ]
    assert SOWING.intervals() == [(0, F(1, 2), ["wait"]), (F(1, 2), F(3, 4), ["millet"]), (F(3, 4), 1, ["groundnut"])]


def test_forecast():
    assert [SOWING.signal_probability(signal) for signal in SOWING.signals] == [F(3, 5), F(2, 5)]
    assert [SOWING.posterior(signal)["rains"] for signal in SOWING.signals] == [F(4, 5), F(3, 10)]
    assert SOWING.value_with_forecast() == F(24, 5)
    assert SOWING.value_of_forecast() == F(2, 5)
    assert SOWING.value_of_perfect_information() == F(8, 5)


def test_a_signal_that_never_occurs_is_worth_nothing():
    decision = mk.Decision(PAYOFFS, {"x": 0.5, "y": 0.5}, {"always": [1, 1], "never": [0, 0]})
    assert decision.value_of_forecast() == 0


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.lists(st.integers(-3, 3), min_size=3, max_size=3), min_size=1, max_size=5), st.booleans())
def test_intervals_agree_with_choosing_at_each_point(rows, minimize):
    forecast = {"a": [0.5, 0.1, 0.2], "b": [0.25, 0.6, 0], "c": "rest"}
    decision = mk.Decision(dict(enumerate(rows)), {"x": 0.2, "y": 0.2, "z": 0.6}, forecast, minimize=minimize)
    for low, high, actions in decision.intervals("y"):
        for share in (F(1, 1000), F(1, 2), F(999, 1000)):
            p = low + share * (high - low)
            assert decision.best_actions([(1 - p) / 4, p, (1 - p) * 3 / 4]) == actions
    assert {c.probability for c in decision.crossings("y") if c.is_threshold} == set(decision.thresholds("y"))
    sign = -1 if minimize else 1
    ladder = [decision.value(), decision.value_with_forecast(), decision.value_with_perfect_information()]
    assert ladder == sorted(ladder, key=lambda value: sign * value)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (({"a": [1]}, {"x": 0.5, "y": 0.5}), "payoffs of 'a' must be 2 numbers"),
        (({"a": [1, 2]}, {"x": 0.5, "y": 0.4}), "sum to 0.9"),
        (({"a": [1, 2]}, {"x": "rest", "y": "rest"}), "only one"),
        (({"a": [1, math.nan]}, {"x": 0.5, "y": 0.5}), "payoff of 'a' under 'y'"),
        (({"a": [1, "1e999999999"]}, {"x": 0.5, "y": 0.5}), "payoff of 'a' under 'y'"),
        (({"a": {"rain": 1, "sunn": 2}}, {"rain": 0.5, "sun": 0.5}), "Did you mean 'sun'"),
        (({"a": [1, 2]}, {"x": 0.5, "y": 0.5}, {"s": [0.8, 0.3]}), "forecast under 'x'"),
    ],
)
def test_bad_decisions_are_refused(arguments, message):
    with pytest.raises(mk.ModelError, match=message):
        mk.Decision(*arguments)


def test_returns():
    assert [discounted_return([0, 0, 0, 10], discount) for discount in (0.5, 0.9)] == [F(5, 4), F(729, 100)]
    assert [return_bound(10, discount) for discount in (0.5, 0.9, 1)] == [20, 100, math.inf]
    assert break_even([0, 0, 0, 10], [2]) == [pytest.approx(0.584803547643, abs=5e-13)]
    assert break_even([0, 0, 0, 54], [2]) == [F(1, 3)]
    assert repr(break_even([0, 0, 0, 16], [2])) == repr([F(1, 2)])
    assert break_even([5], [2]) == []


def test_text_is_not_taken_for_a_flag():
    with pytest.raises(mk.ModelError, match="minimize must be true or false"):
        mk.Decision(PAYOFFS, SOWING.prior, minimize="no")
