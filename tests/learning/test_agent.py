import pickle

import numpy as np
import pytest

import mdpkit as mk
from mdpkit import progress
from mdpkit.learning.algorithms import ALGORITHMS
from mdpkit.learning.history import Curve, History

TOLLS = mk.MDP.from_transitions(
    [("a", "far", "b", 1, 1), ("a", "near", "end", 1, 5), ("b", "on", "end", 1, 2)], 1, start="a", minimize=True
)


def test_costs_are_minimised_and_reported_as_costs():
    agent = mk.learn(TOLLS, steps=300, seed=0, alpha=1, initial=9)
    assert agent.q_table == {"a": {"far": 3, "near": 5}, "b": {"on": 2}}
    assert (agent.policy, agent.values.tolist(), agent.value("a")) == ({"a": "far", "b": "on"}, [3, 2, 0], 3)
    assert (agent.act("end"), agent.act("a", mask=[0, 1, 0])) == (None, "near")
    assert set(agent.curve.returns) == {3, 5}
    assert agent.assess()[:2] == pytest.approx((3, 3))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_run_that_is_only_ever_truncated_still_learns_the_endless_value(algorithm):
    forever = mk.MDP.from_transitions([("s", "stay", "s", 1, 1)], 0.5)
    assert mk.learn(forever, algorithm, steps=2000, seed=0, max_steps=1).value("s") == pytest.approx(2, abs=0.01)


def test_the_budget_is_kept_exactly(courier):
    by_steps, by_episodes = mk.learn(courier, steps=1e3, seed=0), mk.learn(courier, episodes=300, seed=0)
    assert by_steps.steps == sum(sum(row.values()) for row in by_steps.visits.values()) == 1000
    assert by_episodes.episodes == len(by_episodes.curve.returns) == 300
    assert by_episodes.curve.steps.tolist() == by_episodes.curve.lengths.cumsum().tolist()


@pytest.mark.parametrize(("env", "algorithm"), [("FrozenLake-v1", "dyna-q"), ("MountainCar-v0", "n-step-sarsa")])
def test_pauses_and_questions_do_not_change_the_result(env, algorithm):
    whole, paused = mk.learn(env, algorithm, steps=450, seed=3), mk.Agent(env, algorithm, seed=3)
    seen = 0 if env == "FrozenLake-v1" else [-0.5, 0]
    stops = [(agent.steps, agent.act(seen))[0] for agent in paused.training(450, every=100)]
    assert stops == [100, 200, 300, 400, 450]
    assert np.array_equal(whole.run.memory.q.weights, paused.run.memory.q.weights)
    assert whole.curve.lengths.tolist() == paused.curve.lengths.tolist()


def test_a_listener_can_cancel_and_the_agent_goes_on(courier):
    def cancel(status):
        assert status.startswith("Learning: ")
        raise KeyboardInterrupt

    agent = mk.Agent(courier, seed=0)
    with pytest.raises(KeyboardInterrupt), progress.listening(cancel):
        agent.train(10_000)
    done = agent.steps
    assert 0 < done < 10_000
    assert agent.train(50).steps == done + 50


def test_a_little_more_training_does_not_undo_much(courier):
    agent = mk.learn(courier, steps=20_000, seed=0)
    before = agent.q_values
    assert 0 < abs(agent.train(200).q_values - before).max() < 0.02


def test_an_unseeded_run_tells_the_seed_that_repeats_it(courier):
    agent = mk.learn(courier, steps=100)
    assert mk.learn(courier, steps=100, seed=agent.seed).q_table == agent.q_table


def test_an_agent_can_come_back_from_another_process():
    agent = mk.learn("CartPole-v1", steps=200, seed=0)
    assert pickle.loads(pickle.dumps(agent)).train(100).q_table == agent.train(100).q_table


def test_a_very_long_curve_is_pooled(courier):
    whole, grouped = mk.learn(courier, episodes=2000, seed=0), mk.Agent(courier, seed=0)
    grouped.run.history = History(most_points=512)
    curve = grouped.train(episodes=2000).curve
    assert (curve.episodes_each, curve.episodes[-1], curve.steps[-1]) == (4, 2000, whole.steps)
    assert curve.returns == pytest.approx(whole.curve.returns.reshape(-1, 4).mean(axis=1))


def test_smoothing_averages_the_episodes_between_marks():
    curve = Curve(np.array([15, 18, 19, 45]), np.array([1.0, 2, 4, 9]), np.zeros(4))
    assert curve.smoothed(np.array([10, 20, 30, 50])).tolist() == [1, 3, 3, 9]


def test_divergence_is_an_error():
    swinging = mk.MDP.from_transitions([(0, "go", 0, 0.95, 1), (0, "go", 1, 0.05, 0)], 1)
    with pytest.raises(mk.ConvergenceError, match="smaller alpha"):
        mk.learn(swinging, "sarsa-lambda", steps=1000, seed=0, alpha=1, trace_decay=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algorithm": "qlearning"}, "Did you mean 'q-learning'"),
        ({"steps": None}, "steps or episodes"),
        ({"episodes": 5}, "steps or episodes"),
        ({"steps": -1}, "whole number"),
        ({"seed": "x"}, "whole number"),
        ({"discount": 1.5}, "from 0 to 1"),
        ({"alpha": 2}, "alpha must be from 0 to 1"),
        ({"epsilon": float("nan")}, "epsilon must be from 0 to 1"),
        ({"epsilon": "exp:1:0"}, "exponential, above 0"),
        ({"behavior": "uniform"}, "Did you mean 'behaviour'"),
        ({"n": 3}, "n does not apply to q-learning"),
        ({"temperature": 1}, "temperature does not apply"),
        ({"behaviour": lambda state: "fly"}, "gave 'fly', but the actions there are 'up'"),
        ({"behaviour": lambda state: [1, 1, 0, 0]}, "not a distribution"),
        ({"algorithm": "monte-carlo", "off_policy": True, "behaviour": lambda state: "up"}, "action: probability"),
    ],
)
def test_bad_settings_are_named(courier, options, message):
    with pytest.raises(mk.ModelError, match=message):
        mk.learn(courier, **{"steps": 10} | options)


def test_a_model_must_give_a_discount_and_something_to_learn(courier):
    with pytest.raises(mk.ModelError, match="no discount"):
        mk.learn(courier.with_discount(None), steps=10)
    with pytest.raises(mk.ModelError, match="nothing to learn"):
        mk.learn(courier.with_start("M"), steps=10)
    assert mk.Agent("Taxi-v4").discount == 0.99


def test_a_model_that_never_ends_is_restarted_often_enough_to_learn_its_rare_states():
    forest = mk.example("forest", ages=10)
    agent = mk.learn(forest, steps=10_000, seed=0)
    assert mk.evaluate(forest, agent.policy).start_value == pytest.approx(12.5771, abs=1e-4)
    assert agent.settings["max_steps"] == 20
    assert mk.Agent(forest, discount=0.99).settings["max_steps"] == 200
    assert mk.Agent(forest, "monte-carlo").settings["max_steps"] == 1000
