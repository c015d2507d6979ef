"""Model, solve, learn and explain Markov decision processes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mdpkit import display

if TYPE_CHECKING:
    from mdpkit.errors import ConvergenceError as ConvergenceError
    from mdpkit.errors import ModelError as ModelError
    from mdpkit.models.mdp import MDP as MDP

# Each public name is imported on first use, so that a small job starts quickly.
_HOMES = {
    "ConvergenceError": "errors",
    "MDP": "models.mdp",
    "ModelError": "errors",
    "Solution": "planning.solution",
    "solve": "planning.solve",
    "evaluate": "planning.evaluate",
    "grid": "models.grid",
    "load": "formats",
    "save": "formats",
    "example": "examples",
    "to_gymnasium": "models.environment",
    "Agent": "learning",
    "learn": "learning",
    "predict": "learning",
    "rollout": "learning",
    "compare": "learning",
    "Decision": "decisions",
    "sensitivity": "parametric",
    "explain": "render.explanation",
    "plot": "render.figures",
    "sweep": "distributed.sweep",
}
__all__ = list(_HOMES)

display.to_html = lambda thing: import_module("mdpkit.render.notebook").to_html(thing)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mdpkit' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"mdpkit.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
