"""Error messages in the user's language.

The library raises its errors in English. The catalogue's `error.*` templates hold the sentences that a student may
meet, so a message is translated by finding the English template that each of its parts fits.
"""

import re
from collections.abc import Iterator
from functools import cache

from mdpkit.errors import ModelError
from mdpkit.words import templates, translate

_PART = re.compile(r".+?(?:[:.?] |$)", re.DOTALL)  # a sentence, or the name of a place with its colon
_SENTENCE = re.compile(r".+?(?:(?<!\.\.)[.?] |$)", re.DOTALL)
_NOT_FOR_THE_PAGE = re.compile(r"(?<!\S)--[a-z]|`|\bmk\.|\bPython\b|\b[a-z_]+=")


def refusal(key: str, /, **fields: object) -> ModelError:
    """One of the workbench's own errors."""
    return ModelError(translate("workbench", f"error.{key}", "en").format(**fields))


def in_language(message: str, lang: str) -> str:
    """The message for the page. If a sentence has no translation, a note says that it is in English."""
    parts = list(_parts(message, lang))
    text = " ".join(part for part, _ in parts)
    if lang == "en" or all(translated or part.endswith(":") for part, translated in parts):
        return text
    return translate("workbench", "untranslated", lang).format(message=text)


def _parts(message: str, lang: str) -> Iterator[tuple[str, bool]]:
    """Each part that suits the page, and whether it was translated."""
    cause_given = False
    while message := message.lstrip():
        key, match = _known_part(message)
        if key and match:
            yield translate("workbench", key, lang).format(**_fields(match, lang)), True
        elif not (cause_given and (match := _advice(message))):
            match = _PART.match(message)
            assert match
            yield match[0].strip(), False
        cause_given = cause_given or not match[0].strip().endswith(":")
        message = message[match.end() :]


def _advice(message: str) -> re.Match[str] | None:
    """The first sentence, if it is advice on a command or a function."""
    sentence = _SENTENCE.match(message)
    return sentence if sentence and _NOT_FOR_THE_PAGE.search(sentence[0]) else None


def _fields(match: re.Match[str], lang: str) -> dict[str, str]:
    """In a list of names, commas stand in for the English "and" and "or"."""
    fields = match.groupdict()
    if "names" in fields and lang != "en":
        fields["names"] = re.sub(r"('[^']*')| (?:and|or) ", lambda part: part[1] or ", ", fields["names"])
    return fields


def _known_part(message: str) -> tuple[str, re.Match[str]] | tuple[None, None]:
    """The template that the message begins with, and the part that it covers."""
    for key, pattern in _patterns():
        if match := pattern.match(message):
            return key, match
    return None, None


@cache
def _patterns() -> list[tuple[str, re.Pattern[str]]]:
    """The longest templates come first, since a short one may fit more than it is meant for."""
    english = {key: text for key, text in templates("workbench", "en").items() if key.startswith("error.")}
    return [(key, _pattern(english[key])) for key in sorted(english, key=lambda key: -len(english[key]))]


def _pattern(template: str) -> re.Pattern[str]:
    """A field stays within one part of the message."""
    fields = re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>(?:(?![:.] ).){1,300}?)", re.escape(template))
    return re.compile(fields + "(?= |$)")
