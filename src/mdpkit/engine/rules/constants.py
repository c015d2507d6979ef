"""Copies of what a user's function reads from outside, in forms that compiled code can take as arguments."""

import hashlib
from collections import namedtuple
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from itertools import islice
from types import SimpleNamespace
from typing import Any

import numba
import numpy as np

from mdpkit.kernels.table import frozen

LONGEST_TUPLE = 64  # a longer one is slow to compile
FIRST_WORD = 2**52  # texts stand as whole numbers from here up, which floats hold exactly

words: dict[float, str] = {}


class NotDataError(TypeError):
    """Compiled code cannot hold this value."""


def word(text: str) -> int:
    """The number that stands for a text, in every process."""
    code = FIRST_WORD + int.from_bytes(hashlib.sha256(text.encode(errors="replace")).digest()[:6])
    words[code] = text
    return code


def snapshot(value: Any) -> Any:
    """A copy made of numbers, read-only arrays, tuples, lists and dictionaries."""
    match value:
        case None | bool():
            return value
        case np.bool_() | np.integer() | np.floating():
            return snapshot(value.item())
        case int() if abs(value) < 2**63:
            return int(value)
        case float():
            return float(value)
        case Enum() if not isinstance(value, str):
            return value
        case str():
            return word(value)
        case np.ndarray() if value.dtype.kind in "biuf" and value.dtype != np.uint64 and type(value) is np.ndarray:
            wide = {"b": bool, "f": float}.get(value.dtype.kind, np.int64)
            return frozen(value.astype(wide)) if value.ndim else snapshot(value.item())
        case range():
            return frozen(np.arange(value.start, value.stop, value.step))
        case tuple() if len(value) <= LONGEST_TUPLE:
            return tuple_like(value, map(snapshot, value))
        case list() | tuple():
            return _sequence(_alike(list(map(snapshot, value))))
        case dict() if value and type(value) is dict:
            return dict(
                zip(_alike(list(map(snapshot, value))), _alike(list(map(snapshot, value.values()))), strict=True)
            )
        case set() | frozenset():
            return snapshot(dict.fromkeys(value, True))
        case SimpleNamespace():
            return _record(vars(value))
        case _ if is_dataclass(value) and not isinstance(value, type):
            return _record({field.name: getattr(value, field.name) for field in fields(value)})
    raise NotDataError


def _record(attributes: dict[str, Any]) -> Any:
    return _record_type(tuple(attributes))(*map(snapshot, attributes.values()))


@cache
def _record_type(names: tuple[str, ...]) -> Any:
    return namedtuple("Record", names, rename=True)


def tuple_like(model: tuple[Any, ...], items: Iterable[Any]) -> Any:
    """A tuple, with the model's names if it has any."""
    return type(model)(*items) if hasattr(model, "_fields") else tuple(items)


def _sequence(items: list[Any]) -> Any:
    if all(isinstance(item, int | float) for item in items):
        return frozen(np.array(items))
    if all(isinstance(item, np.ndarray) for item in items) and len({item.shape for item in items}) == 1:
        return frozen(np.array(items))
    return tuple(items) if len(items) <= LONGEST_TUPLE else items


def _alike(items: list[Any]) -> list[Any]:
    """The items of a collection need one type, so whole numbers become floats where others in their place are."""
    kinds = set(map(type, items))
    if kinds == {int, float}:
        return list(map(float, items))
    if len(kinds) == 1 and isinstance(items[0], tuple) and len(set(map(len, items))) == 1 and items[0]:
        columns = (_alike(list(column)) for column in zip(*items, strict=True))
        return [tuple_like(items[0], row) for row in zip(*columns, strict=True)]
    if kinds == {tuple} and len(set(map(len, items))) > 1:  # compiled tuples of two lengths are of two types
        inner = iter(_alike([each for item in items for each in item]))
        return [list(islice(inner, len(item))) for item in items]
    if kinds == {dict}:
        inner = iter(_alike([each for item in items for each in item.values()]))
        return [{key: next(inner) for key in item} for item in items]
    if kinds == {np.ndarray} and any(item.dtype == float for item in items):
        return [frozen(item.astype(float)) for item in items]
    return items


def native(value: Any) -> Any:
    """A snapshot with Numba's own lists and dictionaries."""
    if isinstance(value, tuple):
        return tuple_like(value, map(native, value))
    if isinstance(value, np.ndarray):
        return frozen(value)  # read-only again, if it came by pickle
    if not isinstance(value, list | dict):
        return value
    items = list(map(native, value.values() if isinstance(value, dict) else value))
    for part in (items, value) if isinstance(value, dict) else (items,):
        if len(set(map(numba.typeof, part))) != 1:  # Numba would cast them all to the type of the first
            raise NotDataError("a list or a dictionary holds items of several types")
    if isinstance(value, list):
        return numba.typed.List(items)
    table = numba.typed.Dict()
    for key, item in zip(value, items, strict=True):
        table[key] = item
    return table
