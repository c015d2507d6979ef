"""Error messages in the user's language.

Errors are raised in English. A catalogue's `error.*` templates hold the sentences that a student may meet, so a
message is translated by finding the English template that each of its parts fits.
"""

import re
from collections.abc import Iterator
from functools import cache

from mdpkit.words import Catalogue, templates, translate

_PART = re.compile(r".+?(?:[:.?] |$)", re.DOTALL)  # a sentence, or the name of a place with its colon
_SENTENCE = re.compile(r".+?(?:(?<!\.\.)[.?] |$)", re.DOTALL)


def translate_error(
    message: str, lang: str, catalogues: tuple[Catalogue, ...], leave_out: re.Pattern[str] | None = None
) -> str:
    """The message in `lang`. If a sentence has no translation, a note says that it is in English.

    After the cause, a sentence without a template is dropped if `leave_out` is found in it.
    """
    parts = list(_parts(message, lang, catalogues, leave_out))
    text = " ".join(part for part, _ in parts)
    if lang == "en" or all(translated or part.endswith(":") for part, translated in parts):
        return text
    return translate("workbench", "untranslated", lang).format(message=text)


def _parts(
    message: str, lang: str, catalogues: tuple[Catalogue, ...], leave_out: re.Pattern[str] | None
) -> Iterator[tuple[str, bool]]:
    """Each part that is kept, and whether it was translated."""
    cause_given = False
    while message := message.lstrip():
        sentence = _SENTENCE.match(message)
        if known := _known_part(message, lang, catalogues):
            template, match = known
            yield template.format(**_fields(match, lang)), True
        elif cause_given and leave_out and sentence and leave_out.search(sentence[0]):
            match = sentence
        else:
            part = _PART.match(message)
            assert part
            match = part
            yield match[0].strip(), False
        cause_given = cause_given or not match[0].strip().endswith(":")
        message = message[match.end() :]


def _fields(match: re.Match[str], lang: str) -> dict[str, str]:
    """In a list of names, commas stand in for the English "and" and "or"."""
    fields = match.groupdict()
    if "names" in fields and lang != "en":
        fields["names"] = re.sub(r"('[^']*')| (?:and|or) ", lambda part: part[1] or ", ", fields["names"])
    return fields


def _known_part(message: str, lang: str, catalogues: tuple[Catalogue, ...]) -> tuple[str, re.Match[str]] | None:
    """The template, in `lang`, that the message begins with, and the part that it covers."""
    for catalogue, key, pattern in _patterns(catalogues):
        if match := pattern.match(message):
            return translate(catalogue, key, lang), match
    return None


@cache
def _patterns(catalogues: tuple[Catalogue, ...]) -> list[tuple[Catalogue, str, re.Pattern[str]]]:
    """The longest templates come first, since a short one may fit more than it is meant for."""
    english = [(each, key, text) for each in catalogues for key, text in templates(each, "en").items()]
    english.sort(key=lambda entry: -len(entry[2]))
    return [(catalogue, key, _pattern(text)) for catalogue, key, text in english if key.startswith("error.")]


def _pattern(template: str) -> re.Pattern[str]:
    """A field stays within one part of the message."""
    fields = re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>(?:(?![:.] ).){1,300}?)", re.escape(template))
    return re.compile(fields + "(?= |$)")
