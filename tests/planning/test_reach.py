"""The chance of reaching some states."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mdpkit as mk


def walk(n, ups=(0.1, 0.2)):
    """A walk between 0 and n. Nothing is terminal, and its rewards and discount must not matter."""
    rows = [
        (state, up, min(max(state + move, 0), n), chance, 5)
        for state in range(n + 1)
        for up in ups
        for move, chance in ((1, up), (-1, 1 - up))
    ]
    return mk.MDP.from_transitions(rows, 0.5, minimize=True)


def ruin(n, up):
    odds = (1 - Fraction(str(up))) / Fraction(str(up))
    return [(odds**state - 1) / (odds**n - 1) for state in range(n + 1)]


@st.composite
def small_models(draw):
    n, rows = draw(st.integers(3, 5)), []
    for state, action in itertools.product(range(n), range(2)):
        outcomes = draw(st.lists(st.tuples(st.integers(0, n - 1), st.integers(1, 7)), min_size=1, max_size=3))
        rows += [(state, action, to, weight / sum(w for _, w in outcomes), 1) for to, weight in outcomes]
    return mk.MDP.from_transitions(rows)


def chances_by_brute_force(mdp, goal, avoided, best, horizon):
    P, n = mdp.to_arrays()[0], len(mdp.states)
    for end in (goal, avoided):
        P[:, end] = np.eye(n)[end]
    if horizon is not None:
        values = np.eye(n)[goal]
        for _ in range(horizon):
            values = best(P @ values, axis=0)
        return values
    chains = [P[list(policy), range(n)] for policy in itertools.product(range(2), repeat=n)]
    return best([np.linalg.matrix_power(chain, 2**20)[:, goal] for chain in chains], axis=0)


@settings(max_examples=60)
@given(small_models(), st.booleans(), st.sampled_from([None, None, 0, 4]))
def test_against_brute_force(mdp, minimize, horizon):
    asked = {"reach": [0], "avoid": [1], "horizon": horizon}
    solution, exact = (mk.solve(mdp, **asked, minimize=minimize, exact=exact) for exact in (False, True))
    truth = chances_by_brute_force(mdp, 0, 1, np.min if minimize else np.max, horizon)
    assert solution.values == pytest.approx(truth, abs=1e-8)
    assert abs(solution.values - exact.values).max() <= solution.error_bound + 1e-16
    for sure in (0, 1):
        assert ((solution.values == sure) == (exact.values == sure)).all()
    assert mk.evaluate(mdp, solution, **asked).values == pytest.approx(truth, abs=1e-8)


@pytest.mark.parametrize(("minimize", "up"), [(False, 0.2), (True, 0.1)])
@pytest.mark.parametrize("widest", [0, 100], ids=["in bands", "from factors"])
def test_rare_events_have_six_figures_in_every_state(monkeypatch, widest, minimize, up):
    monkeypatch.setattr("mdpkit.planning.criteria.rare.WIDEST", widest)
    solution = mk.solve(walk(120), reach=120, avoid=0, minimize=minimize)
    assert ("exact factors" if widest else "bands") in solution.note
    assert solution.value(1) < 1e-70
    assert solution.values == pytest.approx(np.array(ruin(120, up), float), rel=1e-6, abs=0)
    assert solution.policy.tolist() == [None, *[up] * 119, None]
    assert solution.best_actions(1) == [up]


def test_rare_events_with_free_cycles_and_chances_below_the_floats():
    resting = [(state, "rest", state, 1, 0) for state in range(700)]
    mdp = mk.MDP.from_transitions([*resting, *walk(700).transitions()])
    solution = mk.solve(mdp, reach=700, avoid=0)
    assert solution.values == pytest.approx(np.array(ruin(700, 0.2), float), rel=1e-6, abs=1e-300)
    assert set(solution.policy[250:700]) == {0.2}


def test_a_stochastic_policy_has_six_figures_too():
    found = mk.evaluate(walk(60), "uniform", reach=60, avoid=0).values
    assert found == pytest.approx(np.array(ruin(60, 0.15), float), rel=1e-6, abs=0)


def test_a_costly_action_does_not_hide_a_tiny_least_chance():
    rows = [("a", "rash", "crash", 1, 0), ("a", "careful", "b", 1e-60, 0), ("a", "careful", "home", 1, 0)]
    rows += [("b", "on", "crash", 1e-60, 0), ("b", "on", "a", 0.5, 0), ("b", "on", "home", 0.5, 0)]
    solution = mk.solve(mk.MDP.from_transitions(rows), reach="crash", minimize=True)
    assert [solution.value("a"), solution.value("b")] == pytest.approx([1e-120, 1e-60], rel=1e-6, abs=0)


@pytest.mark.parametrize("minimize", [False, True])
@pytest.mark.parametrize("horizon", [None, 3])
def test_a_sure_thing_is_exactly_1(either_engine, minimize, horizon):
    rows = [(level, "on", level - 1, 0.1, 0) for level in (1, 2, 3) for _ in range(10)]  # these add up to less than 1
    mdp = mk.MDP.from_transitions([*rows, (4, "stay", 4, 1, 0)])
    assert mk.solve(mdp, reach=0, minimize=minimize, horizon=horizon).values.tolist() == [1, 1, 1, 0, 1]


def test_a_horizon_keeps_small_chances_and_their_actions():
    solution = mk.solve(walk(100), reach=100, horizon=100)
    assert (solution.value(0), solution.action(0)) == (pytest.approx(0.2**100, rel=1e-9, abs=0), 0.2)
    assert (solution.at(99).value(0), solution.at(0).value(100)) == (0, 1)


def test_the_lake():
    lake = mk.MDP.from_gymnasium("FrozenLake-v1")
    assert mk.solve(lake, reach=15, exact=True).start_value == Fraction(14, 17)
    solution = mk.solve(lake, reach=15)
    assert solution.ending_probabilities()[15] == pytest.approx(14 / 17)
    assert solution.values_within_limit[15] == 1
    assert set(solution.simulate(50, seed=0).returns) == {0, 1}
    assert solution.simulate(5, start=15).mean == 1


def test_the_ways_to_name_states():
    mdp = walk(5).with_labels(top=[4, 5])
    sets = [[4, 5], (4, 5), {4, 5}, range(4, 6), np.array([4, 5]), np.arange(6) > 3, "top", ["top", 5], lambda s: s > 3]
    for states in sets:
        assert mk.solve(mdp, reach=states, avoid=[0, 5], exact=True).values.tolist() == [*ruin(4, 0.2), 1]
    assert not mk.solve(mdp, reach=[]).values.any()
    assert mk.solve(mk.grid("..\n.."), reach=(0, 1)).values.tolist() == [1, 1, 1, 1]


def test_labels_outlast_a_change_of_parameters():
    courier = mk.example("courier").with_labels(goal="M").with_parameters(success=0.5)
    assert courier.labels["goal"].tolist() == [state == "M" for state in courier.states]


def test_a_sure_thing_from_a_random_start_is_exactly_1():
    assert mk.solve(walk(6), reach=6).start_value == 1


def test_a_total_until_some_states():
    assert mk.solve(walk(2).with_terminal([0, 2]), criterion="total").values.tolist() == [0, 5, 0]


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"reach": 9}, "no state 9"),
        ({"reach": "tpo"}, "Did you mean 'top'"),
        ({"reach": [True, False]}, "one for each of the 4 states"),
        ({"avoid": [0]}, "avoid needs reach"),
        ({"reach": 3, "criterion": "average"}, "leave out 'average'"),
        ({"reach": 3, "minimize": "cost"}, "True or False"),
        ({"reach": 3, "horizon": 2, "final_values": {0: 1}}, "no final_values"),
    ],
)
def test_bad_questions(asked, message):
    with pytest.raises(mk.ModelError, match=message):
        mk.solve(walk(3).with_labels(top=3), **asked)
