"""Picks the coding for a task, and fills in what the settings leave open about it."""

from typing import Any

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.kernels.table import Array, frozen
from mdpkit.learning.observations.boxes import BinCoding, SignCoding, TileCoding
from mdpkit.learning.observations.codings import Coding, Discovered, Listed
from mdpkit.learning.settings import Settings
from mdpkit.learning.worlds.stepping import random_play
from mdpkit.learning.worlds.tasks import Task
from mdpkit.models.labels import Labels

MOST_AXES = 64
MOST_LISTED = 4_000_000  # pairs of a Discrete space; a larger one is discovered instead
UNBOUNDED = 1e6  # a bound beyond this is taken to mean no bound
RANGE_STEPS = 1000

_OWN_FUNCTION = "Pass features=your_function, which turns an observation into a state such as a tuple of integers."


def choose_coding(task: Task, settings: Settings, seed: int = 0) -> Coding:
    """The coding that the settings ask for. They gain the bins and ranges that were worked out for it."""
    if mdp := task.mdp:
        return Listed(task.actions, mdp.states, frozen(mdp.offsets), mdp.action_codes())
    from gymnasium import spaces

    from mdpkit.learning.worlds.environments import is_countable, numbers_of

    features, space = settings.get("features"), task.space
    if isinstance(features, str):
        if not isinstance(space, spaces.Box):
            raise ModelError(f"features={features!r} is for a Box of observations, not {space}. {_OWN_FUNCTION}")
        if space.low.size > MOST_AXES:
            raise ModelError(f"The observations are over the limit of {MOST_AXES} numbers. {_OWN_FUNCTION}")
        if features != "signs":
            _complete_grid(task, settings, seed)
        return box_coding(task.actions, space.low.size, settings)
    if features is None and isinstance(space, spaces.Discrete) and int(space.n) * len(task.actions) <= MOST_LISTED:
        return Listed(task.actions, Labels(numbers_of(space)))
    if features is None and not is_countable(space):
        raise ModelError(f"Observations from {space} cannot be used as they are. {_OWN_FUNCTION}")
    return Discovered(task.actions, features)


def box_coding(actions: Labels, n_axes: int, settings: Settings) -> Coding:
    if settings["features"] == "signs":
        return SignCoding(actions, n_axes)
    bins, low, high = (_for_each(n_axes, name, settings[name]) for name in ("bins", "low", "high"))
    if settings["features"] == "bins":
        return BinCoding(actions, bins, low, high)
    return TileCoding(actions, bins, low, high, settings["tilings"], settings["tile_axes"])


def _complete_grid(task: Task, settings: Settings, seed: int) -> None:
    n_axes = task.space.low.size
    low, high = (
        np.array(_for_each(n_axes, name, bound.ravel().tolist() if settings[name] is None else settings[name]), float)
        for name, bound in (("low", task.space.low), ("high", task.space.high))
    )
    open_below = (low < -UNBOUNDED) & (settings["low"] is None)
    open_above = (high > UNBOUNDED) & (settings["high"] is None)
    if open_below.any() or open_above.any():
        least, most = _usual_range(task, seed)
        low, high = np.where(open_below, np.minimum(least, high - (most - least) / 2), low), high
        high = np.where(open_above, np.maximum(most, low + (most - least) / 2), high)
    if settings["high"] is None:
        high = np.where(high == low, low + 1, high)  # an axis that never changes
    settings["low"], settings["high"] = low.tolist(), high.tolist()
    usual = {"bins": int(np.clip(2000 ** (1 / n_axes), 2, 20))}
    if settings["features"] == "tiles":
        usual = {"bins": 8 if n_axes <= 2 else 6, "tilings": max(16, 4 * n_axes), "tile_axes": min(n_axes, 4)}
    settings |= {name: value for name, value in usual.items() if settings[name] is None}


def _usual_range(task: Task, seed: int) -> tuple[Array, Array]:
    """Where random play goes, with a margin. Beyond it, the outer cells still hold every observation."""
    seen = np.nan_to_num(list(random_play(task, RANGE_STEPS, seed)), posinf=0, neginf=0)
    least, most = np.quantile(seen, [0.005, 0.995], axis=0)
    margin = np.where(most > least, (most - least) / 4, 1)
    return least - margin, most + margin


def _for_each(n_axes: int, name: str, given: Any) -> list[Any]:
    if isinstance(given, list) and len(given) != n_axes:
        raise ModelError(f"{name} must be one number, or one for each of the {n_axes} axes, not {len(given)}.")
    return given if isinstance(given, list) else [given] * n_axes
