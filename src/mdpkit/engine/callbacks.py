"""Lets compiled code call Python, so that one loop drives both simulators and users' own objects."""

from typing import Any

import numba
from numba.core import cgutils
from numba.extending import NativeValue, intrinsic, models, register_model, typeof_impl, unbox

from mdpkit.kernels.parts import Callback


class CallbackType(numba.types.Opaque):  # type: ignore[misc]
    """A borrowed pointer to the function of a `Callback`, which the kernel's arguments keep alive."""


def _unbox(kind: Any, callback: Any, unboxing: Any) -> Any:
    function = unboxing.pyapi.object_getattr_string(callback, "function")
    unboxing.pyapi.decref(function)
    return NativeValue(function)


def _emit_call(typing_context: Any, callback: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        python = context.get_python_api(builder)
        lock = python.gil_ensure()
        argument = python.long_from_ssize_t(context.cast(builder, args[1], number, numba.intp))
        result = python.call_function_objargs(args[0], [argument])
        python.decref(argument)
        python.decref(result)  # accepts a null pointer
        python.gil_release(lock)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
            context.call_conv.return_exc(builder)  # the function's own exception leaves the kernel

    return numba.void(callback, number), generate


register_model(CallbackType)(models.OpaqueModel)
typeof_impl.register(Callback)(lambda callback, context: CallbackType("callback"))
unbox(CallbackType)(_unbox)
call_python = intrinsic(_emit_call)
