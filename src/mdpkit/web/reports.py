"""Tells the page how much of a long job is done."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from mdpkit import progress

Item = TypeVar("Item")

HEARTBEAT = 0.2  # seconds between two reports to the page


class Share(str):
    """A report that holds a number from 0 to 1. The page shows it, whatever its language."""


def counted(items: Iterable[Item], total: int) -> Iterator[Item]:
    """The items, with a report after each: there a cancelled job stops."""
    for count, item in enumerate(items, 1):
        yield item
        progress.report(Share(f"{count / total:.3f}"))
