"""Gymnasium environments as tasks: simulated, read from their table, or stepped."""

import json
from collections.abc import Mapping
from itertools import product
from math import prod
from typing import Any

import numpy as np
from gymnasium import registry, spaces
from gymnasium.envs.toy_text import FrozenLakeEnv
from gymnasium.vector import VectorEnv

from mdpkit.errors import ModelError
from mdpkit.formats.archive import refusing_damage
from mdpkit.kernels.learning.worlds import SteppedWorld
from mdpkit.kernels.parts import Callback
from mdpkit.kernels.table import Table, boundaries
from mdpkit.learning.observations.codings import Coding
from mdpkit.learning.settings import MOST_STEPS
from mdpkit.learning.worlds import builtin
from mdpkit.learning.worlds.stepping import Stepper
from mdpkit.learning.worlds.tasks import MODEL_MAX_STEPS, Link, Task, table_world
from mdpkit.models.builders.gym_tables import make, time_limit
from mdpkit.models.checks import Numbers
from mdpkit.models.labels import Labels
from mdpkit.models.mdp import MDP

STEPPED_MAX_STEPS = 10_000  # for an environment without a time limit, which may still end its episodes itself
MOST_ACTIONS = 10_000


def open_environment(env: Any, compiled: bool, reset_options: Mapping[str, Any] | None) -> "EnvironmentTask":
    named = isinstance(env, str)
    env = _named(env) if named else env
    if isinstance(env, VectorEnv):
        raise ModelError("A vector environment cannot be used: pass a single one. `mk.compare` runs many at once.")
    unmodified = builtin.is_unmodified(env)
    kind = TableTask if type(getattr(env, "unwrapped", env)) in builtin.TABLES else SimulatedTask
    task = kind(env) if unmodified and compiled and not reset_options else SteppedTask(env, reset_options)
    task.unmodified = unmodified
    if named or unmodified:
        task.recipe = recipe_of(env)
    return task


def recipe_of(env: Any) -> dict[str, Any] | None:
    """The id, options and time limit with which `gymnasium.make` made an environment, if a file can hold them."""
    core = env.unwrapped
    if not core.spec or core.spec.id not in registry:
        return None
    options = {name: value for name, value in core.spec.kwargs.items() if name != "render_mode"}
    if isinstance(core, FrozenLakeEnv) and (options.get("desc") is not None or not options.get("map_name", "4x4")):
        options["desc"] = ["".join(row) for row in np.asarray(core.desc).astype(str)]  # a random map stays the same
    try:
        recipe: dict[str, Any] = json.loads(json.dumps({"id": core.spec.id, "options": options}))
    except TypeError:
        return None
    return recipe | {"limit": time_limit(env)}


def _named(name: str) -> Any:
    try:
        return make(name)
    except ModelError as error:
        if "-v" in name:
            raise
        raise ModelError(f"{error} For an example or a file, give mk.example(name) or mk.load(path).") from None


def remake(recipe: Any, **changes: Any) -> Any:
    """The environment that a task's recipe describes. It may come from a file, so it must not make Python import."""
    with refusing_damage():
        if recipe["id"] not in registry:
            raise ModelError(f"Gymnasium does not know {recipe['id']!r}: register it, or give the environment.")
    return make(recipe["id"], **make_options(recipe) | changes)


def make_options(recipe: Any) -> dict[str, Any]:
    """The keywords of `gymnasium.make` for a recipe."""
    with refusing_damage():
        return {**recipe["options"], "max_episode_steps": recipe["limit"] or -1}


class EnvironmentTask(Task):
    unmodified = False

    def __init__(self, env: Any, reset_options: Mapping[str, Any] | None = None) -> None:
        self.env, self.core, self.reset_options = env, getattr(env, "unwrapped", env), reset_options
        self.name = getattr(getattr(self.core, "spec", None), "id", type(self.core).__name__)
        self.space, self.actions = env.observation_space, _actions(env.action_space)
        self.continuous = isinstance(self.space, spaces.Box) and self.space.dtype.kind == "f"
        self.time_limit = time_limit(env)
        usual = MODEL_MAX_STEPS if type(self.core) in builtin.TABLES else STEPPED_MAX_STEPS
        self.max_steps = min(self.time_limit or usual, MOST_STEPS)
        if type(self.core) in builtin.SIMULATORS and self.space == self.core.observation_space:
            self.preset = builtin.SIMULATORS[type(self.core)][0].__name__

    def model(self) -> MDP | None:
        return MDP.from_gymnasium(self.env) if self.unmodified and type(self.core) in builtin.TABLES else None


class SimulatedTask(EnvironmentTask):
    def link(self, coding: Coding, seed: int, anywhere: bool = False) -> Link:
        world = builtin.simulator(builtin.SIMULATORS[type(self.core)][0])
        return Link(world, lambda: world.observation.astype(np.float32))


class TableTask(EnvironmentTask):
    """Unlike the model, it keeps the actions of states where episodes end, as stepping would."""

    has_table = True

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        states, width = range(self.space.n), len(self.actions)
        rows = [self.core.P[state][action] for state in states for action in range(width)]
        chances, successors, payoffs, ends = np.array([outcome for row in rows for outcome in row], float).T
        starts = boundaries(np.array([len(row) for row in rows]))
        expected = np.add.reduceat(chances * payoffs, starts[:-1].astype(int))
        table = Table.of(np.arange(len(states) + 1) * width, starts, successors, chances, expected)
        self.numbers, self.ends = Numbers(table, payoffs), ends != 0
        if hasattr(self.core, "action_mask"):
            self.masked = np.concatenate([self.core.action_mask(state) for state in states]) == 0

    def link(self, coding: Coding, seed: int, anywhere: bool = False) -> Link:
        starts = np.ones(self.space.n) if anywhere else self.core.initial_state_distrib
        world = table_world(self.numbers, self.ends, starts)
        masks = None if self.masked is None else ~self.masked.reshape(self.space.n, -1)
        return Link(world, world.observation.item, lambda: None if masks is None else masks[world.observation.item()])


class SteppedTask(EnvironmentTask):
    compiled = False

    def link(self, coding: Coding, seed: int, anywhere: bool = False) -> Link:
        stepper = Stepper(self, coding, seed)
        callbacks = Callback(stepper.reset), Callback(stepper.step)
        world = SteppedWorld(stepper.coded, np.asarray(stepper.outcome), np.asarray(stepper.allowed), *callbacks)
        return Link(world, lambda: stepper.observation, lambda: stepper.mask)


def _actions(space: Any) -> Labels:
    if isinstance(space, spaces.Discrete):
        axes = [numbers_of(space)]
    elif isinstance(space, spaces.MultiDiscrete) and space.nvec.ndim == 1:
        axes = [range(start, start + n) for start, n in zip(space.start.tolist(), space.nvec.tolist(), strict=True)]
    elif isinstance(space, spaces.MultiBinary) and len(space.shape) == 1:
        axes = [range(2)] * space.shape[0]
    else:
        raise ModelError(
            f"The actions must be discrete, not {space}. Wrap the environment so that it offers a few:"
            " gymnasium.wrappers.DiscretizeAction(env, bins=5) for a Box, or TransformAction for another space."
        )
    if prod(map(len, axes)) > MOST_ACTIONS:
        raise ModelError(f"{space} is over the limit of {MOST_ACTIONS:,} actions.")
    return Labels(axes[0] if isinstance(space, spaces.Discrete) else list(product(*axes)), "action")


def numbers_of(space: Any) -> range:
    return range(int(space.start), int(space.start) + int(space.n))  # the space's own type may overflow


def is_countable(space: Any) -> bool:
    """Whether each observation can be a state as it is."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return all(map(is_countable, space.values() if isinstance(space, spaces.Dict) else space))
    if isinstance(space, spaces.Box):
        return space.dtype.kind != "f" and space.low.size <= 256
    return isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary | spaces.Text)
