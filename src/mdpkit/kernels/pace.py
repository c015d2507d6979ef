"""The one rule for progress."""

from typing import NamedTuple


class Pace(NamedTuple):
    """After a period of grace, the residual must fall tenfold for each allowance of work."""

    grace: float
    allowance: float


def keeps_pace(pace: Pace, work: float, first: float, residual: float) -> bool:
    """Whether a residual has fallen far enough from the first, for the work that has been done."""
    return work < pace.grace or residual < first * 0.1 ** ((work - pace.grace) / pace.allowance)
