"""What the library writes for the page: one state's backup, and the worked solution."""

from dataclasses import replace

import numpy as np

from mdpkit.kernels.table import INDEX
from mdpkit.render.explanation import Explanation, explain, explain_backup
from mdpkit.web.arrangements import first_state
from mdpkit.web.messages import refusal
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
    key = answer_key(question)
    return {"html": (key.worksheet() if Variant.of(question).source.withheld else key).fragment()}


def answer_key(question: Question) -> Explanation:
    """An exercise's own questions are answered. Of any other model too large to read, only the chosen state is."""
    variant, lang, states = Variant.of(question), question.lang, None
    source = variant.source
    if source.is_model and not Model(mdp := variant.mdp).readable:
        chosen = -1 if source.exercise.get("questions") else question.get("state", -1)
        workable = 0 <= chosen < len(mdp.states) and not mdp.table.terminal[chosen]
        states = [mdp.states[chosen if workable else first_state(mdp)]]
    if source.is_model and not source.exercise:
        if variant.mdp.discount is None:
            raise refusal("no-discount")
        return _named(explain(variant.mdp, states=states, lang=lang), variant)
    with source.opened() as name:
        return explain(name, states=states, lang=lang, changes=variant.changes)


def _named(explanation: Explanation, variant: Variant) -> Explanation:
    """With the names that the rest of the page gives to states and actions."""
    document, lang = explanation.document, explanation.style.lang
    phrases = dict(document.names)
    phrases |= {label: literal({lang: name}) for label, name in names(variant, lang).items() if isinstance(label, str)}
    return replace(explanation, document=replace(document, names=phrases))
