"""A document as LaTeX. XeLaTeX compiles every document, and pdfLaTeX those in the Latin alphabet."""

import re
import unicodedata
from pathlib import Path

from mdpkit.render.documents.writer import CJK, Writer, numeric_columns
from mdpkit.worked.document import Board, Cell, Equations, Figure, Table

ROWS_A_PAGE = 36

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
_TEXT = {character: rf"\ensuremath{{{command}}}" for character, command in _MATHEMATICS.items()} | {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # they would be read as options of a line break
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "`": r"\textasciigrave{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\textquotedbl{}",
    "\u00a0": "~", "\u202f": r"\,",
}  # fmt: skip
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

    def text(self, text: str) -> str:
        escaped = "".join([_TEXT.get(character, character) for character in unicodedata.normalize("NFC", text)])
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
        return rf"\text{{{written}}}"

    def formula(self, written: str) -> str:
        return rf"\({written}\)"

    def script(self, mark: str, written: str) -> str:
        return f"{mark}{{{written}}}"

    def strong(self, written: str) -> str:
        return rf"\best{{{written}}}"

    def page(self, title: str, blocks: list[str]) -> str:
        body = "\n\n".join([rf"\doctitle{{{title}}}"] * bool(title) + blocks)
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
        header, *rows = (" & ".join(row) + r" \\" for row in self.cells(table))
        columns = "".join("r" if numeric else "l" for numeric in numeric_columns(table))
        parts = []
        for first in range(0, len(rows), ROWS_A_PAGE):
            lines = [r"\toprule", header, r"\midrule", *rows[first : first + ROWS_A_PAGE], r"\bottomrule"]
            parts.append(_tabular(self.inline(table.caption), columns, lines))
        return "\n\n".join(parts)

    def board(self, board: Board) -> str:
        def inside(cell: Cell) -> str:
            shade = {"wall": r"\cellcolor{black!55}", "end": r"\cellcolor{black!12}"}.get(cell.kind, "")
            return shade + r"\cell{" + r" \\ ".join(filter(None, map(self.inline, cell[1:]))) + "}"

        lines = [" & ".join(map(inside, row)) + r" \\ \hline" for row in board.rows]
        return _tabular("", "|c" * len(board.rows[0]) + "|", [r"\hline", *lines])

    def figure(self, figure: Figure) -> str:
        name = self.picture_file(figure, "pdf")
        return rf"\drawing{{{name}}}{{{self.inline(figure.caption)}}}" if name else ""

    def space(self) -> str:
        return r"\answerlines"


def _tabular(caption: str, columns: str, lines: list[str]) -> str:
    opening = rf"\begin{{fitted}}{{{caption}}}\begin{{tabular}}{{{columns}}}"
    return "\n".join([opening, *lines, r"\end{tabular}\end{fitted}"])
