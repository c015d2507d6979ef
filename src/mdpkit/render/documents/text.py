"""A document as plain text, for a terminal."""

import re

from mdpkit.render.columns import aligned, cell_len
from mdpkit.render.documents.lines import CJK, LineWriter
from mdpkit.render.documents.style import Style
from mdpkit.render.documents.writer import Writer, board_parts, numeric_columns
from mdpkit.worked.document import Board, Cell, Document, Equations, Figure, Table
from mdpkit.worked.inline import Inline

WIDTH = 100
INDENT = "  "

# A line may end after a space or a CJK character, but never before closing punctuation.
_WORD = re.compile(rf"[（「]*(?:[{CJK}]|[^ {CJK}]+|(?= ))[、。，：；？！）」ー]* *")
_TERM = re.compile(r".+?(?= [-+=] (?![^\[]*\])|$)")


def plain(item: Inline, document: Document, style: Style) -> str:
    """A piece of a document as one line."""
    return LineWriter(document, style).inline(item)


class TextWriter(Writer):
    def page(self, title: str, blocks: list[str]) -> str:
        heading = [f"{title}\n{'═' * min(cell_len(title), WIDTH)}"] if title else []
        return "\n\n".join(heading + blocks) + "\n"

    def heading(self, written: str) -> str:
        return f"{written}\n{'─' * min(cell_len(written), WIDTH)}"

    def question(self, number: str, written: str) -> str:
        return "─" * WIDTH + "\n" + _wrap(_WORD.findall(written), f"{number}  ")

    def paragraph(self, written: str) -> str:
        return _wrap(_WORD.findall(written))

    def equations(self, block: Equations) -> str:
        lines = []
        for left, rights in block.equations:
            lead = self.inline(left, True)
            for right in rights:
                lines.append(_wrap(_TERM.findall(self.inline(right, True)), f"{INDENT}{lead} = "))
                lead = " " * cell_len(lead)
        return "\n".join(lines)

    def table(self, table: Table) -> str:
        rows = aligned(list(self.cells(table)), numeric_columns(table))
        rule = ["─" * cell_len(cell) for cell in rows[0]]
        lines = [(INDENT + "  ".join(row)).rstrip() for row in [rows[0], rule, *rows[1:]]]
        return "\n".join([self.paragraph(self.inline(table.caption)), *lines] if table.caption else lines)

    def board(self, board: Board) -> str:
        longest = max(cell_len(self.inline(line)) for row in board.rows for cell in row for line in cell[1:])
        room, width = WIDTH - len(INDENT) - 1, max(3, longest) + 2
        if len(board.rows[0]) * (width + 1) > room:
            width -= 2  # no margins inside the cells
        return "\n".join(self._board(part, width) for part in board_parts(board, max(room // (width + 1), 1)))

    def _board(self, board: Board, width: int) -> str:
        cells = [[(self.inline(cell.label), self.inline(cell.content)) for cell in row] for row in board.rows]
        levels = [level for level in (0, 1) if any(cell[level] for row in cells for cell in row)] or [0]

        def rule(left: str, middle: str, right: str) -> str:
            return INDENT + left + middle.join(["─" * width] * len(cells[0])) + right

        def inside(cell: Cell, line: str) -> str:
            room = width - cell_len(line)
            return "▒" * width if cell.kind == "wall" else " " * (room // 2) + line + " " * (room - room // 2)

        lines: list[str] = []
        for row, texts in zip(board.rows, cells, strict=True):
            lines.append(rule("├", "┼", "┤") if lines else rule("┌", "┬", "┐"))
            for level in levels:
                lines.append(f"{INDENT}│{'│'.join(map(inside, row, (text[level] for text in texts)))}│")
        return "\n".join([*lines, rule("└", "┴", "┘")])

    def figure(self, figure: Figure) -> str:
        return ""

    def space(self) -> str:
        return "\n\n".join([INDENT + "." * (WIDTH - 2 * len(INDENT))] * 2)


def _wrap(pieces: list[str], lead: str = "") -> str:
    """Lines that break only between pieces, and hang under the end of `lead`."""
    lines = [lead]
    for count, piece in enumerate(pieces):
        if count and cell_len(lines[-1] + piece.rstrip()) > WIDTH:
            lines.append(" " * cell_len(lead) + piece.lstrip())
        else:
            lines[-1] += piece
    return "\n".join(line.rstrip() for line in lines)
