"""What the library writes and draws for the page: one state's backup, the worked solution, and files to download."""

from base64 import b64encode
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.formats import save
from mdpkit.kernels.table import INDEX
from mdpkit.render.explanation import Explanation, explain, explain_backup
from mdpkit.render.figures import picture
from mdpkit.web.arrangements import first_state
from mdpkit.web.controls import Variant
from mdpkit.web.question import Question, Reply, sendable
from mdpkit.web.timelines import moment
from mdpkit.worked.model import Model

MODEL_FORMATS = ("toml", "csv", "xlsx", "npz")
DOCUMENT_FORMATS = {"html": "html", "tex": "latex", "md": "markdown"}
FIGURE_FORMATS = ("png", "svg", "pdf")
MOST_SPELLED_OUT = 60  # actions of one state


def backup(question: Question) -> Reply:
    """A state's Q values at the moment shown, and the arithmetic of its Bellman backup."""
    timeline, step = moment(question)
    frame, mdp = timeline.frames[step], timeline.mdp
    state = question.position("state", len(mdp.states))
    snapshot, rows = timeline.snapshot(frame), np.array(mdp.rows(mdp.states[state]), INDEX)
    reply = {
        "state": state,
        "kind": frame.kind,
        "number": frame.number,
        "value": sendable(snapshot.values[state]),
        "actions": mdp.action_codes(rows).tolist(),
        "q": sendable(snapshot.q()[rows]),
        "chosen": snapshot.chosen[rows].tolist(),
        "optimal_q": sendable(timeline.optimum.q_values[rows]),
        "optimal": timeline.optimum.best_rows[rows].tolist(),
    }
    if 0 < len(rows) <= MOST_SPELLED_OUT and frame.basis is not None:
        reply["working"] = explain_backup(mdp, mdp.states[state], frame.basis, lang=question.lang).fragment()
    return reply


def solution(question: Question) -> Reply:
    return {"html": _key(question).fragment()}


def _key(question: Question) -> Explanation:
    """An exercise's own questions are answered. Of a model too large to read, only the chosen state is worked."""
    variant, states = Variant.of(question), None
    source = variant.source
    if source.is_model and not Model(mdp := variant.mdp).readable:
        chosen = question.get("state", -1)
        workable = 0 <= chosen < len(mdp.states) and not mdp.table.terminal[chosen]
        states = [mdp.states[chosen if workable else first_state(mdp)]]
    if source.is_model and "exercise" not in source.document:
        return explain(variant.mdp, states=states, lang=question.lang)
    with source.opened() as name:
        return explain(name, states=states, lang=question.lang, changes=variant.changes if source.is_model else {})


def download(question: Question) -> Reply:
    what, variant = question.choice("what", ("model", "worksheet", "key", "figure")), Variant.of(question)
    if what in ("model", "figure") and not variant.source.is_model:
        raise ModelError("This exercise has no model to save or draw. Download its worksheet or its key.")
    if what == "model":
        content = _saved(variant, suffix := question.choice("format", MODEL_FORMATS))
    elif what == "figure":
        content = _figure(question, suffix := question.choice("format", FIGURE_FORMATS))
    else:
        suffix, key = question.choice("format", list(DOCUMENT_FORMATS)), _key(question)
        content = (key.worksheet() if what == "worksheet" else key).render(DOCUMENT_FORMATS[suffix]).encode()
    stem = PurePath(variant.source.name).stem + ("" if what == "model" else f"-{what}")
    return {"name": f"{stem}.{suffix}", "content": b64encode(content).decode()}


def _saved(variant: Variant, suffix: str) -> bytes:
    """A file that nothing has changed goes back as it came, with its comments and its questions."""
    source = variant.source
    if source.content is not None and not variant.settings and source.name.lower().endswith(f".{suffix}"):
        return source.content
    with TemporaryDirectory() as folder:
        try:
            save(variant.mdp, path := Path(folder, f"model.{suffix}"))
        except ModelError as error:
            raise ModelError(str(error).removeprefix(f"{path}: ")) from None
        return path.read_bytes()


def _figure(question: Question, format: str) -> bytes:
    timeline, step = moment(question)
    kind = "q" if question.get("show", "") == "q" and timeline.mdp.layout is not None else None
    return picture(timeline.snapshot(timeline.frames[step]), format, kind, lang=question.lang)
