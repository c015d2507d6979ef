"""A function in Numba's intermediate form. Its bytecode is read once, since that takes as long as a small solve."""

from copy import copy
from types import CodeType
from typing import Any, NamedTuple

from numba.core import compiler, ir, ir_utils

from mdpkit.engine.rules.idioms import rewrite_idioms
from mdpkit.engine.rules.sugar import without_sugar

_MISSING = object()


class _Reading(NamedTuple):
    code: Any
    order: list[int]  # of its blocks, each after those that lead to it
    named: set[int]  # the ids of the statements that read a global or a closure cell of the user's


_readings: dict[tuple[CodeType, str], _Reading] = {}


def blocks_of(function: Any) -> tuple[dict[int, Any], bool]:
    """Blocks whose statements may be changed, with today's globals and cells; and whether it is a generator."""
    key = function.__code__, function.__code__.co_filename
    if key not in _readings:
        code = compiler.run_frontend(without_sugar(function), inline_closures=True)
        rewrite_idioms(code.blocks)
        statements = (each for block in code.blocks.values() for each in block.find_insts(ir.Assign))
        sources = (each for each in statements if isinstance(each.value, ir.Global | ir.FreeVar))
        named = {id(each) for each in sources if _is_the_users(function, each.value)}
        _readings[key] = _Reading(code, ir_utils.find_topo_order(code.blocks), named)
    code, order, named = _readings[key]
    blocks = {label: copy(code.blocks[label]) for label in order}
    for block in blocks.values():
        block.body = [_renewed(function, each) if id(each) in named else copy(each) for each in block.body]
    return blocks, code.is_generator


def _is_the_users(function: Any, source: Any) -> bool:
    """Numba adds globals of its own."""
    return source.value is _value(function, source) or source.value is ir.UNDEFINED


def _renewed(function: Any, statement: Any) -> Any:
    source = copy(statement.value)
    if (value := _value(function, source)) is _MISSING:
        raise NameError(f"{source.name} is not defined")
    source.value = value
    return ir.Assign(source, statement.target, statement.loc)


def _value(function: Any, source: Any) -> Any:
    if isinstance(source, ir.Global):
        return function.__globals__.get(source.name, function.__builtins__.get(source.name, _MISSING))
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    return cells[source.name].cell_contents if source.name in cells else _MISSING
