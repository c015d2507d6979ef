"""The compiled forms of `kernels.primitives`."""

from functools import wraps
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import lower_builtin, overload, type_callable

from mdpkit.kernels import primitives
from mdpkit.kernels.primitives import LANES
from mdpkit.kernels.table import Array

# Kernels allocate nothing, so they can do without reference counts, whose atomic updates slow inner loops.
OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
INLINED = OPTIONS | {"forceinline": True}

SHORT = 6  # entries


def _weighted_sum(weights: Array, columns: Array, first: int, last: int, vector: Array) -> float:
    """Sums a short row without a loop, as setting one up would cost as much as the sum."""
    total = 0.0
    if last > first + SHORT:
        for entry in range(np.uint64(first), np.uint64(last)):
            total += weights[entry] * vector[columns[entry]]
        return total
    for place in range(SHORT):
        if first + place == last:
            break
        total += weights[first + place] * vector[columns[first + place]]
    return total


def _weighted_sums(context: Any, builder: Any, signature: Any, args: Any) -> None:
    """With vector instructions, but loading each term alone: a gather is no faster, and on some chips far slower."""
    arrays = (context.make_array(signature.args[k])(context, builder, args[k]) for k in (0, 1, 4, 5, 6))
    weights, columns, vector, bases, result = (array.data for array in arrays)
    first, last, row = (_index(context, builder, signature, args, k) for k in (2, 3, 7))
    numbers, index = ir.VectorType(ir.DoubleType(), LANES), cgutils.intp_t

    def lanes(array: Any, position: Any) -> Any:
        return builder.bitcast(builder.gep(array, [position]), numbers.as_pointer())

    total = cgutils.alloca_once_value(builder, builder.load(lanes(bases, row), align=8))
    with cgutils.for_range_slice(builder, first, last, index(LANES)) as (entry, _):
        terms = numbers(None)
        for lane in range(LANES):
            column = builder.zext(builder.load(builder.gep(columns, [builder.add(entry, index(lane))])), index)
            terms = builder.insert_element(terms, builder.load(builder.gep(vector, [column])), index(lane))
        terms = builder.fmul(terms, builder.load(lanes(weights, entry), align=8), flags=["contract"])
        builder.store(builder.fadd(builder.load(total), terms, flags=["contract"]), total)
    builder.store(builder.load(total), lanes(result, row), align=8)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """That of `array[index]`, the first two arguments."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(data, [_index(context, builder, signature, args, 1)])


def _index(context: Any, builder: Any, signature: Any, args: Any, position: int = 0) -> Any:
    """A whole number among the arguments, at the machine's width."""
    return context.cast(builder, args[position], signature.args[position], numba.intp)


def _prefetch(context: Any, builder: Any, signature: Any, args: Any) -> None:
    address = builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t)
    shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] + 3 * [cgutils.int32_t])
    function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], shape)
    for_reading, into_every_level, as_data = map(cgutils.int32_t, (0, 3, 1))
    builder.call(function, [address, for_reading, into_every_level, as_data])


def _latest(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load_atomic(_address(context, builder, signature, args), "acquire", 8)


def _count_on(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    following = builder.add(args[2], args[2].type(1))
    outcome = builder.cmpxchg(_address(context, builder, signature, args), args[2], following, "acq_rel", "acquire")
    return builder.extract_value(outcome, 1)


def _emitted(primitive: Any, result: Any, emit: Any) -> None:
    """Have compiled code hold these instructions in place of a call, which spares compiling a function for it."""
    type_callable(primitive)(lambda context: wraps(primitive)(lambda *types: result))
    lower_builtin(primitive, numba.types.VarArg(numba.types.Any))(emit)


def _compiled_as(primitive: Any, form: Any) -> None:
    options = INLINED | {"fastmath": {"contract"}}
    overload(primitive, strict=False, jit_options=options)(wraps(form)(lambda *types: form))


_compiled_as(primitives.weighted_sum, _weighted_sum)
_compiled_as(primitives.onwards, lambda first, last: range(np.uint64(first), np.uint64(last)))
_emitted(primitives.weighted_sums, numba.none, _weighted_sums)
_emitted(primitives.unsigned, numba.uintp, _index)
_emitted(primitives.prefetch, numba.none, _prefetch)
_emitted(primitives.latest, numba.int64, _latest)
_emitted(primitives.count_on, numba.boolean, _count_on)
