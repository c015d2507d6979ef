"""Lines up text in a terminal, where some characters are twice as wide as others."""

import unicodedata
from collections.abc import Sequence
from functools import cache


def cell_len(text: str) -> int:
    """The columns that a text takes in a terminal."""
    return len(text) if text.isascii() else sum(map(_columns, text))


@cache
def _columns(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):  # an accent on the last letter, or an unseen mark
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def aligned(rows: Sequence[Sequence[str]], right: Sequence[bool], least: int = 0) -> list[list[str]]:
    """Cells padded to the width of their columns."""
    widths = [max(least, *map(cell_len, column)) for column in zip(*rows, strict=True)]

    def pad(cell: str, width: int, on_right: bool) -> str:
        padding = " " * (width - cell_len(cell))
        return padding + cell if on_right else cell + padding

    return [list(map(pad, row, widths, right)) for row in rows]


def lined_up(rows: Sequence[Sequence[str]], right: Sequence[bool], gap: int = 2) -> list[str]:
    """The lines of a table."""
    return [(" " * gap).join(row).rstrip() for row in aligned(rows, right)]
