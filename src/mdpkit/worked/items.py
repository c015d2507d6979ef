"""A key's answers as data. A topic yields an `Item` beside its blocks for each answer that a program can mark."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from mdpkit.kernels.table import Number
from mdpkit.models.labels import Label
from mdpkit.worked.inline import Inline, Listing, Name, formula
from mdpkit.worked.language import say

Value: TypeAlias = Number | tuple[Label, ...]  # a number, or all the choices that are right
Own: TypeAlias = Callable[["Item"], Any]  # gives a student's own value of an earlier item
Follows: TypeAlias = Callable[[Own], Value]


@dataclass(frozen=True, eq=False)
class Item:
    """One answer, such as Q_2(a, up): the `symbol` Q_2 with the `arguments` a and up. Costs are given as costs.

    `follows` works the item again from a student's own earlier answers, so that an error is charged only once. The
    items that it reads are matched by name, so they may be those of an earlier question, or not asked at all.
    """

    symbol: str
    arguments: tuple[Label, ...]
    answer: Any  # a `Value`
    follows: Follows | None = None
    choices: Sequence[Label] = ()  # what a student chooses from, where the answer is not a number
    captions: Mapping[Label, Inline] = field(default_factory=dict)  # what a choice says, if more than its name

    @cached_property
    def name(self) -> str:
        if len(self.arguments) == 1 and isinstance(self.arguments[0], tuple):  # V(0, 1), as the sheet has it
            return self.symbol + spelled(self.arguments[0])
        return self.symbol + (spelled(self.arguments) if self.arguments else "")

    @property
    def label(self) -> Inline:
        """The name, to be shown in a document's language."""
        symbol = symbol_formula(self.symbol)
        if len(self.arguments) == 1 and isinstance(self.arguments[0], tuple):
            return formula("{f}{of}", f=symbol, of=Name(self.arguments[0]))
        return formula("{f}({of})", f=symbol, of=Listing([*map(Name, self.arguments)])) if self.arguments else symbol


class Answer(NamedTuple):
    """An item in its place in an exercise."""

    question: str
    item: Item
    points: Fraction

    def record(self) -> dict[str, Any]:
        """As plain data. Of tied choices the first is the answer, and `tied` lists the others."""
        record: dict[str, Any] = {"question": self.question, "item": self.item.name}
        if isinstance(self.item.answer, tuple):
            first, *tied = map(spelled, self.item.answer)
            choices = [*map(spelled, self.item.choices)]
            return record | {"answer": first, "points": float(self.points), "tied": tied, "choices": choices}
        return record | {"answer": float(self.item.answer), "points": float(self.points)}


def spelled(label: Label) -> str:
    return f"({', '.join(map(spelled, label))})" if isinstance(label, tuple) else str(label)


def symbol_formula(symbol: str) -> Inline:
    """In a symbol all that follows ^ is raised, and a whole word after _ is lowered: V^π_0 is the value of π_0."""
    word, _, index = symbol.partition("_")
    if word in ("target", "gain"):
        return formula(f"{{word}}_({index})" if index else "{word}", word=say(f"column.{word}"))
    base, _, raised = symbol.partition("^")
    return formula(f"{base}^({raised})" if raised else re.sub(r"_(\w\w+)", r"_(\1)", base))


def with_points(question: str, items: Sequence[Item], points: Fraction | None) -> list[Answer]:
    """A question's points are shared evenly; by default each item is worth 1. A name is asked only once."""
    named: dict[str, Item] = {}
    for item in items:
        named.setdefault(item.name, item)
    return [Answer(question, item, Fraction(1) if points is None else points / len(named)) for item in named.values()]


def best_of(scores: Mapping[Label, Item], sign: int = 1) -> Callable[[Own], tuple[Label, ...]]:
    """The choices whose items are greatest by a student's own numbers, or least if the sign is -1."""

    def follows(own: Own) -> tuple[Label, ...]:
        values = {choice: sign * own(item) for choice, item in scores.items()}
        best = max(values.values())
        return tuple(choice for choice, value in values.items() if value == best or best - value < 1e-12)

    return follows
