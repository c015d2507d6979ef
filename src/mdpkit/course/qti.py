"""A class's variants as a QTI 1.2 package for Canvas: a quiz whose question groups each draw one variant."""

import hashlib
import io
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from html import escape
from itertools import groupby
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from mdpkit.course.quiz import PICTURES, Quiz, infinities
from mdpkit.course.typed import fewest_places
from mdpkit.errors import ModelError
from mdpkit.render.decimals import rounded
from mdpkit.words import translate
from mdpkit.worked.inline import Inline, Name, joined
from mdpkit.worked.items import Answer, Item, spelled

LONGEST_TEXT = 16_000  # Canvas takes 16,384 characters, after it has made the links to pictures longer
_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
_PICTURES = "%24IMS-CC-FILEBASE%24/images"


def qti_zip(quizzes: Sequence[Quiz], decimals: int) -> bytes:
    # Canvas overwrites what it has imported under the same identifiers, so they must differ between exercises.
    draws = "".join(quiz.variant.settings for quiz in quizzes)
    ident = "mdpkit" + hashlib.sha256((quizzes[0].variant.assignment.source + draws).encode()).hexdigest()[:16]
    with ZipFile(buffer := io.BytesIO(), "w") as package:
        with package.open(_entry(f"{ident}/{ident}.xml"), "w") as file:  # in pieces, since a class's is very long
            file.writelines(piece.encode() for piece in _assessment(ident, quizzes, decimals))
        pictures = {f"images/{name}": picture for quiz in quizzes for name, picture in quiz.pictures.values()}
        for path, content in {"imsmanifest.xml": _manifest(ident, list(pictures)).encode(), **pictures}.items():
            package.writestr(_entry(path), content)
    return buffer.getvalue()


def _entry(path: str) -> ZipInfo:
    """It has no date, so that one seed gives one file."""
    entry = ZipInfo(path)
    entry.compress_type, entry.external_attr = ZIP_DEFLATED, 0o644 << 16
    return entry


def _assessment(ident: str, quizzes: Sequence[Quiz], decimals: int) -> Iterator[str]:
    yield f'{_DECLARATION}<questestinterop xmlns="http://www.imsglobal.org/xsd/ims_qtiasiv1p2">'
    yield f'<assessment ident="{ident}" title="{escape(quizzes[0].title)}"><section ident="root_section">'
    for count, (title, members) in enumerate(_groups(quizzes).items(), 1):
        yield from _group(f"{ident}g{count}", title, members, decimals)
    yield "</section></assessment></questestinterop>\n"


def _groups(quizzes: Sequence[Quiz]) -> dict[str, list[tuple[Quiz, list[Answer]]]]:
    """A group for the whole exercise or, where Canvas cannot hold that, one for each of its questions.

    Canvas shares a question's points evenly among its boxes, and drops a text that is too long.
    """
    if all(len({each.points for each in quiz.answers}) == 1 and _fits(quiz, quiz.answers) for quiz in quizzes):
        return {quizzes[0].title: [(quiz, quiz.answers) for quiz in quizzes]}
    groups: dict[str, list[tuple[Quiz, list[Answer]]]] = {}
    for quiz in quizzes:
        for number, group in groupby(quiz.answers, lambda answer: answer.question):
            if not _fits(quiz, answers := list(group)):
                raise ModelError(
                    f"Question {number or 1} is too long for Canvas, which takes {LONGEST_TEXT:,} characters of HTML."
                    f" It has {len(answers):,} answers: ask for fewer states or sweeps, or split it in two."
                )
            groups.setdefault(number, []).append((quiz, answers))
    return groups


def _fits(quiz: Quiz, answers: list[Answer]) -> bool:
    return len(_text(quiz, answers)) <= LONGEST_TEXT


def _blanks(answers: list[Answer]) -> dict[Answer, str]:
    return {answer: f"box{count}" for count, answer in enumerate(answers, 1)}


def _text(quiz: Quiz, answers: list[Answer]) -> str:
    blanks = _blanks(answers)
    return quiz.body(answers, lambda answer: f"[{blanks[answer]}]" + quiz.html(_hint(answer.item)))


def _group(ident: str, title: str, members: list[tuple[Quiz, list[Answer]]], decimals: int) -> Iterator[str]:
    points = float(max(sum((answer.points for answer in answers), Fraction(0)) for _, answers in members))
    yield (
        f'<section ident="{ident}" title="{escape(title)}"><selection_ordering><selection>'
        f"<selection_number>1</selection_number><selection_extension><points_per_item>{points:g}</points_per_item>"
        "</selection_extension></selection></selection_ordering>\n"
    )
    for quiz, answers in members:
        yield _item(f"{ident}v{quiz.number}", quiz, answers, points, decimals)
    yield "</section>"


def _item(ident: str, quiz: Quiz, answers: list[Answer], points: float, decimals: int) -> str:
    blanks = _blanks(answers)
    responses, conditions = [], []
    for count, (answer, blank) in enumerate(blanks.items(), 1):
        accepted = dict(enumerate(dict.fromkeys(_accepted(quiz, answer.item, decimals)), 1000 * count))
        labels = "".join(
            f'<response_label ident="{id}">{_material(text)}</response_label>' for id, text in accepted.items()
        )
        responses.append(
            f'<response_lid ident="response_{blank}">{_material(blank)}<render_choice>{labels}</render_choice>'
            "</response_lid>"
        )
        equal = "".join(f'<varequal respident="response_{blank}">{id}</varequal>' for id in accepted)
        conditions.append(
            f'<respcondition continue="Yes"><conditionvar><or>{equal}</or></conditionvar>'
            f'<setvar varname="SCORE" action="Add">{100 / len(blanks):.6f}</setvar></respcondition>'
        )
    fields = {"question_type": "fill_in_multiple_blanks_question", "points_possible": f"{points:g}"}
    metadata = "".join(
        f"<qtimetadatafield><fieldlabel>{label}</fieldlabel><fieldentry>{entry}</fieldentry></qtimetadatafield>"
        for label, entry in fields.items()
    )
    return (
        f'<item ident="{ident}" title="{escape(quiz.title)} {quiz.number}">'
        f"<itemmetadata><qtimetadata>{metadata}</qtimetadata></itemmetadata>"
        f"<presentation>{_html(_text(quiz, answers))}{''.join(responses)}</presentation>"
        '<resprocessing><outcomes><decvar maxvalue="100" minvalue="0" varname="SCORE" vartype="Decimal"/></outcomes>'
        '<respcondition continue="Yes"><conditionvar><other/></conditionvar>'
        '<displayfeedback feedbacktype="Response" linkrefid="general_fb"/></respcondition>'
        f"{''.join(conditions)}</resprocessing>"
        f'<itemfeedback ident="general_fb"><flow_mat>{_html(quiz.feedback())}</flow_mat></itemfeedback></item>\n'
    )


def _hint(item: Item) -> Inline:
    """Canvas cannot mix menus with boxes, so a choice is typed, and the student must be told what there is."""
    return [" (", joined(map(Name, item.choices), " / "), ")"] if item.choices else ""


def _accepted(quiz: Quiz, item: Item, decimals: int) -> Iterator[str]:
    """Canvas compares what is typed in a box as text, so every right way to round and to write a number is listed."""
    if item.choices:
        for choice in item.answer:
            yield from (quiz.plain(Name(choice)), spelled(choice))
        return
    if math.isinf(item.answer):
        yield from infinities(item.answer)
        return
    style = quiz.style
    counts = range(fewest_places(float(item.answer), min(decimals, style.digits)), style.digits + 1)
    numerals = [rounded(item.answer, places) for places in reversed(counts)]
    if Fraction(numerals[0]) != item.answer:  # work that was rounded on the way may be one off in the last place
        unit = Fraction(1, 10**style.digits)
        numerals += [rounded(Fraction(numerals[0]) + step, style.digits) for step in (-unit, unit)]
    mark = translate("documents", "format.decimal-mark", style.lang)
    for numeral in numerals:
        for spelling in (numeral, numeral.rstrip("0").rstrip(".") if "." in numeral else numeral):
            yield from (spelling, spelling.replace(".", mark))


def _material(text: str, kind: str = "plain") -> str:
    return f'<material><mattext texttype="text/{kind}">{escape(text, quote=False)}</mattext></material>'


def _html(html: str) -> str:
    return _material(html.replace(PICTURES, _PICTURES), "html")


def _manifest(ident: str, pictures: list[str]) -> str:
    resources = [f'<resource identifier="{ident}" type="imsqti_xmlv1p2"><file href="{ident}/{ident}.xml"/></resource>']
    for count, path in enumerate(pictures, 1):
        resources.append(
            f'<resource identifier="{ident}p{count}" type="webcontent" href="{path}"><file href="{path}"/></resource>'
        )
    return (
        f'{_DECLARATION}<manifest identifier="{ident}m" xmlns="http://www.imsglobal.org/xsd/imsccv1p1/imscp_v1p1">'
        "<metadata><schema>IMS Content</schema><schemaversion>1.1.3</schemaversion></metadata><organizations/>"
        f"<resources>{''.join(resources)}</resources></manifest>\n"
    )
