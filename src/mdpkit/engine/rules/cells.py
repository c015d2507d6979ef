"""Compiled forms of the smallest steps: from a state to its cell in a grid, and back."""

# mypy: disable-error-code="attr-defined, untyped-decorator"

import math
from typing import Any

import numba
from llvmlite import ir as llvm
from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.cpython.unsafe.tuple import tuple_setitem
from numba.extending import intrinsic, overload, register_jitable

from mdpkit.engine.intrinsics import INLINED
from mdpkit.engine.rules.sequences import INLINED_WITH_LISTS, of_one_type

WHOLE = llvm.IntType(64)


def cell_of(grid: Any, state: Any, checked: bool) -> Any:
    """The cell of a state, or -1 if it is `checked` and is off the axes."""


def action_at(actions: Any, slot: int) -> Any:
    """`actions[slot]`, also of a range."""


def origin_of(actions: Any) -> Any:
    """Where a range of actions begins, so that the slots of two states can be compared."""


def _axes(builder: Any, kind: Any, grid: Any) -> list[tuple[Any, ...]]:
    """The first number, the size, the stride and the step of each axis. `None` in a grid is a 1 that is compiled in."""

    def number(field: int, axis: int) -> Any:
        return WHOLE(1) if kind[field][axis] == types.none else builder.extract_value(grid, [field, axis])

    return [tuple(number(field, axis) for field in range(4)) for axis in range(len(kind[0]))]


@intrinsic
def _cell_of_tuple(typing_context: Any, grid: Any, state: Any, checked: Any) -> Any:
    kinds = [kind.type if isinstance(kind, types.Optional) else kind for kind in state]  # a None raises as it is cast
    if len(state) != len(grid[0]) or not all(isinstance(kind, types.Number | types.Boolean) for kind in kinds):
        raise TypingError(f"a next state must be {len(grid[0])} whole numbers")

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        cell, inside = WHOLE(0), cgutils.true_bit
        for axis, (first, size, stride, step) in enumerate(_axes(builder, grid, args[0])):
            kind = kinds[axis]
            given = context.cast(builder, builder.extract_value(args[1], axis), state[axis], kind)
            number = context.cast(builder, given, kind, types.int64)
            if isinstance(kind, types.Float):
                number = builder.select(builder.fcmp_ordered("==", given, given), number, WHOLE(0))
                inside = builder.and_(inside, builder.fcmp_ordered("==", builder.sitofp(number, given.type), given))
            distance = builder.sub(number, first)
            place = builder.sdiv(distance, step)
            inside = builder.and_(inside, builder.icmp_signed("==", builder.mul(place, step), distance))
            inside = builder.and_(inside, builder.icmp_unsigned("<", place, size))
            cell = builder.add(cell, builder.mul(place, stride))
        return builder.select(builder.or_(inside, builder.not_(args[2])), cell, WHOLE(-1))

    return types.int64(grid, state, types.boolean), generate


@overload(cell_of, jit_options=INLINED_WITH_LISTS, strict=False)
def _cell_of(grid: Any, state: Any, checked: Any) -> Any:
    if isinstance(state, types.BaseTuple):
        return lambda grid, state, checked: _cell_of_tuple(grid, state, checked)
    if isinstance(state, types.Number):
        return lambda grid, state, checked: _cell_of_tuple(grid, (state,), checked)

    def of_list(grid: Any, state: Any, checked: bool) -> Any:
        numbers = grid.firsts
        if len(state) != len(numbers):
            return -1
        for axis in range(len(numbers)):
            if state[axis] != int(state[axis]):
                return -1
            numbers = tuple_setitem(numbers, axis, int(state[axis]))
        return _cell_of_tuple(grid, numbers, checked)

    return of_list


@intrinsic
def state_of(typing_context: Any, grid: Any, cell: Any) -> Any:
    """The state in a cell."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        short, numbers = llvm.IntType(32), []  # a division is several times quicker in 32 bits
        cell = builder.trunc(context.cast(builder, args[1], signature.args[1], types.int64), short)
        for first, size, stride, step in _axes(builder, grid, args[0]):
            place = builder.urem(builder.udiv(cell, builder.trunc(stride, short)), builder.trunc(size, short))
            numbers.append(builder.add(first, builder.mul(builder.zext(place, WHOLE), step)))
        return context.make_tuple(builder, grid[0], numbers)

    return grid[0](grid, cell), generate


@register_jitable(**INLINED)
def state_near(grid: Any, cell: int, line: tuple[int, Any]) -> tuple[Any, tuple[int, Any]]:
    """The state in a cell, and the first cell and state of its line. In the given line it needs no division."""
    first_cell, first_state = line
    if not 0 <= cell - first_cell < grid.line:
        first_cell = cell - numba.int64(numba.uint32(cell) % numba.uint32(grid.line))
        first_state = state_of(grid, first_cell)
    return _moved(grid, first_state, cell - first_cell), (first_cell, first_state)


@intrinsic
def _moved(typing_context: Any, grid: Any, state: Any, cells: Any) -> Any:
    """The state that lies some cells further along its line."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        strides, numbers = list(grid[2]), []
        fastest = WHOLE(strides.index(types.none)) if types.none in strides else builder.extract_value(args[0], 5)
        for axis, (*_, step) in enumerate(_axes(builder, grid, args[0])):
            moves = builder.select(builder.icmp_signed("==", fastest, WHOLE(axis)), args[2], WHOLE(0))
            numbers.append(builder.add(builder.extract_value(args[1], axis), builder.mul(moves, step)))
        return context.make_tuple(builder, state, numbers)

    return state(grid, state, types.int64), generate


@overload(action_at, jit_options=INLINED_WITH_LISTS, strict=False)
def _action_at(actions: Any, slot: Any) -> Any:
    if isinstance(actions, types.RangeType):
        return lambda actions, slot: actions.start + slot * actions.step
    if isinstance(actions, types.Array):
        return lambda actions, slot: actions[numba.uint64(slot)]
    return lambda actions, slot: of_one_type(actions)[slot]


@overload(origin_of, jit_options=INLINED_WITH_LISTS, strict=False)
def _origin_of(actions: Any) -> Any:
    if isinstance(actions, types.RangeType):
        return lambda actions: actions.start // actions.step
    return lambda actions: 0


@intrinsic
def numbers_of(typing_context: Any, action: Any) -> Any:
    """An action as a tuple of floats, with NaN for what is not a number."""
    kinds = list(action) if isinstance(action, types.BaseTuple) else [action]
    result = types.UniTuple(types.float64, len(kinds))

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        items = cgutils.unpack_tuple(builder, args[0]) if isinstance(action, types.BaseTuple) else args
        numbers = [
            context.cast(builder, item, kind, types.float64)
            if isinstance(kind, types.Number | types.Boolean)
            else llvm.DoubleType()(math.nan)
            for item, kind in zip(items, kinds, strict=True)
        ]
        return context.make_tuple(builder, result, numbers)

    return result(action), generate


@intrinsic
def borrowed(typing_context: Any, things: Any) -> Any:
    """The same tuple, with collections whose references are not counted: threads would fight over the counts."""

    def strip(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if isinstance(kind, types.Array | types.DictType | types.ListType):
            holder = cgutils.create_struct_proxy(kind)(context, builder, value)
            holder.meminfo = holder.meminfo.type(None)
            return holder._getvalue()
        if not isinstance(kind, types.BaseTuple):
            context.nrt.incref(builder, kind, value)
            return value
        for position, item in enumerate(kind):
            stripped = strip(context, builder, item, builder.extract_value(value, position))
            value = builder.insert_value(value, stripped, position)
        return value

    return things(things), lambda context, builder, signature, args: strip(context, builder, things, args[0])
