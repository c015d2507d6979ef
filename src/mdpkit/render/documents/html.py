"""A document as one HTML file that needs nothing else."""

import re
from base64 import b64encode
from html import escape
from pathlib import Path

from mdpkit.render.documents.writer import NARROWEST_CELL, Writer, board_parts, numeric_columns
from mdpkit.worked.document import Board, Equations, Figure, Table

MOST_ROWS_TOGETHER = 12  # a longer table may go on over the next printed page

_VARIABLE = re.compile(r"((?<![A-Za-z])[A-Za-z](?![A-Za-z])|[α-ω])")


class HtmlWriter(Writer):
    blank = '<span class="blank"></span>'
    wide_blank = '<span class="blank wide"></span>'

    def text(self, text: str) -> str:
        return escape(text)

    def symbols(self, text: str) -> str:
        pieces = _VARIABLE.split(text.replace("-", "−"))
        return "".join(f"<i>{piece}</i>" if count % 2 else escape(piece) for count, piece in enumerate(pieces))

    def number(self, numeral: str, math: bool) -> str:
        numeral = numeral.replace("-", "−")
        # The slash is hidden but stays in the text, so that a copied fraction reads 1/3 and not 13.
        stacked = r'<span class="fraction"><span>\1</span><span>/</span><span>\2</span></span>'
        return re.sub(r"(\d+)/(\d+)", stacked, numeral) if math else numeral

    def formula(self, written: str) -> str:
        return f'<span class="math">{written}</span>' if "<" in written or " " in written else written

    def script(self, mark: str, written: str) -> str:
        return f"<sub>{written}</sub>" if mark == "_" else f"<sup>{written}</sup>"

    def strong(self, written: str) -> str:
        return f"<strong>{written}</strong>"

    def page(self, title: str, blocks: list[str]) -> str:
        return "\n".join(
            [
                "<!DOCTYPE html>",
                f'<html lang="{self.style.lang}">',
                '<head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">',
                f"<title>{escape(self.plain(self.document.full_title))}</title>",
                '<link rel="icon" href="data:,"></head>',
                '<body style="max-width: 52rem; margin: 2.5rem auto; padding: 0 1rem">',
                self._article(title, blocks),
                "</body></html>\n",
            ]
        )

    def fragment(self) -> str:
        """The document with its own styles, to go inside a notebook or another page."""
        return self._article(self.inline(self.document.full_title), self.blocks())

    def _article(self, title: str, blocks: list[str]) -> str:
        styles = Path(__file__).with_name("document.css").read_text("utf-8")
        opening = f'<style>\n{styles}</style>\n<article class="mdpkit-document tex2jax_ignore mathjax_ignore"'
        return "\n".join(
            [f'{opening} lang="{self.style.lang}">', f"<h1>{title}</h1>" if title else "", *blocks, "</article>"]
        )

    def heading(self, written: str) -> str:
        return f"<h2>{written}</h2>"

    def question(self, number: str, written: str) -> str:
        return f'<div class="question"><h2>{number}</h2><p>{written}</p></div>'

    def paragraph(self, written: str) -> str:
        return f"<p>{written}</p>"

    def equations(self, block: Equations) -> str:
        lines = [
            f"<div>{'' if count else self.inline(left, True)}</div><div>= {self.inline(right, True)}</div>"
            for left, rights in block.equations
            for count, right in enumerate(rights)
        ]
        return "\n".join(['<div class="equations">', *lines, "</div>"])

    def table(self, table: Table) -> str:
        return "\n".join(map(self._table, self.table_parts(table)))

    def _table(self, table: Table) -> str:
        classes = [
            ' class="number"' if numeric else ' class="long"' if width > NARROWEST_CELL else ""
            for numeric, width in zip(numeric_columns(table), self.widths(table), strict=True)
        ]

        def line(tag: str, row: list[str]) -> str:
            cells = (f"<{tag}{kind}>{cell}</{tag}>" for kind, cell in zip(classes, row, strict=True))
            return f"<tr>{''.join(cells)}</tr>"

        header, *rows = self.cells(table)
        caption = f"<figcaption>{self.inline(table.caption)}</figcaption>" if table.caption else ""
        opening = '<figure class="tall">' if len(rows) > MOST_ROWS_TOGETHER else "<figure>"
        head = f'{opening}{caption}<table class="data"><thead>{line("th", header)}</thead><tbody>'
        return "\n".join([head, *(line("td", row) for row in rows), "</tbody></table></figure>"])

    def board(self, board: Board) -> str:
        return "\n".join(map(self._board, board_parts(board)))

    def _board(self, board: Board) -> str:
        rows = [
            "".join(
                f'<td class="{kind}"><small>{self.inline(label)}</small><div>{self.inline(content)}</div></td>'
                for kind, label, content in row
            )
            for row in board.rows
        ]
        opening = f'<figure><table class="board" style="--columns: {len(board.rows[0])}">'
        return "\n".join([opening, *(f"<tr>{row}</tr>" for row in rows), "</table></figure>"])

    def figure(self, figure: Figure) -> str:
        source = f"data:image/svg+xml;base64,{b64encode(self.picture(figure.subject, 'svg')).decode()}"
        image = f'<img alt="{escape(self.plain(figure.caption))}" src="{source}">'
        return f"<figure>{image}<figcaption>{self.inline(figure.caption)}</figcaption></figure>"

    def space(self) -> str:
        return '<div class="space"><div></div><div></div><div></div></div>'
