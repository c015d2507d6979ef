"""Rewrites a user's function, in Numba's intermediate form, so that one compilation serves all its parameters.

Numba would freeze the globals and closure cells that a function reads. Here they become one more argument, the
constants, and so do attributes such as `self.price`. The functions that it calls are rewritten in the same way. And
where it yields an outcome it calls a sink instead, which makes it a plain loop.
"""

import functools
import inspect
import sysconfig
from collections import Counter
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum
from itertools import count
from types import FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np
from numba.core import ir
from numba.core.dispatcher import Dispatcher

from mdpkit.engine.rules import sequences, sinks
from mdpkit.engine.rules.constants import NotDataError, snapshot, word
from mdpkit.engine.rules.frontend import blocks_of
from mdpkit.engine.rules.idioms import names_read
from mdpkit.engine.rules.pipeline import compile_blocks
from mdpkit.engine.rules.substitutes import SUBSTITUTES

KNOWN_TO_NUMBA = ("builtins", "math", "cmath", "numpy", "operator", "_operator", "numba", "heapq", "_heapq")
OPAQUE = ModuleType("an object")  # stands for what compiled code cannot hold, so that any use of it fails to compile
CHANGING_METHODS = {"append", "clear", "extend", "insert", "pop", "popitem", "remove", "setdefault", "sort", "update"}
CHANGES = "it changes a collection from outside, which threads would share"
DEEPEST = 12  # calls within calls

_compiled: dict[Hashable, Any] = {}


class Role(Enum):
    HELPER = "returns or yields as it is written"
    OUTCOMES = "yields outcomes, or returns a list of them"
    DECISION = "returns (position, reward) or None"


class UnsupportedError(Exception):
    """Holds a cause, a file and a line."""


class Program(NamedTuple):
    """Call `function(constants, arguments)`. Unless it is a helper, the arguments begin with a tally and a sink."""

    function: Any
    constants: tuple[Any, ...]


class Given(NamedTuple):
    """An argument that is known only when the function runs."""

    position: int


@dataclass(frozen=True)
class Options:
    literal: bool = False  # whether whole numbers are compiled in, as the bounds of a tuple's slice must be
    depth: int = 0


def translate(
    function: Any, role: Role, arguments: list[Any], keywords: Mapping[str, Any], options: Options
) -> Program:
    """The function, for a call with these arguments: each is `Given`, or else is an object that is known now."""
    plain, arguments, keywords = _unwrapped(function, arguments, keywords)
    bound = inspect.signature(plain, follow_wrapped=False).bind(*arguments, **keywords)
    bound.apply_defaults()
    if plain.__code__.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS):
        raise UnsupportedError("it takes *args or **kwargs", plain.__code__.co_filename, plain.__code__.co_firstlineno)
    return _Translation(plain, role, bound.arguments, options).program()


def _unwrapped(function: Any, arguments: list[Any], keywords: Mapping[str, Any]) -> tuple[Any, list[Any], Any]:
    """The plain function behind a callable, and all that it is called with."""
    if isinstance(function, FunctionType):
        return function, arguments, keywords
    if isinstance(function, functools.partial):
        return _unwrapped(function.func, [*function.args, *arguments], {**function.keywords, **keywords})
    if isinstance(function, MethodType):
        return _unwrapped(function.__func__, [function.__self__, *arguments], keywords)
    if isinstance(function, Dispatcher) or hasattr(function, "cache_info"):
        return _unwrapped(function.__wrapped__, arguments, keywords)
    if isinstance(method := type(function).__call__, FunctionType):
        return method, [function, *arguments], keywords
    raise TypeError(f"{getattr(function, '__name__', type(function).__name__)} is not written in Python")


class _Translation:
    def __init__(self, function: Any, role: Role, bound: Mapping[str, Any], options: Options) -> None:
        self.function, self.role, self.bound, self.options = function, role, bound, options
        self.labelled, self.is_generator = blocks_of(function)
        self.blocks = list(self.labelled.values())
        self.scope, self.loc = self.blocks[0].scope, self.blocks[0].loc
        self.numbers = count()  # of new variables; the same names serve every translation of this code
        self.known: dict[str, Any] = {}  # the variables that always hold one object from outside
        self.constants: list[Any] = []
        self.choices: list[Hashable] = []  # with the bytecode, these decide what is compiled
        self.body: list[Any] = []  # of the block that is being rewritten
        names = "constants", "arguments", "tally", "sink"
        self.own = {name: self.scope.get_or_define(f"$mdpkit_{name}", self.loc) for name in names}

    def program(self) -> Program:
        outside = self._find_outside()
        for block in self.blocks:
            self._rewrite(block, lambda statement: None if id(statement) in outside else self._rewrite_use(statement))
        used = self._used(outside)
        for block in self.blocks:
            self._rewrite(block, lambda statement: self._rewrite_source(statement, outside, used))
        self._take_arguments()
        key = self.function.__code__, self.role, tuple(self.choices)
        if key not in _compiled:
            is_generator = self.is_generator and self.role is Role.HELPER
            name = self.function.__name__.strip("<>")
            _compiled[key] = compile_blocks(self.labelled, is_generator, name)
        return Program(_compiled[key], tuple(self.constants))

    def _rewrite(self, block: Any, change: Any) -> None:
        """`change` may alter a statement, and put others before it."""
        self.body, self.block = [], block
        for statement in block.body:
            self.loc = statement.loc
            change(statement)
            self.body.append(statement)
        block.body = self.body

    def _find_outside(self) -> dict[int, Any]:
        """The object that each statement reads, for those that read one from outside the function."""
        statements = [statement for block in self.blocks for statement in block.find_insts(ir.Assign)]
        assigned, outside = Counter(statement.target.name for statement in statements), {}
        for statement in statements:
            with suppress(LookupError, AttributeError):
                outside[id(statement)] = self._value_of(statement.value)
                if assigned[statement.target.name] == 1:
                    self.known[statement.target.name] = outside[id(statement)]
        return outside

    def _value_of(self, source: Any) -> Any:
        """Raises a LookupError if it is not known before the function runs."""
        match source:
            case ir.Global() | ir.FreeVar():
                return source.value
            case ir.Const() if _holds_text(source.value) or isinstance(source.value, frozenset):
                return source.value
            case ir.Arg() if not isinstance(self.bound[source.name], Given):
                return self.bound[source.name]
            case ir.Var():
                return self.known[source.name]
            case ir.Expr(op="getattr") if not _has_compiled_methods(owner := self.known[source.value.name]):
                return getattr(owner, source.attr)
            case ir.Expr(op="getitem") if isinstance(owner := self.known[source.value.name], Mapping):
                if isinstance(key := self.known[source.index.name], str):
                    return owner[key]
        raise LookupError

    def _used(self, outside: dict[int, Any]) -> set[str]:
        """The variables that the rewritten code still reads."""
        statements = (each for block in self.blocks for each in block.body if id(each) not in outside)
        return set().union(*map(names_read, statements))

    def _rewrite_use(self, statement: Any) -> None:
        """Calls of helpers, and the handing over of outcomes."""
        value, tally = getattr(statement, "value", None), self.own["tally"]
        if isinstance(statement, ir.SetItem | ir.DelItem) and statement.target.name in self.known:
            self._refuse(CHANGES)
        elif isinstance(statement, ir.Return) and self.role is not Role.HELPER:
            finish = sinks.take_decision if self.role is Role.DECISION else sinks.take_all
            result = self._call(finish, tally, self.own["sink"], self._returned(statement))
            statement.value = self._new(ir.Expr.cast(self._new(result), self.loc))
        elif not isinstance(statement, ir.Assign):
            return
        elif isinstance(value, ir.Yield) and self.role is not Role.HELPER:
            self.body.append(ir.Assign(self._call(sinks.take, tally, self.own["sink"], value.value), tally, self.loc))
            statement.value = ir.Const(None, self.loc)
        elif isinstance(value, ir.Expr) and value.op == "getattr" and value.attr in CHANGING_METHODS:
            if value.value.name in self.known:
                self._refuse(CHANGES)
        elif isinstance(value, ir.Expr) and value.op == "make_function":
            self._refuse("it defines a function or a generator that cannot be inlined")
        elif isinstance(value, ir.Expr) and value.op == "call" and value.func.name in self.known:
            callee = self.known[value.func.name]
            callee = SUBSTITUTES.get(callee, callee) if isinstance(callee, Hashable) else callee
            if not _is_known_to_numba(callee):
                self._call_helper(statement, callee)

    def _returned(self, statement: Any) -> Any:
        """The variable that a return statement gives, before Numba casts it to the function's type."""
        cast = self.block.find_variable_assignment(statement.value.name)
        cast.value = cast.value.value
        return statement.value

    def _call_helper(self, statement: Any, callee: Any) -> None:
        call, passed = statement.value, []

        def argument(variable: Any) -> Any:
            if variable.name in self.known and not _is_data(self.known[variable.name]):
                return self.known[variable.name]
            passed.append(variable)
            return Given(len(passed) - 1)

        arguments, keywords = list(map(argument, call.args)), {name: argument(each) for name, each in call.kws}
        hands_on = self.role is Role.OUTCOMES and self._is_returned(statement.target)
        try:
            if call.vararg:  # it fills the parameters that have no default
                unfilled = list(inspect.signature(callee).parameters.values())[len(arguments) :]
                needed = sum(each.default is each.empty and each.name not in keywords for each in unfilled)
                arguments += [argument(self._item(call.vararg, position)) for position in range(needed)]
            self._check_helper(_unwrapped(callee, [], {})[0])
            deeper = replace(self.options, depth=self.options.depth + 1)
            helper = translate(callee, self.role if hands_on else Role.HELPER, arguments, keywords, deeper)
        except (TypeError, ValueError) as error:
            self._refuse(str(error))
        self.choices.append(helper.function)
        passed = [self.own["tally"], self.own["sink"], *passed] if hands_on else passed
        packed = self._new(ir.Expr.build_tuple(passed, self.loc))
        statement.value = self._call(helper.function, self._new(self._constant(helper.constants)), packed)

    def _check_helper(self, helper: Any) -> None:
        if self.options.depth > DEEPEST:
            self._refuse("it calls itself")
        libraries = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib"))
        package = (helper.__module__ or "").partition(".")[0]
        own = package in ("mdpkit", (self.function.__module__ or "").partition(".")[0])
        if helper.__code__.co_filename.startswith(libraries) and not own:
            self._refuse(f"it calls {package}'s {helper.__name__}, whose results could be put in an array beforehand")

    def _is_returned(self, variable: Any) -> bool:
        if not isinstance(end := self.block.terminator, ir.Return):
            return False
        return bool(self.block.find_variable_assignment(end.value.name).value.value.name == variable.name)

    def _rewrite_source(self, statement: Any, outside: dict[int, Any], used: set[str]) -> None:
        """Whatever comes from outside now comes from the constants or the arguments."""
        if id(statement) in outside:
            wanted = statement.target.name in used
            statement.value = self._source(outside[id(statement)]) if wanted else ir.Const(None, self.loc)
        elif isinstance(statement, ir.Assign) and isinstance(statement.value, ir.Arg):
            position = self.bound[statement.value.name].position + (0 if self.role is Role.HELPER else 2)
            self.choices.append((statement.value.name, position))
            statement.value = self._item(self.own["arguments"], position)

    def _source(self, value: Any) -> Any:
        if isinstance(value, str) or (self.options.literal and type(value) is int):
            self.choices.append((len(self.choices), value))
            return ir.Const(word(value) if isinstance(value, str) else value, self.loc)
        with suppress(NotDataError):
            constant = self._constant(snapshot(value))
            self.choices.append("constant")
            return constant
        fixed = value if _is_known_to_numba(value) else OPAQUE
        self.choices.append(fixed)
        return ir.Global(getattr(fixed, "__name__", "function"), fixed, self.loc)

    def _take_arguments(self) -> None:
        self.body, self.loc = [], self.blocks[0].loc
        for position, name in enumerate(("constants", "arguments")):
            self.body.append(ir.Assign(ir.Arg(name, position, self.loc), self.own[name], self.loc))
        for position, name in enumerate(() if self.role is Role.HELPER else ("tally", "sink")):
            self.body.append(ir.Assign(self._item(self.own["arguments"], position), self.own[name], self.loc))
        self.blocks[0].body[:0] = self.body

    def _constant(self, value: Any) -> Any:
        self.constants.append(value)
        return self._item(self.own["constants"], len(self.constants) - 1)

    def _item(self, items: Any, position: int) -> Any:
        index = self._new(ir.Const(position, self.loc))
        return self._new(ir.Expr.static_getitem(items, position, index, self.loc))

    def _call(self, function: Any, *arguments: Any) -> Any:
        callee = self._new(ir.Global(function.__name__, function, self.loc))
        return ir.Expr.call(callee, list(arguments), (), self.loc)

    def _new(self, value: Any) -> Any:
        variable = self.scope.get_or_define(f"$mdpkit_{next(self.numbers)}", self.loc)
        self.body.append(ir.Assign(value, variable, self.loc))
        return variable

    def _refuse(self, cause: str) -> None:
        raise UnsupportedError(cause, self.loc.filename, self.loc.line)


def _holds_text(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, tuple) and any(map(_holds_text, value)))


def _has_compiled_methods(value: Any) -> bool:
    return type(value) in (int, float, str, tuple, list, dict, set, frozenset) or isinstance(value, np.ndarray)


def _is_data(value: Any) -> bool:
    """Whether to pass it on as it is. A dictionary or a record is better taken apart where it is used."""
    try:
        return not isinstance(value, Mapping) and not hasattr(snapshot(value), "_fields")
    except NotDataError:
        return False


def _is_known_to_numba(value: Any) -> bool:
    if isinstance(value, np.ufunc) or (isinstance(value, type) and issubclass(value, BaseException | tuple)):
        return True
    module = getattr(value, "__module__", None) or ""
    if isinstance(value, Dispatcher) or "random" in module:  # the first is rewritten as any helper, the second refused
        return False
    return callable(value) and (module.partition(".")[0] in KNOWN_TO_NUMBA or module == sequences.__name__)
