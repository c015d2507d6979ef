"""The workbench's errors, in the user's language."""

import re

from mdpkit.errors import ModelError
from mdpkit.words import translate
from mdpkit.words.messages import translate_error

_NOT_FOR_THE_PAGE = re.compile(r"(?<!\S)--[a-z]|`|\bmk\.|\bPython\b|\b[a-z_]+=")


def refusal(key: str, /, **fields: object) -> ModelError:
    """One of the workbench's own errors."""
    return ModelError(translate("workbench", f"error.{key}", "en").format(**fields))


def in_language(message: str, lang: str) -> str:
    """The message for the page, without advice on a command or a function."""
    return translate_error(message, lang, ("workbench",), leave_out=_NOT_FOR_THE_PAGE)
