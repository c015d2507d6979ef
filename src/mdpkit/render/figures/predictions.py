"""The values that `mk.predict` estimated, against the true ones."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mdpkit.algebra.given import listed
from mdpkit.errors import ModelError
from mdpkit.kernels.table import Array
from mdpkit.learning.agent import Agent
from mdpkit.learning.prediction import Prediction
from mdpkit.planning.evaluate import evaluate
from mdpkit.render.figures.coordinates import draw_lines
from mdpkit.render.figures.curves import YLim, draw_bands, finish, groups, mean_of_runs
from mdpkit.render.figures.drawing.pen import Pen
from mdpkit.render.figures.drawing.points import Coordinates, Names, Where, locate
from mdpkit.render.figures.snapshots import snapshot_of

MOST_LINES = 6  # of a history, unless the user chooses


def draw_estimates(
    pen: Pen,
    prediction: Prediction,
    *,
    after: Sequence[int] | None = None,
    coordinates: Coordinates = None,
    labels: Names = None,
    where: Where = None,
) -> None:
    """A line over the states for the estimates at some times, and one for the true values if the model is known."""
    snapshot, words = snapshot_of(prediction), pen.words
    points = locate(words, snapshot.mdp, coordinates, labels, where)
    if points.at.shape[1] > 1:
        raise ModelError("'estimates' are lines over one coordinate. Plot 'values', or choose one with coordinates=.")
    if after is None and not prediction.history:
        lines = {words.say("estimate"): snapshot.values}
    else:
        times = list(prediction.history)
        every = math.ceil(len(times) / MOST_LINES) or 1
        chosen = times[::-every][::-1] if after is None else listed(after, "after")
        caption = f"after-{prediction.clock}"
        lines = {words.say(caption, time): _estimates(prediction, snapshot.mdp.states, time) for time in chosen}
    if prediction.model is not None:
        lines[words.say("true-values")] = _true_values(prediction)
    pen.resize(6.6, 3.6)
    draw_lines(pen, snapshot, points, lines)


def draw_error(pen: Pen, predictions: Any, *, ylim: YLim = None) -> None:
    """The root mean square error over the states that are not terminal, as the estimates were learned."""
    named = groups(predictions)
    clocks = {run.clock for _, runs in named for run in runs}
    if len(clocks) > 1 or any(list(run.history) != list(runs[0].history) for _, runs in named for run in runs):
        raise ModelError("The predictions must all count steps or all episodes; those of a group, with one `every`.")
    truths: dict[Any, Array] = {}  # many runs share a model and a policy, which are evaluated once
    curves = []
    for name, runs in named:
        errors = np.array([_errors(run, truths) for run in runs])
        curves.append((name, np.array(list(runs[0].history)), *mean_of_runs(errors)))
    entries = draw_bands(pen, curves, clocks.pop())
    pen.ax.set_ylim(bottom=0)
    finish(pen, pen.words.say("rms-error"), entries, ylim)


def _errors(prediction: Prediction, truths: dict[Any, Array]) -> Array:
    if (mdp := prediction.model) is None:
        raise ModelError("The error needs the true values, and this environment has no table to work them out from.")
    if not prediction.history:
        raise ModelError("The prediction kept no estimates on its way. Ask for them: mk.predict(..., every=10).")
    key = id(mdp.table.probabilities), id(mdp.table.rewards), mdp.discount, id(prediction.policy)
    if key not in truths:
        truths[key] = _true_values(prediction)
    errors = np.array([_estimates(prediction, mdp.states, time) for time in prediction.history]) - truths[key]
    return np.asarray(np.sqrt(np.mean(errors[:, ~mdp.table.terminal] ** 2, axis=1)))


def _true_values(prediction: Prediction) -> Array:
    mdp, policy = prediction.model, prediction.policy
    assert mdp is not None
    return evaluate(mdp, policy.act if isinstance(policy, Agent) else policy).values


def _estimates(prediction: Prediction, states: Sequence[Any], time: int) -> Array:
    """The estimate for each of the states at one time in the history; NaN for a state that was not yet known."""
    if time not in prediction.history:
        raise ModelError(f"No estimates were kept after {time!r} {prediction.clock}. Use mk.predict(..., every=1).")
    if prediction.model is not None and callable(prediction.settings.get("features")):
        raise ModelError("The history holds values of features, not of the model's states. Plot 'values'.")
    kept = prediction.history[time]
    if prediction.states is states:
        return kept
    positions = [prediction.states.find(state) for state in states]
    return np.array([kept[at] if at is not None and at < len(kept) else np.nan for at in positions])
