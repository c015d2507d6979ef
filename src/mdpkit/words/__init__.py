"""Everything that mdpkit says in several languages. The translations are model-made.

Each folder here is one catalogue. Its TOML files hold one topic each, and give every key in every language:

    "column.state" = { en = "state", fr = "état", zh = "状态", ja = "状態" }

    "model.start".en = "The start is {start}."
    "model.start".fr = ...

A key may stand in any file of its folder, so a new topic is one new file.
"""

import tomllib
from functools import cache
from pathlib import Path
from typing import Literal

from mdpkit.errors import check_choice

LANGUAGES = ("en", "fr", "zh", "ja")

Catalogue = Literal["commands", "documents", "figures", "treasure", "workbench"]


def translate(catalogue: Catalogue, key: str, lang: str) -> str:
    """A template, with its {placeholders} still to be filled in."""
    return templates(catalogue, lang)[key]


@cache
def templates(catalogue: Catalogue, lang: str) -> dict[str, str]:
    """A whole catalogue in one language, by key."""
    check_choice("language", lang, LANGUAGES)
    return {key: texts[lang] for topic in topics(catalogue) for key, texts in topic.items()}


@cache
def topics(catalogue: Catalogue) -> list[dict[str, dict[str, str]]]:
    """The files of a catalogue, each as {key: {language: template}}."""
    paths = sorted(Path(__file__).with_name(catalogue).glob("*.toml"))
    return [tomllib.loads(path.read_text("utf-8")) for path in paths]
