"""A class's variants as Moodle XML: one category, from which a quiz draws at random, and a cloze question for each."""

import math
import re
from base64 import b64encode
from collections.abc import Sequence
from fractions import Fraction
from xml.etree.ElementTree import Element, SubElement, tostring

from mdpkit.course.quiz import Quiz, entities, infinities
from mdpkit.course.typed import tolerance
from mdpkit.render.decimals import rounded
from mdpkit.worked.inline import Name
from mdpkit.worked.items import Answer

LARGEST_TOTAL = 99_999  # the largest sum of a question's weights that Moodle's database holds

_ACTIVE_IN_BOX = re.compile(r"[&<>\"'{}\[\]@$\\#~=%/]")


def moodle_xml(quizzes: Sequence[Quiz], decimals: int) -> bytes:
    root = Element("quiz")
    category = entities(quizzes[0].title, re.compile("[&<>]")).replace("/", "//")
    _text(SubElement(SubElement(root, "question", type="category"), "category"), f"$course$/top/{category}")
    for quiz in quizzes:
        root.append(_question(quiz, decimals))
    return bytes(tostring(root, "utf-8", xml_declaration=True))


def _question(quiz: Quiz, decimals: int) -> Element:
    scale = _scale([answer.points for answer in quiz.answers])

    def box(answer: Answer) -> str:
        return f"{{{max(1, round(answer.points * scale))}:{_accepted(quiz, answer, decimals)}}}"

    question = Element("question", type="cloze")
    _text(SubElement(question, "name"), entities(f"{quiz.title} {quiz.number}", re.compile("[<>]")))
    for tag, html in [("questiontext", quiz.body(quiz.answers, box)), ("generalfeedback", quiz.feedback())]:
        _text(field := SubElement(question, tag, format="html"), html)
        for name, picture in quiz.files(html).items():
            SubElement(field, "file", name=name, path="/", encoding="base64").text = b64encode(picture).decode()
    SubElement(question, "penalty").text = "0.3333333"
    SubElement(question, "hidden").text = "0"
    question.tail = "\n"
    return question


def _text(parent: Element, text: str) -> None:
    SubElement(parent, "text").text = text


def _scale(points: list[Fraction]) -> Fraction:
    """A box's weight must be whole, so all points are multiplied by this."""
    whole = math.lcm(*(each.denominator for each in points))
    return min(Fraction(whole), (LARGEST_TOTAL - len(points)) / sum(points, Fraction(0)))


def _accepted(quiz: Quiz, answer: Answer, decimals: int) -> str:
    """The kind of a box and what it accepts."""
    item = answer.item
    if item.choices:
        texts = {choice: quiz.plain(Name(choice)) for choice in item.choices}
        options = [("=" if choice in item.answer else "") + _option(text) for choice, text in texts.items()]
        return "MULTICHOICE:" + "~".join(options)
    if math.isinf(item.answer):
        return "SHORTANSWER:" + "~".join(f"={word}" for word in infinities(item.answer))
    digits = quiz.style.digits
    # Moodle's answer is rounded too, which the margin must allow for.
    margin = tolerance(float(item.answer), 0, decimals, digits) + 0.5 * 10.0 ** -(digits + 2)
    return f"NUMERICAL:={_trimmed(item.answer, digits + 2)}:{_trimmed(margin, digits + 3)}"


def _trimmed(number: float, places: int) -> str:
    return rounded(number, places).rstrip("0").rstrip(".")


def _option(text: str) -> str:
    """Moodle decodes a choice once as it imports it, and then shows it as HTML. So it is encoded twice."""
    return entities(text, _ACTIVE_IN_BOX).replace("&", "&amp;")
