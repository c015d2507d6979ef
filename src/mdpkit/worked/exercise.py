"""An exercise: a problem, its statement and its questions, worked into a document."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import zip_longest
from typing import Any

from mdpkit.errors import ModelError, suggestion
from mdpkit.formats.files import naming
from mdpkit.models.grids.layout import MOVES
from mdpkit.models.labels import Label
from mdpkit.worked import topics
from mdpkit.worked.document import Block, Document, Heading, Paragraph, stated
from mdpkit.worked.document import Question as QuestionBlock
from mdpkit.worked.facts import Facts, Found, Working, given_facts, look_up
from mdpkit.worked.inline import Given, Inline, Phrase, placeholders
from mdpkit.worked.items import Answer, Item, with_points
from mdpkit.worked.language import say
from mdpkit.worked.model import Model
from mdpkit.worked.topics import Problem

Text = Mapping[str, str]  # an author's template in each language


@dataclass(frozen=True)
class Question:
    number: str = ""  # none for what the reader asks
    text: Text = field(default_factory=dict)
    show: Sequence[str] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    answer: Text = field(default_factory=dict)
    changes: Mapping[str, Any] = field(default_factory=dict)  # to the problem, for this question alone
    settings: Mapping[str, Any] = field(default_factory=dict)  # its own criterion or horizon
    states: Any = None
    points: Fraction | None = None  # shared among its items


@dataclass(frozen=True)
class Exercise:
    build: Callable[[Question], Problem]  # the problem as a question has it
    title: Text = field(default_factory=dict)
    statement: Text = field(default_factory=dict)
    stated_by: Sequence[str] | None = None  # the topics that follow the statement
    given: Mapping[str, Any] = field(default_factory=dict)  # options for every question
    questions: Sequence[Question] = ()
    names: Mapping[Label, Phrase] = field(default_factory=dict)

    def asking(self, show: Any, options: Mapping[str, Any]) -> "Exercise":
        """With the reader's instructions. Those that only change what is given keep the author's questions."""
        given = {**self.given, **options}
        if show is None and options.keys() <= self.given.keys():
            return replace(self, given=given)
        return replace(
            self, statement={}, given=given, questions=[Question(show=topics.checked(show), options=options)]
        )

    def document(self, states: Any = None) -> Document:
        problem = self.build(Question())
        facts = _facts(problem, self.given)
        with naming("The title"):
            title = _phrase(self.title, facts) if any(self.title.values()) else _usual_title(problem)
        blocks = list(self._statement(problem, facts))
        found: Facts = {}
        answers: list[Answer] = []
        for question in self.questions or [Question()]:
            with naming(f"Question {question.number}") if question.number else nullcontext():
                subject = self.build(question) if question.changes or question.settings else problem
                subject = _showing(subject, question.states if states is None else states)
                items: list[Item] = []
                blocks += self._answer(question, subject, found, items)
                answers += with_points(question.number, items, question.points)
        drawn = problem.mdp if isinstance(problem, Model) else problem
        names = move_names(problem) | {_meant(problem, typed): name for typed, name in self.names.items()}
        edition = "key" if any(each.number for each in self.questions) else None
        return Document(title, blocks, names, drawn, edition, answers)

    def items(self, question: Question, problem: Problem, options: Mapping[str, Any]) -> list[Item]:
        """A question's items alone. Marking passes another problem or other options, to work it with a mistake."""
        given, problem = {**self.given, **question.options}, _showing(problem, question.states)
        workings = (
            topics.work(name, problem, {**given, **settled, **options})
            for name, settled in self.parts(question, problem)
        )
        return [item for working in workings for item in working if isinstance(item, Item)]

    def parts(self, question: Question, problem: Problem) -> list[tuple[str, dict[str, str]]]:
        """The topics that a question shows, each with the options that its name settles."""
        options, names = {**self.given, **question.options}, question.show
        if not (names or question.number or (names := topics.usual(problem, question.options or options))):
            raise ModelError("There is nothing to work: give a model, a decision, a descent, plans or episodes.")
        return list(topics.expanded(names, options))

    def _statement(self, problem: Problem, facts: Facts) -> Iterator[Block]:
        with naming("The statement"):
            yield from _paragraphs(self.statement, facts, given=True)
        if unit := self.given.get("unit"):
            size = self.given.get("unit_size", 1)
            counted = say("exercise.units", unit=[Given(size), "\u00a0", unit])
            yield Paragraph(say("exercise.unit", unit=unit) if size == 1 else counted, given=True)
        names = topics.stated_by(problem, self.given) if self.stated_by is None else self.stated_by
        for name, settled in topics.expanded(names, self.given):
            yield from map(stated, blocks_of(topics.work(name, problem, {**self.given, **settled}), {}, []))

    def _answer(self, question: Question, problem: Problem, found: Facts, items: list[Item]) -> list[Block]:
        """A question and its working. Where there is no question, each topic has a heading."""
        options, parts = {**self.given, **question.options}, self.parts(question, problem)
        _check_options(question.options, [name for name, _ in parts])
        blocks: list[Block] = []
        for name, settled in parts:
            blocks += [] if question.number else [Heading(say(f"heading.{name}"))]
            blocks += blocks_of(topics.work(name, problem, {**options, **settled}), found, items)
        facts = _facts(problem, options) | found
        asked = [QuestionBlock(question.number, _phrase(question.text, facts))] if question.number else []
        return [*asked, *blocks, *_paragraphs(question.answer, facts, given=False)]


def _facts(problem: Problem, options: Mapping[str, Any]) -> Facts:
    return given_facts(options) | topics.facts_of(problem)


def blocks_of(working: Working, found: Facts, items: list[Item]) -> Iterator[Block]:
    """What a topic shows. Its facts are added to `found`, and its answers to `items`."""
    for part in working:
        if isinstance(part, Found):
            found |= part.facts
        elif isinstance(part, Item):
            items.append(part)
        else:
            yield part


def _check_options(options: Mapping[str, Any], names: Sequence[str]) -> None:
    for option in options.keys() - topics.options_of(names):
        users = ", ".join(name for name, topic in topics.TOPICS.items() if option in topic.options)
        advice = f" It belongs to: {users}." if users else suggestion(option, topics.options_of())
        raise ModelError(f"Nothing shown here ({', '.join(names) or 'no topic'}) takes {option!r}.{advice}")


def _showing(problem: Problem, states: Any) -> Problem:
    if states is not None and not isinstance(problem, Model):
        raise ModelError("Only a Markov decision process has states to choose from.")
    return problem.showing(states) if isinstance(problem, Model) else problem


def _meant(problem: Problem, typed: Label) -> Label:
    """A key of a TOML table is text, though the state or action that it names may be a number or a cell."""
    for labels in (problem.mdp.action_labels, problem.mdp.states) if isinstance(problem, Model) else ():
        with suppress(ModelError):
            return labels.typed(typed)
    return typed


def _usual_title(problem: Problem) -> Inline:
    return say(f"title.{type(problem).__name__.lower() if problem else 'exercise'}")


def move_names(problem: Problem) -> dict[object, Phrase]:
    """A grid's moves are mdpkit's own words, so it translates them."""
    layout = problem.mdp.layout if isinstance(problem, Model) else None
    return {move: say(f"move.{move}") for move in [*MOVES, "exit"] if layout and move not in layout.names.values()}


def _phrase(text: Text, facts: Facts) -> Inline:
    wanted = {placeholder for template in text.values() for placeholder in placeholders(template)}
    return Phrase(text, {placeholder: look_up(placeholder, facts) for placeholder in sorted(wanted)}) if text else ""


def _paragraphs(text: Text, facts: Facts, given: bool) -> Iterator[Block]:
    """An empty line parts paragraphs, of which one language may have more than another."""
    for paragraphs in zip_longest(*(re.split(r"\n\s*\n", template) for template in text.values()), fillvalue=""):
        yield Paragraph(_phrase(dict(zip(text, map(str.strip, paragraphs), strict=True)), facts), given)
