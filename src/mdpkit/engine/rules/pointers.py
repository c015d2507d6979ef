"""Lets a kernel that was compiled beforehand run a loop around a user's rule, through a C function pointer."""

# mypy: disable-error-code="untyped-decorator"

from functools import cache
from typing import Any

import numba
import numpy as np
from numba.core import types
from numba.extending import intrinsic

from mdpkit.engine.rules.cells import borrowed
from mdpkit.kernels.table import Array


def bound_call(loop: Any, arguments: tuple[Any, ...]) -> tuple[Any, Array]:
    """A C function that calls `loop(*arguments)`, and the memory whose address it must be given.

    The caller keeps the arguments alive. The loop must not raise, since a C function cannot pass an error on.
    """
    pack, function, size = _compiled(loop, numba.typeof(arguments))
    pack(memory := np.zeros(size // 8 + 1, np.int64), arguments)
    return function.ctypes, memory


@cache
def _compiled(loop: Any, kind: Any) -> tuple[Any, Any, int]:
    context = loop.targetctx

    def pointer(builder: Any, address: Any) -> Any:
        return builder.inttoptr(address, context.get_value_type(kind).as_pointer())

    @intrinsic
    def store(typing_context: Any, address: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
            builder.store(args[1], pointer(builder, args[0]))

        return types.void(types.intp, kind), generate

    @intrinsic
    def load(typing_context: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            context.nrt.incref(builder, kind, value := builder.load(pointer(builder, args[0])))
            return value

        return kind(types.intp), generate

    @numba.njit
    def pack(memory: Array, arguments: Any) -> None:
        store(memory.ctypes.data, borrowed(arguments))

    @numba.cfunc(types.void(types.intp))
    def function(address: int) -> None:
        loop(*load(address))

    return pack, function, context.get_abi_sizeof(context.get_value_type(kind))
