"""The words of a document, which are data: one file for each language in translations/."""

import tomllib
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

from mdpkit.errors import check_choice
from mdpkit.worked.inline import Inline, Phrase

LANGUAGES = ("en", "fr", "zh", "ja")


@cache
def catalogue(lang: str) -> dict[str, str]:
    """Every template of a language, by a key such as "column.state"."""
    check_choice("language", lang, LANGUAGES)
    tables = tomllib.loads((Path(__file__).parent / "translations" / f"{lang}.toml").read_text("utf-8"))
    return {f"{table}.{key}": text for table, texts in tables.items() for key, text in texts.items()}


def translate(key: str, lang: str) -> str:
    return catalogue(lang)[key]


def say(key: str, /, **fields: Inline) -> Phrase:
    """One of mdpkit's own sentences, in whichever language the document is shown in."""
    return Phrase(_Translations(key), fields)


class _Translations(Mapping[str, str]):
    """Reads only the language that is asked for."""

    def __init__(self, key: str) -> None:
        self.key = key

    def __getitem__(self, lang: str) -> str:
        return translate(self.key, lang)

    def __iter__(self) -> Iterator[str]:
        return iter(LANGUAGES)

    def __len__(self) -> int:
        return len(LANGUAGES)
