"""Turns whatever a user passes as `env` into a task."""

from collections.abc import Mapping
from typing import Any

from mdpkit.errors import ModelError
from mdpkit.learning.worlds.tasks import ModelTask, Task
from mdpkit.models.mdp import MDP


def open_task(env: Any, compiled: bool = True, reset_options: Mapping[str, Any] | None = None) -> Task:
    """The task for a model, an environment or its id. With `compiled=False`, an environment is always stepped."""
    if reset_options is not None and not isinstance(reset_options, Mapping):
        raise ModelError(f"reset_options must be a dictionary, as `env.reset` takes it, not {reset_options!r}.")
    if isinstance(env, MDP):
        if reset_options:
            raise ModelError("Options for reset go with a Gymnasium environment. For a model, set its start.")
        return ModelTask(env)
    if isinstance(env, type):
        raise ModelError(f"Expected an environment, not its class: write {env.__name__}(...).")
    if not isinstance(env, str) and not (hasattr(env, "step") and hasattr(env, "action_space")):
        advice = " Give its `to_mdp()`." if hasattr(env, "to_mdp") else ""
        raise ModelError(f"Expected an MDP, a Gymnasium environment or its id, not {type(env).__name__}.{advice}")
    from mdpkit.learning.worlds.environments import open_environment

    return open_environment(env, compiled, reset_options)


def open_for_learning(env: Any, compiled: bool, options: Mapping[str, Any]) -> Task:
    """The task that suits a learner's options. A `features` function needs Gymnasium's own observations."""
    return open_task(env, compiled and not callable(options.get("features")), options.get("reset_options"))
