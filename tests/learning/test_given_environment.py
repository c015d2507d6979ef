"""Learning happens in the environment that the user meant: as given, as set, as reset and as saved."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils import EzPickle

import mdpkit as mk
from mdpkit.cli import main


class Prize(gym.Env, EzPickle):
    """One step, which pays the prize, or what `reset` was told."""

    observation_space = action_space = gym.spaces.Discrete(1)

    def __init__(self, prize=1):
        EzPickle.__init__(self, prize)
        self.prize = prize

    def reset(self, *, seed=None, options=None):
        self.paid = options.pop("prize")[0] if options else self.prize
        return 0, {}

    def step(self, action):
        return 0, self.paid, True, False, {}


class Rebuilt(Prize):
    def __reduce__(self):
        return Rebuilt, ()


def compared(env, **options):
    return mk.compare(env, ["sarsa"], steps=3, seeds=2, score_episodes=1, **options)["sarsa"].scores.tolist()


@pytest.mark.parametrize("kind", [Prize, Rebuilt])
def test_compare_and_sweep_keep_what_was_changed_after_the_constructor(kind):
    env = gym.wrappers.TimeLimit(kind(), 5)
    env.unwrapped.prize = 7
    with ThreadPoolExecutor(1) as pool:
        assert compared(env, executor=pool) == [7, 7]
    assert [row["score"] for row in mk.sweep(env, {"alpha": [1]}, algorithm="sarsa", steps=3)] == [7]


def test_compare_uses_the_object_itself_where_it_cannot_be_copied():
    env = Prize()
    env.prize, env.lock = 7, threading.Lock()
    assert compared(env) == [7, 7]
    with ThreadPoolExecutor(1) as pool, pytest.raises(mk.ModelError, match="function that makes it"):
        compared(env, executor=pool)


def test_scoring_during_a_pause_does_not_disturb_the_training(corridor):
    def limited():
        return gym.wrappers.TimeLimit(corridor(), 20)

    whole, paused = mk.learn(limited(), steps=60, seed=0), mk.Agent(env := limited(), seed=0)
    for _ in paused.training(60, every=7):
        paused.score(1)
        mk.rollout(env, paused, 1, max_steps=3)
    assert paused.q_table == whole.q_table


def test_every_reset_gets_the_options():
    given = {"reset_options": {"prize": (4,)}}
    agent = mk.learn(Prize(), steps=3, alpha=1, **given)
    assert agent.curve.returns.tolist() == agent.score(3).returns.tolist() == [4, 4, 4]
    assert mk.rollout(Prize(), "uniform", 2, **given).mean == 4
    assert mk.predict(Prize(), "uniform", steps=3, **given).value(0) == 4
    with ThreadPoolExecutor(1) as pool:
        assert compared(Prize(), executor=pool, **given) == [4, 4]
    with pytest.raises(mk.ModelError, match="set its start"):
        mk.learn(mk.example("courier"), steps=1, **given)


def test_a_simulator_does_not_stand_in_for_a_reset_with_options():
    fallen = {"low": 0.3, "high": 0.3}
    assert mk.rollout("CartPole-v1", "uniform", 3, reset_options=fallen).lengths.tolist() == [1, 1, 1]


def test_reset_options_are_saved_or_else_asked_for(tmp_path):
    path = tmp_path / "agent.npz"
    mk.learn(Prize(), steps=1, reset_options={"prize": (4,)}).save(path)
    assert mk.Agent.load(path, Prize()).settings["reset_options"] == {"prize": (4,)}
    objects = {"prize": np.array([5, 6])}
    mk.learn(Prize(), steps=1, reset_options=objects).save(path)
    assert mk.Agent.load(path).act(0) == 0
    with pytest.raises(mk.ModelError, match="Give them again"):
        mk.Agent.load(path, Prize())
    assert mk.Agent.load(path, Prize(), reset_options=objects).score(1).mean == 5


def test_the_blackjack_example_plays_gymnasium_s_blackjack():
    best, env, taken = mk.solve(mk.example("blackjack")), gym.make("Blackjack-v1"), set()

    class Noting(gym.Wrapper):
        def step(self, action):
            taken.add((self.unwrapped._get_obs(), action))
            return super().step(action)

    as_mapping = {state: best.action(state) for state in best.mdp.states if isinstance(state, tuple)}
    low, high = mk.rollout(Noting(env), best, 1000, seed=0).interval
    assert low < -0.0431 < high
    assert mk.rollout(env, as_mapping, 50, seed=0).mean == mk.rollout(env, best, 50, seed=0).mean
    assert all(action == (hand[0] < 12 or as_mapping[hand] == "hit") for hand, action in taken)


@pytest.fixture
def learn(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def learn(arguments, status=0):
        assert main(f"learn {arguments} --steps 20 --score-episodes 2 --format json".split()) == status
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out)

    return learn


@pytest.mark.parametrize("setting", ["is_slippery=no", "is_slippery=false", "start=14", "map_name=8x8", "colour=1"])
def test_set_means_what_it_means_to_solve(learn, capsys, setting):
    status = main(f"solve FrozenLake-v1 --discount 0.99 --set {setting} --format json".split())
    solved = capsys.readouterr().out
    report = learn(f"FrozenLake-v1 --set {setting}", status)
    assert status or report["optimal_start_value"] == pytest.approx(json.loads(solved)["start_value"])
    assert main(f"play FrozenLake-v1 --optimal --set {setting}".split()) == status


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("FrozenLake-v1", "--set is_slippery=false"),
        ("FrozenLake-v1", "--set start=14"),
        ("FrozenLake-v1", "--set success_rate=2/3 --set discount=0.5"),
        ("courier", "--set step_reward=-2 --set start=d"),
    ],
)
def test_resume_goes_on_in_the_saved_environment(learn, model, settings):
    optimum = learn(f"{model} {settings} -o agent.npz")["optimal_start_value"]
    assert optimum != learn(model)["optimal_start_value"]
    for again in "", settings, "":
        assert learn(f"{model} {again} --resume agent.npz -o agent.npz")["optimal_start_value"] == optimum


def test_resume_keeps_a_random_map_a_time_limit_and_the_options_of_any_environment(learn):
    learn("FrozenLake-v1 --set map_name=none --set max_episode_steps=1 -o lake.npz")
    recipe = mk.Agent.load("lake.npz").recipe
    assert learn("FrozenLake-v1 --resume lake.npz -o lake.npz")["mean_length"] == 1
    assert mk.Agent.load("lake.npz").recipe == recipe
    assert len(recipe["options"]["desc"]) == 8
    learn("CartPole-v1 --set sutton_barto_reward=true --reset low=0.3 --reset high=0.3 -o pole.npz")
    assert learn("CartPole-v1 --resume pole.npz")["mean_return"] == -1


@pytest.mark.parametrize(
    ("first", "then"),
    [
        ("FrozenLake-v1", "FrozenLake-v1 --set is_slippery=false"),
        ("FrozenLake-v1", "FrozenLake-v1 --set discount=0.5"),
        ("CartPole-v1", "CartPole-v0"),
        ("courier", "courier --set step_reward=-2"),
        ("courier", "courier --set start=d"),
    ],
)
def test_resume_refuses_another_environment(learn, first, then):
    learn(f"{first} -o agent.npz")
    assert "--resume goes on" in learn(f"{then} --resume agent.npz", status=1)


def test_resume_knows_what_the_library_and_version_1_saved(learn):
    mk.learn(mk.example("courier", step_reward=-2), steps=5).save("agent.npz")
    assert "Give the --set options" in learn("courier --resume agent.npz", status=1)
    assert learn("courier --resume agent.npz --set step_reward=-2")["steps"] == 25
    here = Path(__file__).parent
    assert learn(f"courier --resume {here / 'agent-v1.npz'}")["steps"] == 520
    assert learn(f"FrozenLake-v1 --resume {here / 'lake-v1.npz'}")["optimal_start_value"] == pytest.approx(0.99**5)
