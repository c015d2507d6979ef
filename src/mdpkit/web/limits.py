"""How much work the page may ask for."""

import sys
from typing import NamedTuple

from mdpkit.web.messages import refusal

MOST_FILE_BYTES = 16 << 20
MOST_REQUEST_BYTES = 24 << 20  # the largest file, in Base64
MOST_UNZIPPED_BYTES = 128 << 20  # of a .npz or .xlsx file
MOST_COUNT = 200  # of a parameter that sets the size of a model


class Limits(NamedTuple):
    """The limits that depend on how fast Python runs."""

    states: int
    transitions: int
    side: int  # of a grid that is painted
    steps: int  # of learning
    usual_steps: int  # the most that a learner takes unless the user asks for more


LOCAL = Limits(states=50_000, transitions=5_000_000, side=100, steps=100_000_000, usual_steps=1_000_000)
PUBLISHED = Limits(states=1_000, transitions=20_000, side=30, steps=1_000_000, usual_steps=10_000)
LIMITS = PUBLISHED if sys.platform == "emscripten" else LOCAL


def check_size(what: str, size: int, most: int, **fields: str) -> None:
    """`what` names one of the messages `error.most.*`."""
    if size > most:
        raise refusal(f"most.{what}", most=f"{most:,}", size=f"{size:,}", **fields)
