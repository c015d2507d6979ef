"""Tells whether an environment is one of Gymnasium's own, unmodified, so that compiled code may replace it."""

from typing import Any

import numpy as np
from gymnasium import wrappers
from gymnasium.envs.classic_control import AcrobotEnv, CartPoleEnv, MountainCarEnv
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv, TaxiEnv

from mdpkit.kernels.learning.classic_control import Acrobot, CartPole, MountainCar
from mdpkit.models.builders.gym_tables import table_fault, wrapping

Simulator = CartPole | MountainCar | Acrobot

SIMULATORS: dict[type, tuple[type[Simulator], list[list[float]]]] = {  # with states on both sides of each limit
    CartPoleEnv: (CartPole, [[1, -1, 0.1, 2], [2.39, 0.4, -0.2, -0.4], [2.39, 1, 0, 0], [0, 0, 0.2, 0.5]]),
    MountainCarEnv: (MountainCar, [[-0.9, 0.0695], [-1.19, -0.05], [0.48, 0.015], [0.49, 0.015]]),
    AcrobotEnv: (Acrobot, [[0.3, -1, 2, -3], [2.8, 0.3, 1, 0], [1, 2, 12, 28], [0, 0, 0, 0]]),
}
TABLES = (CliffWalkingEnv, FrozenLakeEnv, TaxiEnv)

_STANDARD_WRAPPERS = (wrappers.TimeLimit, wrappers.OrderEnforcing, wrappers.PassiveEnvChecker)
_CHANGED_BY_USE = {
    *("spec", "render_mode", "_np_random", "_np_random_seed", "state", "steps_beyond_terminated"),
    *("s", "lastaction", "fickle_step", "taxi_orientation"),
}


def is_unmodified(env: Any) -> bool:
    core, kind = getattr(env, "unwrapped", env), type(getattr(env, "unwrapped", env))
    if kind not in (*SIMULATORS, *TABLES) or core.render_mode == "human" or _is_patched(kind):
        return False
    for wrapper in wrapping(env):
        overrides = {"step", "reset"} & vars(wrapper).keys()
        same_spaces = wrapper.action_space is core.action_space and wrapper.observation_space is core.observation_space
        if type(wrapper) not in _STANDARD_WRAPPERS or overrides or not same_spaces:
            return False
    if kind in SIMULATORS:
        return _same_attributes(core, fresh := kind()) and _steps_alike(fresh)
    return not table_fault(env) and _same_attributes(core, kind(**(core.spec.kwargs if core.spec else {})))


def simulator(kind: type[Simulator]) -> Simulator:
    """A simulator, yet to be reset."""
    n_seen, n_hidden = {CartPole: (4, 4), MountainCar: (2, 2), Acrobot: (6, 4)}[kind]
    return kind(np.zeros(n_seen), np.zeros(n_hidden))


def _is_patched(kind: Any) -> bool:
    """Whether a method of the class was replaced by one from another module."""
    return any(
        getattr(member, "__code__", None) and member.__globals__["__name__"] != kind.__module__
        for member in vars(kind).values()
    )


def _same_attributes(core: Any, fresh: Any) -> bool:
    mine, theirs = (
        {name: value for name, value in vars(env).items() if name not in _CHANGED_BY_USE} for env in (core, fresh)
    )
    return mine.keys() == theirs.keys() and all(_equal(mine[name], theirs[name]) for name in mine)


def _equal(mine: Any, theirs: Any) -> bool:
    if type(mine) is not type(theirs):
        return False
    return bool(np.array_equal(mine, theirs) if isinstance(mine, np.ndarray) else mine == theirs)


def _steps_alike(fresh: Any) -> bool:
    """Whether the simulator steps as a new copy does. A constant may differ on the class, or in another release."""
    kind, states = SIMULATORS[type(fresh)]
    world = simulator(kind)
    for number, state in enumerate(states):
        fresh.reset(seed=0)
        fresh.state, world.state[:], action = np.array(state, float), state, number % int(fresh.action_space.n)
        observation, *outcome, _ = fresh.step(action)
        if world.step(np.zeros(0), action) != tuple(outcome) or not np.allclose(world.observation, observation, 1e-6):
            return False
    return True
