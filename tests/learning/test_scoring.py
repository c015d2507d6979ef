from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pytest
from scipy.stats import trim_mean

import mdpkit as mk
from mdpkit.classroom import GridWorld
from mdpkit.learning.algorithms import ALGORITHMS
from mdpkit.learning.comparison import Estimate
from mdpkit.learning.play.games import ModelGame

BEST = {"a": "right", "b": "up", "c": "up", "d": "up"}


@pytest.mark.parametrize(
    "policy", [mk.solve, lambda _: BEST, lambda _: BEST.get, lambda mdp: mk.learn(mdp, "dyna-q", steps=2000, seed=0)]
)
def test_every_kind_of_policy_scores_its_exact_value(courier, policy):
    low, high = mk.rollout(courier, policy(courier), episodes=3000, seed=0).interval
    assert low - 0.01 < mk.solve(courier).start_value < high + 0.01 < low + 0.06


def test_a_solution_plays_gymnasium_s_lake_stage_by_stage_within_the_time_limit():
    plan = mk.solve(mk.MDP.from_gymnasium("FrozenLake-v1", discount=1), horizon=10)
    episodes = mk.rollout("FrozenLake-v1", plan, episodes=3000, seed=0)
    assert (episodes.mean, episodes.lengths.max()) == (pytest.approx(plan.start_value, abs=0.012), 10)


def test_a_model_s_policy_plays_the_model_as_an_environment(courier):
    for policy in mk.solve(courier), mk.learn(courier, "dyna-q", steps=1000, seed=0):
        assert mk.rollout(mk.to_gymnasium(courier), policy, 500, 0, discount=0.9).mean == pytest.approx(0.73, abs=0.05)


def test_stepping_gives_what_a_plain_loop_gives():
    env, lengths = gym.make("CartPole-v1"), []
    for episode in range(5):
        (seen, _), over, length = env.reset(seed=None if episode else 7), False, 0
        while not over:
            (seen, _, over, *_), length = env.step(int(seen[2] > 0)), length + 1
        lengths.append(length)
    assert mk.rollout(env, lambda seen: seen[2] > 0, 5, seed=7, compiled=False).lengths.tolist() == lengths


def test_episodes_cut_short_or_over_at_once_are_counted(courier):
    stuck = mk.rollout("CliffWalking-v1", lambda state: 0, episodes=3, max_steps=20)
    assert (stuck.returns.tolist(), stuck.cut_short) == ([-20] * 3, 3)
    over = mk.rollout(courier.with_start("M"), "uniform", episodes=300)
    assert (over.lengths.tolist(), over.cut_short) == ([0] * 300, 0)


def test_scoring_leaves_the_agent_as_it_was():
    agent = mk.learn("MountainCar-v0", steps=100, seed=0)
    before = {name: array.copy() for name, array in agent.run.saved_arrays().items()}
    assert agent.score(1).lengths.tolist() == [200]
    assert all(np.array_equal(before[name], array) for name, array in agent.run.saved_arrays().items())


def test_rendering_shows_each_step(courier, capsys):
    episodes = mk.rollout(courier.with_start("d"), BEST, episodes=1, seed=1, render=True)
    shown = capsys.readouterr().out
    assert shown.startswith("New episode\na M\nb c\n@ H\n")
    assert shown.count("Action: ") == episodes.lengths[0]
    mk.rollout(gym.make("FrozenLake-v1", render_mode="ansi"), lambda state: 2, 1, 0, max_steps=1, render=True)
    assert capsys.readouterr().out.count("HFFG") == 2


@pytest.mark.parametrize(
    ("env", "policy", "message"),
    [
        ("FrozenLake-v1", {0: 1}, "no action for the state"),
        ("FrozenLake-v1", 3, "A policy is"),
        ("CartPole-v1", lambda seen: 2, "the actions there are 0, 1"),
        ("MountainCar-v0", mk.Agent("CartPole-v1"), "learned on CartPole-v1"),
    ],
)
def test_a_policy_that_does_not_fit_is_refused(env, policy, message):
    with pytest.raises(mk.ModelError, match=message):
        mk.rollout(env, policy, seed=0)


def test_the_interquartile_mean_and_its_interval():
    samples = np.random.default_rng(0).normal(size=41)
    iqm, low, high = Estimate.of(np.append(samples, 1e9))
    assert iqm == pytest.approx(trim_mean(np.append(samples, 1e9), 0.25))
    assert low < iqm < high < low + 0.8


def test_compare_runs_each_seed_as_learn_would(courier):
    entries = {"sarsa": {}, "two": {"algorithm": "n-step-sarsa", "n": 2}, "prioritized-sweeping": {}}
    comparison = mk.compare(courier, entries, steps=300, seeds=[5, 8], alpha=0.2, score_episodes=20)
    agent = mk.learn(courier, "n-step-sarsa", steps=300, seed=8, n=2, alpha=0.2)
    assert comparison["two"].scores[1] == agent.score(20).mean
    assert np.array_equal(comparison["two"].curves[1], agent.curve.smoothed(comparison.marks))
    assert np.shape(comparison["sarsa"].curve) == (3, 100)
    assert "after 300 steps" in repr(comparison)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_results_do_not_depend_on_the_executor():
    def scores(executor):
        env = gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), lambda reward: reward - 0.01)
        result = mk.compare(env, ["sarsa"], episodes=20, seeds=3, score_episodes=10, executor=executor)["sarsa"]
        return result.scores.tolist(), result.curves.tolist()

    with ThreadPoolExecutor(3) as threads, ProcessPoolExecutor(2) as processes:
        assert scores(None) == scores(threads) == scores(processes)


@pytest.mark.parametrize(("options", "message"), [({"seeds": 1}, "from 2 up"), ({"n": 2}, "does not apply")])
def test_compare_refuses_bad_arguments(courier, options, message):
    with pytest.raises(mk.ModelError, match=message):
        mk.compare(courier, ["sarsa"], steps=10, **options)


def test_an_agent_with_features_is_assessed_by_how_it_acts():
    def lake(**options):
        return mk.learn(gym.make("FrozenLake-v1", is_slippery=False), steps=5000, seed=0, initial=1, **options)

    assert lake(features=lambda cell: 15 - cell).assess().value == pytest.approx(0.99**5)
    assert lake(features=lambda cell: divmod(cell, 4)).assess().value == pytest.approx(0.99**5)


@pytest.mark.parametrize(
    ("loop", "length"),
    [([(1, 0)], 1), ([(1, -1)], 50), ([(0.5, 1), (0.5, -1)], 50)],
    ids=["pays nothing", "costs", "pays nothing on average"],
)
def test_an_episode_ends_where_nothing_more_can_happen(loop, length):
    rows = [("a", "go", "b", 1, 3), *(("b", "stay", "b", *outcome) for outcome in loop)]
    mdp = mk.MDP.from_transitions(rows, 0.9, start="a")
    assert mk.rollout(mdp, "uniform", 2, max_steps=50).lengths.tolist() == [length] * 2
    assert mk.learn(mdp, steps=100, seed=0, max_steps=50).episodes == 100 // length
    game = ModelGame(mdp, 0)
    game.play("go")
    assert game.ended == (length == 1)


def test_a_model_given_by_matrices_is_learned_as_well_as_one_with_terminal_states():
    agent = mk.learn(GridWorld(4, (1, 2)).to_mdp(), steps=5000, seed=0)
    assert agent.episodes > 500
    assert agent.assess().loss == pytest.approx(0, abs=1e-6)


def test_an_observation_may_be_a_single_real_number(corridor):
    env = corridor(gym.spaces.Box(0, 4, ()), np.float32)
    assert mk.learn(env, steps=500, seed=0).score(2).mean == -4


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: mk.rollout("FrozenLake-v1", mk.Agent("Taxi-v4")), "learned on Taxi-v4"),
        (lambda: mk.rollout("CartPole-v1", lambda seen: ["left", "right"]), "not a distribution"),
        (lambda: mk.rollout("courier", "uniform"), "give mk.example"),
        (lambda: mk.compare("Taxi-v4", {"mine": "sarsa"}, steps=10), "Give each label its options"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises(mk.ModelError, match=message):
        mistake()


def test_a_new_learner_brings_its_own_options(courier, monkeypatch):
    plain, given = ALGORITHMS["q-learning"], set()
    build = lambda memory: (given.add(memory.options["gap"]), plain.build(memory))[1]  # noqa: E731
    monkeypatch.setitem(ALGORITHMS, "mine", plain._replace(build=build, defaults=plain.defaults | {"gap": 0}))
    mk.compare(courier, ["mine", "q-learning"], steps=10, seeds=2, gap=1)
    mk.sweep(courier, {"gap": [2, 3]}, algorithm="mine", steps=10)
    assert given == {1, 2, 3}
