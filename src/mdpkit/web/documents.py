"""What the library writes for the page: one state's backup, and the worked solution."""

from dataclasses import replace

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.kernels.table import INDEX
from mdpkit.models.labels import Label
from mdpkit.render.explanation import Explanation, explain, explain_backup
from mdpkit.web.arrangements import first_state
from mdpkit.web.messages import in_language, refusal
from mdpkit.web.names import names
from mdpkit.web.question import Question, Reply, sendable
from mdpkit.web.timelines import moment
from mdpkit.web.variants import Variant
from mdpkit.worked.inline import literal
from mdpkit.worked.model import Model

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
        working = explain_backup(mdp, mdp.states[state], frame.basis, lang=question.lang)
        reply["working"] = _named(working, Variant.of(question)).fragment()
    return reply


def solution(question: Question) -> Reply:
    """The key, or the worksheet if the key is withheld."""
    variant = Variant.of(question)
    try:
        key, note = answer_key(question), ""
    except ModelError as error:  # a slider may take the model to where the exercise's questions have no answer
        if not (variant.changes and variant.source.exercise):
            raise
        key = _usual_working(variant, _states(question), question.lang)
        note = in_language(f"{refusal('unfit')} {error}", question.lang)
    return {"html": (key.worksheet() if variant.source.withheld else key).fragment(), "note": note}


def answer_key(question: Question) -> Explanation:
    """The answers to an exercise's own questions, or the usual working of any other model."""
    variant, states = Variant.of(question), _states(question)
    if variant.source.is_model and not variant.source.exercise:
        return _usual_working(variant, states, question.lang)
    with variant.source.opened() as name:
        return explain(name, states=states, lang=question.lang, changes=variant.changes)


def _states(question: Question) -> list[Label] | None:
    """Of a model too large to read, one state is worked: the chosen one, unless an exercise asks its own questions."""
    variant = Variant.of(question)
    if not variant.source.is_model or Model(mdp := variant.mdp).readable:
        return None
    chosen = -1 if variant.source.exercise.get("questions") else question.get("state", -1)
    workable = 0 <= chosen < len(mdp.states) and not mdp.table.terminal[chosen]
    return [mdp.states[chosen if workable else first_state(mdp)]]


def _usual_working(variant: Variant, states: list[Label] | None, lang: str) -> Explanation:
    if variant.mdp.discount is None:
        raise refusal("no-discount")
    return _named(explain(variant.mdp, states=states, lang=lang), variant)


def _named(explanation: Explanation, variant: Variant) -> Explanation:
    """With the names that the rest of the page gives to states and actions."""
    document, lang = explanation.document, explanation.style.lang
    phrases = dict(document.names)
    phrases |= {label: literal({lang: name}) for label, name in names(variant, lang).items() if isinstance(label, str)}
    return replace(explanation, document=replace(document, names=phrases))
