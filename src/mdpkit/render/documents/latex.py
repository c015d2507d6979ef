"""A document as LaTeX. XeLaTeX compiles every document, and pdfLaTeX those in the Latin alphabet."""

import math
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from mdpkit.render.columns import cell_len
from mdpkit.render.documents.lines import CJK
from mdpkit.render.documents.writer import CELL_WIDTH, Writer, board_parts, numeric_columns
from mdpkit.worked.document import Board, Cell, Equations, Figure, Table
from mdpkit.worked.inline import Blank, Inline

LINES_A_PAGE = 36  # of a table; a row with blanks to write in takes one and a half
BOARD_ROWS = 13  # on a page

_GREEK = {
    letter: "\\" + unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda") + " "
    for letter in "αβγδζηθικλμνξπρστυφχψω"
}
_MATHEMATICS = _GREEK | {
    "ε": r"\varepsilon ", "Δ": r"\Delta ", "Σ": r"\textstyle\sum\nolimits ", "∇": r"\nabla ", "∂": r"\partial ",
    "×": r"\times ", "·": r"\cdot ", "−": "-", "±": r"\pm ", "∞": r"\infty ", "′": r"{{}^{\prime}}", "∈": r"\in ",
    "≤": r"\le ", "≥": r"\ge ", "≠": r"\ne ", "≈": r"\approx ",
    "←": r"\leftarrow ", "→": r"\rightarrow ", "↑": r"\uparrow ", "↓": r"\downarrow ",
}  # fmt: skip
_BREAK = "\u200b"
_TEXT = {character: rf"\ensuremath{{{command}}}" for character, command in _MATHEMATICS.items()} | {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # or LaTeX reads them as options of \\
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "`": r"\textasciigrave{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\textquotedbl{}",
    "\u00a0": "~", "\u202f": r"\,", _BREAK: r"\anybreak{}",
}  # fmt: skip
_LONG_WORD = re.compile(r"[!-~]{18,}")  # a line may end anywhere in such a name
_GAP = re.compile(r"(?: |\\anybreak\{\})(?![^{]*\})")  # outside braces
_LIGATURE = re.compile(r"([-,'])(?=\1)")
_SYMBOL = re.compile(r"[A-Za-z]{2,}| \| |\d,\d|.")
_SPECIAL = {" | ": r"\mid ", "*": r"{{}^{*}}", "'": _MATHEMATICS["′"], "…": r"\dots "}
_LATIN = "\x00-\u017f–—‘’“”…€"
_FOREIGN = re.compile(rf"([{CJK}]+)|[^{_LATIN}{CJK}]+")

# The first of each list that is installed is used.
_FONTS = {
    "zh": ["Noto Serif CJK SC", "Source Han Serif SC", "Songti SC", "SimSun", "FandolSong-Regular.otf"],
    "ja": ["Noto Serif CJK JP", "Source Han Serif", "Hiragino Mincho ProN", "Yu Mincho", "HaranoAjiMincho-Regular.otf"],
    "other": ["DejaVu Serif", "Noto Serif", "Times New Roman"],
}
_HYPHENATION = {"en": "english", "fr": "french"}


class LatexWriter(Writer):
    blank = r"\blank{}"
    wide_blank = r"\wideblank{}"

    def text(self, text: str) -> str:
        breakable = _LONG_WORD.sub(lambda word: _BREAK.join(word[0]), unicodedata.normalize("NFC", text))
        escaped = "".join([_TEXT.get(character, character) for character in breakable])
        return _FOREIGN.sub(
            lambda run: rf"\{'cjk' if run[1] else 'other'}{{{run[0]}}}", _LIGATURE.sub(r"\1{}", escaped)
        )

    def symbols(self, text: str) -> str:
        gap = r"\," if text == " " or text.startswith(" [") else ""  # after a coefficient
        return gap + _SYMBOL.sub(lambda match: self._symbol(match[0]), text)

    def _symbol(self, symbol: str) -> str:
        if known := _SPECIAL.get(symbol) or _MATHEMATICS.get(symbol):
            return known
        if re.fullmatch("[A-Za-z]{2,}", symbol):
            return rf"\operatorname{{{symbol}}}"
        if re.fullmatch(r"[A-Za-z0-9 ,.;:!+\-=<>/|()\[\]]+", symbol):
            return symbol.replace(",", "{,}") if len(symbol) > 1 else symbol
        return self.upright(self.text(symbol))

    def number(self, numeral: str, math: bool) -> str:
        written = self.symbols(numeral).replace("-", "{-}" if "≈" in numeral else "-")
        return re.sub(r"(\d+)/(\d+)", r"\\frac{\1}{\2}", written) if math else written

    def upright(self, written: str) -> str:
        if len(written) > CELL_WIDTH and r"\(" not in written:  # a long name may go on in the next line
            written = _GAP.sub(lambda gap: gap[0] + r"}\anybreak\text{", written)
        return rf"\text{{{written}}}"

    def formula(self, written: str) -> str:
        return rf"\({written}\)"

    def script(self, mark: str, written: str) -> str:
        return f"{mark}{{{written}}}"

    def strong(self, written: str) -> str:
        return rf"\best{{{written}}}"

    def page(self, title: str, blocks: list[str]) -> str:
        body = "\n\n".join([rf"\doctitle{{{title}}}", *blocks] if title else blocks)
        preamble = Path(__file__).with_name("preamble.tex").read_text("utf-8") + self._language(body)
        return f"{preamble}\n\\begin{{document}}\n\n{body}\n\n\\end{{document}}\n"

    def _language(self, body: str) -> str:
        lang, lines = self.style.lang, []
        if lang in _HYPHENATION:
            lines.append(rf"\hyphenateas{{{_HYPHENATION[lang]}}}")
        if r"\cjk{" in body:
            lines.append(rf"\needfont{{cjk}}{{{','.join(_FONTS['ja' if lang == 'ja' else 'zh'])}}}")
            lines.append(r'\XeTeXlinebreaklocale "zh" \XeTeXlinebreakskip=0pt plus 1pt \linespread{1.15}')
        if r"\other{" in body:
            lines.append(rf"\needfont{{other}}{{{','.join(_FONTS['other'])}}}")
        return "".join(f"{line}\n" for line in lines)

    def heading(self, written: str) -> str:
        return rf"\heading{{{written}}}"

    def question(self, number: str, written: str) -> str:
        return rf"\question{{{number}}}{{{written}}}"

    def paragraph(self, written: str) -> str:
        return written

    def equations(self, block: Equations) -> str:
        lefts = [self.inline(left, True) for left, _ in block.equations]
        lines = [
            rf"\equals{{{'' if count else left}}}{{{self.inline(right, True)}}}"
            for left, (_, rights) in zip(lefts, block.equations, strict=True)
            for count, right in enumerate(rights)
        ]
        widths = "".join(rf"\widen{{{left}}}" for left in lefts)
        return "\n".join([rf"\begin{{working}}{widths}", *lines, r"\end{working}"])

    def table(self, table: Table) -> str:
        return "\n\n".join(page for part in self.table_parts(table) for page in self._table_pages(part))

    def _table_pages(self, table: Table) -> Iterator[str]:
        numeric = numeric_columns(table)

        def lines(cell: Inline, is_number: bool) -> float:
            if isinstance(cell, Blank):
                return 1.5
            return 1 if is_number else math.ceil(cell_len(self.plain(cell)) / CELL_WIDTH)

        def written(row: list[Inline], side: str) -> str:
            """`side` is the line that a cell of several stands on: "b" for its last, in the header."""
            cells = [
                rf"\wrapped{{{side}}}{{{self.inline(cell)}}}"
                if lines(cell, is_number and side == "t") >= 2
                else self.inline(cell)
                for cell, is_number in zip(row, numeric, strict=True)
            ]
            return " & ".join(cells) + r" \\"

        pages: list[list[str]] = [[]]
        height = 0.0
        for row in table.rows:
            if height >= LINES_A_PAGE:
                pages.append([])
                height = 0
            pages[-1].append(written(row, "t"))
            height += max(1, *map(lines, row, numeric))
        columns = "".join("r" if is_number else "l" for is_number in numeric)
        for rows in pages:
            ruled = [r"\toprule", written(table.header, "b"), r"\midrule", *rows, r"\bottomrule"]
            yield _tabular(self.inline(table.caption), columns, ruled)

    def board(self, board: Board) -> str:
        def inside(cell: Cell) -> str:
            shade = {"wall": r"\cellcolor{black!55}", "end": r"\cellcolor{black!12}"}.get(cell.kind, "")
            return shade + r"\cell{" + r" \\ ".join(filter(None, map(self.inline, cell[1:]))) + "}"

        pages = []
        for part in board_parts(board):
            lines = [" & ".join(map(inside, row)) + r" \\ \hline" for row in part.rows]
            for first in range(0, len(lines), BOARD_ROWS):
                ruled = [r"\hline", *lines[first : first + BOARD_ROWS]]
                pages.append(_tabular("", "|c" * len(part.rows[0]) + "|", ruled, r"\setlength{\tabcolsep}{2pt}"))
        return "\n\n".join(pages)

    def figure(self, figure: Figure) -> str:
        name = self.picture_file(figure, "pdf")
        return rf"\drawing{{{name}}}{{{self.inline(figure.caption)}}}" if name else ""

    def space(self) -> str:
        return r"\answerlines"


def _tabular(caption: str, columns: str, lines: list[str], setting: str = "") -> str:
    opening = rf"\begin{{fitted}}{{{caption}}}{setting}\begin{{tabular}}{{{columns}}}"
    return "\n".join([opening, *lines, r"\end{tabular}\end{fitted}"])
