"""All that the page needs to draw one moment of one model."""

from functools import lru_cache
from importlib.util import find_spec
from itertools import pairwise

import numpy as np

from mdpkit.errors import ConvergenceError, ModelError
from mdpkit.render.figures.drawing.palette import BEST, DIVERGING, WORST
from mdpkit.render.figures.snapshots import only_start
from mdpkit.web.arrangements import arrangement, first_state
from mdpkit.web.controls import controls
from mdpkit.web.files.downloads import formats
from mdpkit.web.files.uploads import originals
from mdpkit.web.messages import in_language
from mdpkit.web.names import names
from mdpkit.web.question import Question, Reply, sendable
from mdpkit.web.timelines import Frame, Timeline, moment, usual_training
from mdpkit.web.variants import Variant

FIGURE_FORMATS = ["png", "svg", "pdf"] if find_spec("matplotlib") else ["png", "svg"]
MOST_TRIANGLES = 2500  # Q values; more could not be seen


def scene(question: Question) -> Reply:
    """The model comes even where it cannot be solved, so that its sliders stay in reach."""
    variant, lang = Variant.of(question), question.lang
    source = variant.source
    reply: Reply = {"stem": source.stem, "description": source.description(lang), "withheld": source.withheld}
    reply["notes"] = [in_language(f"{note}.", lang) for note in originals.get(source, source).notes]
    reply["downloads"] = formats(variant) | {"figure": FIGURE_FORMATS}
    if not source.is_model:
        return reply
    reply |= {"model": _model(variant, lang), "training": usual_training(variant.mdp).form()}
    if variant.mdp.discount is None or not question.get("method", "optimum"):
        return reply
    try:
        return reply | _moment(question)
    except (ModelError, ConvergenceError) as error:
        return reply | {"fault": in_language(str(error), lang)}


@lru_cache(maxsize=4)
def _model(variant: Variant, lang: str) -> Reply:
    mdp, named = variant.mdp, names(variant, lang)
    return {
        "states": [named.get(state, state) if isinstance(state, str) else str(state) for state in mdp.states],
        "actions": [named.get(action, str(action)) for action in mdp.action_labels],
        "terminal": np.flatnonzero(mdp.table.terminal).tolist(),
        "has_start": mdp.start is not None,
        "start": only_start(mdp) if mdp.start else None,
        "first": first_state(mdp),
        "minimize": mdp.minimize,
        "controls": list(controls(variant)),
        "arrangement": arrangement(mdp),
    }


def _moment(question: Question) -> Reply:
    timeline, step = moment(question)
    frame, optimum = timeline.frames[step], timeline.optimum
    frames = [frame, timeline.optimal] if frame.kind == "learning" else [frame]
    return {
        "start_value": sendable(optimum.start_value),
        "error_bound": float(optimum.error_bound),
        "pictures": [_picture(timeline, each) for each in frames],
        "scale": {"span": timeline.span, "bad_to_good": DIVERGING, "worst": WORST, "best": BEST},
        "timeline": {
            "step": step,
            "numbers": [each.number for each in timeline.frames],
            "series": {name: sendable(numbers) for name, numbers in timeline.series.items()},
            "complete": timeline.complete,
            "unreachable": timeline.unreachable,
        },
    }


def _picture(timeline: Timeline, frame: Frame) -> Reply:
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
    if mdp.layout is not None and len(snapshot.chosen) <= MOST_TRIANGLES:
        q = np.full((len(mdp.states), len(mdp.action_labels)), np.nan)
        q[mdp.table.owners(), mdp.action_codes()] = snapshot.q()
        picture["q"] = sendable(q)
    if frame.kind == "optimum" and mdp.layout is not None and mdp.start and (start := only_start(mdp)) is not None:
        picture["path"] = [mdp.states.index(state) for state in timeline.optimum.path(mdp.states[start])]
    return picture
