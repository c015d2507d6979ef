"""The folder that holds a class's sheets, and the record from which they are marked."""

import json
from codecs import BOM_UTF8
from collections.abc import Collection, Iterable, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from mdpkit import progress
from mdpkit.course.assignment import Assignment, Student, Variant, written
from mdpkit.course.handouts import Files, handouts, stems
from mdpkit.course.marking import DECIMALS
from mdpkit.course.moodle import moodle_xml
from mdpkit.course.qti import qti_zip
from mdpkit.course.quiz import Quiz
from mdpkit.errors import ModelError, check_choice, check_count
from mdpkit.formats.files import FilePath, check_version, naming, read_text, write_files
from mdpkit.formats.numerals import format_number
from mdpkit.formats.spreadsheets.cells import csv_cells, csv_lines
from mdpkit.render.explanation import Explanation
from mdpkit.worked.items import Item, spelled

VERSION = 1
RECORD = "class.json"
TEMPLATE = "responses-blank.csv"
TABLES = ("variants.csv", "answers.csv")
EXPORTS = {"moodle": ("moodle.xml", moodle_xml), "qti": ("qti.zip", qti_zip)}


class ClassRecord(NamedTuple):
    variants: list[Variant]
    seed: int
    format: str
    decimals: int
    files: list[str]  # those that were written with it


def write_class(
    assignment: Assignment,
    students: int | Sequence[Student],
    folder: FilePath,
    *,
    seed: int | None = None,
    format: str = "html",
    exports: Collection[str] = (),
    decimals: int = DECIMALS,
    force: bool = False,
) -> list[Variant]:
    """Draw a variant for each student, or so many, and write their sheets, keys and answers.

    Students who have a variant in the folder already keep it: only `force` lets another seed or other ranges change
    it. The seed is by default the folder's own, or 0. `exports` are "moodle" and "qti".
    """
    for export in exports:
        check_choice("export", export, list(EXPORTS))
    check_count("decimals", decimals)
    folder = Path(folder)
    before = read_class(folder) if (folder / RECORD).exists() else None
    seed = seed if seed is not None else before.seed if before else 0
    earlier = {each.student.id: each.draw for each in before.variants} if before else {}
    variants = assignment.variants(students, seed, earlier if before and before.seed == seed else None)
    changed = [each for each in variants if earlier.get(each.student.id, each.draw) != each.draw]
    if changed and not force:
        raise ModelError(
            f"{len(changed):,} of the variants in {folder} would change, and sheets that are handed out could then not"
            " be marked. Choose another folder, or add --force."
        )
    files = _files(variants, format) | _exports(variants, exports, decimals)
    if _is_filled_in(folder / TEMPLATE):
        del files[TEMPLATE]
    record = _record(ClassRecord(variants, seed, format, decimals, list(files)))
    write_files(folder, files | {RECORD: record})
    # What is left of an earlier run would be handed out by mistake.
    for name in set(before.files if before else ()) - files.keys() - {TEMPLATE}:
        if (folder / name).resolve().is_relative_to(folder.resolve()):
            (folder / name).unlink(missing_ok=True)
    return variants


def _files(variants: list[Variant], format: str) -> Files:
    keys: dict[str, Explanation] = {}
    for stem, variant in zip(stems(each.student.id for each in variants), variants, strict=True):
        progress.report(f"Working variant {len(keys) + 1:,} of {len(variants):,}")
        keys[stem] = variant.key()
    worksheets = {stem: key.worksheet() for stem, key in keys.items()}
    answers = [(each.student.id, answer) for each in variants for answer in each.document.answers]
    names = list(variants[0].draw)
    tables = {
        "variants.csv": [
            ["variant", *names],
            *([each.student.id, *map(written, each.draw.values())] for each in variants),
        ],
        "answers.csv": [
            ["variant", "question", "item", "answer", "points"],
            *(
                [id, number, item.name, _answer(item), format_number(float(points))]
                for id, (number, item, points) in answers
            ),
        ],
        TEMPLATE: [
            ["variant", "question", "item", "response"],
            *([id, number, item.name, ""] for id, (number, item, _) in answers),
        ],
    }
    files = handouts(worksheets, format, "worksheets", "all-worksheets") | handouts(keys, format, "keys")
    files |= {name: as_csv(rows).encode() for name, rows in tables.items()}
    return files | {TEMPLATE: BOM_UTF8 + files[TEMPLATE]}  # without this mark, Excel garbles π and students' names


def _answer(item: Item) -> str:
    return " | ".join(map(spelled, item.answer)) if item.choices else format_number(float(item.answer))


def as_csv(rows: Iterable[Sequence[str]]) -> str:
    return "".join(csv_lines([csv_cells(column) for column in zip(*rows, strict=True)]))


def _is_filled_in(template: Path) -> bool:
    """Whether somebody has typed responses into the blank file, or saved it again."""
    return template.exists() and not all(line.endswith(b",") for line in template.read_bytes().splitlines()[1:])


def _exports(variants: list[Variant], exports: Collection[str], decimals: int) -> Files:
    quizzes = [Quiz(variant, number) for number, variant in enumerate(variants, 1)] if exports else []
    if not all(quiz.answers for quiz in quizzes):
        raise ModelError("The exercise has no answer that a program can mark, so there is nothing to export.")
    files = {}
    for name, export in (EXPORTS[export] for export in exports):
        progress.report(f"Writing {name}")
        files[name] = export(quizzes, decimals)
    return files


def _record(record: ClassRecord) -> bytes:
    assignment, style = record.variants[0].assignment, record.variants[0].assignment.style
    stored = {
        "version": VERSION,
        "exercise": assignment.source,
        "changes": assignment.changes,
        "style": {"lang": style.lang, "digits": style.digits, "exact": style.exact},
        **record._asdict(),
        "variants": [{**each.student._asdict(), "draw": each.draw} for each in record.variants],
    }
    return json.dumps(stored, ensure_ascii=False, indent=1, default=_stored_fraction).encode()


def _stored_fraction(value: Any) -> dict[str, str]:
    if not isinstance(value, Fraction):
        raise ModelError(f"{value!r} cannot be a value of a variant.")
    return {"$fraction": str(value)}


def _restored(table: dict[str, Any]) -> Any:
    return Fraction(table["$fraction"]) if table.keys() == {"$fraction"} else table


def read_class(folder: FilePath) -> ClassRecord:
    """The variants that `write_class` wrote. The folder holds its own copy of the exercise."""
    if not (path := Path(folder, RECORD)).is_file():
        raise ModelError(f"{folder} has no {RECORD}. Name the folder that `mdpkit variants` wrote.")
    with naming(path):
        text = read_text(path, most_bytes=2**26)
        try:
            stored = json.loads(text, object_hook=_restored)
            check_version(stored["version"], VERSION)
            assignment = Assignment(stored["exercise"], stored["changes"], **stored["style"])
            variants = [
                Variant(assignment, Student(each["id"], each["name"], each["lang"]), dict(each["draw"]))
                for each in stored["variants"]
            ]
            return ClassRecord(variants, *(stored[name] for name in ClassRecord._fields[1:]))
        except ModelError:
            raise
        except (ValueError, KeyError, TypeError, RecursionError, ZeroDivisionError):
            raise ModelError("The file is damaged. Run `mdpkit variants` as before, into a new folder.") from None
