"""A user's rule, compiled: the loops around it, and the constants that it reads."""

import os
import re
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import NumbaWarning

from mdpkit.engine.rules.loops import Loops, loops_around
from mdpkit.engine.rules.translation import Given, Options, Role, UnsupportedError, translate

PLACE = re.compile(r'File "([^"]+)", line (\d+)')
RAISED_FROM = re.compile(r"Raised from (.+) \((\d+)\)")
LACKING = re.compile(r"No implementation of function Function\(<(?:built-in )?\w+ '?([\w.]+)")
OURS = {  # what it means if one of these does not compile
    "action_at": "its actions are not all of one type",
    **dict.fromkeys(["take", "take_all", "take_decision"], "what it gives is not made of plain numbers"),
}
NOT_THE_USERS = (os.path.dirname(numba.__file__), os.path.dirname(__file__))
HEADINGS = ("Failed in", "Internal error", "During:", "Encountered the use", "Unsupported bytecode")


class Compiled(NamedTuple):
    loops: Loops
    unchecked_loops: Loops
    constants: tuple[Any, Any]  # of the rule, and of the function that gives its actions


def compile_rule(function: Any, role: Role, n_arguments: int, actions: Any, options: Options) -> Compiled:
    """Reads the constants as they are now. Nothing is compiled until a loop is called, nor ever twice."""
    with global_compiler_lock, warnings.catch_warnings(action="ignore", category=NumbaWarning):
        rule = translate(function, role, list(map(Given, range(n_arguments))), {}, options)
        menu = translate(actions if callable(actions) else _always(actions), Role.HELPER, [Given(0)], {}, options)
        unchecked = loops_around(rule.function.unchecked, menu.function.unchecked)
        return Compiled(loops_around(rule.function, menu.function), unchecked, (rule.constants, menu.constants))


def _always(actions: Any) -> Callable[[Any], Any]:
    if isinstance(actions, range) and actions.step == 1:
        start, stop = actions.start, actions.stop
        return lambda state: range(start, stop)
    return lambda state: actions


def obstacle(error: BaseException) -> tuple[str, tuple[str, int] | None]:
    """Why compiling failed, in a few words, and the file and the line if they are known."""
    if isinstance(error, UnsupportedError):
        return error.args[0], error.args[1:]
    text = re.sub(r"\x1b\[\d*m", "", str(error))
    lines = [line.strip() for line in text.splitlines()]
    cause = next((line for line in lines if line and not line.startswith(HEADINGS)), lines[0] if lines else "")
    cause = "it uses an object that compiled code cannot hold" if "an object" in text else cause[:200].rstrip(".:")
    if lacking := LACKING.match(cause):
        cause = OURS.get(lacking[1], f"Numba has no {lacking[1]} for arguments of these types")
    named = [(os.path.abspath(file) if os.path.exists(file) else file, int(line)) for file, line in PLACE.findall(text)]
    if raised := RAISED_FROM.search(text):
        return cause.partition(". Raised from")[0], (raised[1], int(raised[2]))
    places = [place for place in named if not place[0].startswith(NOT_THE_USERS)]
    return cause, places[0] if places else None
