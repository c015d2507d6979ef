"""The compiled forms of `kernels.primitives`."""

from functools import wraps
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, overload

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


def _emit_weighted_sums(
    typing_context: Any,
    weights: Any,
    columns: Any,
    first: Any,
    last: Any,
    vector: Any,
    bases: Any,
    result: Any,
    row: Any,
) -> Any:
    """With vector instructions, but loading each term alone: a gather is no faster, and on some chips far slower."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        weights, columns, vector, bases, result = (
            context.make_array(signature.args[k])(context, builder, args[k]).data for k in (0, 1, 4, 5, 6)
        )
        numbers, index = ir.VectorType(ir.DoubleType(), LANES), cgutils.intp_t

        def lanes(array: Any, position: Any) -> Any:
            return builder.bitcast(builder.gep(array, [position]), numbers.as_pointer())

        total = cgutils.alloca_once_value(builder, builder.load(lanes(bases, args[7]), align=8))
        with cgutils.for_range_slice(builder, args[2], args[3], index(LANES)) as (entry, _):
            terms = numbers(None)
            for lane in range(LANES):
                column = builder.zext(builder.load(builder.gep(columns, [builder.add(entry, index(lane))])), index)
                terms = builder.insert_element(terms, builder.load(builder.gep(vector, [column])), index(lane))
            terms = builder.fmul(terms, builder.load(lanes(weights, entry), align=8), flags=["contract"])
            builder.store(builder.fadd(builder.load(total), terms, flags=["contract"]), total)
        builder.store(builder.load(total), lanes(result, args[7]), align=8)

    return numba.void(weights, columns, numba.intp, numba.intp, vector, bases, result, numba.intp), generate


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """That of `array[index]`, the first two arguments."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(data, [args[1]])


def _emit_prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] + 3 * [cgutils.int32_t])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], shape)
        for_reading, into_every_level, as_data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(function, [address, for_reading, into_every_level, as_data])

    return numba.void(array, numba.intp), generate


def _emit_latest(typing_context: Any, counters: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_address(context, builder, signature, args), "acquire", 8)

    return numba.int64(counters, numba.intp), generate


def _emit_count_on(typing_context: Any, counters: Any, index: Any, seen: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        following = builder.add(args[2], args[2].type(1))
        outcome = builder.cmpxchg(_address(context, builder, signature, args), args[2], following, "acq_rel", "acquire")
        return builder.extract_value(outcome, 1)

    return numba.boolean(counters, numba.intp, numba.int64), generate


def _calling(emit: Any) -> Any:
    compiled = intrinsic(emit)
    return lambda *args: compiled(*args)


def _choosing(form: Any) -> Any:
    """What Numba's `overload` takes: a function with the form's parameters that gives the form."""
    return wraps(form)(lambda *types: form)


COMPILED_FORMS: dict[Any, Any] = {
    primitives.weighted_sum: _weighted_sum,
    primitives.weighted_sums: _calling(_emit_weighted_sums),
    primitives.unsigned: lambda index: np.uint64(index),
    primitives.onwards: lambda first, last: range(np.uint64(first), np.uint64(last)),
    primitives.prefetch: _calling(_emit_prefetch),
    primitives.latest: _calling(_emit_latest),
    primitives.count_on: _calling(_emit_count_on),
}
for primitive, form in COMPILED_FORMS.items():
    overload(primitive, strict=False, jit_options=INLINED | {"fastmath": {"contract"}})(_choosing(form))
