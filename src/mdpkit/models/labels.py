"""The names of states and actions."""

from ast import literal_eval
from collections.abc import Container, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any, cast
from warnings import catch_warnings

import numpy as np

from mdpkit.errors import ModelError, suggestion
from mdpkit.kernels.table import Array

Label = Hashable


class Labels(Sequence[Any]):
    """An immutable sequence of distinct labels, with a quick `index`.

    A subclass may compute its labels on demand: it overrides `find`, and passes a lazy sequence as `items`.
    """

    def __init__(self, items: Sequence[Any], kind: str = "state") -> None:
        self.items = items
        self.kind = kind

    @classmethod
    def of(cls, items: Iterable[Label], kind: str = "state") -> "Labels":
        """Labels given by a user, who may have repeated one."""
        if isinstance(items, Labels):
            return items
        if isinstance(items, range):
            return cls(items, kind)
        labels = cls(tuple(items.tolist() if isinstance(items, np.ndarray) else items), kind)
        for position, label in enumerate(labels):
            if labels.find(label) != position:
                raise ModelError(f"The {kind} {label!r} is listed twice, or is not hashable.")
        return labels

    def find(self, label: Any) -> int | None:
        """The position of a label, or `None`."""
        if isinstance(self.items, range):
            whole = isinstance(label, int | np.integer) or (isinstance(label, float) and label.is_integer())
            known = whole and int(label) in self.items
            return self.items.index(int(label)) if known else None
        try:
            return self._positions.get(label)
        except TypeError:
            return None

    def index(self, label: Any, start: int = 0, stop: int | None = None) -> int:
        position = self.find(label)
        if position is None and (position := self.find(tupled(label))) is None:
            raise ModelError(f"The model has no {self.kind} {label!r}.{suggestion(label, islice(self, 2000))}")
        return position

    def typed(self, label: Any) -> Label:
        """The label that a user means by text such as "3", "(0, 1)" or "0,1", or by a list from a file."""
        if label in self:
            return cast(Label, self[self.index(label)])
        meant = tupled(label)
        if isinstance(label, str):
            with (
                suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError),
                catch_warnings(action="ignore"),
            ):
                meant = tupled(literal_eval(label))
        return cast(Label, self[self.index(meant if meant in self or not isinstance(label, str) else label)])

    def loose_index(self, label: Any) -> int:
        """As `index`, but 3 and "3" stand for each other, since a table's labels are text."""
        if label not in self and (text := str(tupled(label))) in self:
            return self.index(text)
        return self.index(self.typed(label))

    def array(self) -> Array:
        """The labels as an array: of integers if they are a range, or else of objects."""
        if isinstance(self.items, range):
            return np.arange(self.items.start, self.items.stop, self.items.step)
        return np.fromiter(self, object, len(self))

    def listing(self, positions: Sequence[int] | Array | None = None, most: int = 8) -> str:
        """The first few of all the labels, or of those at some positions, for a message."""
        positions = range(len(self)) if positions is None else positions
        more = f" and {len(positions) - most:,} more" if len(positions) > most else ""
        return ", ".join(repr(self[int(position)]) for position in positions[:most]) + more

    @cached_property
    def _positions(self) -> dict[Label, int]:
        try:
            return {label: position for position, label in enumerate(self.items)}
        except TypeError:  # `of` says which label it is
            return {label: position for position, label in enumerate(self.items) if isinstance(label, Hashable)}

    def __getitem__(self, position: Any) -> Any:
        return self.items[position]

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.items)

    def __contains__(self, label: object) -> bool:
        return self.find(label) is not None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and len(self) == len(other) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"({self.listing(most=20)})"


def tupled(label: Any) -> Any:
    """A label from a list or an array, which stands for the tuple."""
    label = label.tolist() if isinstance(label, np.ndarray) else label
    return tuple(map(tupled, label)) if isinstance(label, list) else label


def end_label(taken: Container[Label]) -> str:
    """A name for the state that a builder adds after the last reward."""
    label = "end"
    while label in taken:
        label += "'"
    return label
