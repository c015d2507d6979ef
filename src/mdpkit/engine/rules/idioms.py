"""Rewrites everyday Python that Numba lacks or runs slowly, in its intermediate form.

To make a list takes far longer than to add up an outcome, so the most usual short-lived lists are not made at all.
"""

import itertools
import math
import operator
from collections import defaultdict
from collections.abc import Hashable, Iterator
from types import ModuleType
from typing import Any

import numpy as np
from numba.core import ir

from mdpkit.engine.rules import sequences, substitutes

FOLDS = {sum: (0, operator.add), math.prod: (1, operator.mul)}  # the start, and the step
READERS = (tuple, sum, len, min, max, sorted)  # they neither change nor keep what they are given
LOOPING = (sum, sorted, zip, enumerate, itertools.product)
LOOKING = ("get", "items", "keys", "values")  # the methods that only read a dictionary
FORMS: dict[tuple[Any, ...], Any] = {  # by a function, the number of its plain arguments, and its keywords
    (itertools.product, 2): substitutes.pairs,
    (itertools.product, 3): substitutes.triples,
    (itertools.product, 1, "repeat"): substitutes.repetitions,
    (math.log, 2): substitutes.log_to_base,
    (max, 1, "default"): substitutes.max_or_default,
    (min, 1, "default"): substitutes.min_or_default,
    (np.dot, 2): sequences.dot,
}


def rewrite_idioms(blocks: dict[int, Any]) -> None:
    for block in blocks.values():
        if isinstance(end := block.terminator, ir.Raise):  # Python will run the state again, and word the message
            block.body = [ir.StaticRaise(ValueError, (), end.loc)]
    for rewrite in REWRITES:
        code = _Code(blocks)
        rewrite(code)
        for block in blocks.values():
            block.body = [new for old in block.body for new in code.replaced.get(id(old), [old])]


class _Code:
    """A function's statements, with what sets and what reads each variable."""

    _numbers = itertools.count()

    def __init__(self, blocks: dict[int, Any]) -> None:
        self.statements = [statement for block in blocks.values() for statement in block.body]
        self.scope = blocks[min(blocks)].scope
        self.replaced: dict[int, list[Any]] = {}  # by the id of a statement, those that take its place
        self.sources: dict[str, list[Any]] = defaultdict(list)
        self.uses: dict[str, list[Any]] = defaultdict(list)
        for statement in self.statements:
            if isinstance(statement, ir.Assign):
                self.sources[statement.target.name].append(statement)
            for name in names_read(statement):
                self.uses[name].append(statement)

    def expressions(self, op: str) -> Iterator[Any]:
        return (statement for statement in self.statements if _op(statement) == op)

    def source(self, variable: Any) -> Any:
        """The statement that sets a variable, if only one does."""
        return sources[0] if len(sources := self.sources[variable.name]) == 1 else None

    def callee(self, statement: Any) -> Any:
        """The function from outside that a statement calls, if any."""
        return self.outside(statement.value.func) if _op(statement) == "call" else None

    def outside(self, variable: Any) -> Any:
        """The global, the closure cell or the attribute of a module that a variable holds, if any."""
        source = self.source(variable)
        if _op(source) == "getattr" and isinstance(module := self.outside(source.value.value), ModuleType):
            return getattr(module, source.value.attr, None)
        return source.value.value if source and isinstance(source.value, ir.Global | ir.FreeVar) else None

    def assign(self, statement: Any, target: Any, value: Any) -> Any:
        """Add an assignment to those that take the place of a statement. With no target, it sets a new variable."""
        target = target or self.scope.get_or_define(f"$idiom_{next(self._numbers)}", statement.loc)
        self.replaced.setdefault(id(statement), []).append(ir.Assign(value, target, statement.loc))
        return target

    def call(self, statement: Any, target: Any, function: Any, *arguments: Any) -> Any:
        callee = self.assign(statement, None, ir.Global(function.__name__, function, statement.loc))
        return self.assign(statement, target, ir.Expr.call(callee, list(arguments), (), statement.loc))


def names_read(statement: Any) -> set[str]:
    read = statement.value if isinstance(statement, ir.Assign) else statement
    if isinstance(read, ir.Var):
        return {read.name}
    return {variable.name for variable in read.list_vars()} if isinstance(read, ir.Inst) else set()


def _op(statement: Any) -> str | None:
    return statement.value.op if isinstance(statement, ir.Assign) and isinstance(statement.value, ir.Expr) else None


def _is_copy(statement: Any) -> bool:
    return isinstance(statement, ir.Assign) and isinstance(statement.value, ir.Var)


def _fold_lists(code: _Code) -> None:
    """A list that is only filled and then summed, as in `sum(... for ...)`, becomes a running total."""
    for made in code.expressions("build_list"):
        names = [made.target.name]
        for name in names:  # the list grows meanwhile
            names += {use.target.name for use in code.uses[name] if _is_copy(use)} - set(names)
        sources = [source for name in names for source in code.sources[name] if source is not made]
        uses = [use for name in names for use in code.uses[name] if not _is_copy(use)]
        appends = [use for use in uses if _op(use) == "getattr" and use.value.attr == "append"]
        calls = [call for append in appends for call in code.uses[append.target.name]]
        last, *others = [use for use in uses if not any(use is append for append in appends)] or [None]
        fold = next((fold for function, fold in FOLDS.items() if code.callee(last) is function), None)
        if not fold or others or made.value.items or len(last.value.args) != 1 or last.value.kws:
            continue
        if not all(_is_copy(source) and source.value.name in names for source in sources):
            continue
        if not all(_op(call) == "call" and len(call.value.args) == 1 for call in calls):
            continue
        total = code.assign(made, None, ir.Const(fold[0], made.loc))
        for call in calls:
            code.assign(call, total, ir.Expr.binop(fold[1], total, call.value.args[0], call.loc))
        for statement in (made, *appends, *calls):
            code.assign(statement, statement.target, ir.Const(None, statement.loc))
        code.assign(last, last.target, total)


def _copy_tuples(code: _Code) -> None:
    """After `after = list(state)`, a variable whose items are only read and set, one at a time, can hold a tuple."""

    def is_plain(use: Any, name: str) -> bool:
        if isinstance(use, ir.SetItem):
            return use.value.name != name and code.callee(code.source(use.index)) is not slice
        if _op(use) == "getitem":
            return code.callee(code.source(use.value.index)) is not slice
        return any(code.callee(use) is reader for reader in READERS) and len(use.value.args) == 1

    for name, sources in list(code.sources.items()):
        copies = [source for source in sources if code.callee(source) is list and len(source.value.args) == 1]
        uses = [use for use in code.uses[name] if not any(use is copy for copy in copies)]
        is_own = len(copies) == sum(not isinstance(source.value, ir.Arg) for source in sources)
        if copies and is_own and all(is_plain(use, name) for use in uses):
            for copy in copies:
                code.call(copy, copy.target, sequences.copied, *copy.value.args)
            for use in (use for use in uses if isinstance(use, ir.SetItem)):
                code.call(use, use.target, sequences.with_item, use.target, use.index, use.value)


def _freeze_lists(code: _Code) -> None:
    """A list stands for `tuple(items)`, so it must be a copy if the items may change later."""
    for call in code.statements:
        if code.callee(call) is tuple and call.value.args:
            uses = code.uses[call.value.args[0].name]
            if any(isinstance(use, ir.SetItem) or _op(use) in ("getattr", "inplace_binop") for use in uses):
                call.value.args = [code.call(call, None, sequences.copied, call.value.args[0])]
                code.assign(call, call.target, call.value)


def _slice_tuples(code: _Code) -> None:
    """`state[:k] + (new,) + state[k + 1:]` and `tuple(...) + (new,)`, whose lengths are known only as they run."""

    def is_fixed(bound: Any) -> bool:
        source = code.source(bound)
        if _op(source) == "getattr" or _is_copy(source):
            return is_fixed(source.value if _is_copy(source) else source.value.value)
        return bool(source) and isinstance(source.value, ir.Const | ir.Global | ir.FreeVar)

    lists = [statement.target.name for statement in code.statements if code.callee(statement) is tuple]
    for statement in code.expressions("getitem"):
        part = code.source(statement.value.index)
        if code.callee(part) is slice and not all(map(is_fixed, part.value.args)):
            code.call(statement, statement.target, sequences.sliced, statement.value.value, statement.value.index)
            lists.append(statement.target.name)
    for name in lists:  # the list grows meanwhile
        for use in (use for use in code.uses[name] if id(use) not in code.replaced):
            if _op(use) == "binop" and use.value.fn is operator.add:
                code.call(use, use.target, sequences.joined, use.value.lhs, use.value.rhs)
            if (id(use) in code.replaced or _is_copy(use)) and use.target.name not in lists:
                lists.append(use.target.name)


def _replace_fields(code: _Code) -> None:
    """A named tuple's `_replace`."""
    for call in code.expressions("call"):
        method = code.source(call.value.func)
        if _op(method) == "getattr" and method.value.attr == "_replace" and call.value.kws:
            code.assign(method, method.target, method.value.value)
            fields, values = zip(*call.value.kws, strict=True)
            new = code.assign(call, None, ir.Expr.build_tuple(list(values), call.loc))
            code.call(call, call.target, sequences.replacing(fields), method.target, new)


def _other_forms(code: _Code) -> None:
    """Calls in forms that Numba lacks."""
    for statement in code.expressions("call"):
        call, callee, keywords = statement.value, code.callee(statement), dict(statement.value.kws)
        arguments = [*call.args, *keywords.values()]
        if callee is zip or callee is enumerate:
            call.args, call.kws = call.args if callee is zip else arguments, ()
        elif callee is itertools.product and call.vararg and not arguments:
            code.call(statement, statement.target, substitutes.combinations, call.vararg)
        elif isinstance(callee, Hashable) and (form := FORMS.get((callee, len(call.args), *keywords))):
            code.call(statement, statement.target, form, *arguments)
    for statement in code.expressions("binop"):
        if statement.value.fn is operator.matmul:
            code.call(statement, statement.target, sequences.dot, statement.value.lhs, statement.value.rhs)


def _mixed_tuples(code: _Code) -> None:
    """A loop over a tuple such as (1, 2.5), or an index that varies, needs items of one type."""

    def alike(use: Any, items: Any) -> Any:
        may_be_mixed = _op(code.source(items)) in ("build_tuple", "getattr") or type(code.outside(items)) is tuple
        return code.call(use, None, sequences.of_one_type, items) if may_be_mixed else items

    def is_fixed(index: Any) -> bool:
        return bool(index) and (isinstance(index.value, ir.Const) or code.callee(index) is slice)

    for use in code.statements:
        if _op(use) == "getiter" or (_op(use) == "getitem" and not is_fixed(code.source(use.value.index))):
            use.value.value = alike(use, use.value.value)
        elif any(code.callee(use) is function for function in LOOPING):
            use.value.args = [alike(use, each) for each in use.value.args]
        if id(use) in code.replaced:
            code.assign(use, use.target, use.value)


def _fixed_tables(code: _Code) -> None:
    """A dictionary of constants that is only read is made once, as if it stood outside the function."""
    for made in code.expressions("build_map"):
        sources = [code.source(variable) for pair in made.value.items for variable in pair]
        uses = code.uses[made.target.name]
        is_read = all(_op(use) == "getitem" or (_op(use) == "getattr" and use.value.attr in LOOKING) for use in uses)
        if is_read and sources and all(source and isinstance(source.value, ir.Const) for source in sources):
            constants = [source.value.value for source in sources]
            table = dict(zip(constants[::2], constants[1::2], strict=True))
            code.assign(made, made.target, ir.Global("a dictionary", table, made.loc))


REWRITES = (
    _fold_lists,
    _copy_tuples,
    _freeze_lists,
    _slice_tuples,
    _replace_fields,
    _mixed_tuples,
    _other_forms,
    _fixed_tables,
)
