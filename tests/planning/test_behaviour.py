"""What a policy does: its path, its episodes, where and when it ends, and where it spends its time."""

from fractions import Fraction
from math import inf

import numpy as np
import pytest
from workloads import random_sparse, tandem_queue

import mdpkit as mk


@pytest.fixture
def ruin():
    """A fair game from 0 to 10: from k, the top is reached with chance k / 10, after k (10 - k) steps on average."""
    rows = [(k, "bet", k + step, 0.5, int(k + step == 10)) for k in range(1, 10) for step in (1, -1)]
    return mk.MDP.from_transitions(rows, discount=1, start=3)


@pytest.mark.parametrize("exact", [False, True])
def test_endings_and_steps(ruin, exact):
    solution = mk.solve(ruin, exact=exact)
    near = (lambda value: value) if exact else pytest.approx
    assert solution.ending_probabilities() == {0: near(Fraction(7, 10)), 10: near(Fraction(3, 10))}
    assert solution.expected_steps() == near(21)
    assert solution.expected_steps(5) == near(25)
    assert solution.long_run_share(9)[ruin.states.index(10)] == near(Fraction(9, 10))
    assert solution.start_value == near(Fraction(3, 10))


def test_within_a_horizon(ruin):
    solution = mk.solve(ruin, horizon=3, exact=True)
    assert solution.ending_probabilities(1) == {0: Fraction(5, 8), 10: 0}
    assert solution.expected_steps(1) == 2
    assert len(solution.path(5)) == 4
    assert solution.simulate(100, seed=0, start=5).cut_short == 0


def test_a_policy_that_may_not_end():
    rows = [
        ("a", "go", "end", 0.25, 1),
        ("a", "go", "loop", 0.75, 0),
        ("loop", "on", "back", 1, 0),
        ("back", "on", "loop", 1, 0),
    ]
    solution = mk.solve(mk.MDP.from_transitions(rows, discount=0.9, start="a"))
    assert solution.ending_probabilities() == {"end": pytest.approx(0.25)}
    assert solution.expected_steps() == inf
    assert solution.long_run_share() == pytest.approx([0, 0.375, 0.375, 0.25])
    assert solution.path("loop") == ["loop", "back", "loop"]
    episodes = solution.simulate(400, seed=1, max_steps=7)
    assert episodes.cut_short == np.count_nonzero(episodes.lengths == 7) > 250


def test_the_likeliest_path_leaves_a_state_that_usually_holds():
    rows = [
        ("a", "go", "a", 0.9, -1),
        ("a", "go", "b", 0.07, -1),
        ("a", "go", "lost", 0.03, -1),
        ("b", "go", "home", 1, 0),
    ]
    assert mk.solve(mk.MDP.from_transitions(rows, discount=1)).path("a") == ["a", "b", "home"]
    assert mk.solve(mk.example("courier")).path("d") == ["d", "b", "a", "M"]


@pytest.mark.parametrize("options", [{}, {"horizon": 3, "final_values": {"a": 2, "d": -1}}, {"criterion": "total"}])
@pytest.mark.parametrize("policy", [None, "uniform"])
def test_simulated_returns_match_the_value(options, policy):
    mdp = mk.example("courier")
    solution = mk.evaluate(mdp, policy, **options) if policy else mk.solve(mdp, **options)
    episodes = solution.simulate(20_000, seed=5)
    low, high = episodes.interval
    assert abs(episodes.mean - solution.start_value) < high - low < 0.05


def test_one_seed_gives_one_simulation(ruin, monkeypatch):
    runs = []
    for threshold in (inf, 0):
        monkeypatch.setattr("mdpkit.engine.dispatch.WORTH_COMPILING", threshold)
        runs.append(mk.solve(ruin).simulate(200, seed=3).lengths.tolist())
    assert runs[0] == runs[1] != mk.solve(ruin).simulate(200, seed=4).lengths.tolist()


@pytest.mark.parametrize("work", [tandem_queue(70, arrival=0.1), random_sparse(3000)], ids=["queue", "random"])
def test_shares_and_bias_of_larger_models_meet_their_equations(work):
    solution = mk.solve(mk.MDP.from_sparse(*work), criterion="average")
    chain, rewards = work.transitions[solution.rows], work.rewards[solution.rows]
    share = solution.long_run_share()
    assert share @ chain == pytest.approx(share, abs=1e-10)
    assert (share.sum(), share @ rewards) == pytest.approx((1, solution.values[0]), abs=1e-6)
    assert rewards + chain @ solution.bias - solution.bias == pytest.approx(solution.values, abs=1e-6)
    assert share @ solution.bias == pytest.approx(0, abs=1e-6)


def test_an_episode_ends_in_a_state_that_is_never_left_and_pays_nothing():
    mdp = mk.MDP.from_transitions([("a", "go", "b", 1, 3), ("b", "wait", "b", 1, 0)], discount=0.5, start="a")
    episodes = mk.solve(mdp).simulate(5, seed=0)
    assert (episodes.mean, episodes.lengths.max(), episodes.cut_short) == (3, 1, 0)
    assert mk.solve(mdp, horizon=3, final_values={"b": 8}).simulate(5, seed=0).mean == 4


@pytest.mark.parametrize("options", [{}, {"exact": True}, {"horizon": 200}])
def test_a_free_loop_is_an_end(options):
    moves = np.array([[[0.5, 0.3, 0.2], [0, 1, 0], [0, 0, 1]], [[0.75, 0.2, 0.05], [0, 1, 0], [0, 0, 1]]])
    mdp = mk.MDP.from_arrays(moves, [[0.3, 0.2], [0, 0], [0, 0]], 1, start=0)
    best = mk.solve(mdp, **options)
    assert float(best.expected_steps()) == pytest.approx(4)
    assert {end: float(chance) for end, chance in best.ending_probabilities().items()} == pytest.approx(
        {1: 0.8, 2: 0.2}
    )
    assert best.simulate(4000, seed=0).lengths.mean() == pytest.approx(4, abs=0.2)
    assert mk.solve(mdp.with_rewards([0.3, 0.2, 0, 0, -1, -1]).with_discount(0.9)).expected_steps() == np.inf
