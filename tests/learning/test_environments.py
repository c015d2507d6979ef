import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import mdpkit as mk
from mdpkit.learning.algorithms import ALGORITHMS
from mdpkit.learning.play.games import EnvironmentGame


def box(low, high, n=1):
    return spaces.Box(low, high, (n,), np.float64)


@pytest.mark.parametrize(
    ("space", "view", "options"),
    [
        (spaces.Discrete(5, start=-2), lambda cell: np.int64(cell - 2), {}),
        (spaces.Discrete(10**12), lambda cell: cell * 10**11, {}),
        (spaces.Tuple([spaces.Discrete(3), spaces.Discrete(2)]), lambda cell: divmod(cell, 2), {}),
        (spaces.Tuple([spaces.MultiDiscrete([5])]), lambda cell: (np.array([cell]),), {}),
        (spaces.MultiDiscrete([10**6] * 3), lambda cell: np.array([cell, 7, cell]), {}),
        (spaces.Dict(cell=spaces.Discrete(5)), lambda cell: {"cell": cell}, {}),
        (spaces.Box(0, 4, (1, 1), int), lambda cell: np.array([[cell]]), {}),
        (box(0, 4), lambda cell: np.array([cell / 1]), {}),
        (box(0, 4), lambda cell: [cell], {"features": "bins", "bins": 5}),
        (box(-np.inf, np.inf), lambda cell: np.array([1e4 + cell / 1e3]), {}),
        (box(0, 3e38), lambda cell: np.array([cell * 1e3]), {"features": "bins"}),
        (box(0, 1, 12), lambda cell: np.eye(12)[cell], {}),
        (box(-1, 1, 2), lambda cell: np.array(divmod(cell, 2)) - 0.5, {"features": "signs"}),
        (spaces.Sequence(box(0, 1)), lambda cell: [0.5] * cell, {"features": len}),
    ],
)
def test_every_kind_of_observation_is_learned(corridor, space, view, options):
    env = corridor(space, view)
    agent = mk.learn(env, steps=1500, seed=0, discount=1, alpha=0.5, epsilon=0.5, **options)
    assert [agent.value(view(cell)) for cell in range(4)] == pytest.approx([-4, -3, -2, -1], abs=0.1)
    assert mk.rollout(env, agent, episodes=2).returns.tolist() == [-4, -4]


def test_states_keep_their_labels(corridor):
    agent = mk.learn(corridor(spaces.MultiDiscrete([3, 2]), lambda cell: np.array(divmod(cell, 2))), steps=500, seed=0)
    assert agent.policy == {(0, 0): 1, (0, 1): 1, (1, 0): 1, (1, 1): 1}
    assert (agent.q([2, 1]), agent.act([2, 1], mask=[0, 1])) == ({0: 0, 1: 0}, 1)


@pytest.mark.parametrize(
    ("options", "observation", "state"),
    [
        ({"features": "signs"}, [0, -1e-300, 3, -np.inf], 0b0101),
        ({}, [9, 9, -0.069, 0.01], (0, 0, 2, 6)),
        ({}, [0, 0, np.inf, -1e300], (0, 0, 5, 0)),
    ],
)
def test_real_observations_fall_in_the_right_state(options, observation, state):
    agent = mk.Agent("CartPole-v1", **options)
    agent.run.memory.q.weights[:] = np.arange(len(agent.q_values))
    assert agent.q(observation) == agent.q_table[state]


def test_actions_need_not_start_at_zero_or_be_single_numbers(corridor):
    shifted = gym.wrappers.TransformAction(corridor(), lambda action: action - 7, spaces.Discrete(2, start=7))
    paired = gym.wrappers.TransformAction(corridor(), lambda action: action.prod(), spaces.MultiDiscrete([2, 2]))
    assert mk.learn(shifted, steps=1000, seed=0).act(0) == 8
    assert mk.learn(paired, steps=1000, seed=0).act(0) == (1, 1)


@pytest.mark.parametrize("space", [spaces.MultiDiscrete([2, 2], np.int8), spaces.MultiBinary(2)])
def test_an_environment_is_given_only_actions_that_its_space_contains(corridor, space):
    env = corridor()
    mk.learn(gym.wrappers.TransformAction(env, lambda action: int(action in space), space), steps=20, seed=0)
    assert {contained for _, contained in env.taken} == {1}


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_masked_actions_are_never_taken_nor_bootstrapped_from(corridor, algorithm):
    env = corridor(info=lambda cell: {"action_mask": np.array([cell == 1, cell != 4], np.int8)})
    agent = mk.learn(env, algorithm, steps=1500, seed=0, discount=1, exploring_starts=True)
    assert {cell for cell, action in env.taken if action == 0} == {1}
    assert agent.q(2) == {1: pytest.approx(-2, abs=0.01)}  # the masked action's 0 would be the greatest
    assert (agent.act(2), agent.act(2, mask=[1, 1]), agent.act(1, mask=[True, False])) == (1, 0, 0)


def with_axes(corridor, space, mask):
    env = corridor(info=lambda cell: {"action_mask": mask})
    env.action_space, walk = space, env.step
    env.step = lambda action: (env.seen.add(tuple(action.tolist())), walk(1))[1]
    env.seen = set()
    return env


def int8(*numbers):
    return np.array(numbers, np.int8)


@pytest.mark.parametrize(
    ("space", "mask", "allowed"),
    [
        (spaces.MultiDiscrete([2, 2]), (int8(0, 1), int8(1, 1)), {(1, 0), (1, 1)}),
        (spaces.MultiDiscrete([2, 2]), int8(0, 1, 1, 0), {(1, 0)}),
        (spaces.MultiDiscrete([2, 2]), np.array([[True, False], [False, True]]), {(0, 1)}),
        (spaces.MultiDiscrete([2, 3], start=[5, -1]), (int8(0, 1), int8(1, 0, 1)), {(6, -1), (6, 1)}),
        (spaces.MultiDiscrete([3]), (int8(0, 1, 1),), {(1,), (2,)}),
        (spaces.MultiBinary(3), int8(1, 2, 0), {(1, 0, 0), (1, 1, 0)}),
        (spaces.MultiBinary(2), [False, True, True, True], {(1, 0), (1, 1)}),
    ],
)
def test_actions_with_axes_are_masked_axis_by_axis(corridor, space, mask, allowed):
    env = with_axes(corridor, space, mask)
    agent = mk.learn(env, steps=200, seed=0, epsilon=1)
    agent.score(2)
    assert env.seen == set(agent.q(0)) == allowed
    assert agent.act(4, mask) in allowed
    if isinstance(mask, tuple) or np.shape(mask) == space.shape:  # Gymnasium's own forms
        assert {tuple(space.sample(mask).tolist()) for _ in range(100)} == allowed


def test_a_game_keeps_to_the_mask_that_a_method_gives(corridor):
    agent, env = mk.Agent(corridor()), corridor()
    env.action_masks = lambda: [False, True]
    assert EnvironmentGame(env, 0).choice_of(agent) == 1


def test_a_space_may_end_at_the_limit_of_its_type(corridor):
    env = corridor(spaces.Discrete(5, start=251, dtype=np.uint8), lambda cell: np.uint8(251 + cell))
    assert list(mk.learn(env, steps=50, seed=0).states) == [251, 252, 253, 254, 255]


def test_the_compiled_taxi_keeps_to_its_masks():
    agent, taxi = mk.learn("Taxi-v4", steps=50_000, seed=0), gym.make("Taxi-v4").unwrapped
    masks = np.array([taxi.action_mask(state) for state in range(500)])
    assert sum(sum(counts.values()) for counts in agent.visits.values()) == 50_000  # it lists no masked action
    assert all(masks[state, agent.act(state)] for state in range(500))


def test_an_exception_in_the_environment_comes_through_and_what_was_learned_stays(corridor, either_engine):
    env = corridor(view=lambda cell: cell // (len(env.taken) < 100))
    agent = mk.Agent(env, seed=0)
    with pytest.raises(ZeroDivisionError):
        agent.train(1000)
    assert agent.steps == 99
    assert agent.q_values.any()


def test_one_seed_gives_one_result_on_a_stepped_environment(either_engine):
    first, again, other = (mk.learn("Blackjack-v1", steps=400, seed=seed).q_table for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (lambda _: "Pendulum-v1", {}, "DiscretizeAction"),
        (lambda _: "Nowhere-v1", {}, "cannot make"),
        (lambda _: 3, {}, "Expected an MDP"),
        (lambda _: gym.make_vec("CartPole-v1"), {}, "pass a single one"),
        (lambda corridor: corridor(spaces.Box(0, 255, (64, 64), np.uint8)), {}, "features=your_function"),
        (lambda corridor: corridor(box(0, 1, 100)), {}, "limit of 64 numbers"),
        (lambda corridor: corridor(box(0, 1, 30)), {"features": "bins"}, "over the limit"),
        (lambda corridor: corridor(), {"features": "tiles"}, "is for a Box"),
        (lambda corridor: corridor(), {"features": lambda cell: {cell}}, "must be hashable"),
        (lambda corridor: corridor(view=lambda cell: 9), {}, "9 is not one of 0 to 4"),
        (lambda corridor: corridor(box(0, 1), lambda cell: [np.nan]), {}, "not a number"),
        (lambda corridor: corridor(box(0, 1, 2), lambda cell: np.zeros(1)), {}, "must be 2 numbers"),
        (lambda corridor: corridor(info=lambda cell: {"action_mask": [0, 0]}), {}, "every action is masked"),
        (lambda corridor: corridor(info=lambda cell: {"action_mask": [1]}), {}, "each of the 2 actions"),
        (lambda corridor: gym.wrappers.TransformReward(corridor(), lambda _: np.inf), {}, "not a finite number"),
        (lambda corridor: corridor, {}, "not its class"),
        (lambda corridor: with_axes(corridor, spaces.MultiDiscrete([2, 3]), [1] * 6), {}, "a part for each axis"),
        (lambda corridor: with_axes(corridor, spaces.MultiBinary(2), [True, False]), {}, "a part for each axis"),
        (lambda _: "CartPole-v1", {"bins": [2, 2]}, "each of the 4 axes"),
        (lambda _: "CartPole-v1", {"low": 1, "high": 0}, "low must be below high"),
    ],
)
def test_what_cannot_be_used_says_what_to_do(corridor, make, options, message):
    with pytest.raises(mk.ModelError, match=message):
        mk.learn(make(corridor), steps=10, **options)
