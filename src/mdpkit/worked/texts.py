"""An author's own words: passages that may depend on a condition, and the choices of a multiple-choice question."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from string import ascii_uppercase
from typing import Any, NamedTuple

from mdpkit.errors import ModelError
from mdpkit.formats.documents import check_keys
from mdpkit.formats.numerals import shortened
from mdpkit.words import LANGUAGES
from mdpkit.worked.document import Block, Only, Paragraph
from mdpkit.worked.expressions import figure, holds
from mdpkit.worked.facts import Facts, Working
from mdpkit.worked.inline import Blank, Inline, Listing, Phrase, Strong, fill, placeholders
from mdpkit.worked.items import Item
from mdpkit.worked.language import prose, say

Text = Mapping[str, str]  # an author's template in each language


class Passage(NamedTuple):
    """A text with its condition: for being printed or, if it is a choice, for being right."""

    text: Text
    condition: str | bool = True

    def applies(self, facts: Facts) -> bool:
        return self.condition if isinstance(self.condition, bool) else holds(self.condition, facts)


def read_text(given: Any, name: str) -> Text:
    """Text for every language, or a table of it by language."""
    texts = {} if given is None else given if isinstance(given, Mapping) else {LANGUAGES[0]: given}
    check_keys(texts, LANGUAGES, where=name)
    if given == {} or not all(isinstance(text, str) for text in texts.values()):
        raise ModelError(f"{name} must be text, not {shortened(given)}.")
    return {lang: texts[lang].strip() for lang in LANGUAGES if lang in texts}


def read_passages(given: Any, name: str) -> list[Passage]:
    """A text or a list of them, each of which may say `when` it is printed."""
    items = [] if given is None else given if isinstance(given, list) else [given]
    return [_passage(item, name, "when", True) for item in items]


def read_choices(given: Any) -> list[Passage]:
    """A list of texts, each of which may say that it is `correct`, or under what condition."""
    if given is None:
        return []
    if not isinstance(given, list) or not 2 <= len(given) <= len(ascii_uppercase):
        raise ModelError(f"choices must be a list of 2 to {len(ascii_uppercase)} texts, not {shortened(given)}.")
    return [_passage(item, "a choice", "correct", False) for item in given]


def _passage(given: Any, name: str, key: str, default: bool) -> Passage:
    if not isinstance(given, Mapping):
        return Passage(read_text(given, name), default)
    check_keys(given, [*LANGUAGES, "text", key], where=name)
    if not isinstance(condition := given.get(key, default), str | bool):
        raise ModelError(f'{key} must be true, false or a condition such as "V(a) > 0", not {shortened(condition)}.')
    by_language = {lang: given[lang] for lang in LANGUAGES if lang in given}
    if by_language and "text" in given:
        raise ModelError(f"Give {name} either one `text` or a text for each language, not both.")
    return Passage(read_text(given.get("text", by_language), name), condition)


def phrase(text: Text, facts: Facts) -> Phrase:
    wanted = {placeholder for template in text.values() for placeholder in placeholders(template)}
    return Phrase(text, {placeholder: figure(placeholder, facts) for placeholder in sorted(wanted)})


def sentences(passages: Sequence[Passage], facts: Facts) -> list[Inline]:
    """The passages that apply, one after another."""
    return prose(*(phrase(each.text, facts) for each in passages if each.applies(facts)))


def paragraphs(passages: Sequence[Passage], facts: Facts, given: bool) -> Iterator[Block]:
    """Each passage that applies starts a paragraph, and so does an empty line. Languages may differ in how many."""
    for text in (each.text for each in passages if each.applies(facts)):
        for pieces in zip_longest(*(re.split(r"\n\s*\n", template) for template in text.values()), fillvalue=""):
            yield Paragraph(phrase(dict(zip(text, map(str.strip, pieces), strict=True)), facts), given)


def multiple_choice(choices: Sequence[Passage], facts: Facts, withheld: bool) -> Working:
    """The choices by letter, and the right one. Where several are right, any of them is a right answer."""
    captions = {letter: phrase(choice.text, facts) for letter, choice in zip(ascii_uppercase, choices, strict=False)}
    for letter, caption in captions.items():
        yield Paragraph([f"({letter})\u00a0", caption], given=True)
    yield Only("worksheet", Paragraph(say("exam.answer", answer=Blank()), given=True))
    if withheld:
        return
    # With some numbers a wrong choice says the same as a right one, and then it is right too.
    wordings = {
        letter: [fill(text, each.fields) for text in each.templates.values()] for letter, each in captions.items()
    }
    correct = [wording for wording, choice in zip(wordings.values(), choices, strict=True) if choice.applies(facts)]
    right = [letter for letter, wording in wordings.items() if wording in correct]
    if not right:
        raise ModelError("None of the choices is correct with these numbers. Mark one with `correct`.")
    answer = Strong(Listing([*right]))
    yield Only("key", Paragraph(say("exam.answer" if len(right) == 1 else "exam.answers", answer=answer)))
    yield Item("choice", (), tuple(right), choices=list(captions), captions=dict(captions.items()))
