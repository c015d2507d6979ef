"""Compiled forms of what Python does with tuples and short lists. Each chooses its code by the types that it meets."""

# mypy: disable-error-code="attr-defined, untyped-decorator"

from functools import cache
from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.extending import intrinsic, overload

from mdpkit.engine.intrinsics import INLINED

INLINED_WITH_LISTS = INLINED | {"_nrt": True}


def copied(items: Any) -> Any:
    """`list(items)`, but a tuple of numbers stays a tuple, which needs no memory of its own."""


def with_item(items: Any, index: int, item: Any) -> Any:
    """`items[index] = item`, and gives the items. A tuple gives a changed copy."""


def sliced(items: Any, part: slice) -> Any:
    """`items[part]`. The length of a compiled tuple must be known beforehand, so a tuple gives a list."""


def joined(left: Any, right: Any) -> Any:
    """`left + right`, also where one is a list that stands for a tuple."""


def dot(left: Any, right: Any) -> Any:
    """`np.dot`, which Numba has only for arrays of floats."""


def _is_numbers(kind: Any) -> bool:
    return isinstance(kind, types.UniTuple) and isinstance(kind.dtype, types.Number)


@overload(copied, jit_options=INLINED_WITH_LISTS, strict=False)
def _copied(items: Any) -> Any:
    if _is_numbers(items):
        return lambda items: items
    return lambda items: list(items)


@overload(with_item, jit_options=INLINED_WITH_LISTS, strict=False)
def _with_item(items: Any, index: Any, item: Any) -> Any:
    def in_tuple(items: Any, index: int, item: Any) -> Any:
        if not -len(items) <= index < len(items):
            raise IndexError
        return _tuple_with(items, index + len(items) if index < 0 else index, item)

    def in_list(items: Any, index: int, item: Any) -> Any:
        items[index] = item
        return items

    check_holds(items, item)
    return in_tuple if _is_numbers(items) else in_list


def check_holds(collection: Any, item: Any) -> None:
    """Numba would drop the fraction of a float to store it among whole numbers, and Python does not."""
    kind = collection.value_type if isinstance(collection, types.DictType) else getattr(collection, "dtype", None)
    narrow = (isinstance(kind, types.Integer | types.Boolean) and isinstance(item, types.Float)) or (
        isinstance(kind, types.Boolean) and isinstance(item, types.Integer)
    )
    if narrow and isinstance(collection, types.List | types.DictType):
        raise TypingError(f"it stores a {item} in a collection that began with the type {kind}")


@intrinsic
def _tuple_with(typing_context: Any, items: Any, index: Any, item: Any) -> Any:
    result = types.UniTuple(typing_context.unify_types(items.dtype, types.unliteral(item)), len(items))

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        new, numbers = context.cast(builder, args[2], item, result.dtype), []
        for position, old in enumerate(cgutils.unpack_tuple(builder, args[0])):
            here = builder.icmp_signed("==", args[1], args[1].type(position))
            numbers.append(builder.select(here, new, context.cast(builder, old, items.dtype, result.dtype)))
        return context.make_tuple(builder, result, numbers)

    return result(items, types.int64, item), generate


@overload(sliced, jit_options=INLINED_WITH_LISTS, strict=False)
def _sliced(items: Any, part: Any) -> Any:
    if isinstance(items, types.BaseTuple):
        return lambda items, part: list(items)[part]
    return lambda items, part: items[part]


@overload(joined, jit_options=INLINED_WITH_LISTS, strict=False)
def _joined(left: Any, right: Any) -> Any:
    if isinstance(left, types.List) and isinstance(right, types.BaseTuple):
        return lambda left, right: left + list(right)
    if isinstance(left, types.BaseTuple) and isinstance(right, types.List):
        return lambda left, right: list(left) + right
    return lambda left, right: left + right


@overload(dot, jit_options=INLINED_WITH_LISTS, strict=False)
def _dot(left: Any, right: Any) -> Any:
    def of_vectors(left: Any, right: Any) -> Any:
        total = 0
        for one, other in zip(left, right):  # noqa: B905 (Numba has no `strict`)
            total += one * other
        if len(left) != len(right):
            raise ValueError
        return total

    if getattr(left, "ndim", 1) == getattr(right, "ndim", 1) == 1:
        return of_vectors
    return lambda left, right: np.dot(np.asarray(left) * 1.0, np.asarray(right) * 1.0)


@intrinsic
def of_one_type(typing_context: Any, items: Any) -> Any:
    """A tuple such as (1, 2.5) or (None, 1), in a form that a loop can go through. Anything else stays as it is."""
    kind = typing_context.unify_types(*items) if isinstance(items, types.Tuple) and len(items) else None
    result = types.UniTuple(kind, len(items)) if kind else items

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        context.nrt.incref(builder, items, args[0])
        return context.cast(builder, args[0], items, result)

    return result(items), generate


@cache
def replacing(fields: tuple[str, ...]) -> Any:
    """A named tuple's `_replace` for some fields, as a function of it and of a tuple of their new values."""

    @intrinsic
    def replace(typing_context: Any, record: Any, values: Any) -> Any:
        positions = [record.fields.index(field) for field in fields]
        kinds = dict(enumerate(record)) | dict(zip(positions, map(types.unliteral, values), strict=True))
        result = types.BaseTuple.from_types(list(kinds.values()), record.instance_class)

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            old, new = (cgutils.unpack_tuple(builder, each) for each in args)
            items = dict(enumerate(old)) | dict(zip(positions, new, strict=True))
            context.nrt.incref(builder, result, made := context.make_tuple(builder, result, list(items.values())))
            return made

        return result(record, values), generate

    return replace
