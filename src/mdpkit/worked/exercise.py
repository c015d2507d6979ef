"""An exercise: a problem, its statement and its questions, worked into a document."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

from mdpkit.errors import ModelError, check_choice, suggestion
from mdpkit.formats.files import naming
from mdpkit.models.builders.packing import check_flag
from mdpkit.models.grids.layout import MOVES
from mdpkit.models.labels import Label
from mdpkit.worked import texts, topics
from mdpkit.worked.document import Block, Document, Formulas, Heading, Only, Paragraph, Space, stated
from mdpkit.worked.document import Question as QuestionBlock
from mdpkit.worked.facts import Facts, Found, Working, given_facts
from mdpkit.worked.formulas import WORKINGS
from mdpkit.worked.inline import Blank, Given, Inline, Phrase
from mdpkit.worked.items import Answer, Item, with_points
from mdpkit.worked.language import say
from mdpkit.worked.model import Model, meant
from mdpkit.worked.texts import Passage, Text
from mdpkit.worked.topics import Problem

# How the sheet is set. They hold for the whole exercise, and a question may have its own `formulas` and `working`.
CONTROLS = ("name_line", "formulas", "working")


@dataclass(frozen=True)
class Question:
    number: str = ""  # empty if the topics come from `show=` and not from a file's question
    text: Sequence[Passage] = ()
    show: Sequence[str] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    answer: Sequence[Passage] = ()
    changes: Mapping[str, Any] = field(default_factory=dict)  # to the problem, for this question alone
    settings: Mapping[str, Any] = field(default_factory=dict)  # its own criterion or horizon
    states: Any = None
    points: Fraction | None = None  # shared among its items
    choices: Sequence[Passage] = ()
    key_only: Sequence[str] = ()  # those of its topics that the key shows, but that are not asked
    exact: bool = False
    withheld: bool = False  # whether the file leaves out which of the choices is correct

    def asks(self, topic: str) -> bool:
        """Under multiple choice, the working only explains the answer."""
        return not self.choices and topic not in self.key_only


@dataclass(frozen=True)
class Exercise:
    build: Callable[[Question], Problem]  # makes the problem, with a question's own changes
    title: Text = field(default_factory=dict)
    statement: Sequence[Passage] = ()
    stated_by: Sequence[str] | None = None  # the topics that follow the statement
    given: Mapping[str, Any] = field(default_factory=dict)  # options for every question
    questions: Sequence[Question] = ()
    names: Mapping[Label, Phrase] = field(default_factory=dict)

    def asking(self, show: Any, options: Mapping[str, Any]) -> "Exercise":
        """With the reader's instructions. Those that only change what is given keep the author's questions."""
        given = {**self.given, **options}
        asked = {name: value for name, value in options.items() if name not in CONTROLS}
        if show is None and asked.keys() <= self.given.keys():
            return replace(self, given=given)
        return replace(self, statement=(), given=given, questions=[Question(show=topics.checked(show), options=asked)])

    def document(self, states: Any = None) -> Document:
        _check_controls(self.given)
        problem = self.build(Question())
        facts = _facts(problem, self.given)
        with naming("The title"):
            title = texts.phrase(self.title, facts) if any(self.title.values()) else _usual_title(problem)
        blocks = [*self._heading(), *self._statement(_showing(problem, states), facts)]
        found: Facts = {}
        answers: list[Answer] = []
        for question in self.questions or [Question()]:
            with naming(f"Question {question.number}") if question.number else nullcontext():
                subject = self.build(question) if question.changes or question.settings else problem
                subject = _showing(subject, _states(question, subject, states))
                items: list[Item] = []
                blocks += self._answer(question, subject, found, items)
                answers += with_points(question.number, items, question.points)
        drawn = problem.mdp if isinstance(problem, Model) else problem
        labels = (problem.mdp.action_labels, problem.mdp.states) if isinstance(problem, Model) else ()
        names = move_names(problem) | {meant(typed, *labels): name for typed, name in self.names.items()}
        edition = "key" if any(each.number for each in self.questions) else None
        return Document(title, blocks, names, drawn, edition, answers)

    def bare(self) -> "Exercise":
        """The same answers for less work: without the texts, or the working that is not asked for."""
        quoted = any(question.choices for question in self.questions)  # a choice may rest on any topic's results
        questions = [
            replace(each, text=(), answer=(), show=[name for name in each.show if quoted or name not in each.key_only])
            for each in self.questions
        ]
        return replace(self, statement=(), stated_by=(), questions=questions)

    def items(self, question: Question, problem: Problem, options: Mapping[str, Any]) -> Iterator[Item]:
        """A question's items alone. Marking passes another problem or other options, to work it with a mistake."""
        given, problem = {**self.given, **question.options}, _showing(problem, question.states)
        workings = (
            topics.work(name, problem, {**given, **settled, **options})
            for name, settled in self.parts(question, problem)
            if question.asks(name)
        )
        return (item for working in workings for item in working if isinstance(item, Item))

    def parts(self, question: Question, problem: Problem) -> list[tuple[str, dict[str, str]]]:
        """The topics that a question shows, each with the options that its name settles."""
        options, names = {**self.given, **question.options}, question.show
        if not (names or question.number or (names := topics.usual(problem, question.options or options))):
            raise ModelError("There is nothing to work: give a model, a decision, a descent, plans or episodes.")
        return list(topics.expanded(names, options))

    def _heading(self) -> Iterator[Block]:
        """The line for a student's name, and the total if every question has points."""
        if self.given.get("name_line"):
            line = say("exam.name", name=Blank(wide=True), number=[Blank(), Blank()])
            yield Only("worksheet", Paragraph(line, given=True))
        points = [question.points for question in self.questions if question.points is not None]
        if points and len(points) == len(self.questions):
            yield Paragraph(say("exam.total", points=_points(sum(points, Fraction(0)))), given=True)

    def _statement(self, problem: Problem, facts: Facts) -> Iterator[Block]:
        with naming("The statement"):
            yield from texts.paragraphs(self.statement, facts, given=True)
        if unit := self.given.get("unit"):
            size = self.given.get("unit_size", 1)
            counted = say("exercise.units", unit=[Given(size), "\u00a0", unit])
            yield Paragraph(say("exercise.unit", unit=unit) if size == 1 else counted, given=True)
        names = self._stating_topics(problem)
        for name, settled in topics.expanded(names, self.given):
            for block in blocks_of(topics.work(name, problem, {**self.given, **settled}), {}, []):
                if not (isinstance(block, Only) and "transitions" in names):  # or they would be listed twice
                    yield stated(block)

    def _stating_topics(self, problem: Problem) -> Sequence[str]:
        """The author's choice. A reader's own question also gets the data that it needs, and no topic twice."""
        usual = topics.stated_by(problem, self.given)
        names = usual if self.stated_by is None else self.stated_by
        if not self.questions or self.questions[0].number:
            return names
        asked = {name for name, _ in self.parts(self.questions[0], problem)}
        subjects = {topics.TOPICS[name].subject for name in asked}
        needed = [name for name in usual if topics.TOPICS[name].subject in subjects]
        if "model" in needed:  # a document has the full model or its outline, never both
            asked.add("model" if "outline" in asked else "outline")
        return [name for name in dict.fromkeys([*needed, *names]) if name not in asked]

    def _answer(self, question: Question, problem: Problem, found: Facts, items: list[Item]) -> list[Block]:
        """A question and its working. Where there is no question, each topic has a heading."""
        options, parts = {**self.given, **question.options}, self.parts(question, problem)
        _check_controls(options)
        _check_options(question.options, [name for name, _ in parts])
        blocks: list[Block] = []
        for name, settled in parts:
            blocks += [] if question.number else [Heading(say(f"heading.{name}"))]
            asked = question.asks(name)
            for block in blocks_of(topics.work(name, problem, {**options, **settled}), found, items if asked else []):
                is_hidden = not asked or (isinstance(block, Formulas) and not options.get("formulas", True))
                blocks.append(Only("key", block) if is_hidden else block)
        if not question.number:
            return blocks
        facts = _facts(problem, options) | found
        text = texts.sentences(question.text, facts)
        if question.points is not None:
            text += [say("format.sentence-gap"), say("exam.worth", points=_points(question.points))]
        opening: list[Block] = [QuestionBlock(question.number, text, question.exact)]
        answer = [Only("key", block) for block in texts.paragraphs(question.answer, facts, given=False)]
        if question.choices:
            opening += blocks_of(texts.multiple_choice(question.choices, facts, question.withheld), found, items)
        elif question.answer or not any(question.asks(name) for name, _ in parts):
            answer.append(Only("worksheet", Space()))
        return [*opening, *blocks, *answer]


def _points(points: Fraction) -> Inline:
    return say("exam.point" if points == 1 else "exam.points", count=Given(points))


def _check_controls(options: Mapping[str, Any]) -> None:
    check_flag("name_line", options.get("name_line", False))
    check_flag("formulas", options.get("formulas", True))
    check_choice("working", options.get("working", WORKINGS[0]), WORKINGS)


def _states(question: Question, problem: Problem, readers: Any) -> Any:
    """The reader's states replace a question's own, unless they are only there because the model is too large."""
    is_large = isinstance(problem, Model) and not problem.readable
    return question.states if readers is None or (is_large and question.states is not None) else readers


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
    if unknown := sorted(options.keys() - {*topics.options_of(names), *CONTROLS}):
        option = unknown[0]
        users = ", ".join(name for name, topic in topics.TOPICS.items() if option in topic.options)
        advice = f" It belongs to: {users}." if users else suggestion(option, topics.options_of())
        raise ModelError(f"Nothing shown here ({', '.join(names) or 'no topic'}) takes {option!r}.{advice}")


def _showing(problem: Problem, states: Any) -> Problem:
    if states is not None and not isinstance(problem, Model):
        raise ModelError("Only a Markov decision process has states to choose from.")
    return problem.showing(states) if isinstance(problem, Model) else problem


def _usual_title(problem: Problem) -> Inline:
    return say(f"title.{type(problem).__name__.lower() if problem else 'exercise'}")


def move_names(problem: Problem) -> dict[object, Phrase]:
    """A grid's moves are mdpkit's own words, so it translates them."""
    layout = problem.mdp.layout if isinstance(problem, Model) else None
    return {move: say(f"move.{move}") for move in [*MOVES, "exit"] if layout and move not in layout.names.values()}
