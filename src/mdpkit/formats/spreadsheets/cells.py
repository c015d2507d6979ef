"""Text in a CSV file, such that a spreadsheet program shows it and never runs it."""

import re
from collections.abc import Iterable, Iterator, Sequence

CHUNK = 50_000  # lines written at a time

# Text that would run as a formula gets an apostrophe before it. Text that already has one there gets another, so that
# the reader can always take one off. A signed number needs none.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NUMBER = re.compile(r"[+-](?:\d+\.?\d*(?:e[+-]?\d+)?|inf)")


def guarded(text: str) -> str:
    """Text that no spreadsheet takes for a formula."""
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unguarded(cell: str) -> str:
    """The text that `guarded` was given."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def csv_cells(texts: Sequence[str], separator: str = ",") -> Sequence[str]:
    """Users' text as cells of a CSV file: guarded, and quoted where need be."""
    joined = "\0" + "\0".join(texts)  # one search over all the texts usually shows that none needs a change
    if re.search(r"\0['=+\-@\t\r]", joined):
        texts = [guarded(text) for text in texts]
    if any(mark in joined for mark in '"\n\r;'):
        special = re.compile(f'["\n\r;{separator}]')
        return ['"' + text.replace('"', '""') + '"' if special.search(text) else text for text in texts]
    return [f'"{text}"' if separator in text else text for text in texts] if separator in joined else texts


def csv_lines(columns: Sequence[Sequence[str]], separator: str = ",") -> Iterator[str]:
    """Columns of cells as the text of a file, in pieces."""
    for first in range(0, len(columns[0]), CHUNK):
        rows = zip(*(column[first : first + CHUNK] for column in columns), strict=True)
        yield "\n".join(map(separator.join, rows)) + "\n"


def csv_table(header: Iterable[object], columns: Iterable[Iterable[object]]) -> Iterator[str]:
    """Any headings and columns as the text of a file, in pieces."""
    yield ",".join(csv_cells(list(map(str, header)))) + "\n"
    yield from csv_lines([csv_cells(list(map(str, column))) for column in columns])
