"""Writes each guide as a notebook beside it: `python docs/make_notebooks.py`."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

GUIDES = sorted(Path(__file__).with_name("guides").glob("*.md"))

# A block of code, or a picture. A picture's title is the file that it shows, which the guide has written by then.
PART = re.compile(r'^```(?P<language>\w+)\n(?P<code>.*?)\n```$|^!\[[^\n]*"(?P<file>[^\n"]+)"\)$', re.M | re.S)
HOW_TO_RUN = (
    "To run this notebook, add `pip install notebook` to the steps below, and start it with `jupyter notebook`."
    " Its cells write the files and run the commands for you."
)


def notebook(guide: Path) -> str:
    text = re.sub(r"This guide is also a \[notebook\]\S+", HOW_TO_RUN, guide.read_text(encoding="utf-8"))
    cells = [
        _cell(number, kind, source.strip()) for number, (kind, source) in enumerate(_cells(text)) if source.strip()
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    content = {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(content, indent=1, ensure_ascii=False) + "\n"


def _cells(text: str) -> Iterator[tuple[str, str]]:
    """Each (kind, source). Blocks of quoted output are left out, since the cells print their own."""
    position = 0
    for part in PART.finditer(text):
        if part["language"] == "sh":  # for a terminal, so it stays in the text
            continue
        yield "markdown", text[position : part.start()]
        position = part.end()
        if part["language"] != "text":
            yield "code", _show(part["file"]) if part["file"] else _code(part["language"], part["code"])
    yield "markdown", text[position:]


def _code(language: str, code: str) -> str:
    if language == "console":
        return re.sub(r"^\$ ", "!", code, flags=re.M)
    return re.sub(r"^# file: ", "%%writefile ", code)


def _show(file: str) -> str:
    if file.endswith(".html"):
        return f'from IPython.display import IFrame\n\nIFrame("{file}", "100%", 600)'
    return f'from IPython.display import Image\n\nImage("{file}")'


def _cell(number: int, kind: str, source: str) -> dict:
    cell = {"cell_type": kind, "id": f"cell-{number}", "metadata": {}, "source": source.splitlines(keepends=True)}
    return cell | {"execution_count": None, "outputs": []} if kind == "code" else cell


if __name__ == "__main__":
    for guide in GUIDES:
        guide.with_suffix(".ipynb").write_text(notebook(guide), encoding="utf-8")
