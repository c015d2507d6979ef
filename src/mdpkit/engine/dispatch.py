"""Picks interpreted or compiled code for each call."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from time import perf_counter
from typing import Any, TypeVar, cast

import numpy as np

Result = TypeVar("Result")

# Loading Numba and its cached code takes about as long as interpreting this many steps of an inner loop.
WORTH_COMPILING = 3_000_000
STEPS_PER_SECOND = 4_000_000  # of the interpreter

_work_done = 0


def run(kernel: Callable[..., Result], *args: Any, work: int) -> Result:
    """Call a kernel. `work` estimates the steps of its inner loop."""
    global _work_done
    if native := compiled_if_worthwhile(kernel, args, work):
        return native(*args)
    began = perf_counter()
    result = kernel(*map(_for_interpreter, args))
    if not _holds_objects(args):  # the clock corrects an estimate that was too low
        _work_done += max(0, int((perf_counter() - began) * STEPS_PER_SECOND) - work)
    return result


def expect(work: int) -> None:
    """Announce work to come. If it will need compiled code, no time goes on interpreting the first part."""
    global _work_done
    if _work_done + work >= WORTH_COMPILING:
        _work_done += work


@contextmanager
def small_job() -> Iterator[None]:
    """One of many jobs that are mostly Python. Their work does not add up, since compiled code would not repay it."""
    global _work_done
    before = _work_done
    yield
    if _work_done < WORTH_COMPILING:
        _work_done = before


def compiled_if_worthwhile(
    kernel: Callable[..., Result], args: tuple[Any, ...], work: int
) -> Callable[..., Result] | None:
    """The compiled kernel, once the work done in this process would have paid for loading it."""
    global _work_done
    if _holds_objects(args):
        return None
    _work_done += work
    return cast(Callable[..., Result] | None, _compiled(kernel)) if _work_done >= WORTH_COMPILING else None


@cache
def _compiled(kernel: Callable[..., Any]) -> Callable[..., Any] | None:
    """Nothing where Numba is missing, as in a browser."""
    try:
        from mdpkit.engine.compiler import compile_kernel
    except ImportError:
        return None
    return compile_kernel(kernel)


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
