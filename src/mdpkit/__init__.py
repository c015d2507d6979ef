"""Model, solve, learn and explain Markov decision processes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mdpkit import display

if TYPE_CHECKING:
    from mdpkit import classroom as classroom
    from mdpkit import course as course
    from mdpkit import distributed as distributed
    from mdpkit.course.checking import check as check
    from mdpkit.decisions import Decision as Decision
    from mdpkit.distributed.sweep import sweep as sweep
    from mdpkit.errors import ConvergenceError as ConvergenceError
    from mdpkit.errors import ModelError as ModelError
    from mdpkit.estimation import estimate as estimate
    from mdpkit.examples import example as example
    from mdpkit.formats import load as load
    from mdpkit.formats import save as save
    from mdpkit.formats.policy_file import load_policy as load_policy
    from mdpkit.learning import Agent as Agent
    from mdpkit.learning import compare as compare
    from mdpkit.learning import learn as learn
    from mdpkit.learning import predict as predict
    from mdpkit.learning import rollout as rollout
    from mdpkit.models.environment import to_gymnasium as to_gymnasium
    from mdpkit.models.grids.grid import grid as grid
    from mdpkit.models.mdp import MDP as MDP
    from mdpkit.parametric import sensitivity as sensitivity
    from mdpkit.planning.evaluate import evaluate as evaluate
    from mdpkit.planning.limits.frontier import frontier as frontier
    from mdpkit.planning.results.solution import Solution as Solution
    from mdpkit.planning.solve import solve as solve
    from mdpkit.render.explanation import explain as explain
    from mdpkit.render.figures import plot as plot

# Each public name is imported on first use, so that a small job starts quickly.
_HOMES = {
    "ConvergenceError": "errors",
    "MDP": "models.mdp",
    "ModelError": "errors",
    "Solution": "planning.results.solution",
    "solve": "planning.solve",
    "evaluate": "planning.evaluate",
    "estimate": "estimation",
    "frontier": "planning.limits.frontier",
    "grid": "models.grids.grid",
    "load": "formats",
    "load_policy": "formats.policy_file",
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
    "check": "course.checking",
    "sweep": "distributed.sweep",
}
_SUBPACKAGES = "classroom", "course", "distributed"
__all__ = list(_HOMES)

display.to_html = lambda thing: import_module("mdpkit.render.notebook").to_html(thing)


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"mdpkit.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'mdpkit' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"mdpkit.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, *_SUBPACKAGES]
