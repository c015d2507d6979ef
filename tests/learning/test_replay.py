from fractions import Fraction as F

import pytest

import mdpkit as mk
from mdpkit.learning.replay import replay

ROWS = [(state, action, "M", 1, 0) for state in "abcd" for action in ("up", "down", "left", "right")]
COURIER = mk.MDP.from_transitions(ROWS, 0.9, states="abcdMH")
EPISODES = [
    [("d", "up", -0.1, "b"), ("b", "up", -0.1, "a"), ("a", "right", 1, "M")],
    [("b", "right", -0.1, "c"), ("c", "up", 1, "M")],
    [("d", "right", -1, "H")],
    [("d", "up", -0.1, "b"), ("b", "right", -0.1, "c"), ("c", "up", 1, "M")],
]
LOOP = [[("a", "up", 1, "a"), ("a", "up", 2, "b"), ("b", "left", 4, "M")]]


def test_q_learning_matches_the_answer_key():
    updates = list(replay(COURIER, EPISODES, alpha=0.4))
    assert " ".join(str(u.after) for u in updates) == "-1/25 -1/25 2/5 -1/25 2/5 -2/5 -8/125 2/25 16/25"
    assert updates[7][:12] == (
        3,
        1,
        "b",
        "right",
        F(-1, 10),
        "c",
        "up",
        F(2, 5),
        F(13, 50),
        F(2, 5),
        F(-1, 25),
        F(2, 25),
    )
    assert updates[-1].q[COURIER.row("d", "up")] == F(-8, 125)


def test_sarsa_bootstraps_from_the_action_taken():
    update = list(replay(COURIER, EPISODES, "sarsa", alpha=0.4))[6]
    assert (update.ahead, update.target) == (F(-1, 25), F(-1, 10) - F(9, 250))


@pytest.mark.parametrize(
    ("options", "times", "afters"),
    [
        ({}, [0, 2], [3, 4]),
        ({"visits": "every"}, [0, 1, 2], [3, F(7, 2), 4]),
        ({"visits": "every", "credit": "episode"}, [0, 1, 2], [3, 3, 3]),
        ({"alpha": 0.5, "initial": 1}, [0, 2], [2, F(5, 2)]),
    ],
)
def test_monte_carlo_variants(options, times, afters):
    updates = list(replay(COURIER.with_discount(0.5), LOOP, "monte-carlo", **options))
    assert ([u.time for u in updates], [u.after for u in updates]) == (times, afters)


@pytest.mark.parametrize(("algorithm", "ahead"), [("q-learning", 10), ("sarsa", 5), ("monte-carlo", 5)])
def test_an_unfinished_episode_is_bootstrapped(algorithm, ahead):
    initial = {("b", "up"): 10, ("b", "down"): 5}
    (update,) = replay(COURIER, [[("a", "up", 1, "b", "down")]], algorithm, initial=initial)
    assert update.target == 1 + F(9, 10) * ahead


def test_costs_are_minimised_and_shown_as_costs():
    costly = mk.MDP.from_transitions(ROWS, 1, minimize=True)
    (update,) = replay(costly, [[("a", "up", 1, "b")]], initial={("b", "up"): 7, ("b", "down"): -2})
    assert (update.reward, update.ahead, update.after) == (1, -2, -1)


@pytest.mark.parametrize(
    ("episode", "message"),
    [
        ([("a", "jump", 0, "M")], "transition 1: State 'a' has no action 'jump'"),
        ([("a", "up", 0, "b"), ("c", "up", 0, "M")], "next one starts from 'c'"),
        ([("a", "up", 0, "b")], "add the next action"),
        ([("a", "up")], "must be"),
    ],
)
def test_bad_episodes_are_named(episode, message):
    with pytest.raises(mk.ModelError, match=message):
        list(replay(COURIER, [episode], "sarsa"))
