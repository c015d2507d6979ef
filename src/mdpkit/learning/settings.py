"""A learner's settings: the user's first, then a preset's, then the algorithm's own."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from mdpkit.errors import ModelError, check_choice, check_count, suggestion
from mdpkit.learning.algorithms import ALGORITHMS, Algorithm
from mdpkit.learning.presets import GENERAL, PRESETS
from mdpkit.learning.schedules import schedule
from mdpkit.learning.worlds.tasks import Task
from mdpkit.models.builders.packing import check_flag
from mdpkit.models.checks import check_discount

Settings = dict[str, Any]

DISCOUNT = 0.99  # on a Gymnasium environment
MOST_STEPS = 10**8  # in one episode

LEVELS = {"epsilon-greedy": "epsilon", "softmax": "temperature", "ucb": "confidence"}
_GRID = ("bins", "low", "high")
FEATURES = {"signs": (), "bins": _GRID, "tiles": (*_GRID, "tilings", "tile_axes")}


def resolve_settings(task: Task, algorithm: Algorithm, given: Mapping[str, Any], title: str) -> Settings:
    """Every setting that applies, checked. `title` names the algorithm in messages."""
    given = {name: value for name, value in given.items() if value is not None}
    if not given.get("reset_options"):
        given.pop("reset_options", None)
    settings = defaults(task, algorithm, given)
    for name in given:
        if name not in settings:
            fault = f"{name} does not apply to {title} with these settings." if name in CHECKS else ""
            fault = fault or f"Unknown option {name!r}.{suggestion(name, CHECKS)}"
            raise ModelError(f"{fault} The options here are: {', '.join(settings)}.")
    settings = checked(settings | given)
    if task.mdp and task.mdp.clock and (not task.mdp.discount or settings["discount"] != float(task.mdp.discount)):
        raise ModelError("A model of rates needs an interest, not a discount. Use interest= or --set interest=.")
    if settings["discount"] is None:
        raise ModelError("The model has no discount: give one, such as discount=0.9 (--discount 0.9).")
    if algorithm.needs_table and settings.get("features") == "tiles":
        raise ModelError(f'{title} needs a table of states, which tiles do not give: use features="bins".')
    return settings


def defaults(task: Task, algorithm: Algorithm, given: Mapping[str, Any]) -> Settings:
    """The options that go with the user's choices, each with its default."""
    settings = {"discount": task.mdp.discount if task.mdp else DISCOUNT, **algorithm.defaults}
    settings |= {"initial": 0, "max_steps": task.max_steps, "exploring_starts": False}
    if "epsilon" in settings and "visits" not in settings:  # Monte Carlo needs whole returns
        settings["max_steps"] = _episode_length(task, given.get("discount", settings["discount"]))
    if task.space is not None:
        settings |= _feature_defaults(task, algorithm, given.get("features"), settings)
        if "reset_options" in given:
            settings["reset_options"] = None
    epsilon = settings.pop("epsilon", None)
    if given.get("behaviour") is not None:  # a fixed policy has fixed returns, which are best averaged
        settings |= {"behaviour": None} | ({"alpha": "1/n"} if "visits" in settings else {})
    elif epsilon is not None:
        exploration = CHECKS["exploration"]("exploration", given.get("exploration", "epsilon-greedy"))
        level = {"epsilon": epsilon, "temperature": "exp:100:0.01", "confidence": "2:0"}[LEVELS[exploration]]
        settings |= {"exploration": exploration, LEVELS[exploration]: level}
    if given.get("off_policy") and "off_policy" in settings:
        del settings["visits"], settings["credit"]
        settings["alpha"] = "1/n"
    return settings


def _episode_length(task: Task, discount: Any) -> int:
    """Where nothing ends and any state may start, only restarts reach the rare states, so episodes are kept short."""
    mdp, discount = task.mdp, CHECKS["discount"]("discount", discount)
    if not mdp or mdp.time_limit or mdp.start is not None or mdp.terminal.any() or discount == 1:
        return task.max_steps
    return min(task.max_steps, max(10, round(2 / (1 - float(discount)))))


def _feature_defaults(task: Task, algorithm: Algorithm, features: Any, settings: Settings) -> Settings:
    if callable(features) or (features is None and not task.continuous):
        return {"features": None}
    preset = PRESETS[task.preset] if task.preset else GENERAL
    features = features or ("bins" if algorithm.needs_table else preset["features"])
    options = FEATURES[CHECKS["features"]("features", features)]
    if features != preset["features"]:  # the ranges still hold
        preset = (GENERAL if features == "tiles" else {}) | {name: preset.get(name) for name in ("low", "high")}
    tuned = {name: value for name, value in preset.items() if name in settings}
    return tuned | {"features": features} | {name: preset.get(name) for name in options}


def checked(settings: Settings) -> Settings:
    """The settings as plain numbers, lists and text; users' functions stay."""
    return {
        name: CHECKS[name](name, value) if name in CHECKS and value is not None else value
        for name, value in settings.items()
    }


def option_names() -> set[str]:
    return {*CHECKS, *(name for algorithm in ALGORITHMS.values() for name in algorithm.defaults)}


def find_algorithm(name: str) -> Algorithm:
    check_choice("algorithm", name, list(ALGORITHMS))
    return ALGORITHMS[name]


Check = Callable[[str, Any], Any]


def _one_of(*choices: str, or_function: bool = False) -> Check:
    def check(name: str, value: Any) -> Any:
        if not (or_function and callable(value)):
            check_choice(name, value, choices)
        return value

    return check


def _number(least: float = -math.inf, most: float = math.inf) -> Check:
    def check(name: str, value: Any) -> float:
        if not isinstance(value, Real) or not math.isfinite(value) or not least <= float(value) <= most:
            within = f" from {least} to {most}" if most < math.inf else ""
            raise ModelError(f"{name} must be a number{within}, not {value!r}.")
        return float(value)

    return check


def _whole(least: int, most: int) -> Check:
    return partial(check_count, least=least, most=most)


def _for_each_axis(check: Check) -> Check:
    return lambda name, value: [check(name, item) for item in value] if np.ndim(value) else check(name, value)


def _scheduled(most: float = math.inf) -> Check:
    def check(name: str, value: Any) -> Any:
        points = schedule(name, value, most).points.tolist()
        return value if isinstance(value, str) else points[0] if isinstance(value, Real) else points

    return check


CHECKS: dict[str, Check] = {
    "discount": lambda name, value: float(check_discount(value) or 0),
    "alpha": _scheduled(most=1),
    "exploration": _one_of(*LEVELS),
    "epsilon": _scheduled(most=1),
    "temperature": _scheduled(),
    "confidence": _scheduled(),
    "behaviour": _one_of("uniform", or_function=True),
    "initial": _number(),
    "max_steps": _whole(1, MOST_STEPS),
    "exploring_starts": check_flag,
    "reset_options": lambda name, value: value,  # the environment checks them
    "visits": _one_of("first", "every"),
    "credit": _one_of("to-go", "episode"),
    "off_policy": check_flag,
    "n": _whole(1, MOST_STEPS),
    "trace_decay": _number(0, 1),
    "planning": _whole(0, 10**6),
    "features": _one_of(*FEATURES, or_function=True),
    "bins": _for_each_axis(_whole(1, 10**6)),
    "low": _for_each_axis(_number()),
    "high": _for_each_axis(_number()),
    "tilings": _whole(1, 1024),
    "tile_axes": _whole(1, 64),
}


def describe(settings: Settings) -> str:
    """The settings on one line, as the keywords that would give them."""

    def show(value: Any) -> str:
        if isinstance(value, list):
            return f"[{', '.join(map(show, value))}]" if len(value) <= 16 else f"{show(value[0])}...{show(value[-1])}"
        return getattr(value, "__name__", None) or (f"{value:.6g}" if isinstance(value, float) else str(value))

    shown = {name: value for name, value in settings.items() if value is not None and value is not False}
    return ", ".join(f"{name}={show(value)}" for name, value in shown.items())
