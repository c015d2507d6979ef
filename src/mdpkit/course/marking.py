"""Marks one student's responses: credits what follows from their own numbers, and names their mistakes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import groupby
from typing import Any, Literal, NamedTuple

import numpy as np

from mdpkit import engine
from mdpkit.course.assignment import Variant
from mdpkit.course.mistakes import MISTAKES
from mdpkit.course.typed import Numeral, Vocabulary, read_numerals, tolerance
from mdpkit.errors import ConvergenceError, ModelError, suggestion
from mdpkit.models.mdp import MDP
from mdpkit.worked import topics
from mdpkit.worked.exercise import Question
from mdpkit.worked.items import Answer, Item, Value
from mdpkit.worked.model import Model

DECIMALS = 2  # the fewest that a student may round to
MANY_WRONG = 10  # items in one question

Verdict = Literal["right", "carried", "wrong", "missing"]


@dataclass
class Mark:
    """The verdict on one item. It is "carried" if it is right by the student's own earlier, wrong, answers."""

    answer: Answer
    response: str
    readings: Sequence[Any]  # what the response may mean: numerals, or one tuple of choices; none if it is unreadable
    verdict: Verdict = "missing"
    mistake: str | None = None
    score: Fraction = Fraction(0)

    @property
    def remark(self) -> str:
        """The key, among the translations, of what the student is told."""
        if self.mistake and self.verdict == "wrong":
            return f"mistake.{self.mistake}"
        return "verdict.unread" if self.response and not self.readings else f"verdict.{self.verdict}"

    def record(self) -> dict[str, Any]:
        question, item, points = self.answer
        place = {"question": question, "item": item.name}
        verdict = {"verdict": self.verdict, "mistake": self.mistake}
        response = {"response": self.response, "understood": bool(self.readings)}
        return {**place, **verdict, **response, "score": float(self.score), "points": float(points)}


class Marks(NamedTuple):
    """One student's marked sheet."""

    variant: Variant
    items: list[Mark]

    @property
    def score(self) -> Fraction:
        return sum((mark.score for mark in self.items), Fraction(0))

    @property
    def out_of(self) -> Fraction:
        return sum((mark.answer.points for mark in self.items), Fraction(0))

    @property
    def mistakes(self) -> list[str]:
        """The named mistakes, from the most frequent down."""
        return [name for name, _ in Counter(mark.mistake for mark in self.items if mark.mistake).most_common()]

    @property
    def handed_in(self) -> bool:
        return any(mark.response for mark in self.items)

    def record(self) -> dict[str, Any]:
        """As plain data."""
        return {
            "variant": self.variant.student.id,
            "name": self.variant.student.name,
            "handed_in": self.handed_in,
            "score": float(self.score),
            "out_of": float(self.out_of),
            "mistakes": self.mistakes,
            "items": [mark.record() for mark in self.items],
        }


def mark(
    variant: Variant, responses: Mapping[tuple[str, str], Any], *, decimals: int = DECIMALS, carried: Any = 1
) -> Marks:
    """Mark {(question, item): response}, with the items named as `answers()` names them.

    A number must be right to the decimals written, and to `decimals` at least. A carried error earns the share
    `carried` of its points.
    """
    answers = variant.scheme.answers
    if unknown := responses.keys() - {(answer.question, answer.item.name) for answer in answers}:
        question, name = unknown.pop()
        known = [answer.item.name for answer in answers if answer.question == question]
        raise ModelError(f"Question {question} has no item {name!r}.{suggestion(name, known)}")
    marker, marks = _Marker(variant, decimals), []
    for number, asked in groupby(answers, lambda answer: answer.question):
        typed = [(answer, responses.get((number, answer.item.name))) for answer in asked]
        with engine.small_job():
            marks += marker.question(
                number, [(answer, "" if text is None else str(text).strip()) for answer, text in typed]
            )
    for each in marks:
        each.score = each.answer.points * {"right": 1, "carried": carried}.get(each.verdict, 0)
    return Marks(variant, marks)


class _Work:
    """A student's own value of any item. Where they wrote none, it is the one that their earlier answers lead to."""

    def __init__(self, current: Mapping[str, Mark], earlier: Mapping[str, Mark]) -> None:
        self.current, self.earlier = current, earlier
        self._followed: dict[tuple[Item, bool], tuple[Value, bool]] = {}

    def followed(self, item: Item, from_further: bool = False) -> tuple[Value, bool]:
        """An item worked from the student's numbers, and whether any of them is wrong.

        `from_further` passes over the last step: a V from the values before it, whatever Q values are written.
        """
        if item.follows is None:
            return item.answer, False
        if (item, from_further) not in self._followed:
            errors = []

            def own(earlier: Item) -> Value:
                value, is_wrong = self.followed(earlier) if from_further else self._own(earlier)
                errors.append(is_wrong)
                return value

            try:
                with np.errstate(all="ignore"):
                    self._followed[item, from_further] = item.follows(own), any(errors)
            except (ModelError, ConvergenceError, ArithmeticError, ValueError, RecursionError):  # such as ∞ - ∞
                self._followed[item, from_further] = item.answer, False
        return self._followed[item, from_further]

    def _own(self, item: Item) -> tuple[Value, bool]:
        mark = self.current.get(item.name)
        if mark is None and item.name in self.earlier and self.earlier[item.name].answer.item.answer == item.answer:
            mark = self.earlier[item.name]
        if mark is None or not mark.readings:
            return self.followed(item)
        reading = mark.readings[0]
        return reading.value if isinstance(reading, Numeral) else reading, mark.verdict != "right"


class _Marker:
    def __init__(self, variant: Variant, decimals: int) -> None:
        self.exercise, self.vocabulary = variant.exercise, Vocabulary(variant.scheme)
        self.decimals, self.digits = decimals, variant.style.digits
        self.earlier: dict[str, Mark] = {}
        self.made: list[str] = []  # the mistakes that this student's numbers have shown

    def question(self, number: str, responses: list[tuple[Answer, str]]) -> list[Mark]:
        marks = {answer.item.name: Mark(answer, text, self._read(answer.item, text)) for answer, text in responses}
        work = _Work(marks, self.earlier)
        for each in marks.values():
            if each.response:
                each.verdict = self._verdict(each, work)
        suspects = [each for each in marks.values() if each.readings and each.verdict != "right"]
        if suspects:
            question = next((each for each in self.exercise.questions if each.number == number), Question())
            self._name_mistakes(question, suspects, work)
        self.earlier = self.earlier | marks
        return list(marks.values())

    def _read(self, item: Item, text: str) -> Sequence[Any]:
        if text and item.choices:
            choices = self.vocabulary.choices(text, item)
            return [choices] if choices else []
        numerals = read_numerals(text) if text else []
        if len(numerals) > 1:  # the one that the student most likely meant comes first
            return sorted(numerals, key=lambda numeral: abs(numeral.value - item.answer))
        return numerals

    def _verdict(self, mark: Mark, work: _Work) -> Verdict:
        if self._agrees(mark, mark.answer.item.answer):
            return "right"
        for from_further in (False, True):
            value, is_carried = work.followed(mark.answer.item, from_further)
            # A wrong number may have been written rounded and then used in full, which doubles the rounding.
            if self._agrees(mark, value, slack=2 if is_carried else 1):
                return "carried" if is_carried else "right"
        return "wrong"

    def _agrees(self, mark: Mark, value: Value, slack: int = 1) -> bool:
        if isinstance(value, tuple):
            return any(set(choices) <= set(value) for choices in mark.readings)
        target = float(value)
        return any(
            each.value == target
            or abs(each.value - target) <= slack * tolerance(each.value, each.places, self.decimals, self.digits)
            for each in mark.readings
        )

    def _name_mistakes(self, question: Question, suspects: list[Mark], work: _Work) -> None:
        """Where several mistakes give a response, it is put down to the one that explains the most."""
        unexplained = {each.answer.item.name for each in suspects if each.verdict == "wrong" or self.made}
        if not unexplained:
            return
        explained: list[tuple[str, list[Mark]]] = []
        for name, items in self._attempts(question, {each.answer.item.name for each in suspects}):
            matches = [each for each in suspects if self._is_explained(each, items, work)]
            # A choice may match by chance, and so may one number among many that are wrong.
            numbers = sum(not each.answer.item.choices for each in matches)
            if name in self.made or numbers > (1 if len(unexplained) > MANY_WRONG else 0):
                explained.append((name, matches))
                if unexplained <= {each.answer.item.name for each in matches}:
                    break
        for name, matches in sorted(explained, key=lambda pair: -len(pair[1])):
            for each in matches:
                if each.mistake is None:
                    each.mistake = name
                    if name not in self.made:
                        self.made.append(name)

    def _is_explained(self, mark: Mark, items: Mapping[str, Item], work: _Work) -> bool:
        if (item := items.get(mark.answer.item.name)) is None:
            return False
        if self._agrees(mark, item.answer):
            return True
        return mark.verdict == "wrong" and self._agrees(mark, work.followed(item)[0])

    def _attempts(self, question: Question, wanted: set[str]) -> Iterator[tuple[str, dict[str, Item]]]:
        """The wanted items under each mistake that the question allows; first, those that were made before."""
        problem = self.exercise.build(question)
        if not isinstance(problem, Model | None):
            return
        parts = [part for part in self.exercise.parts(question, problem) if question.asks(part[0])]
        names, given = [name for name, _ in parts], {**self.exercise.given, **question.options}
        options = {option: given.get(option) for option in topics.options_of(names)}
        for _, settled in parts:
            options |= settled
        pinned = {}
        if problem and options.get("values") == "optimum" and "optimum" not in names:  # the sheet gives these values
            values = problem.mdp.sign * problem.values("optimum")
            pinned["values"] = dict(zip(problem.mdp.states, values, strict=True))
        for name in dict.fromkeys([*self.made, *MISTAKES]):
            for mdp, changed in MISTAKES[name](problem.mdp if problem else None, options):
                with suppress(ModelError, ConvergenceError):  # under this mistake the question has no answer
                    model = _with_model(problem, mdp) if problem and mdp else None
                    items = self.exercise.items(question, model, {**pinned, **changed})
                    yield name, _first_of(items, wanted)


def _first_of(items: Iterator[Item], wanted: set[str]) -> dict[str, Item]:
    """The items of some names. The work stops as soon as it has given them."""
    found: dict[str, Item] = {}
    for item in items:
        if item.name in wanted:
            found.setdefault(item.name, item)
            if len(found) == len(wanted):
                break
    return found


def _with_model(problem: Model, mdp: MDP) -> Model:
    """The same question of another model. It is worked in floats, which are quicker and enough to know a mistake by."""
    model = Model(mdp, None if problem.criterion == "discounted" else problem.criterion, problem.horizon)
    model.exact = False
    return model
