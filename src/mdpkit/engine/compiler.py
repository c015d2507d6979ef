"""Compiles kernels with Numba, and caches the machine code on disk."""

import hashlib
import logging
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from types import FunctionType
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, event
from numba.extending import intrinsic, overload, register_jitable

from mdpkit.kernels import hints

# Kernels allocate nothing, so they can do without reference counts, whose atomic updates slow inner loops.
OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
KERNELS = "mdpkit.kernels"

_registered: set[Callable[..., Any]] = {hints.prefetch}


def compile_kernel(kernel: Any) -> Callable[..., Any]:
    """The kernel as a function that compiles itself, or loads itself from the cache, at its first call."""
    _register_helpers(kernel)
    # Numba's cache misses edits to a callee in another file, so the name carries a hash of all kernels.
    named = FunctionType(kernel.__code__, kernel.__globals__, argdefs=kernel.__defaults__)
    named.__qualname__ = f"{kernel.__name__}_{_source_hash()}"
    options = OPTIONS | {"nogil": True, "fastmath": _fastmath(kernel)}
    try:
        compiled: Callable[..., Any] = numba.njit(cache=True, **options)(named)
    except RuntimeError:  # no folder can be written, neither the package's nor the user's
        compiled = numba.njit(**options)(named)
    return compiled


def _register_helpers(function: Any) -> None:
    """Let compiled code call the helpers that a kernel names, inlined."""
    for name in function.__code__.co_names:
        helper = function.__globals__.get(name)
        if isinstance(helper, FunctionType) and helper.__module__.startswith(KERNELS) and helper not in _registered:
            _registered.add(helper)
            register_jitable(forceinline=True, fastmath=_fastmath(helper), **OPTIONS)(helper)
            _register_helpers(helper)


def _fastmath(function: Any) -> set[str] | bool:
    return {"reassoc", "contract", "nsz"} if hasattr(function, "any_order") else False


@cache
def _source_hash() -> str:
    sources = [path for package in (KERNELS, "mdpkit.engine") for path in files(package).iterdir()]
    text = b"".join(path.read_bytes() for path in sorted(sources, key=str) if path.name.endswith(".py"))
    return hashlib.sha256(text).hexdigest()[:12]


def _emit_prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        address = builder.gep(data, [context.cast(builder, args[1], index, numba.intp)])
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] + 3 * [cgutils.int32_t])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], shape)
        for_reading, into_every_level, as_data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), for_reading, into_every_level, as_data])

    return numba.void(array, index), generate


_prefetch = intrinsic(_emit_prefetch)
overload(hints.prefetch, strict=False, jit_options=OPTIONS | {"forceinline": True})(
    lambda array, index: lambda array, index: _prefetch(array, index)
)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the pause, once, when the cache has no code for a kernel."""

    given = False

    def on_start(self, compiling: Any) -> None:
        if not self.given and compiling.data["dispatcher"].py_func.__module__.startswith(KERNELS):
            self.given = True
            logging.getLogger("mdpkit").warning("mdpkit is compiling for this machine; later runs reuse the code.")

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
