"""Changes the text of a TOML file, and leaves the rest of it as its author wrote it."""

import re
from collections.abc import Mapping
from numbers import Real
from typing import Any

import tomlkit

from mdpkit.formats.numerals import format_number
from mdpkit.models.measures import SENSES

_STRING = r'''"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*\''''
_STRING_OR_COMMENT = re.compile(rf"({_STRING})|#[^\r\n]*", re.DOTALL)


def without_comments(text: str) -> str:
    """The text must be valid TOML. TOML Kit would take seconds over a large file."""
    return _STRING_OR_COMMENT.sub(lambda match: match[1] or "", text)


def with_changes(text: str, changes: Mapping[str, Any]) -> str:
    """A model's file, with the changes that `MDP.with_parameters` takes."""
    document: Any = tomlkit.parse(text)
    kind = next((kind for kind in ("grid", "histories") if kind in document), "parameters")
    for name, value in changes.items():
        if name in SENSES:
            for sense in SENSES:
                document.pop(sense, None)
        at_top = name in ("discount", "start", *SENSES) and name not in document.get(kind, {})
        table = document if at_top else document.setdefault(kind, {})
        inner, dot, entry = name.partition(".")
        if dot and name not in table:
            table, name = table.setdefault(inner, tomlkit.inline_table()), entry
        table[name] = _item(value)
    return tomlkit.dumps(document)


def with_ranges(text: str, ranges: Mapping[str, Any]) -> str:
    """An exercise with this as its [vary] table."""
    table = {name: _item(values) for name, values in ranges.items()}  # inline, which keeps their order
    return f"{text}\n{tomlkit.dumps({'vary': table})}"


def without_answers(text: str) -> str:
    """An exercise without the answers that its author wrote, and with no mark on the correct choices."""
    from mdpkit.worked.texts import read_choices  # which the first picture need not wait for

    document: Any = tomlkit.parse(text)
    for question in document.get("exercise", {}).get("questions", []):
        question.pop("answer", None)
        if "choices" in question:  # all are written anew, or a table among plain texts would give the answer away
            choices = tomlkit.array()
            choices.extend(_item(choice.text) for choice in read_choices(question.pop("choices").unwrap()))
            question.update(choices=choices, withheld=True)
    return tomlkit.dumps(document)


def _item(value: Any) -> Any:
    if isinstance(value, Mapping):
        table = tomlkit.inline_table()
        for key, item in value.items():
            table[",".join(map(str, key)) if isinstance(key, tuple) else str(key)] = _item(item)
        return table
    if isinstance(value, Real) and not isinstance(value, bool):
        text = format_number(value)
        return text if "/" in text else tomlkit.value(text)
    return value
