"""Infinite and undefined values, tolerances, and questions that have no answer."""

from fractions import Fraction
from math import inf

import numpy as np
import pytest

import mdpkit as mk

MACHINE = [
    ("ok", "run", "ok", 0.7, 5),
    ("ok", "run", "worn", 0.3, 5),
    ("ok", "service", "ok", 1, 2),
    ("worn", "run", "worn", 1, 1),
    ("worn", "service", "ok", 0.8, -2),
    ("worn", "service", "worn", 0.2, -2),
]


def total(rows, **options):
    return mk.solve(mk.MDP.from_transitions(rows, discount=1), **options)


@pytest.mark.parametrize("exact", [False, True])
class TestTotal:
    def test_a_fair_bet_is_not_infinite(self, exact):
        bet = [
            ("a", "bet", "a", 0.1, 7),
            ("a", "bet", "a", 0.7, -1),
            ("a", "bet", "a", 0.2, 0),
            ("a", "go", "end", 1, 2),
        ]
        assert total(bet, exact=exact).value("a") == pytest.approx(2)

    @pytest.mark.parametrize(("pay", "value"), [(1e-12, inf), (1e-300, inf), (-1e-12, 2), (-1e-30, 2)])
    def test_the_sign_of_a_tiny_loop_decides(self, exact, pay, value):
        solution = total([("a", "loop", "a", 1, pay), ("a", "go", "end", 1, 2)], exact=exact)
        assert solution.value("a") == pytest.approx(value)
        assert solution.action("a") == ("loop" if pay > 0 else "go")

    @pytest.mark.parametrize(("back", "value"), [(-0.3, 5), (Fraction(-3, 10) + Fraction(1, 10**20), inf)])
    def test_a_cycle_within_rounding_of_zero(self, exact, back, value):
        rows = [("a", "on", "b", 1, 0.1), ("b", "on", "c", 1, 0.2), ("c", "on", "a", 1, back), ("a", "go", "end", 1, 5)]
        assert total(rows, exact=exact).value("a") == value

    def test_a_swinging_total_is_refused_by_name(self, exact):
        rows = [("a", "on", "b", 1, 1), ("b", "on", "a", 1, -1), ("a", "go", "end", 1, 0), ("c", "go", "end", 1, 1)]
        with pytest.raises(mk.ModelError, match="undefined for the states 'a', 'b':"):
            total(rows, exact=exact)

    def test_both_infinities_at_once_are_refused_by_name(self, exact):
        rows = [("s", "toss", "up", 0.5, 0), ("s", "toss", "down", 0.5, 0), ("up", "on", "up", 1, 1)]
        with pytest.raises(mk.ModelError, match=r"undefined for the states 's': .* inf - inf"):
            total([*rows, ("down", "on", "down", 1, -1)], exact=exact)

    def test_a_policy_that_never_ends(self, exact):
        mdp = mk.MDP.from_transitions([("a", "up", "a", 1, 1), ("a", "go", "end", 1, 3)], discount=1, minimize=True)
        assert mk.evaluate(mdp, {"a": "up"}, exact=exact).value("a") == inf
        assert mk.evaluate(mdp, "uniform", exact=exact).value("a") == pytest.approx(4)


def test_a_leak_too_slow_for_floats_is_settled_in_fractions():
    ladder = [row for k in range(70) for row in [(k, "go", k + 1, 0.5, int(k == 69)), (k, "go", 0, 0.5, 0)]]
    assert (total(ladder).value(0), total(ladder).route) == (1, ["graph"])
    solution = total([*ladder, (70, "go", 71, 1, 1), (71, "go", 72, 1, -1)])  # now the graph cannot tell
    assert solution.value(0) == 1
    assert 0 < solution.error_bound < 1e-15


@pytest.mark.parametrize("scale", [1e-30, 1e-9, 1.0, 1e6])
@pytest.mark.parametrize("method", ["auto", "value-iteration"])
def test_the_default_tolerance_follows_the_scale(scale, method):
    mdp = mk.MDP.from_transitions([(*row[:4], row[4] * scale) for row in MACHINE], discount=0.99)
    solution = mk.solve(mdp, method)
    assert solution.error_bound <= min(1e-6, 1e-8 * solution.value("ok"))
    assert abs(Fraction(solution.value("ok")) - mk.solve(mdp, exact=True).value("ok")) <= solution.error_bound


def test_a_huge_penalty_does_not_widen_the_bound():
    mdp = mk.MDP.from_transitions([*MACHINE, ("ok", "forbidden", "ok", 1, -1e18)], discount=0.99)
    assert mk.solve(mdp, tolerance=1e-9).value("ok") == pytest.approx(48800 / 157, abs=1e-9)


def test_what_cannot_be_guaranteed_raises():
    mdp = mk.MDP.from_transitions(MACHINE, discount=0.99)
    with pytest.raises(mk.ConvergenceError, match="Rounding forbids an error of at most 1e-20"):
        mk.solve(mdp, tolerance=1e-20)
    with pytest.raises(mk.ConvergenceError, match="'gauss-seidel' had not met the tolerance"):
        mk.solve(mdp, "gauss-seidel", max_iterations=10)


@pytest.mark.parametrize(
    ("discount", "options", "message"),
    [
        (None, {}, "no discount.*--discount"),
        (1, {"criterion": "discounted"}, "below 1. Use 'total' or 'average'"),
        (0.9, {"criterion": "avrage"}, "Did you mean 'average'"),
        (0.9, {"method": "policy_iteration"}, "Did you mean 'policy-iteration'"),
        (0.9, {"horizon": 3, "method": "linear-programming"}, "cannot serve a finite horizon. Use 'value-iteration'"),
        (0.9, {"horizon": 3, "criterion": "average"}, "criterion of its own"),
        (0.9, {"horizon": 2.5}, "whole number"),
        (0.9, {"tolerance": 0}, "positive number"),
        (0.9, {"threads": 0}, "threads must be"),
        (0.9, {"final_values": [1, 2]}, "needs a horizon"),
        (0.9, {"horizon": 1, "final_values": {"ok": inf}}, "State 'ok': the final value is inf"),
        (0.9, {"warm_start": [1.0]}, "each of the 2 states"),
    ],
)
def test_bad_arguments(discount, options, message):
    with pytest.raises(mk.ModelError, match=message):
        mk.solve(mk.MDP.from_transitions(MACHINE, discount), **options)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({"ok": "run"}, "no action for state 'worn'"),
        ({"ok": "run", "worn": "fly"}, "State 'worn' has no action 'fly'"),
        ({"ok": "run", "worm": "run"}, "Did you mean 'worn'"),
        ({"ok": "run", "worn": {"run": 0.5, "service": 0.4}}, "State 'worn': .* sum to 0.9"),
        ({"ok": "run", "worn": {"run": 1.5, "service": -0.5}}, "probability is -0.5"),
        ("random", "A policy is"),
    ],
)
def test_bad_policies(policy, message):
    with pytest.raises(mk.ModelError, match=message):
        mk.evaluate(mk.MDP.from_transitions(MACHINE, 0.9), policy)


def test_total_and_average_say_that_they_ignore_the_discount():
    solution = mk.solve(mk.MDP.from_transitions(MACHINE, discount=0.5), criterion="average", exact=True)
    assert (solution.discount, solution.value("ok")) == (None, Fraction(34, 11))
    assert "ignores the discount" in solution.note


def test_average_reward_takes_the_best_way_in():
    rows = [("new", "dear", "ok", 1, -9), ("new", "cheap", "ok", 1, -1), *MACHINE]
    solution = mk.solve(mk.MDP.from_transitions(rows), criterion="average")
    assert solution.action("new") == "cheap"
    for state in solution.mdp.states:
        assert max(solution.q(state).values()) == pytest.approx(solution.bias[solution.mdp.states.index(state)])


def test_final_values_as_costs():
    mdp = mk.MDP.from_transitions(MACHINE, discount=Fraction(1, 2), minimize=True)
    solution = mk.solve(mdp, horizon=1, final_values={"worn": 20}, exact=True)
    assert solution.q("ok") == {"run": 8, "service": 2}
    assert solution.at(0).values.tolist() == [0, 20]
    assert np.array_equal(solution.at(0).policy, [None, None])


@pytest.mark.parametrize("rescued", [True, False])
def test_a_total_past_the_range_of_floats_is_refused_for_its_real_cause(rescued, monkeypatch):
    """Against the drift, the end of this walk is about 9^400 steps away."""
    rows = [row for s in range(400) for row in [(s, "a", s + 1, 0.1, 1), (s, "a", max(s - 1, 0), 0.9, 1)]]
    mdp = mk.MDP.from_transitions(rows, discount=1)
    monkeypatch.setattr("mdpkit.planning.criteria.RESCUE_SIZE", 10**6 * rescued)
    with pytest.raises(mk.ModelError if rescued else mk.ConvergenceError, match="exactly"):
        mk.solve(mdp)
    assert 9**400 < mk.solve(mdp, exact=True).value(0) < 9**401


def test_rewards_whose_sum_overflows_are_refused():
    with pytest.raises(mk.ModelError, match="Divide the rewards"):
        mk.solve(mk.MDP.from_transitions([(0, "a", 0, 1, 1e299)], discount=0.999))
