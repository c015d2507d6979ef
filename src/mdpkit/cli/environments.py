"""What `learn` and `play` act in: the model or the Gymnasium environment that the command line describes."""

import inspect
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from mdpkit.cli import options
from mdpkit.errors import ModelError
from mdpkit.examples.sources import kind_of

if TYPE_CHECKING:
    from mdpkit.learning.agent import Agent

ResetOption = Annotated[
    list[str] | None,
    Parameter(json_list=False, help="NAME=VALUE is an option of a Gymnasium environment's reset. May be repeated."),
]


def is_environment(model: str, settings: Sequence[str] | None) -> bool:
    """Whether to step a Gymnasium environment. Its start can be set only on its model, as `solve` sets it."""
    return kind_of(model) == "gymnasium" and "start" not in options.parse_settings(settings)


def make_environment(name: str, changes: dict[str, Any], others: dict[str, Any]) -> Any:
    """The environment with the changes of `--set`, which are checked as a model's are, over other options."""
    from mdpkit.models.builders.gym_tables import make
    from mdpkit.models.builders.packing import check_flag

    env = make(name, **others | changes)
    for option, default in _defaults(env).items():
        if isinstance(default, bool) and option in changes:
            check_flag(option, changes[option])
    return env


def _defaults(env: Any) -> dict[str, Any]:
    return {name: each.default for name, each in inspect.signature(type(env.unwrapped)).parameters.items()}


def parse_reset_options(items: Sequence[str] | None) -> dict[str, Any] | None:
    """Each NAME=VALUE of `--reset`."""
    parsed = {}
    for item in items or ():
        name, equals, text = (part.strip() for part in item.partition("="))
        if not (name and equals):
            raise ModelError(f"--reset takes NAME=VALUE, not {item!r}.")
        value = options.parse_value(text)
        parsed[name] = float(value) if isinstance(value, Fraction) else value
    return parsed or None


def new_agent(model: str, settings: Sequence[str], encoding: str, chosen: dict[str, Any]) -> "Agent":
    """An untrained agent, which remembers the settings for `--resume`."""
    from mdpkit.learning.agent import Agent
    from mdpkit.learning.settings import DISCOUNT

    env, recipe = _open(model, settings, encoding)
    if kind_of(model) == "gymnasium":
        chosen = {"discount": options.parse_settings(settings).get("discount", DISCOUNT)} | chosen
    agent = Agent(env, seed=chosen.pop("seed", 0), **chosen)
    agent.origin = agent.origin._replace(recipe=recipe, changes=list(settings))
    return agent


def resumed_agent(path: Path, model: str, settings: Sequence[str], encoding: str) -> "Agent":
    """A saved agent in the environment in which it was saved. MODEL and `--set` must not describe another."""
    from mdpkit.learning.agent import Agent

    saved = Agent.load(path)
    origin, changes = saved.origin, [*(saved.origin.changes or ()), *settings]
    if float(options.parse_settings(settings).get("discount", saved.discount)) != saved.discount:
        raise ModelError(f"--resume goes on at the saved discount, {saved.discount:g}: leave out --set discount.")
    stepped = is_environment(model, changes)
    same_id = stepped and origin.name == model.rpartition(":")[2]
    env, recipe = _open(model, changes, encoding, origin.recipe if same_id else None)
    if not (same_id and _same_environment(saved, env, recipe, changes) if stepped else _same_model(saved, env)):
        known = origin.recipe or origin.changes is not None
        advice = "Name it as it was, with no --set" if known else "Give the --set options that it had"
        raise ModelError(
            f"--resume goes on in the environment that {path} was saved in ({_described(saved)}), but {model} as given"
            f" here may differ from it. {advice}. To go on in another, use mk.Agent.load(path, env).train(steps)."
        )
    agent = Agent.load(path, env)
    agent.origin = agent.origin._replace(recipe=recipe, changes=changes)
    return agent


def _open(model: str, settings: Sequence[str], encoding: str, saved: Any = None) -> tuple[Any, dict[str, Any] | None]:
    """The model, or else the environment and its recipe. The settings apply on top of a `saved` recipe."""
    if not is_environment(model, settings):
        return options.open_model(model, settings, encoding=encoding), None
    from mdpkit.learning.worlds.environments import make_options, recipe_of

    changes = {name: value for name, value in options.parse_settings(settings).items() if name != "discount"}
    env = make_environment(model, changes, make_options(saved) if saved else {})
    return env, recipe_of(env)


def _same_environment(saved: "Agent", env: Any, recipe: dict[str, Any] | None, changes: Sequence[str]) -> bool:
    if saved.recipe and recipe:
        defaults = _defaults(env)
        same_options = defaults | recipe["options"] == defaults | saved.recipe["options"]
        return bool(same_options and recipe["limit"] == saved.recipe["limit"])
    if saved.origin.changes is not None:
        return options.parse_settings(changes) == options.parse_settings(saved.origin.changes)
    return bool(changes) and not saved.recipe  # the file does not describe it, so only the user can


def _same_model(saved: "Agent", mdp: Any) -> bool:
    import numpy as np

    from mdpkit.learning.worlds.tasks import checksum

    if saved.origin.checksum is None:  # as in a file of version 1
        return saved.run.coding.of_model
    return np.allclose(checksum(mdp), saved.origin.checksum, rtol=1e-12, atol=1e-12)


def _described(agent: "Agent") -> str:
    changes = agent.origin.changes
    if changes is None and agent.recipe:
        changes = [f"{name}={value}" for name, value in agent.recipe["options"].items()]
    return f"{agent.name}, with {', '.join(changes)}" if changes else agent.name
