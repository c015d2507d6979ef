import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.classic_control import AcrobotEnv, CartPoleEnv

import mdpkit as mk
from mdpkit.kernels.sampling import generator
from mdpkit.learning.worlds.opening import open_task

DRIVERS = {  # policies that reach the walls, the speed limits and the goals
    "CartPole-v1": lambda seen: int(seen[2] + seen[3] > 0.1),
    "MountainCar-v0": lambda seen: 2 * int(seen[1] > 0),
    "Acrobot-v1": lambda seen: 2 * int(seen[5] > 0),
}


@pytest.mark.parametrize("name", DRIVERS)
def test_simulators_follow_gymnasium_step_by_step(name):
    env, world, rng = gym.make(name).unwrapped, open_task(name).link(None, 0).world, np.random.default_rng(0)
    (seen, _), endings = env.reset(seed=0), 0
    for step in range(4000):
        action = int(rng.integers(env.action_space.n)) if rng.random() < step / 8000 else DRIVERS[name](seen)
        world.state[:] = env.state
        seen, *outcome, _ = env.step(action)
        assert world.step(None, action) == tuple(outcome)
        assert world.state == pytest.approx(np.array(env.state), abs=1e-10)
        assert world.observation == pytest.approx(seen, rel=1e-6, abs=1e-9)
        if outcome[1]:
            (seen, _), endings = env.reset(), endings + 1
    assert endings > 10


@pytest.mark.parametrize("name", DRIVERS)
def test_simulators_start_as_gymnasium_does(name):
    env, world, rng = gym.make(name), open_task(name).link(None, 0).world, generator(0).data
    theirs = [env.reset(seed=seed)[0] for seed in range(1500)]
    ours = [world.reset(rng) or world.observation.copy() for _ in theirs]
    quantiles = [0, 0.25, 0.5, 0.75, 1]
    assert np.quantile(ours, quantiles, axis=0) == pytest.approx(np.quantile(theirs, quantiles, axis=0), abs=0.012)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Taxi-v4", {"is_rainy": True}),
        ("FrozenLake-v1", {"map_name": "8x8"}),
        ("CliffWalking-v1", {"is_slippery": True}),
    ],
)
def test_table_worlds_do_only_what_gymnasium_s_table_allows(name, options):
    env, rng = gym.make(name, **options), generator(0).data
    world, table, surprise = open_task(env).link(None, 0).world, env.unwrapped.P, 0
    for step in range(6000):
        if step % 50 == 0:
            world.reset(rng)
            assert env.unwrapped.initial_state_distrib[world.observation[0]] > 0
        outcomes = table[world.observation[0]][step % 4]
        reward, terminated, _ = world.step(rng, step % 4)
        assert (world.observation[0], reward, terminated) in [outcome[1:] for outcome in outcomes]
        surprise += (world.observation[0] == outcomes[0][1]) - sum(p for p, to, *_ in outcomes if to == outcomes[0][1])
    assert abs(surprise) < 120


@pytest.mark.parametrize("name", [*DRIVERS, "Taxi-v4", "FrozenLake-v1", "CliffWalking-v1"])
def test_stock_environments_are_compiled_by_id_or_as_objects_even_after_use(name):
    used = gym.make(name, max_episode_steps=7)
    used.reset(seed=0)
    used.step(0)
    assert mk.Agent(name).compiled
    assert mk.Agent(used.unwrapped).compiled
    agent = mk.learn(used, steps=300, seed=0, max_steps=50)
    assert (agent.compiled, agent.curve.lengths.max()) == (True, 7)


def changed(name, **attributes):
    env = gym.make(name)
    vars(env.unwrapped).update(attributes)
    return env


def with_free_taxi():
    env = gym.make("Taxi-v4")
    env.unwrapped.P[1][0] = [(1.0, 1, 0, True)]
    return env


@pytest.mark.parametrize(
    "make",
    [
        lambda: changed("CartPole-v1", gravity=1.6),
        lambda: changed("CartPole-v1", step=lambda action: None),
        lambda: changed("Acrobot-v1", LINK_MASS_1=2.0),
        lambda: changed("FrozenLake-v1", initial_state_distrib=np.eye(16)[1]),
        lambda: gym.make("CartPole-v1", sutton_barto_reward=True),
        lambda: gym.make("MountainCar-v0", goal_velocity=0.01),
        lambda: gym.make("Taxi-v4", fickle_passenger=True),
        lambda: gym.wrappers.RecordEpisodeStatistics(gym.make("FrozenLake-v1")),
        lambda: type("Mine", (CartPoleEnv,), {})(),
        with_free_taxi,
    ],
)
def test_any_change_means_stepping_the_user_s_object(make):
    assert not mk.Agent(make()).compiled


@pytest.mark.parametrize(("name", "value"), [("LINK_MOI", 1.1), ("MAX_VEL_2", 5.0), ("_terminal", lambda self: False)])
def test_a_change_to_the_class_is_noticed(monkeypatch, name, value):
    monkeypatch.setattr(AcrobotEnv, name, value)
    assert not mk.Agent("Acrobot-v1").compiled


def test_a_wrapper_s_rewards_are_the_ones_learned():
    env = gym.wrappers.TransformReward(gym.make("CartPole-v1"), lambda reward: -2.0)
    agent = mk.learn(env, steps=500, seed=0)
    assert np.array_equal(agent.curve.returns, -2 * agent.curve.lengths)
    assert agent.assess() is None
