"""A document as Markdown. Formulas are plain Unicode, since no two viewers agree on how a label is escaped in TeX."""

import re
from urllib.parse import quote

from mdpkit.render.columns import aligned
from mdpkit.render.documents.writer import Writer, numeric_columns
from mdpkit.worked.document import Board, Cell, Equations, Figure, Table

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
# Escaping the closing bracket is enough to stop a link, and some viewers would take \[ to open a formula.
_ACTIVE = re.compile(r"[\\`*_\]|~$#^&<>@]|:(?=//)|(?<=www)\.")
_LIST_MARK = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=]))")


class MarkdownWriter(Writer):
    blank = "\\_" * 6
    wide_blank = blank * 5

    def text(self, text: str) -> str:
        return _ACTIVE.sub(lambda match: _ENTITIES.get(match[0], f"\\{match[0]}"), text)

    def script(self, mark: str, written: str) -> str:
        return f"<sub>{written}</sub>" if mark == "_" else f"<sup>{written}</sup>"

    def strong(self, written: str) -> str:
        return f"**{written}**"

    def page(self, title: str, blocks: list[str]) -> str:
        return "\n\n".join([f"# {title}", *blocks] if title else blocks) + "\n"

    def heading(self, written: str) -> str:
        return f"## {written}"

    def question(self, number: str, written: str) -> str:
        return f"## {number}\n\n{self.paragraph(written)}".rstrip()

    def paragraph(self, written: str) -> str:
        return _LIST_MARK.sub(r"\1\\", written.strip())

    def equations(self, block: Equations) -> str:
        sides = [[self.inline(side, True) for side in [left, *rights]] for left, rights in block.equations]
        return "\n>\n".join(f"> {left} = " + "  \n> &emsp;= ".join(rights) for left, *rights in sides)

    def table(self, table: Table) -> str:
        caption = f"{self.paragraph(self.inline(table.caption))}\n\n" if table.caption else ""
        return caption + _pipes(list(self.cells(table)), numeric_columns(table))

    def board(self, board: Board) -> str:
        def inside(cell: Cell) -> str:
            return "▒▒▒" if cell.kind == "wall" else "<br>".join(filter(None, map(self.inline, cell[1:])))

        columns = range(len(board.rows[0]))
        rows = [[str(count), *map(inside, row)] for count, row in enumerate(board.rows)]
        return _pipes([["", *map(str, columns)], *rows], [False] * (len(columns) + 1))

    def figure(self, figure: Figure) -> str:
        name, caption = self.picture_file(figure, "svg"), self.inline(figure.caption)
        return f"![]({quote(name)})\n\n{self.paragraph(caption)}" if name else ""

    def space(self) -> str:
        return "\n\n".join([self.blank * 10] * 2)


def _pipes(cells: list[list[str]], right: list[bool]) -> str:
    header, *rows = aligned(cells, right, least=3)
    rule = [
        "-" * max(len(cell) - 1, 2) + (":" if on_right else "-") for cell, on_right in zip(header, right, strict=True)
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])
