"""Many documents as files: one for each student, and one that prints them all."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from mdpkit import engine, progress
from mdpkit.engine.jobs import Threads
from mdpkit.errors import check_choice
from mdpkit.render.documents.pdf import run_xelatex
from mdpkit.render.documents.writer import Writer
from mdpkit.render.explanation import Explanation, writer_for
from mdpkit.worked.document import Block, Document, Figure, Only

SUFFIXES = {"html": "html", "pdf": "pdf", "latex": "tex", "markdown": "md", "text": "txt"}
LONGEST_STEM = 60

# How a sheet begins on a new page. In LaTeX it begins on an odd page, so that no two students share a piece of paper.
_NEW_PAGE = {
    "html": '<h1 style="break-before: right; margin-top: 2em">{}</h1>',
    "latex": r"\clearpage\ifodd\value{{page}}\else\thispagestyle{{empty}}\null\clearpage\fi"
    r"\setcounter{{page}}{{1}}\doctitle{{{}}}",
    "markdown": '<div style="break-before: page"></div>\n\n# {}',
    "text": "\f{}",
}

Files = dict[str, bytes]  # by their paths in a folder


class _Written(NamedTuple):
    writer: Writer
    title: str
    blocks: list[str]

    def text(self) -> str:
        return self.writer.page(self.title, self.blocks)


def stems(ids: Iterable[str]) -> list[str]:
    """A file's name for each id. No two differ only in letter case, which some systems ignore."""
    taken: dict[str, str] = {}
    for id in ids:
        stem = first = re.sub(r"[^\w-]+", "-", id).strip("-")[:LONGEST_STEM] or "student"
        count = 1
        while stem.casefold() in taken:
            stem = f"{first}-{(count := count + 1)}"
        taken[stem.casefold()] = stem
    return list(taken.values())


def handouts(documents: Mapping[str, Explanation], format: str, folder: str, combined: str | None = None) -> Files:
    """The files of {stem: document} in a folder and, beside the folder, the `combined` file of them all."""
    check_choice("format", format, list(SUFFIXES))
    source, sheets = "latex" if format == "pdf" else format, {}
    for stem, document in documents.items():
        progress.report(f"Writing {folder}/{stem}")
        writer = writer_for(source, with_boards(document.document), document.style, stem)
        sheets[f"{folder}/{stem}"] = _Written(writer, writer.inline(writer.document.full_title), writer.blocks())
    texts = {path: sheet.text() for path, sheet in sheets.items()}
    pictures = {path: sheet.writer.files for path, sheet in sheets.items()}
    if combined:
        texts[combined] = _joined(list(sheets.values()), source)
        pictures[combined] = {name: picture for files in pictures.values() for name, picture in files.items()}
    if format == "pdf":
        progress.report(f"Typesetting {folder}")
        with Threads(engine.thread_count()) as pool:
            printed = pool.map(run_xelatex, texts.values(), pictures.values())
            return {f"{path}.pdf": content for path, content in zip(texts, printed, strict=True)}
    files = {f"{path}.{SUFFIXES[format]}": text.encode() for path, text in texts.items()}
    for path, beside in pictures.items():
        files |= {path[: path.rfind("/") + 1] + name: picture for name, picture in beside.items()}
    return files


def _joined(sheets: Sequence[_Written], format: str) -> str:
    first, *others = sheets
    later = [block for sheet in others for block in [_NEW_PAGE[format].format(sheet.title), *sheet.blocks]]
    return first._replace(blocks=first.blocks + later).text()


def with_boards(document: Document) -> Document:
    """With each grid as a table and not a picture. It says the same, and drawing takes ten times all the rest."""

    def plain(block: Block) -> Block:
        if isinstance(block, Only):
            return Only(block.edition, plain(block.block))
        return block.fallback if isinstance(block, Figure) and block.fallback else block

    return replace(document, blocks=[*map(plain, document.blocks)])
