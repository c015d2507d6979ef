import numpy as np
import pytest

import mdpkit as mk
from mdpkit.learning.algorithms import ALGORITHMS

EPSILON = 0.5


def soft(mdp, agent):
    """The policy by which an agent explores."""
    return {
        state: {action: EPSILON / 4 + (1 - EPSILON) * (action == greedy) for action in mdp.actions(state)}
        for state, greedy in agent.policy.items()
    }


@pytest.mark.parametrize("algorithm", ["q-learning", "double-q-learning", "dyna-q", "prioritized-sweeping"])
def test_off_policy_rules_approach_the_optimal_q(courier, algorithm):
    options = {} if algorithm == "prioritized-sweeping" else {"alpha": "exp:0.1:0.00002"}
    agent = mk.learn(courier, algorithm, steps=1_000_000, seed=0, behaviour="uniform", **options)
    assert agent.q_values == pytest.approx(mk.solve(courier).q_values, abs=0.025)


def test_off_policy_monte_carlo_approaches_the_optimal_q(courier):
    agent = mk.learn(courier, "monte-carlo", steps=3_000_000, seed=0, behaviour="uniform", off_policy=True)
    assert agent.q_values == pytest.approx(mk.solve(courier).q_values, abs=0.05)


@pytest.mark.parametrize("algorithm", ["sarsa", "expected-sarsa", "n-step-sarsa", "sarsa-lambda", "monte-carlo"])
def test_on_policy_rules_approach_the_q_of_their_exploring_policy(courier, algorithm):
    agent = mk.learn(courier, algorithm, steps=2_000_000, seed=0, epsilon=EPSILON, alpha="1/n^0.85")
    assert agent.q_values == pytest.approx(mk.evaluate(courier, soft(courier, agent)).q_values, abs=0.025)
    assert abs(agent.q_values - mk.solve(courier).q_values).max() > 0.2


@pytest.mark.parametrize("algorithm", ["monte-carlo", "td-lambda"])
@pytest.mark.parametrize("policy", ["uniform", {"a": "up", "b": {"up": 0.5, "down": 0.5}, "c": "left", "d": "up"}])
def test_prediction_approaches_the_exact_values(courier, algorithm, policy):
    prediction, exact = mk.predict(courier, policy, algorithm, steps=1_000_000, seed=0), mk.evaluate(courier, policy)
    assert prediction.values == pytest.approx(exact.values, abs=0.025)
    assert (prediction.value("b"), prediction.value("M")) == (prediction.values[courier.states.index("b")], 0)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("name", ["twelve-cells", "bush-taxi"])
def test_defaults_learn_a_small_task(algorithm, name):
    assessment = mk.learn(mk.example(name), algorithm, steps=200_000, seed=0).assess()
    assert assessment.loss <= 0.03 * assessment.optimum


@pytest.mark.parametrize("options", [{"exploration": "softmax"}, {"exploration": "ucb"}, {"exploring_starts": True}])
def test_other_ways_to_explore_learn_too(courier, options):
    assert mk.learn(courier, steps=25_000, seed=0, **options).assess().loss < 0.02


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_compiled_and_interpreted_runs_are_identical(courier, algorithm, monkeypatch):
    interpreted = mk.learn(courier, algorithm, steps=1500, seed=4)
    monkeypatch.setattr("mdpkit.engine.dispatch.WORTH_COMPILING", 0)
    compiled = mk.learn(courier, algorithm, steps=1500, seed=4)
    assert np.array_equal(interpreted.q_values, compiled.q_values)
    assert np.array_equal(interpreted.curve.returns, compiled.curve.returns)


@pytest.mark.parametrize(("name", "share"), [("Taxi-v4", 0.01), ("CliffWalking-v1", 0.01), ("FrozenLake-v1", 0.05)])
def test_q_learning_nears_the_optimum_of_gymnasium_s_tables(name, share):
    assessments = [mk.learn(name, steps=2_000_000, seed=seed).assess() for seed in range(3)]
    assert all(each.loss <= share * abs(each.optimum) for each in assessments)


@pytest.mark.parametrize(
    ("name", "steps", "goal"),
    [("CartPole-v1", 200_000, 475), ("MountainCar-v0", 1_000_000, -110), ("Acrobot-v1", 500_000, -100)],
)
def test_sarsa_lambda_solves_the_classic_tasks_on_gymnasium_itself(name, steps, goal):
    agent = mk.learn(name, "sarsa-lambda", steps=steps, seed=0)
    assert f"{name.partition('-')[0]} preset" in repr(agent)
    assert mk.rollout(name, agent, episodes=30, seed=1, compiled=False).mean >= goal
