import json
from dataclasses import dataclass
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import mdpkit as mk
from mdpkit.learning.algorithms import ALGORITHMS


@pytest.fixture
def path(tmp_path):
    return tmp_path / "agent.npz"


def assert_go_on_alike(agent, loaded):
    assert repr(loaded) == repr(agent)
    for each in agent, loaded:
        each.train(200)
    assert np.array_equal(loaded.run.memory.q.weights, agent.run.memory.q.weights)
    assert all(map(np.array_equal, loaded.curve, agent.curve))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_loaded_agent_goes_on_as_the_original_does(courier, path, algorithm):
    agent = mk.learn(courier, algorithm, steps=300, seed=0, initial=0.1, epsilon=lambda share: 1 - share**2)
    agent.save(path)
    alone = mk.Agent.load(path)
    assert (alone.q_table, alone.visits, alone.act("M")) == (agent.q_table, agent.visits, None)
    assert_go_on_alike(agent, mk.Agent.load(path, courier))


@pytest.mark.parametrize(
    "env", ["Taxi-v4", "CartPole-v1", "Acrobot-v1", "Blackjack-v1", gym.make("FrozenLake-v1", 9, map_name="8x8")]
)
def test_gymnasium_s_environments_are_made_again(path, env):
    agent = mk.learn(env, steps=200, seed=0)
    agent.save(path)
    assert_go_on_alike(agent, mk.Agent.load(path))


def test_masks_are_saved_and_functions_are_asked_for(corridor, path):
    env = corridor(info=lambda cell: {"action_mask": [0, 1]})
    mk.learn(env, steps=50, seed=0, features=str).save(path)
    with pytest.raises(mk.ModelError, match="features="):
        mk.Agent.load(path)
    loaded = mk.Agent.load(path, features=str)
    assert loaded.policy == dict.fromkeys("0123", 1)
    with pytest.raises(mk.ModelError, match="without its environment"):
        loaded.train(1)
    assert mk.Agent.load(path, env, features=str).train(5).steps == 55


def test_labels_that_no_file_can_hold_come_from_the_model(path):
    place = dataclass(frozen=True)(type("Place", (), {}))()
    model = mk.MDP.from_transitions([(place, "go", "end", 1, 3)], 1)
    mk.learn(model, steps=5, alpha=1).save(path)
    assert mk.Agent.load(path, model).q(place) == {"go": 3}
    with pytest.raises(mk.ModelError, match="could not be saved"):
        mk.Agent.load(path)


@pytest.mark.parametrize("other", ["CliffWalking-v1", "CartPole-v1", mk.example("bush-taxi")])
def test_another_task_is_refused(path, other):
    mk.learn("FrozenLake-v1", steps=5).save(path)
    with pytest.raises(mk.ModelError, match="other states or actions"):
        mk.Agent.load(path, other)


def test_a_file_of_version_1_still_opens(courier):
    agent = mk.Agent.load(Path(__file__).with_name("agent-v1.npz"), courier)
    assert (agent.algorithm, agent.steps) == ("dyna-q", 500)
    assert agent.train(10).policy == {"a": "right", "b": "up", "c": "up", "d": "up"}


def test_the_tiles_of_a_version_1_file_still_lie_where_they_did():
    agent = mk.Agent.load(Path(__file__).with_name("tiles-v1.npz"))
    assert agent.value([1, 0.1, 0.9, -0.4, 1, -2]) == pytest.approx(-7.9058378)


def header_with(**changes):
    return lambda text: np.frombuffer(json.dumps(json.loads(text.tobytes()) | changes).encode(), np.uint8)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("mdpkit_agent_version", lambda _: np.array(3), "version 3"),
        ("q", lambda q: q[:-1], "wrong length"),
        ("q", lambda q: q * np.nan, "wrong length or range"),
        ("q", lambda q: q.astype(object), "damaged"),
        ("model_rows", lambda rows: rows + 100, "wrong length or range"),
        ("model_sizes", lambda sizes: sizes + 1, "wrong length"),
        ("offsets", lambda offsets: offsets[::-1], "do not match"),
        ("counts", lambda counts: counts * 1000, "does not match"),
        ("header", lambda text: text[:-5], "damaged"),
        ("header", header_with(algorithm="os.system"), "Unknown algorithm"),
        ("header", header_with(settings={}), "damaged"),
        ("header", header_with(settings={"discount": None}), "a setting is empty"),
        ("header", header_with(actions=[]), "no actions"),
    ],
)
def test_a_damaged_file_is_refused(courier, path, name, change, message):
    mk.learn(courier, "dyna-q", steps=50, seed=0).save(path)
    arrays = dict(np.load(path))
    np.savez(path, **arrays | {name: change(arrays[name])})
    with pytest.raises(mk.ModelError, match=message):
        mk.Agent.load(path)


def test_other_files_are_refused(courier, path):
    mk.save(courier, path)
    with pytest.raises(mk.ModelError, match="not written by `agent"):
        mk.Agent.load(path)
    path.write_text("hello")
    with pytest.raises(mk.ModelError, match="damaged"):
        mk.Agent.load(path)
