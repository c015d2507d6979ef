"""The language in which the students' commands speak."""

from collections.abc import Sequence
from itertools import pairwise

from mdpkit.words import LANGUAGES, translate
from mdpkit.words.messages import translate_error

# Elsewhere `--lang` is the language of a document, which need not be that of the person who makes it.
STUDENTS_COMMANDS = ("play", "treasure", "cartpole")


def language_of(tokens: Sequence[str]) -> str:
    """The language of errors. It is found before the arguments are parsed, since parsing them may fail."""
    if not tokens or tokens[0] not in STUDENTS_COMMANDS:
        return "en"
    words = [word for token in tokens for word in token.split("=", 1)]
    return next((lang for option, lang in pairwise(words) if option == "--lang" and lang in LANGUAGES), "en")


def in_language(message: str, lang: str) -> str:
    return message if lang == "en" else translate_error(message, lang, ("commands", "workbench"))


def error_line(message: str, lang: str) -> str:
    return translate("commands", "failed", lang).format(message=in_language(message, lang))
