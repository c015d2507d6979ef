"""Reads the table `P` of a Gymnasium environment, where it truly describes the environment."""

import inspect
import warnings
from collections.abc import Iterator, Mapping
from copy import deepcopy
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.envs.registration import load_env_creator
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv, TaxiEnv

from mdpkit.errors import ModelError
from mdpkit.models.grids.layout import MOVES, Layout
from mdpkit.models.labels import end_label
from mdpkit.models.mdp import MDP
from mdpkit.models.recipe import Recipe

TRIAL_STEPS = 2000  # an environment that is not Gymnasium's own is held to its table for this many random steps

_WATCHERS = (  # wrappers that change no state, action or reward
    wrappers.TimeLimit,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.RecordVideo,
    wrappers.RenderCollection,
    wrappers.HumanRendering,
)


def from_gymnasium(env: Any, options: Mapping[str, Any]) -> MDP:
    """The model of an environment, or of an id with the options to make it."""
    if not isinstance(env, str):
        if options:
            raise ModelError(f"Options such as {next(iter(options))!r} go with an id, not with an environment object.")
        return _read(env)
    return Recipe(partial(_read_id, env), {**options, **_options(env)}).make(options)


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
    """The wrappers around an environment, outermost first."""
    while isinstance(env, gymnasium.Wrapper):
        yield env
        env = env.env


def time_limit(env: Any) -> int | None:
    """The number of steps after which an episode is cut short."""
    return min(
        (each._max_episode_steps for each in wrapping(env) if isinstance(each, wrappers.TimeLimit)), default=None
    )


def is_stock(env: Any) -> bool:
    """Whether the environment under the wrappers resets and steps by the code of FrozenLake, CliffWalking or Taxi."""
    core = getattr(env, "unwrapped", env)
    return any(
        all(getattr(getattr(core, name, None), "__func__", None) is getattr(kind, name) for name in ("step", "reset"))
        for kind in (FrozenLakeEnv, CliffWalkingEnv, TaxiEnv)
    )


def table_fault(env: Any) -> str | None:
    """Why the environment's table cannot be taken for its dynamics, as far as can be seen without stepping it."""
    core = getattr(env, "unwrapped", env)
    if not hasattr(core, "P"):
        return "it has no table of transitions `P`. It can still be learned, with `mk.learn` or `mdpkit learn`"
    for wrapper in wrapping(env):
        if type(wrapper) not in _WATCHERS:
            return f"its table does not show what the wrapper {type(wrapper).__name__} changes"
    if getattr(core, "fickle_passenger", False) and getattr(core, "fickle_probability", 1):
        return "the fickle passenger changes destination in `step`, which its table does not show"
    return None


def _options(name: str) -> dict[str, Any]:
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


def _read_id(name: str, /, **options: Any) -> MDP:
    with make(name, **options) as env:
        return _read(env)


def _read(env: Any) -> MDP:
    core = getattr(env, "unwrapped", env)
    name = getattr(getattr(core, "spec", None), "id", type(core).__name__)
    if fault := table_fault(env):
        raise ModelError(f"{name} cannot be read as a model: {fault}.")
    table = _table(core.P, name)
    start = getattr(core, "initial_state_distrib", getattr(core, "isd", None))
    if start is not None:
        start = {state: weight for state, weight in zip(table, np.ravel(start).tolist(), strict=False) if weight}
    if isinstance(core, gymnasium.Env) and not is_stock(env):
        starts = _try_out(core, table, name)
        if not starts <= set(start or ()):  # its `reset` goes its own way
            start = starts.pop() if len(starts) == 1 else None
    mdp = MDP.from_transitions(_rows(table), start=start, states=table)
    mdp.time_limit, mdp.layout = time_limit(env), _layout(core)
    return mdp


def _table(given: Any, name: str) -> dict[Any, dict[Any, list[tuple[Any, ...]]]]:
    def items(table: Any) -> Any:
        return sorted(table.items()) if isinstance(table, Mapping) else enumerate(table)

    def plain(label: Any) -> Any:
        return label.item() if isinstance(label, np.generic) else label

    try:
        return {
            plain(state): {
                plain(action): [(chance, plain(to), reward, bool(ends)) for chance, to, reward, ends in outcomes]
                for action, outcomes in items(actions)
            }
            for state, actions in items(given)
        }
    except (TypeError, ValueError):
        raise ModelError(f"{name}: P[state][action] must list (probability, next_state, reward, terminated).") from None


def _rows(table: dict[Any, dict[Any, list[tuple[Any, ...]]]]) -> Iterator[tuple[Any, ...]]:
    over = {
        state
        for state, actions in table.items()
        if all(outcome[1:] == (state, 0, True) for outcomes in actions.values() for outcome in outcomes)
    }
    end = end_label(table)
    for state, actions in table.items():
        for action, outcomes in () if state in over else actions.items():
            for chance, successor, reward, terminated in outcomes:
                if not terminated and successor not in table:
                    raise ModelError(f"State {state!r}, action {action!r}: the table has no state {successor!r}.")
                yield state, action, end if terminated and successor not in over else successor, chance, reward


def _try_out(core: Any, table: dict[Any, Any], name: str) -> set[Any]:
    """Refuse an environment that does what its table rules out. Gives the starts that were seen."""
    rng, starts = np.random.default_rng(0), set()
    try:
        twin = deepcopy(core, {id(core.P): core.P})
        twin.render_mode, ended = None, True
        for step in range(TRIAL_STEPS):
            if ended or step % 100 == 0:
                state = twin.reset(seed=step)[0]
                starts.add(state)
            actions = list(table.get(state, ()))
            if ended := not actions:
                continue
            action = actions[rng.integers(len(actions))]
            reached, reward, terminated, truncated, _ = twin.step(action)
            if not any(
                chance > 0 and (to, ends) == (reached, terminated) and abs(paid - reward) <= 1e-6 * abs(paid)
                for chance, to, paid, ends in table[state][action]
            ):
                raise ModelError(
                    f"{name} cannot be read as a model: action {action!r} in state {state!r} led to {reached!r} with"
                    f" reward {reward} and terminated={terminated}, which its table does not allow."
                )
            state, ended = reached, terminated or truncated
    except (NotImplementedError, TypeError):  # it cannot be copied or stepped: the table is all that there is
        return set()
    return starts


def _layout(core: Any) -> Layout | None:
    if isinstance(core, FrozenLakeEnv):
        marks = np.asarray(core.desc).astype(str)
        names = {(row, column): str(mark) for (row, column), mark in np.ndenumerate(marks) if mark != "F"}
        shape, moves = (core.nrow, core.ncol), ("left", "down", "right", "up")
    elif isinstance(core, CliffWalkingEnv):
        names = {(3, 0): "S", (3, 11): "G"} | {(3, column): "C" for column in range(1, 11)}
        shape, moves = core.shape, ("up", "right", "down", "left")
    else:
        return None
    return Layout.of(np.zeros(shape, bool), {action: MOVES[move] for action, move in enumerate(moves)}, names)
