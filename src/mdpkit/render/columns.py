"""Lines up text in a terminal, where some characters are twice as wide as others."""

from collections.abc import Sequence

from rich.cells import cell_len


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
