from fractions import Fraction
from math import exp

import numpy as np
import pytest

import mdpkit as mk
from mdpkit.kernels.learning.exploration import EpsilonGreedy, Softmax, Ucb
from mdpkit.kernels.learning.values import Tabular
from mdpkit.kernels.sampling import generator
from mdpkit.learning.replay import epsilon_greedy

BANDIT = mk.MDP.from_transitions([("s", "good", "end", 1, 1), ("s", "bad", "end", 1, 0)], 1)


@pytest.mark.parametrize(
    ("explorer", "level", "visits", "chances"),
    [
        (EpsilonGreedy(), 0.3, [1] * 4, [0, 0.45, 0.1, 0.45]),
        (Softmax(), 2, [1] * 4, np.array([0, 1, exp(-0.5), 1]) / (2 + exp(-0.5))),
        (Softmax(), 0, [1] * 4, [0, 0.5, 0, 0.5]),
        (Ucb(), 1, [0, 5, 0, 0], [0, 0, 0.5, 0.5]),
        (Ucb(), 1, [0, 9, 1, 10], [0, 0, 1, 0]),  # 1 + sqrt(ln 20) = 2.73 against 2 + sqrt(ln 20 / 9) = 2.58
        (Ucb(), 0.8, [0, 9, 1, 10], [0, 1, 0, 0]),
    ],
)
def test_chances_and_draws_agree_and_skip_the_masked_action(explorer, level, visits, chances):
    q = Tabular([9.0, 2.0, 1.0, 2.0], visits, [True, False, False, False], [0, 4])
    weighed, rng = [0] * 4, generator(0).data
    explorer.fill_chances(q, 0, level, weighed)
    assert weighed == pytest.approx(chances)
    draws = [explorer.choose(q, 0, level, weighed, rng) for _ in range(4000)]
    assert np.bincount(draws, minlength=4) / 4000 == pytest.approx(chances, rel=0.12)


def test_epsilon_greedy_chances_match_the_answer_key():
    assert epsilon_greedy([-0.04, 0, 0, 0.08], 0.3) == [Fraction(3, 40)] * 3 + [Fraction(31, 40)]
    assert epsilon_greedy([-0.064, 0, 0, -0.4], 0.3)[1] == Fraction(17, 40)


@pytest.mark.parametrize(
    ("epsilon", "early", "late"),
    [
        (0.4, 0.4, 0.4),
        ("1:0", 0.75, 0.25),
        ("50%:1/2", 0.5, 0.5),
        ((1, 0, 0), 0.5, 0),
        ("exp:1:0.01", 0.391, 0.039),
        (lambda share: share > 0.5, 0, 1),
    ],
)
@pytest.mark.parametrize("clock", ["steps", "episodes"])
def test_schedules_span_the_run(epsilon, early, late, clock):
    returns = mk.learn(BANDIT, seed=0, epsilon=epsilon, alpha=1, **{clock: 6000}).curve.returns
    assert 2 * (1 - returns.reshape(2, -1).mean(axis=1)) == pytest.approx([early, late], abs=0.05)


def test_exploring_starts_reach_what_the_start_cannot():
    apart = mk.MDP.from_transitions([(s, a, "end", 1, a) for s in "ab" for a in (1, 2)], 1, start="a")
    options = {"episodes": 100, "seed": 0, "epsilon": 0}
    assert mk.learn(apart, "monte-carlo", **options).visits["b"] == {1: 0, 2: 0}
    assert mk.learn(apart, "monte-carlo", exploring_starts=True, **options).q_table == {s: {1: 1, 2: 2} for s in "ab"}


def test_a_behaviour_function_sees_labels_and_may_give_chances():
    agent = mk.learn(BANDIT, steps=2000, seed=0, behaviour=lambda state: {"s": {"good": 0.2, "bad": 0.8}}[state])
    assert agent.visits["s"]["bad"] == pytest.approx(1600, abs=70)
    assert agent.act("s") == "good"
