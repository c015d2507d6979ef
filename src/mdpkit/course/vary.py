"""The [vary] table of an exercise file: the numbers that differ from one sheet to the next."""

import hashlib
import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import count
from typing import Any

from mdpkit.algebra.given import number
from mdpkit.errors import ModelError
from mdpkit.formats.documents import check_keys
from mdpkit.formats.files import naming
from mdpkit.formats.numerals import parse_number, shortened
from mdpkit.models.builders.packing import compact

MOST_VALUES = 10_000  # of one name

Draw = dict[str, Any]  # a value for each name that varies


class Space:
    """Every combination of the values that a [vary] table allows. Each has a number, from 0 up to the `size`."""

    def __init__(self, table: Mapping[str, Any], fixed: Collection[str] = ()) -> None:
        self.values = {name: values for name, values in _entries(table) if name not in fixed}
        self.size = math.prod(map(len, self.values.values()))

    def draw(self, index: int) -> Draw:
        draw = {}
        for name, values in self.values.items():
            index, position = divmod(index, len(values))
            draw[name] = values[position]
        return draw

    def index(self, draw: Draw) -> int | None:
        """The number of a draw, if it is one of these."""
        if draw.keys() != self.values.keys() or any(draw[name] not in self.values[name] for name in draw):
            return None
        index = 0
        for name, values in reversed(self.values.items()):
            index = index * len(values) + values.index(draw[name])
        return index

    def shuffled(self, seed: int, student: str) -> Iterator[int]:
        """Every number once, in an order that depends only on the seed and the student, on any machine."""
        digest = hashlib.sha256(f"{seed}:{student}".encode()).digest()
        start, least = int.from_bytes(digest[:16]), int.from_bytes(digest[16:]) % self.size
        stride = next(stride for stride in count(least) if math.gcd(stride, self.size) == 1)
        return ((start + step * stride) % self.size for step in range(self.size))


def _entries(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    """Each dotted name, with its distinct values."""
    for name, given in table.items():
        if isinstance(given, Mapping) and given and given.keys().isdisjoint({"from", "to"}):
            yield from _entries(given, f"{prefix}{name}.")
            continue
        with naming(f"[vary] {prefix}{name}"):
            values = _range(given) if isinstance(given, Mapping) else _distinct(given)
        yield prefix + name, values


def _distinct(given: Any) -> list[Any]:
    if not isinstance(given, list) or not 0 < len(given) <= MOST_VALUES:
        raise ModelError(
            f"Expected a list of up to {MOST_VALUES:,} values, or {{ from = 0.6, to = 0.9, step = 0.1 }},"
            f" not {shortened(given)}."
        )
    values: list[Any] = []
    for value in map(_typed, given):
        if value not in values:
            values.append(value)
    return values


def _typed(value: Any) -> Any:
    """Text such as "80%" or "1/3" is the number that it says."""
    with suppress(ModelError):
        return parse_number(value) if isinstance(value, str) else value
    return value


def _range(table: Mapping[str, Any]) -> list[Any]:
    """From one end to the other, in fractions, so that the last value is not lost to rounding."""
    check_keys(table, ("from", "to", "step"), ("from", "to"), "the range")
    first, last, step = (number(_typed(table.get(key, 1)), key) for key in ("from", "to", "step"))
    if not step:
        raise ModelError("The step must not be 0.")
    if "step" not in table and (first.denominator, last.denominator) != (1, 1):
        raise ModelError("A range of decimals needs a step, such as step = 0.1.")
    step = abs(step) if first <= last else -abs(step)
    if (steps := (last - first) // step) >= MOST_VALUES:
        raise ModelError(f"The range has {steps + 1:,} values, and the limit is {MOST_VALUES:,}. Take a larger step.")
    values = (first + step * position for position in range(steps + 1))
    return [int(value) if value.denominator == 1 else compact(value) for value in values]
