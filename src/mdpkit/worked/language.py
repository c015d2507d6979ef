"""Phrases from the catalogue of documents, whose language is chosen when the document is shown."""

from collections.abc import Iterator, Mapping

from mdpkit.words import LANGUAGES, translate
from mdpkit.worked.inline import Inline, Phrase, joined


def say(key: str, /, **fields: Inline) -> Phrase:
    """One of mdpkit's own sentences, in whichever language the document is shown in."""
    return Phrase(_Translations(key), fields)


def prose(*sentences: Inline) -> list[Inline]:
    """Sentences one after another, with a space between them in the languages that have one."""
    return joined(sentences, say("format.sentence-gap"))


class _Translations(Mapping[str, str]):
    """One key's template in each language, looked up when it is needed."""

    def __init__(self, key: str) -> None:
        self.key = key

    def __getitem__(self, lang: str) -> str:
        return translate("documents", self.key, lang)

    def __iter__(self) -> Iterator[str]:
        return iter(LANGUAGES)

    def __len__(self) -> int:
        return len(LANGUAGES)
