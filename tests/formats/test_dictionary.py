"""The compiled dictionary numbers texts as a dict does."""

import numpy as np
import pyarrow
import pytest

from mdpkit.formats.spreadsheets import dictionary


@pytest.mark.parametrize("kind", ["string", "large_string"])
def test_sliced_chunks_of_short_long_and_missing_texts(monkeypatch, kind):
    monkeypatch.setattr(dictionary, "LONG", 0)
    monkeypatch.setattr("mdpkit.engine.dispatch.WORTH_COMPILING", 0)
    rng = np.random.default_rng(0)
    pool = [None, "", *("é" * (number % 7) + str(number) for number in range(900))]
    texts = [pool[at] for at in rng.integers(0, len(pool), 5000)]
    whole = pyarrow.array(texts, kind)
    cells, codes = dictionary.encoded(pyarrow.chunked_array([whole[:3], whole[3:3], whole[3:700], whole[700:]]))
    expected = [text or "" for text in texts]
    assert cells.to_pylist() == list(dict.fromkeys(expected))
    assert cells.take(codes).to_pylist() == expected
