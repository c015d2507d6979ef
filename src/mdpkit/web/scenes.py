"""All that the page needs to draw one moment of one model."""

from functools import lru_cache
from itertools import pairwise

import numpy as np

from mdpkit.errors import ConvergenceError, ModelError
from mdpkit.render.figures.snapshots import Snapshot, only_start
from mdpkit.web.arrangements import action_names, arrangement, first_state
from mdpkit.web.controls import Variant, controls
from mdpkit.web.question import Question, Reply, sendable
from mdpkit.web.timelines import Frame, Timeline, moment, training_of

SHADES = 65
MOST_TRIANGLES = 2500  # Q values; more could not be seen


def scene(question: Question) -> Reply:
    """The model comes even where it cannot be solved, so that its sliders stay in reach."""
    variant, lang = Variant.of(question), question.lang
    reply: Reply = {"name": variant.source.name, "description": variant.source.description(lang)}
    if not variant.source.is_model:
        return reply
    reply["model"] = _model(variant, lang)
    if variant.mdp.discount is None:
        return reply
    try:
        if question.get("method", "") == "learning":
            reply["training"] = (training := training_of(question)).fields() | training.rate_fields()
        return reply | _moment(question)
    except (ModelError, ConvergenceError) as error:
        return reply | {"fault": str(error)}


@lru_cache(maxsize=4)
def _model(variant: Variant, lang: str) -> Reply:
    mdp = variant.mdp
    return {
        "states": [str(state) for state in mdp.states],
        "actions": action_names(mdp, lang),
        "terminal": np.flatnonzero(mdp.table.terminal).tolist(),
        "start": only_start(mdp),
        "first": first_state(mdp),
        "minimize": mdp.minimize,
        "controls": list(controls(variant)),
        "arrangement": arrangement(mdp),
    }


def _moment(question: Question) -> Reply:
    timeline, step = moment(question)
    frame, optimum = timeline.frames[step], timeline.optimum
    frames = [frame]
    reply: Reply = {"start_value": sendable(optimum.start_value), "error_bound": float(optimum.error_bound)}
    if frame.kind == "learning":
        frames.append(timeline.optimal)
    reply["pictures"] = [_picture(timeline, each, question.get("show", "")) for each in frames]
    reply["scale"] = _scale(timeline.snapshot(frame))
    reply["timeline"] = {
        "step": step,
        "numbers": [each.number for each in timeline.frames],
        "series": {name: sendable(numbers) for name, numbers in timeline.series.items()},
        "complete": timeline.complete,
    }
    return reply


def _picture(timeline: Timeline, frame: Frame, show: str) -> Reply:
    snapshot, mdp = timeline.snapshot(frame), timeline.mdp
    rows = np.flatnonzero(snapshot.chosen)
    codes, ends = mdp.action_codes(rows).tolist(), np.searchsorted(rows, mdp.table.offsets).tolist()
    picture = {
        "kind": frame.kind,
        "number": frame.number,
        "values": sendable(snapshot.values),
        "actions": [codes[first:last] for first, last in pairwise(ends)],
        "marked": [] if frame.marked is None else np.flatnonzero(frame.marked).tolist(),
    }
    if show == "q" and mdp.layout is not None and len(snapshot.chosen) <= MOST_TRIANGLES:
        q = np.full((len(mdp.states), len(mdp.action_labels)), np.nan)
        q[mdp.table.owners(), mdp.action_codes()] = snapshot.q()
        picture["q"] = sendable(q)
    if frame.kind == "optimum" and mdp.layout is not None and (start := only_start(mdp)) is not None:
        picture["path"] = [mdp.states.index(state) for state in timeline.optimum.path(mdp.states[start])]
    return picture


def _scale(snapshot: Snapshot) -> Reply:
    """The colours of the library's own figures: even shades from the least value to the greatest, and the infinite."""
    scale = snapshot.scale
    low, high = scale.get_clim()
    colours = scale.colours(np.array([-np.inf, *np.linspace(low, high, SHADES), np.inf]))
    lowest, *shades, highest = np.rint(255 * colours[:, :3]).astype(int).tolist()
    return {"low": low, "high": high, "shades": shades, "infinite": [lowest, highest]}
