"""Compiles kernels with Numba, and caches the machine code on disk."""

import hashlib
import inspect
import logging
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, cast

import numba
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.core.typing.templates import infer_getattr, make_overload_method_template
from numba.extending import models, overload, register_jitable, register_model, typeof_impl

from mdpkit.engine.caching import SafeCache
from mdpkit.engine.callbacks import call_python
from mdpkit.engine.intrinsics import INLINED, OPTIONS
from mdpkit.kernels import parts, primitives
from mdpkit.kernels.table import Table

KERNELS = "mdpkit.kernels"
COMPILING = (__name__, "mdpkit.engine.callbacks", "mdpkit.engine.intrinsics", primitives.__name__)

_registered: set[Callable[..., Any]] = {*filter(inspect.isfunction, vars(primitives).values()), parts.call}


def compile_kernel(kernel: Any) -> Callable[..., Any]:
    """The kernel as a function that compiles itself, or loads itself from the cache, at its first call."""
    if hasattr(kernel, "takes_parts"):
        return lambda *args: _compile_for_parts(kernel, tuple(_classes(args)))(*args)
    return _compile(kernel, kernel.__name__, ())


def _compile(kernel: Any, name: str, classes: tuple[type, ...]) -> Callable[..., Any]:
    with global_compiler_lock:  # or another thread could compile while the helpers are half registered
        _register_helpers(kernel)
    # Numba's cache misses edits to a callee in another file, so the name carries a hash of all that it may call.
    named = FunctionType(kernel.__code__, kernel.__globals__, argdefs=kernel.__defaults__)
    named.__qualname__ = f"{name}_{_source_hash(frozenset(each.__module__ for each in (kernel, *classes)))}"
    compiled = numba.njit(nogil=True, fastmath=_fastmath(kernel), **OPTIONS)(named)
    with suppress(RuntimeError):  # no folder can be written, neither the package's nor the user's
        compiled._cache = SafeCache(named)
    return cast(Callable[..., Any], compiled)


class _EmptyPart(numba.types.NamedTuple):  # type: ignore[misc]
    """A named tuple with no fields. Numba's own type for it is false, and so is dropped from calls of its methods."""

    def __bool__(self) -> bool:
        return True


register_model(_EmptyPart)(models.TupleModel)


def _classes(args: tuple[Any, ...]) -> list[type]:
    """Those of the parts among the arguments, and of the parts within them."""
    # A table is plain data: its methods use NumPy.
    tuples = [arg for arg in args if isinstance(arg, tuple) and type(arg) is not Table]
    return [kind for arg in tuples for kind in (type(arg), *_classes(arg))]


@cache
def _compile_for_parts(kernel: Any, classes: tuple[type, ...]) -> Callable[..., Any]:
    with global_compiler_lock:
        for part in classes:
            _register_part(part)
    # A cache file for each combination, since processes that add to one file at once can lose its entries.
    return _compile(kernel, f"{kernel.__name__}_{zlib.crc32(repr(classes).encode()):08x}", classes)


def _register_part(part: type) -> None:
    if getattr(part, "_fields", None) == ():
        typeof_impl.register(part)(lambda empty, context: _EmptyPart((), type(empty)))
    for name, method in vars(part).items():
        if _is_kernel(method):
            _register_method(name, tuple(inspect.signature(method).parameters))
            _register_helpers(method)


@cache
def _register_method(name: str, parameters: tuple[str, ...]) -> None:
    """Let compiled code call this method of any part, inlined. A name must always take the same arguments."""

    def choose(part: Any, *args: Any) -> Any:
        return getattr(part.instance_class, name)

    plain = [inspect.Parameter(each, inspect.Parameter.POSITIONAL_OR_KEYWORD) for each in parameters]
    choose.__dict__["__signature__"] = inspect.Signature(plain)
    overload(choose, strict=False, jit_options=INLINED)(choose)

    # This is `overload_method`, except that it leaves alone the named tuples of others, whose field may have this name.
    class OnParts(make_overload_method_template(numba.types.BaseNamedTuple, name, choose, "never")):  # type: ignore[misc]
        def _resolve(self, kind: Any, attribute: str) -> Any:
            return super()._resolve(kind, attribute) if _is_kernel(getattr(kind.instance_class, name, None)) else None

    infer_getattr(OnParts)


def _is_kernel(thing: Any) -> bool:
    return isinstance(thing, FunctionType) and thing.__module__.startswith(KERNELS)


def _register_helpers(function: Any) -> None:
    """Let compiled code call the helpers that a kernel names, inlined."""
    for name in function.__code__.co_names:
        helper = function.__globals__.get(name)
        if _is_kernel(helper) and helper not in _registered:
            _registered.add(helper)
            register_jitable(forceinline=True, fastmath=_fastmath(helper), **OPTIONS)(helper)
            _register_helpers(helper)


def _fastmath(function: Any) -> set[str] | bool:
    return getattr(function, "fastmath", False)


@cache
def _source_hash(modules: frozenset[str]) -> str:
    """Of these modules, of all the kernels that they import, and of the code that compiles them."""
    root, texts = Path(__file__).parents[2], {}
    pending = [name for name in modules if name.startswith(KERNELS)] + list(COMPILING)
    while pending:
        if (name := pending.pop()) not in texts:
            texts[name] = (root / f"{name.replace('.', '/')}.py").read_text("utf-8")
            pending += re.findall(r"from (mdpkit\.kernels\.[\w.]+) import", texts[name])
    return hashlib.sha256(repr(sorted(texts.items())).encode()).hexdigest()[:12]


overload(parts.call, strict=False, jit_options=INLINED)(
    lambda callback, number: lambda callback, number: call_python(callback, number)
)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the pause, once, when the cache has no code for a kernel."""

    given = False

    def on_start(self, compiling: Any) -> None:
        module = compiling.data["dispatcher"].py_func.__module__ or ""  # a user's own function may have none
        if not self.given and module.startswith(KERNELS):
            self.given = True
            logging.getLogger("mdpkit").warning("mdpkit is compiling for this machine; later runs reuse the code.")

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
