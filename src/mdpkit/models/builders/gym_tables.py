"""Reads the table `P` of a Gymnasium environment, where it truly describes the environment."""

import inspect
import warnings
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.envs.registration import load_env_creator
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv, TaxiEnv

from mdpkit.errors import ModelError
from mdpkit.models.builders.gym_trial import Trial, misfit
from mdpkit.models.builders.packing import Parts
from mdpkit.models.builders.tables import OutcomeTable, pack_table, read_table
from mdpkit.models.grids.layout import MOVES, Layout
from mdpkit.models.labels import Label

_PASSIVE_WRAPPERS = (  # those of Gymnasium and of the old `gym` that change no state, action or reward
    "TimeLimit",
    "OrderEnforcing",
    "PassiveEnvChecker",
    "RecordEpisodeStatistics",
    "RecordVideo",
    "RenderCollection",
    "HumanRendering",
)


class Reading(NamedTuple):
    """What an environment says about its model."""

    parts: Parts
    start: Mapping[Label, float] | None
    layout: Layout | None
    time_limit: int | None


class IdReader:
    """Reads the environment of one id, again for each change of options. What was drawn at random must not change."""

    def __init__(self, name: str, needs_start: bool) -> None:
        self._name, self._needs_start = name, needs_start
        self._was_read = False
        self._random_map: list[str] | None = None

    def __call__(self, /, **options: Any) -> Reading:
        draws_map = options.get("desc", "") is None and options.get("map_name", "") is None
        with make(self._name, **(options | {"desc": self._random_map} if draws_map else options)) as env:
            reading = read(env, self._needs_start)
            if draws_map and isinstance(env.unwrapped, FrozenLakeEnv):
                self._random_map = ["".join(row) for row in np.asarray(env.unwrapped.desc).astype(str)]
            elif self._was_read and not is_stock(env):
                self._refuse_random_table(env, options)
        self._was_read = True
        return reading

    def _refuse_random_table(self, env: Any, options: Mapping[str, Any]) -> None:
        with make(self._name, **options) as other:
            if read_table(_from_table_inward(env)[0].P) != read_table(_from_table_inward(other)[0].P):
                raise ModelError(
                    f"{self._name} draws another table each time it is made, so more than the parameter would change."
                    " Fix its seed or its map with an option."
                )


def make(name: str, /, **options: Any) -> Any:
    """`gymnasium.make`, with a clear error for a wrong id or option."""
    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            return gymnasium.make(name, **options)
    except Exception as error:  # an environment may raise anything at an option that it does not expect
        cause = str(error).partition(" was raised from the environment creator")[0]
        cause = f"it has no choice {cause}" if isinstance(error, KeyError) else cause
        raise ModelError(f"Gymnasium cannot make {name!r}: {cause.rstrip('.')}.") from error


def wrapping(env: Any) -> Iterator[Any]:
    """The wrappers around an environment, outermost first. Those of the old `gym` count too."""
    while getattr(env, "unwrapped", env) is not env and hasattr(env, "env"):
        yield env
        env = env.env


def time_limit(env: Any) -> int | None:
    """The number of steps after which an episode is cut short."""
    limits = (vars(wrapper).get("_max_episode_steps") for wrapper in wrapping(env))
    return min(filter(None, limits), default=None)


def is_stock(env: Any) -> bool:
    """Whether the environment under the wrappers resets and steps by the code of FrozenLake, CliffWalking or Taxi."""
    core = getattr(env, "unwrapped", env)
    return any(
        all(getattr(getattr(core, name, None), "__func__", None) is getattr(kind, name) for name in ("step", "reset"))
        for kind in (FrozenLakeEnv, CliffWalkingEnv, TaxiEnv)
    )


def table_fault(env: Any) -> str | None:
    """Why the environment's table cannot be taken for its dynamics, as far as can be seen without stepping it."""
    if not (layers := _from_table_inward(env)):
        return "it has no table of transitions `P`. It can still be learned, with `mk.learn` or `mdpkit learn`"
    for wrapper in wrapping(env):
        if wrapper is layers[0]:
            break
        if not _is_passive(wrapper):
            return f"its table does not show what the wrapper {type(wrapper).__name__} changes"
    core = layers[-1]
    if getattr(core, "fickle_passenger", False) and getattr(core, "fickle_probability", 1):
        return "the fickle passenger changes destination in `step`, which its table does not show"
    return None


def _from_table_inward(env: Any) -> list[Any]:
    """The outermost layer that has a table of its own, and the layers inside it."""
    layers = [*wrapping(env), getattr(env, "unwrapped", env)]
    while layers and inspect.getattr_static(layers[0], "P", None) is None:  # old wrappers pass on every attribute
        del layers[0]
    return layers


def _is_passive(wrapper: Any) -> bool:
    kind = type(wrapper)
    is_standard = kind.__module__.partition(".")[0] in ("gym", "gymnasium") and kind.__name__ in _PASSIVE_WRAPPERS
    return is_standard and not {"step", "reset"} & set(vars(wrapper))


def default_options(name: str) -> dict[str, Any]:
    """The options that an id is made with by default."""
    if (spec := gymnasium.registry.get(name)) is None or spec.entry_point is None:
        return {}
    try:
        creator = spec.entry_point if callable(spec.entry_point) else load_env_creator(spec.entry_point)
    except (ImportError, gymnasium.error.Error):
        return {}  # `make` says what is missing
    arguments = inspect.signature(creator).parameters.values()
    defaults = {each.name: each.default for each in arguments if each.default is not each.empty}
    return {name: value for name, value in (defaults | spec.kwargs).items() if name != "render_mode"}


def read(env: Any, needs_start: bool) -> Reading:
    """The table of an environment. Unless Gymnasium's own code plays from that table, it is checked by playing."""
    core = getattr(env, "unwrapped", env)
    name = getattr(getattr(core, "spec", None), "id", type(core).__name__)
    try:
        if fault := table_fault(env):
            raise ModelError(fault)
        layers = _from_table_inward(env)
        table = read_table(layers[0].P)
        parts, start = pack_table(table), _stated_start(layers, table)
        if len(layers) > 1 or not is_stock(env):
            start = _try_out(layers, table, parts, start, needs_start)
    except ModelError as error:
        raise ModelError(f"{name} cannot be read as a model: {str(error).rstrip('.')}.") from error.__cause__
    return Reading(parts, start if needs_start else None, _layout(core, len(table)), time_limit(env))


def _stated_start(layers: list[Any], table: OutcomeTable) -> dict[Label, float] | None:
    for layer in layers:
        weights = getattr(layer, "initial_state_distrib", getattr(layer, "isd", None))
        if weights is not None and np.size(weights) == len(table):
            return {state: weight for state, weight in zip(table, np.ravel(weights).tolist(), strict=True) if weight}
    return None


def _try_out(
    layers: list[Any], table: OutcomeTable, parts: Parts, start: dict[Label, float] | None, needs_start: bool
) -> dict[Label, float] | None:
    """Refuse an environment that does not follow its table. Gives the start that `reset` really has."""
    steps = (getattr(type(layer), "step", gymnasium.Env.step) for layer in layers)
    if all(step in (gymnasium.Env.step, gymnasium.Wrapper.step) for step in steps):
        return start  # it has no `step`, so the table is all that there is
    try:
        trial = Trial(layers, table)
        trial.check_steps()
        seen = trial.starts()
    except ModelError:
        raise
    except Exception as error:  # the user's code may raise anything
        raise ModelError(
            f"playing it to check its table raised {error!r}. To take the table unchecked, use `MDP.from_table`"
        ) from error
    live = [parts.states[state] for state in np.flatnonzero(~parts.numbers.table.terminal).tolist()]
    if len(seen) == 1:
        return dict.fromkeys(seen, 1)
    if not needs_start or misfit(seen, start or {state: 1 / len(live) for state in live}) is None:
        return start
    shares = ", ".join(f"{state!r} in {times / seen.total():.0%}" for state, times in seen.most_common(4))
    raise ModelError(
        f"`reset` does not follow an `initial_state_distrib`: it gave state {shares} of the trials."
        " Pass `start`, as a state or {state: probability}"
    )


def _layout(core: Any, n_states: int) -> Layout | None:
    if isinstance(core, FrozenLakeEnv):
        marks = np.asarray(core.desc).astype(str)
        names = {(row, column): str(mark) for (row, column), mark in np.ndenumerate(marks) if mark != "F"}
        shape, moves = (core.nrow, core.ncol), ("left", "down", "right", "up")
    elif isinstance(core, CliffWalkingEnv):
        names = {(3, 0): "S", (3, 11): "G"} | {(3, column): "C" for column in range(1, 11)}
        shape, moves = core.shape, ("up", "right", "down", "left")
    else:
        return None
    if n_states != shape[0] * shape[1]:  # a wrapper's table has other states than the cells
        return None
    return Layout.of(np.zeros(shape, bool), {action: MOVES[move] for action, move in enumerate(moves)}, names)
