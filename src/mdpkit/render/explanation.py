"""`mk.explain`: a worked solution, which can show and save itself."""

import json
import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from mdpkit.errors import ModelError, check_choice
from mdpkit.formats.files import FilePath, write_text
from mdpkit.models.labels import Label
from mdpkit.models.mdp import MDP
from mdpkit.render.documents.style import Style
from mdpkit.render.documents.writer import Writer
from mdpkit.render.figures import check_file, write_picture
from mdpkit.worked.document import Document
from mdpkit.worked.sources import document_of

if TYPE_CHECKING:
    from mdpkit.render.documents.html import HtmlWriter

FORMATS = ("text", "markdown", "latex", "html")
SUFFIXES = {".txt": "text", ".md": "markdown", ".tex": "latex", ".html": "html", ".htm": "html"}
SUFFIXES |= {".pdf": "pdf", ".json": "json"}


@dataclass(frozen=True, repr=False)
class Explanation:
    """A document in a language. Print it, `save` it, or leave it as the last line of a notebook's cell."""

    document: Document
    style: Style

    def worksheet(self) -> "Explanation":
        """The statement, the questions and the same tables, with the answers left out."""
        return replace(self, document=self.document.worksheet())

    def answers(self) -> list[dict[str, Any]]:
        """The answers that a program can mark: for each, its "question", "item", "answer" and "points".

        Where the answer is a choice, "choices" lists them all, and "tied" the others that are as right.
        """
        return [answer.record() for answer in self.document.answers]

    def updates(self) -> list[dict[str, Any]]:
        """The table of each replay: for each update its "question", "state", "target", "before", "after" and more."""
        return [
            {name: float(value) if isinstance(value, Fraction) else value for name, value in record.items()}
            for record in self.document.updates()
        ]

    def render(self, format: str = "text") -> str:
        """As "text", "markdown", "latex" or "html", or the answers and updates as "json".

        Only HTML holds its figures; `save` gives the others theirs.
        """
        if format == "json":
            lines = [json.dumps(_finite(answer), ensure_ascii=False) for answer in self.answers()]
            text = '{"answers": [\n' + ",\n".join(lines) + "\n]"
            if updates := [json.dumps(update, ensure_ascii=False, default=str) for update in self.updates()]:
                text += ', "updates": [\n' + ",\n".join(updates) + "\n]"
            return text + "}\n"
        return self._writer(format).write()

    def fragment(self) -> str:
        """HTML to go inside another page."""
        return cast("HtmlWriter", self._writer("html")).fragment()

    def save(self, path: FilePath, format: str | None = None) -> None:
        """Write a .txt, .md, .tex, .html, .pdf or .json file. Markdown and LaTeX get their figures beside them."""
        path = Path(path)
        if format is None and path.suffix.lower() not in SUFFIXES:
            raise ModelError(f"Give {path.name!r} a format, or end its name in one of {', '.join(SUFFIXES)}.")
        if (format := format or SUFFIXES[path.suffix.lower()]) == "pdf":
            from mdpkit.render.documents.pdf import typeset

            write_picture(path, typeset(self._writer("latex", "document")))
            return
        if format == "json":
            write_text(path, self.render(format))
            return
        is_file = path.is_file() or not os.path.lexists(path)
        writer = self._writer(format, re.sub(r"[^\w-]", "-", path.stem) if is_file else None)
        write_text(path, writer.write())
        for name, picture in writer.files.items():
            write_picture(path.with_name(name), picture)

    def save_figure(self, path: FilePath) -> None:
        """Draw the first figure of the answers, or else the problem, as a .png, .svg or .pdf file."""
        format = check_file(path)
        if (subject := self.document.main_figure()) is None:
            raise ModelError("This document has nothing to plot.")
        write_picture(path, self._writer("text").picture(subject, format))

    def _writer(self, format: str, stem: str | None = None) -> Writer:
        return writer_for(format, self.document, self.style, stem)

    def _repr_html_(self) -> str:
        return self.fragment()

    def __repr__(self) -> str:
        return self.render().rstrip("\n")


def writer_for(format: str, document: Document, style: Style, stem: str | None) -> Writer:
    check_choice("format", format, FORMATS)
    writer = getattr(import_module(f"mdpkit.render.documents.{format}"), f"{format.capitalize()}Writer")
    return cast(Writer, writer(document, style, stem))


def _finite(record: dict[str, Any]) -> dict[str, Any]:
    """JSON has no infinite numbers, so they are written as text."""
    answer = record["answer"]
    return record if isinstance(answer, str) or math.isfinite(answer) else record | {"answer": str(answer)}


def explain(
    problem: Any = None,
    show: Any = None,
    *,
    states: Any = None,
    lang: str = "en",
    digits: int = 4,
    exact: bool = False,
    blank: bool = False,
    criterion: str | None = None,
    horizon: int | None = None,
    discount: Any = None,
    changes: Mapping[str, Any] | None = None,
    encoding: str = "utf-8",
    **options: Any,
) -> Explanation:
    """The working of a problem, made from the steps of the real algorithms.

    Parameters
    ----------
    problem
        A model, a solution, a `Decision`, a `Descent` or a `Sensitivity`; or a file or a built-in example, whose
        questions are then answered. `plans=` and `episodes=` need no problem.
    show
        A topic, or a list of them, such as "policy-iteration". By default a model gets three sweeps of value iteration
        and then its optimum. The other keywords, such as `sweeps=5`, are options of the topics.
    states
        The states to show, of a model too large to read.
    lang, digits, exact
        "en", "fr", "zh" or "ja"; how many decimals results have; and whether to show fractions instead.
    blank
        Give the worksheet rather than the key.
    options
        Besides the topics' own: `name_line=True`, `formulas=False` and `working="outcomes"`, for an exam.
    changes
        {name: value}, as `--set` gives them.
    """
    style = Style(lang, digits, exact)
    settings = {"criterion": criterion, "horizon": horizon, "exact": exact}
    changes = {**(changes or {}), **({} if discount is None else {"discount": discount})}
    key = Explanation(document_of(problem, show, options, states, settings, changes, encoding), style)
    return key.worksheet() if blank else key


def explain_backup(mdp: MDP, state: Label, values: Any, **options: Any) -> Explanation:
    """Only one state's Bellman backup from given values: each Q as a formula, then with the numbers put in."""
    whole = explain(mdp, "backup", states=[state], values=values, **options)
    return replace(whole, document=whole.document.last_section())
