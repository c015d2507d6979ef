"""The examples in the README and the manual run, and their links lead somewhere."""

import re
import runpy
import shlex
from pathlib import Path

import pytest

from mdpkit.cli import main

ROOT = Path(__file__).parents[1]
GUIDES = sorted((ROOT / "docs" / "guides").glob("*.md"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), *GUIDES]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@each_page
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if name := re.match(r"(?:(?:#|//) file: (\S+))?", text)[1]:
            Path(name).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(compile(text, page.name, "exec"), namespace)
        elif language == "console":
            for command in re.findall(r"^\$ mdpkit (.*)", text, re.MULTILINE):
                assert main(shlex.split(command, comments=True)) == 0, command
        elif language == "text" and page in GUIDES:  # a guide quotes what was just printed
            printed = capsys.readouterr().out
            assert [line for line in text.splitlines() if line not in printed] == []
    for shown in re.findall(r'^!\[.*"(.+)"\)$', page.read_text(encoding="utf-8"), re.MULTILINE):
        assert Path(shown).exists()  # the notebook shows this file in place of the picture


@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.name)
def test_the_notebook_is_current(guide):
    expected = runpy.run_path(str(ROOT / "docs" / "make_notebooks.py"))["notebook"](guide)
    assert guide.with_suffix(".ipynb").read_text(encoding="utf-8") == expected, "Run python docs/make_notebooks.py"


@each_page
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)# ]*)#?([^) ]*)[^)]*\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings], (
                anchor
            )
