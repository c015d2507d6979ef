"""Picks interpreted or compiled code for each call."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

Result = TypeVar("Result")

# Loading Numba and its cached code takes about as long as interpreting this many steps of an inner loop.
WORTH_COMPILING = 3_000_000

_work_done = 0
_compiled: dict[Callable[..., Any], Callable[..., Any]] = {}


def run(kernel: Callable[..., Result], *args: Any, work: int) -> Result:
    """Call a kernel. `work` estimates the steps of its inner loop."""
    if native := compiled_if_worthwhile(kernel, args, work):
        return native(*args)
    return kernel(*map(_for_interpreter, args))


def expect(work: int) -> None:
    """Announce work to come. If it will need compiled code, no time goes on interpreting the first part."""
    global _work_done
    if _work_done + work >= WORTH_COMPILING:
        _work_done += work


def compiled_if_worthwhile(
    kernel: Callable[..., Result], args: tuple[Any, ...], work: int
) -> Callable[..., Result] | None:
    """The compiled kernel, once the work done in this process would have paid for loading it."""
    global _work_done
    if _holds_objects(args):
        return None
    _work_done += work
    if _work_done < WORTH_COMPILING:
        return None
    if kernel not in _compiled:
        from mdpkit.engine.compiler import compile_kernel

        _compiled[kernel] = compile_kernel(kernel)
    return cast(Callable[..., Result], _compiled[kernel])


def _holds_objects(args: tuple[Any, ...]) -> bool:
    for arg in args:
        if arg.dtype.hasobject if type(arg) is np.ndarray else isinstance(arg, tuple) and _holds_objects(arg):
            return True
    return False


def _for_interpreter(arg: Any) -> Any:
    """Memory views share an array's storage but give Python's own numbers, which are faster and do not overflow."""
    if isinstance(arg, np.ndarray):
        return arg if arg.dtype.hasobject else arg.data
    if isinstance(arg, tuple):
        return getattr(type(arg), "_make", tuple)(map(_for_interpreter, arg))
    return arg
