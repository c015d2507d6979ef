"""The catalogues of translations."""

import re
from collections import Counter
from typing import get_args

import pytest

from mdpkit.words import LANGUAGES, Catalogue, topics

pytestmark = pytest.mark.parametrize("catalogue", get_args(Catalogue))


def placeholders(template):
    """The named fields, and how many have no name."""
    return set(re.findall(r"\{([\w-]+)\}", template)), template.count("{}")


def test_every_key_stands_in_every_language_with_the_same_placeholders(catalogue):
    assert topics(catalogue)
    for topic in topics(catalogue):
        for key, texts in topic.items():
            assert sorted(texts) == sorted(LANGUAGES), f"{key}: a language is missing, or a dotted key lacks quotes"
            for lang in LANGUAGES[1:]:
                assert placeholders(texts[lang]) == placeholders(texts["en"]), (key, lang)
                assert texts[lang] or key.startswith("format."), f"{key} is empty in {lang}"
                assert texts[lang] != texts["en"] or len(texts["en"]) <= 20, f"{key} is not translated into {lang}"


def test_no_key_stands_in_two_files(catalogue):
    counts = Counter(key for topic in topics(catalogue) for key in topic)
    assert [key for key, count in counts.items() if count > 1] == []
