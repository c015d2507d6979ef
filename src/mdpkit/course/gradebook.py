"""A whole class's marks: as a table with its commonest mistakes, as CSV or as JSON."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mdpkit.algebra.given import proportion
from mdpkit.course.feedback import feedback as feedback_of
from mdpkit.course.folder import as_csv, read_class
from mdpkit.course.handouts import SUFFIXES, Files, handouts, stems
from mdpkit.course.marking import mark
from mdpkit.course.responses import Responses
from mdpkit.course.workers import for_each
from mdpkit.errors import check_choice, check_count
from mdpkit.formats.files import FilePath, write_files
from mdpkit.render.columns import lined_up

MOST_LISTED = 5  # of the hardest items, and of the responses that were not understood


@dataclass(frozen=True, repr=False)
class Gradebook:
    variants: list[dict[str, Any]]  # each student's marks, as `Marks.record` gives them

    def mistakes(self) -> list[tuple[str, int]]:
        """Each named mistake with the number of students who made it, the commonest first."""
        return Counter(name for marks in self.variants for name in marks["mistakes"]).most_common()

    def render(self, format: str = "table") -> str:
        """As "table", "csv" or "json"."""
        check_choice("format", format, ["table", "csv", "json"])
        if format == "json":
            mistakes = [{"mistake": name, "students": count} for name, count in self.mistakes()]
            variants = ",\n".join(json.dumps(marks, ensure_ascii=False) for marks in self.variants)
            return f'{{"variants": [\n{variants}\n],\n"mistakes": {json.dumps(mistakes)}}}\n'
        return as_csv(self._rows(places=4)) if format == "csv" else self._table()

    def unread(self) -> list[str]:
        """Lines on the responses that are neither a number nor a choice, for the teacher to look at."""
        found = [
            f"  variant {marks['variant']}, {item['question']} {item['item']}: {item['response'][:40]!r}"
            for marks in self.variants
            for item in marks["items"]
            if item["response"] and not item["understood"]
        ]
        return [f"Not understood, and marked wrong ({len(found):,} in all):", *found[:MOST_LISTED]] if found else []

    def _table(self) -> str:
        rows = self._rows(places=2)
        lines = lined_up(rows, [heading not in ("variant", "name", "mistakes") for heading in rows[0]])
        if scores := [marks["score"] for marks in self.variants if marks["handed_in"]]:
            mean = _rounded(sum(scores) / len(scores), 2)
            lines += ["", f"{len(scores):,} of {len(self.variants):,} handed in. Their mean score is {mean}."]
        items = (item for marks in self.variants for item in marks["items"] if item["verdict"] == "wrong")
        wrong = Counter(f"{item['question']} {item['item']}".strip() for item in items)
        for title, counts in [("mistake", self.mistakes()), ("most often wrong", wrong.most_common(MOST_LISTED))]:
            if counts:
                table = [[title, "students"], *([name, str(count)] for name, count in counts)]
                lines += ["", *lined_up(table, [False, True])]
        return "\n".join(lines) + "\n"

    def _rows(self, places: int) -> list[list[str]]:
        """A row for each student, with a score for each question."""
        asked = (item["question"] for marks in self.variants for item in marks["items"])
        numbers = list(dict.fromkeys(filter(None, asked)))
        rows = [["variant", "name", "score", "out_of", *numbers, "mistakes"]]
        for marks in self.variants:
            parts = [sum(item["score"] for item in marks["items"] if item["question"] == each) for each in numbers]
            scores = [_rounded(score, places) for score in (marks["score"], marks["out_of"], *parts)]
            remark = " ".join(marks["mistakes"]) if marks["handed_in"] else "(absent)"
            rows.append([marks["variant"], marks["name"], *scores, remark])
        return rows if any(row[1] for row in rows[1:]) else [[row[0], *row[2:]] for row in rows]

    def __repr__(self) -> str:
        return self.render().rstrip("\n")


def _rounded(score: float, places: int) -> str:
    return f"{score:.{places}f}".rstrip("0").rstrip(".")


def mark_class(
    folder: FilePath,
    responses: FilePath,
    *,
    feedback: str | None = "html",
    decimals: int | None = None,
    carried: Any = 1,
    encoding: str = "utf-8",
) -> Gradebook:
    """Mark a spreadsheet of responses to the variants in a folder, and write feedback for each student who has any.

    `feedback` is its format, or None for no feedback. `decimals` and `carried` are those of `mark`.
    """
    if feedback is not None:
        check_choice("format of feedback", feedback, list(SUFFIXES))
    record, share = read_class(folder), proportion(carried, "The share for a carried error")
    fewest = record.decimals if decimals is None else check_count("decimals", decimals)
    typed = Responses(responses, record.variants, encoding)
    names = stems(variant.student.id for variant in record.variants)

    def marked(index: int) -> tuple[dict[str, Any], Files]:
        variant = record.variants[index]
        marks = mark(variant, typed.of(variant), decimals=fewest, carried=share)
        if feedback is None or not marks.handed_in:
            return marks.record(), {}
        return marks.record(), handouts({names[index]: feedback_of(marks)}, feedback, "feedback")

    results = for_each(marked, len(record.variants), "Marked")
    write_files(Path(folder), {name: content for _, files in results for name, content in files.items()})
    return Gradebook([marks for marks, _ in results])
