"""Which figures each thing has, and which of them is its default."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from mdpkit.decisions import Decision
from mdpkit.descent import Descent
from mdpkit.errors import ModelError, check_choice
from mdpkit.learning.agent import Agent
from mdpkit.learning.comparison import Comparison
from mdpkit.learning.prediction import Prediction
from mdpkit.models.mdp import MDP
from mdpkit.parametric.result import Sensitivity
from mdpkit.planning.limits.frontier import Frontier
from mdpkit.planning.results.solution import Solution
from mdpkit.render.figures import (
    coordinates,
    curves,
    descents,
    diagram,
    frontiers,
    grids,
    iterations,
    over_time,
    predictions,
    scenes,
    thresholds,
)
from mdpkit.render.figures.drawing.numeric_labels import own_coordinates
from mdpkit.render.figures.files import ANIMATIONS, KINDS
from mdpkit.render.figures.snapshots import Snapshot, snapshot_of

Drawing = Callable[..., Any]  # takes a pen, a subject and options

OF_MODEL: dict[str, Drawing] = {
    "grid": grids.draw_map,
    "diagram": diagram.draw_diagram,
    "transitions": diagram.draw_transitions,
}
OF_SNAPSHOT: dict[str, Drawing] = {
    "grid": grids.draw_grid,
    "q": grids.draw_q,
    "diagram": diagram.draw_diagram,
    "coordinates": coordinates.draw_both,
    "values": coordinates.draw_values,
    "policy": coordinates.draw_policy,
}
OF_SOLUTION: dict[str, Drawing] = {
    "convergence": curves.draw_convergence,
    "iterates": iterations.draw_iterates,
    "policies": iterations.draw_policies,
    "trace": over_time.draw_trace,
    "stages": over_time.draw_stages,
    "sweeps": scenes.sweeps,
    "episode": scenes.episode,
}
OF_AGENT: dict[str, Drawing] = {"curve": curves.draw_learning, "episode": scenes.episode}
OF_PREDICTION: dict[str, Drawing] = {
    "estimates": predictions.draw_estimates,
    "error": predictions.draw_error,
    "grid": grids.draw_grid,
    "values": coordinates.draw_values,
}


def choose(thing: Any, kind: str | None, moving: bool, placed: bool) -> tuple[str, Drawing, Any]:
    """The kind, the function that draws it, and its subject. `placed` says that the user chose coordinates."""
    if not moving and kind in (None, "coordinates", "values", "policy", "convergence"):
        thing = getattr(thing, "outline", thing)  # a large model from rules need not be written out for these
    name, default, drawings = _figures_of(thing)
    if kind is None and moving:
        if not (kind := next((kind for kind in ANIMATIONS if kind in drawings), None)):
            raise ModelError(f"{name} has no animation. Write its figure as .png, .svg or .pdf.")
    elif kind is None:
        kind = "coordinates" if placed and "coordinates" in drawings else default
    if isinstance(kind, str) and "." in kind:
        raise ModelError(f"To write a file, say file={kind!r}.")
    check_choice("figure", kind, KINDS)
    if kind not in drawings:
        raise ModelError(f"{name} has no figure {kind!r}. It has: {', '.join(drawings)}.")
    if kind in OF_SNAPSHOT and isinstance(thing, Solution | Agent | Prediction):
        thing = snapshot_of(thing)
    return kind, drawings[kind], thing


def _figures_of(thing: Any) -> tuple[str, str, dict[str, Drawing]]:
    """What to call a thing, its default figure, and all its figures."""
    match thing:
        case MDP():
            default = "grid" if thing.layout else "diagram" if diagram.is_small(thing) else "transitions"
            return "A model", default, OF_MODEL
        case Solution():
            default = "stages" if thing.mdp.stages and thing.horizon else scenes.default_view(thing.mdp)[0]
            return "A solution", default, OF_SNAPSHOT | OF_SOLUTION
        case Snapshot():
            return "A snapshot", scenes.default_view(thing.mdp)[0], OF_SNAPSHOT
        case Agent():
            return "An agent", "curve", OF_AGENT | OF_SNAPSHOT
        case Prediction():
            return "A prediction", _default_for_prediction(snapshot_of(thing).mdp), OF_PREDICTION
        case Comparison():
            return "A comparison", "curve", {"curve": curves.draw_comparison}
        case Decision():
            return "A decision", "utilities", {"utilities": thresholds.draw_utilities}
        case Descent():
            return "A descent", "descent", {"descent": descents.draw_descent}
        case Sensitivity():
            return "A sensitivity", "sensitivity", {"sensitivity": thresholds.draw_sensitivity}
        case Frontier():
            return "A frontier", "frontier", {"frontier": frontiers.draw_frontier}
    if _holds(thing, Solution):
        return "A list of solutions", "convergence", {"convergence": curves.draw_convergence}
    if _holds(_ungrouped(thing), Agent):
        return "A list of agents", "curve", {"curve": curves.draw_learning}
    if _holds(_ungrouped(thing), Prediction):
        return "A list of predictions", "error", {"error": predictions.draw_error}
    raise ModelError(
        f"A {type(thing).__name__} has no figure. Plot a model, a solution, an agent, a prediction, a comparison,"
        " a decision, a descent, a sensitivity or a frontier."
    )


def _default_for_prediction(mdp: MDP) -> str:
    if mdp.layout:
        return "grid"
    found = own_coordinates(mdp, 3)
    return "values" if found and found[1].shape[1] > 1 else "estimates"


def _ungrouped(things: Any) -> Any:
    """All the runs in {name: a run or a list of runs}. Anything else stays as it is."""
    if not isinstance(things, Mapping):
        return things
    return [run for group in things.values() for run in (group if isinstance(group, Sequence) and group else [group])]


def _holds(things: Any, kind: type) -> bool:
    items = list(things.values()) if isinstance(things, Mapping) else things
    return isinstance(items, Sequence) and bool(items) and all(isinstance(item, kind) for item in items)
