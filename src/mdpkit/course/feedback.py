"""What a student gets back: the mark, the mistakes, and each item that was not right."""

from dataclasses import replace
from fractions import Fraction
from itertools import groupby

from mdpkit.course.marking import Mark, Marks
from mdpkit.render.explanation import Explanation
from mdpkit.worked.document import Block, Heading, Paragraph, Table
from mdpkit.worked.inline import Given, Inline, Listing, Strong, names
from mdpkit.worked.language import say

LONGEST_SHOWN = 40  # characters of a response


def feedback(marks: Marks) -> Explanation:
    """A marked sheet as a document, in the student's language."""
    variant = marks.variant
    blocks: list[Block] = [Paragraph(Strong(variant.owner))] if variant.student.id else []
    blocks.append(Paragraph(say("course.score", **_totals(marks.items))))
    if variant.by_hand:
        blocks.append(Paragraph(say("course.by-hand", numbers=Listing([*variant.by_hand]))))
    for name in marks.mistakes:
        blocks.append(Paragraph([Strong(say(f"mistake.{name}")), say("course.colon"), say(f"mistake.{name}.advice")]))
    if any(mark.verdict == "carried" for mark in marks.items):
        blocks.append(Paragraph(say("course.carried-means")))
    for number, group in groupby(marks.items, lambda mark: mark.answer.question):
        blocks += _question(number, list(group))
    title = say("course.feedback", title=variant.scheme.title)
    return Explanation(replace(variant.scheme, title=title, blocks=blocks, edition=None, answers=()), variant.style)


def _totals(marks: list[Mark]) -> dict[str, Inline]:
    score, points = sum(mark.score for mark in marks), sum(mark.answer.points for mark in marks)
    return {"score": Given(round(Fraction(score), 2)), "points": Given(round(Fraction(points), 2))}


def _question(number: str, marks: list[Mark]) -> list[Block]:
    blocks: list[Block] = [Heading(say("course.question", number=number, **_totals(marks)))] if number else []
    verdicts = {mark.verdict for mark in marks}
    if verdicts in ({"right"}, {"missing"}):
        return [*blocks, Paragraph(say(f"course.all-{verdicts.pop()}"))]
    header: list[Inline] = [say(f"course.column-{name}") for name in ("item", "response", "answer", "verdict")]
    ordered = sorted(marks, key=lambda mark: mark.verdict == "missing")
    return [*blocks, Table(header, [_row(mark) for mark in ordered if mark.verdict != "right"])]


def _row(mark: Mark) -> list[Inline]:
    item, verdict = mark.answer.item, say(mark.remark)
    response = mark.response if len(mark.response) <= LONGEST_SHOWN else mark.response[:LONGEST_SHOWN] + "…"
    answer = names(item.answer) if item.choices else item.answer
    return [item.label, response, answer, Strong(verdict) if mark.verdict == "wrong" else verdict]
