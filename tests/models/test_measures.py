from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

import mdpkit as mk

ROWS = [
    ("a", "slow", "a", 0.5, {"cost": 1, "risk": 0.25}),
    ("a", "fast", "b", 1, {"cost": 4}),
    ("a", "slow", "b", 0.5, 0),
    ("b", "stay", "b", 1, {"risk": 2}),
]
EXPECTED = {"cost": [0.5, 4, 0], "risk": [0.125, 0, 2]}
P = np.array([[[0.5, 0.5], [0, 1]], [[0, 1], [0, 1]]])


def step(state):
    return [row[1:] for row in ROWS if row[0] == state]


def table():
    nested = {}
    for state, action, successor, chance, reward in ROWS:
        nested.setdefault(state, {}).setdefault(action, []).append((chance, successor, reward, False))
    return nested


BUILDERS = {
    "transitions": lambda: mk.MDP.from_transitions(ROWS, 0.5),
    "function": lambda: mk.MDP.from_function("a", step, 0.5),
    "table": lambda: mk.MDP.from_table(table(), 0.5),
    "sparse": lambda: mk.MDP.from_sparse(sparse.csr_array([[0.5, 0.5], [0, 1], [0, 1]]), EXPECTED, [0, 2, 3], 0.5),
    "arrays": lambda: mk.MDP.from_arrays(
        P, {"cost": [[0.5, 4], [0, np.inf]], "risk": [[[0.25, 0], [0, 2]], [[0, 0], [0, 0]]]}, 0.5, layout="ass"
    ),
    "rewards": lambda: mk.MDP.from_transitions([(*row[:4], 0) for row in ROWS], 0.5).with_rewards(EXPECTED),
}


@pytest.mark.parametrize("builder", BUILDERS)
def test_every_builder_takes_measures(builder):
    mdp = BUILDERS[builder]()
    assert list(mdp.measures) == ["cost", "risk"]
    assert mdp.objective is None
    for name, rewards in EXPECTED.items():
        assert mdp.with_objective(maximize=name).table.rewards.tolist() == rewards
    weighed = mdp.with_objective(minimize={"cost": 1, "risk": Fraction(1, 3)})
    assert mk.solve(weighed, exact=True).values.tolist() == [Fraction(7, 6), Fraction(4, 3)]


def test_a_measure_may_first_appear_in_a_late_batch():
    def walk(state):
        return [("on", state + 1, 1, {"toll": 1} if state == 4000 else 0)] if state < 5000 else []

    mdp = mk.MDP.from_function(0, walk, 1)
    assert mk.solve(mdp).start_value == pytest.approx(1)


def test_a_grid_takes_measures_and_keeps_its_objective_when_rebuilt():
    mdp = mk.grid(
        "S H G", step_reward={"time": 1}, terminal={"G": 0}, rewards={"H": {"time": 1, "risk": 5}}, discount=1
    )
    risky = mdp.with_objective(minimize={"time": 1, "risk": 1})
    assert mk.solve(risky).value("S") == pytest.approx(6)
    assert mk.solve(risky.with_parameters(**{"rewards.H": {"risk": 2}})).value("S") == pytest.approx(2)


def test_measures_that_cancel_pay_nothing():
    mdp = mk.MDP.from_transitions([("a", "stay", "a", 1, {"x": 0.1, "y": 0.3})], 1)
    assert mk.solve(mdp.with_objective(maximize={"x": 3, "y": -1})).value("a") == 0


def test_a_state_that_pays_any_measure_is_no_end():
    mdp = mk.MDP.from_transitions(ROWS, 0.5, minimize="cost")
    assert mdp.minimize
    assert not mdp.absorbing.any()


@pytest.mark.parametrize(
    ("reward", "message"),
    [
        (3, "State 'b', action 'go': the reward 3 names no measure"),
        ({"Cost": 1}, "'cost' and 'Cost' differ only in case"),
        ({1: 1}, "name must be text"),
        ({"risk": "high"}, "State 'b', action 'go': the risk 'high' is not a number"),
        ({"risk": np.nan}, "State 'b', action 'go', measure 'risk'.*NaN"),
    ],
)
def test_bad_measures_are_refused(reward, message):
    with pytest.raises(mk.ModelError, match=message):
        mk.MDP.from_transitions([*ROWS, ("b", "go", "a", 1, reward)], 0.5)
