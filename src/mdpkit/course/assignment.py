"""An exercise set for a class, and the variant that each student gets."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from mdpkit import engine, examples, progress
from mdpkit.course.requirements import Requirements
from mdpkit.course.vary import Draw, Space
from mdpkit.errors import ModelError, check_count, suggestion
from mdpkit.formats.documents import parse_toml, read_toml
from mdpkit.formats.files import FilePath, naming, read_text
from mdpkit.formats.numerals import format_number, shortened
from mdpkit.render.documents.style import Style
from mdpkit.render.explanation import Explanation
from mdpkit.worked.document import Document, Paragraph
from mdpkit.worked.exercise import Exercise, Question
from mdpkit.worked.exercise_file import exercise_from_document
from mdpkit.worked.inline import Inline, Strong
from mdpkit.worked.language import say
from mdpkit.worked.topics import Problem

MOST_STUDENTS = 2000
FIRST_TRIES, TRIES_EACH = 500, 100  # draws that may fail the requirements: at first, and for each one that passes


class Student(NamedTuple):
    id: str  # which also names the variant
    name: str = ""
    lang: str | None = None  # if not that of the class


class Assignment:
    """An exercise with a [vary] table, from the text of its file. `changes` are as `--set` gives them."""

    def __init__(
        self,
        source: str,
        changes: Mapping[str, Any] | None = None,
        *,
        lang: str = "en",
        digits: int = 4,
        exact: bool = False,
        vary: Mapping[str, Any] | None = None,
    ) -> None:
        self.source, self.changes, self.style = source, dict(changes or {}), Style(lang, digits, exact)
        self.document = parse_toml(source)
        if not isinstance(table := self.document.get("vary", vary or {}), Mapping):
            raise ModelError(f"vary must be a table, under the heading [vary], not {shortened(table)}.")
        # A name that is set does not vary.
        self.space = Space({name: values for name, values in table.items() if name != "require"}, self.changes)
        numbers = [question.number for question in self.exercise({}).questions] or [""]
        for number, times in Counter(numbers).items():
            if times > 1:
                raise ModelError(f"Two questions have the number {number!r}, so their answers cannot be told apart.")
        self.requirements = Requirements(table.get("require", {}), numbers)

    @classmethod
    def open(
        cls, exercise: FilePath, changes: Mapping[str, Any] | None = None, *, encoding: str = "utf-8", **style: Any
    ) -> "Assignment":
        """From an exercise file, or the name of a built-in exercise. `style` is `lang`, `digits` and `exact`."""
        name = os.fspath(exercise)
        with naming(name):
            if name in examples.names() and (path := examples.exercise_file(name)):
                return cls(path.read_text("utf-8"), changes, vary=built_in_ranges(name), **style)
            if Path(name).suffix.lower() != ".toml":
                raise ModelError(
                    f"This is not a .toml file or a built-in exercise.{suggestion(name, examples.files())}"
                )
            return cls(read_text(name, encoding), changes, **style)

    def exercise(self, draw: Draw) -> Exercise:
        """The exercise with some values drawn. It builds each of its problems once, so each is solved once."""
        exercise = exercise_from_document(self.document, self.changes | draw, {"exact": self.style.exact})
        problems: dict[str, Problem] = {}

        def build(question: Question) -> Problem:
            if (key := repr((question.changes, question.settings))) not in problems:
                problems[key] = exercise.build(question)
            return problems[key]

        return replace(exercise, build=build)

    def variant(self, seed: int = 0) -> "Variant":
        """A variant for practice. Each seed gives its own, and an exercise with nothing to vary gives itself."""
        return self.variants([Student("")], seed)[0]

    def variants(
        self, students: int | Sequence[Student], seed: int = 0, earlier: Mapping[str, Draw] | None = None
    ) -> list["Variant"]:
        """A different variant for each student, or so many numbered ones.

        Each student has an order of draws of their own, and takes the first that is free and meets the requirements.
        Those in `earlier`, by their ids, keep the draw that they had.
        """
        if not isinstance(students, Sequence):
            self._check_size(check_count("The count", students, 1))
            students = [Student(str(number)) for number in range(1, students + 1)]
        self._check_size(len(students))
        dealer = _Dealer(self, len(students))
        for student in students:
            if earlier and student.id in earlier and (index := self.space.index(earlier[student.id])) is not None:
                dealer.offer(student, index)
        for student in _in_order_of_joining(students):
            progress.report(f"Drawing variant {len(dealer.dealt) + 1:,} of {len(students):,}")
            if student.id not in dealer.dealt:
                dealer.deal(student, seed)
        return [dealer.dealt[student.id] for student in students]

    def _check_size(self, wanted: int) -> None:
        if wanted > MOST_STUDENTS:
            raise ModelError(f"A class may have up to {MOST_STUDENTS:,} variants, not {wanted:,}.")
        if wanted > 1 and not self.space.values:
            raise ModelError("Nothing varies in this exercise. Add a table [vary], such as discount = [0.5, 0.8, 0.9].")
        if wanted > self.space.size:
            raise ModelError(
                f"[vary] allows {self.space.size:,} different variants, and {wanted:,} are needed. Give it more values."
            )


def built_in_ranges(name: str) -> Mapping[str, Any] | None:
    """The [vary] table of a built-in exercise, if it has one."""
    return read_toml(Path(__file__).with_name("examples.toml")).get(name)


def _in_order_of_joining(students: Sequence[Student]) -> Sequence[Student]:
    """The order of choosing. A student who joins late has, as a rule, the highest number or else the last row."""
    if all(any(map(str.isdecimal, student.id)) for student in students):
        return sorted(students, key=lambda student: (len(student.id), student.id))
    return students


class _Dealer:
    """Gives each draw to one student at most, and counts why draws fail."""

    def __init__(self, assignment: Assignment, wanted: int) -> None:
        self.assignment, self.wanted = assignment, wanted
        self.dealt: dict[str, Variant] = {}
        self.tried: set[int] = set()
        self.failures: Counter[str] = Counter()
        self.places: dict[str, str] = {}  # where each requirement first failed

    def deal(self, student: Student, seed: int) -> None:
        for index in self.assignment.space.shuffled(seed, student.id):
            if self.offer(student, index):
                return
            if self.failures.total() >= FIRST_TRIES + TRIES_EACH * len(self.dealt):
                break
        causes = [
            f"{times:,} fail {requirement}" + (f" (the first at {at})" if (at := self.places[requirement]) else "")
            for requirement, times in self.failures.most_common()
        ]
        raise ModelError(
            f"Only {len(self.dealt):,} of {len(self.tried):,} draws meet the requirements, and {self.wanted:,} must:"
            f" {'; '.join(causes)}. Require less, or give [vary] other values."
        )

    def offer(self, student: Student, index: int) -> bool:
        if index in self.tried:
            return False
        self.tried.add(index)
        variant = Variant(self.assignment, student, self.assignment.space.draw(index))
        with naming(variant.settings or "The exercise"), engine.small_job():
            unmet = self.assignment.requirements.unmet(variant.exercise, lambda: variant.document)
        if unmet:
            self.failures[unmet[0]] += 1
            self.places.setdefault(*unmet)
            return False
        self.dealt[student.id] = variant
        return True


@dataclass(frozen=True, eq=False)
class Variant:
    """One student's exercise."""

    assignment: Assignment
    student: Student
    draw: Draw

    @property
    def style(self) -> Style:
        return replace(self.assignment.style, lang=self.student.lang or self.assignment.style.lang)

    @cached_property
    def exercise(self) -> Exercise:
        return self.assignment.exercise(self.draw)

    @cached_property
    def document(self) -> Document:
        with naming(self.settings or "The exercise"), engine.small_job():
            return self.exercise.document()

    @cached_property
    def scheme(self) -> Document:
        """A key with the same answers, which is made sooner since nobody reads it."""
        with naming(self.settings or "The exercise"), engine.small_job():
            return self.exercise.bare().document()

    @property
    def by_hand(self) -> list[str]:
        """The numbers of the questions that have no items, such as those with a written answer."""
        marked = {answer.question for answer in self.scheme.answers}
        return [question.number for question in self.exercise.questions if question.number not in marked]

    @property
    def settings(self) -> str:
        return ", ".join(f"{name} = {written(value)}" for name, value in self.draw.items())

    @property
    def owner(self) -> Inline:
        """Whose sheet this is, as printed under its title."""
        number = say("course.variant", id=self.student.id)
        if self.student.name == self.student.id:
            return self.student.name
        return [self.student.name, " · ", number] if self.student.name else number

    def key(self) -> Explanation:
        """The answer key, with the student's name or number on it."""
        heading = [Paragraph(Strong(self.owner), given=True)] if self.student.id else []
        return Explanation(replace(self.document, blocks=[*heading, *self.document.blocks]), self.style)

    def worksheet(self) -> Explanation:
        return self.key().worksheet()


def written(value: Any) -> str:
    """A value as `--set` takes it."""
    if isinstance(value, list):
        return f"[{', '.join(repr(item) if isinstance(item, str) else written(item) for item in value)}]"
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{key!r} = {written([item])[1:-1]}' for key, item in value.items())}}}"
    if isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, str) else format_number(value)
