"""An exercise: a problem, its statement and its questions, worked into a document."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any

from mdpkit.algebra.given import listed
from mdpkit.errors import ModelError, suggestion
from mdpkit.formats.files import naming
from mdpkit.models.layout import MOVES
from mdpkit.worked import topics
from mdpkit.worked.document import Block, Document, Heading, Paragraph
from mdpkit.worked.document import Question as QuestionBlock
from mdpkit.worked.facts import Facts, Found, given_facts, look_up
from mdpkit.worked.inline import Given, Inline, Phrase, placeholders
from mdpkit.worked.language import say
from mdpkit.worked.model import Model
from mdpkit.worked.topics import Problem

Text = Mapping[str, str]  # an author's template in each language


@dataclass(frozen=True)
class Question:
    number: str
    text: Text
    show: Sequence[str]
    options: Mapping[str, Any]
    answer: Text = field(default_factory=dict)
    changes: Mapping[str, Any] = field(default_factory=dict)  # to the problem, for this question alone
    states: Any = None


@dataclass(frozen=True)
class Exercise:
    build: Callable[[Mapping[str, Any]], Problem]  # the problem, with some changes
    title: Text = field(default_factory=dict)
    statement: Text = field(default_factory=dict)
    stated_by: Sequence[str] | None = None  # the topics that follow the statement
    given: Mapping[str, Any] = field(default_factory=dict)  # options for every question
    questions: Sequence[Question] = ()
    names: Mapping[object, Phrase] = field(default_factory=dict)

    def asking(self, show: Any, options: Mapping[str, Any]) -> "Exercise":
        """With the reader's instructions. Those that only change what is given keep the author's questions."""
        given = {**self.given, **options}
        if show is None and options.keys() <= self.given.keys():
            return replace(self, given=given)
        names, settled = topics.expanded([] if show is None else listed(show, "show"))
        request = Question("", {}, names, {**options, **settled})
        return replace(self, statement={}, given=given, questions=[request])

    def document(self, states: Any = None) -> Document:
        problem = self.build({})
        facts = self._facts(problem, self.given)
        with naming("The title"):
            title = _phrase(self.title, facts) if self.title else _usual_title(problem)
        blocks = list(self._statement(problem, facts))
        found: Facts = {}
        for question in self.questions or [Question("", {}, [], {})]:
            changed = self.build(question.changes) if question.changes else problem
            try:
                blocks += self._answer(
                    question, _showing(changed, question.states if states is None else states), found
                )
            except ModelError as error:
                raise ModelError(f"Question {question.number}: {error}" if question.number else str(error)) from None
        names = move_names(problem) | dict(self.names)
        return Document(title, blocks, names)

    def _facts(self, problem: Problem, options: Mapping[str, Any]) -> Facts:
        return given_facts(options) | topics.facts_of(problem)

    def _statement(self, problem: Problem, facts: Facts) -> Iterator[Block]:
        with naming("The statement"):
            yield from _paragraphs(self.statement, facts, given=True)
        if "unit" in self.given:
            unit: Inline = self.given["unit"]
            size = self.given.get("unit_size", 1)
            yield Paragraph(say("exercise.unit", unit=unit if size == 1 else [Given(size), "\u00a0", unit]), given=True)
        for name in topics.stated_by(problem, self.given) if self.stated_by is None else self.stated_by:
            yield from (block for block in topics.work(name, problem, self.given) if not isinstance(block, Found))

    def _answer(self, question: Question, problem: Problem, found: Facts) -> list[Block]:
        options = {**self.given, **question.options}
        names = (
            question.show if question.show or question.number else topics.usual(problem, question.options or options)
        )
        if not names and not question.number:
            raise ModelError("There is nothing to work: give a model, a decision, a descent, plans or episodes.")
        _check_options(question.options, names)
        blocks: list[Block] = []
        for name in names:
            worked = list(topics.work(name, problem, options))
            blocks += [Heading(say(f"heading.{name}"))] if worked and not question.number else []
            for item in worked:
                if isinstance(item, Found):
                    found |= item.facts
                else:
                    blocks.append(item)
        facts = self._facts(problem, options) | found
        asked = [QuestionBlock(question.number, _phrase(question.text, facts))] if question.number else []
        return [*asked, *blocks, *_paragraphs(question.answer, facts, given=False)]


def _check_options(options: Mapping[str, Any], names: Sequence[str]) -> None:
    known = topics.options_of(names)
    for option in options:
        if option not in known:
            users = [name for name, topic in topics.TOPICS.items() if option in topic.options]
            advice = (
                f" It belongs to: {', '.join(users)}."
                if users
                else suggestion(option, topics.options_of(topics.TOPICS))
            )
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


def _phrase(text: Text, facts: Facts) -> Inline:
    wanted = {placeholder for template in text.values() for placeholder in placeholders(template)}
    return Phrase(text, {placeholder: look_up(placeholder, facts) for placeholder in sorted(wanted)}) if text else ""


def _paragraphs(text: Text, facts: Facts, given: bool) -> Iterator[Block]:
    """An empty line parts paragraphs, of which one language may have more than another."""
    for paragraphs in zip_longest(*(template.split("\n\n") for template in text.values()), fillvalue=""):
        yield Paragraph(_phrase(dict(zip(text, map(str.strip, paragraphs), strict=True)), facts), given)
