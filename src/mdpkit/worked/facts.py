"""The figures that an author's text may quote, such as {discount} or {Q(b, up)}."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

from mdpkit.errors import ModelError, suggestion
from mdpkit.worked.document import Block
from mdpkit.worked.inline import Given, Inline, Listing, Name, Phrase
from mdpkit.worked.items import Item

Facts: TypeAlias = "dict[str, Inline | Callable[..., Inline]]"


class Found(NamedTuple):
    """What a topic has worked out. It shows nothing, but the answers from here on may quote it."""

    facts: Facts


Working: TypeAlias = Iterator["Block | Found | Item"]


def look_up(placeholder: str, facts: Facts) -> Inline:
    """The figure that a placeholder stands for."""
    name, bracket, rest = placeholder.partition("(")
    if name not in facts:
        advice = suggestion(name, facts) or f" Those known here are: {', '.join(facts)}."
        raise ModelError(f"Unknown placeholder {{{placeholder}}}.{advice} A brace of your own is written twice.")
    fact = facts[name]
    wanted = list(inspect.signature(fact).parameters) if callable(fact) else []
    # Only the first argument, a state, may hold commas of its own.
    arguments = [argument.strip() for argument in rest[:-1].rsplit(",", len(wanted) - 1)] if bracket else []
    if len(arguments) != len(wanted):
        usage = f"{name}({', '.join(wanted)})" if wanted else name
        raise ModelError(f"The placeholder {{{placeholder}}} must be written {{{usage}}}.")
    return fact(*arguments) if callable(fact) else fact


def given_facts(values: Mapping[Any, Any], prefix: str = "") -> Facts:
    """What a file states, by dotted names such as terminal.M."""
    facts: Facts = {}
    for name, value in values.items():
        if isinstance(value, Mapping):
            facts |= given_facts(value, f"{prefix}{name}.")
        elif value is not None:
            facts[f"{prefix}{name}"] = _as_given(value)
    return facts


def _as_given(value: Any) -> Inline:
    if isinstance(value, list | tuple):
        return Listing([_as_given(item) for item in value])
    if isinstance(value, Phrase):
        return value
    return Given(value) if type(value) in (int, float, Fraction) else Name(str(value))
