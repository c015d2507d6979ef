"""Practice: a fresh variant of an exercise to fill in, its marks, and then its working."""

from base64 import b64encode
from functools import lru_cache
from html import escape

from mdpkit.course.assignment import Assignment, built_in_ranges
from mdpkit.course.marking import mark
from mdpkit.course.quiz import PICTURES, Quiz
from mdpkit.formats.toml_writer import model_to_toml
from mdpkit.web.messages import refusal
from mdpkit.web.question import Question, Reply
from mdpkit.web.variants import Variant
from mdpkit.words import translate
from mdpkit.worked.inline import Name, Strong
from mdpkit.worked.items import Answer, spelled
from mdpkit.worked.language import say
from mdpkit.worked.model import Model

USUAL_RANGES = {"discount": {"from": 0.5, "to": 0.95, "step": 0.05}}  # for a model that comes with no questions


def sheet(question: Question) -> Reply:
    """The statement and the questions, with a box for each answer."""
    quiz = _quiz_of(question)
    if not quiz.answers:
        raise refusal("nothing-to-mark")
    html = quiz.body(quiz.answers, lambda answer: _box(quiz, answer))
    for name, picture in quiz.files(html).items():
        html = html.replace(f"{PICTURES}/{name}", f"data:image/png;base64,{b64encode(picture).decode()}")
    varies = quiz.variant.assignment.space.size > 1
    return {"html": html, "varies": varies, "withheld": Variant.of(question).source.withheld}


def marks(question: Question) -> Reply:
    """A verdict on each box, and a hint for each mistake that is recognised. No right answer is given away."""
    quiz, typed, lang = _quiz_of(question), question.texts("responses"), question.lang
    responses = {(answer.question, answer.item.name): typed.get(_name(answer), "") for answer in quiz.answers}
    marked = mark(quiz.variant, responses)
    hints = [_hint(quiz, f"mistake.{name}", f"mistake.{name}.advice") for name in marked.mistakes]
    if any(each.verdict == "carried" for each in marked.items):
        hints.append(quiz.html(say("course.carried-means")))
    items = {
        _name(each.answer): {"verdict": each.verdict, "text": translate("documents", each.remark, lang)}
        for each in marked.items
        if each.answer.points
    }
    return {"score": float(marked.score), "out_of": float(marked.out_of), "items": items, "hints": hints}


def working(question: Question) -> Reply:
    if Variant.of(question).source.withheld:
        raise refusal("withheld")
    return {"html": _quiz_of(question).variant.key().fragment()}


def _quiz_of(question: Question) -> Quiz:
    return _quiz(Variant.of(question), question.count("variant", 0), question.lang)


@lru_cache(maxsize=4)
def _quiz(variant: Variant, seed: int, lang: str) -> Quiz:
    return Quiz(_assignment(variant, lang).variant(seed), seed)


def _assignment(variant: Variant, lang: str) -> Assignment:
    """A number that a slider has set does not vary."""
    source = variant.source
    if source.is_model and not source.exercise.get("questions"):
        if not Model(variant.mdp).readable:
            raise refusal("too-large-to-practise")
        if not source.document:
            changes = {name: value for name, value in variant.changes.items() if name == "discount"}
            return Assignment(model_to_toml(variant.mdp), changes, lang=lang, vary=USUAL_RANGES)
    ranges = built_in_ranges(source.name) if source.content is None else None
    is_plain = source.is_model and not source.exercise
    return Assignment(source.toml, variant.changes, lang=lang, vary=ranges or (USUAL_RANGES if is_plain else None))


def _name(answer: Answer) -> str:
    return f"{answer.question} {answer.item.name}"


def _box(quiz: Quiz, answer: Answer) -> str:
    item = answer.item
    label = f"{answer.question} {quiz.plain(item.label)}".strip()
    attributes = f'name="{escape(_name(answer))}" aria-label="{escape(label)}"'
    if not item.choices:
        return f'<span class="answer"><input class="text" {attributes} maxlength="40" autocomplete="off"></span>'
    captions = {spelled(choice): quiz.plain(item.captions.get(choice, Name(choice))) for choice in item.choices}
    options = "".join(f'<option value="{escape(value)}">{escape(text)}</option>' for value, text in captions.items())
    return f'<span class="answer"><select {attributes}><option></option>{options}</select></span>'


def _hint(quiz: Quiz, name: str, advice: str) -> str:
    return quiz.html([Strong(say(name)), say("course.colon"), say(advice)])
