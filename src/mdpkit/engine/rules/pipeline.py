"""Numba's compiler, given code that is already in its intermediate form, and with integers that cannot wrap."""

import operator
from copy import deepcopy
from typing import Any

import numba
from llvmlite import ir as llvm
from numba.core import cgutils, compiler, ir, ir_utils, lowering, typed_passes, types, untyped_passes
from numba.core.compiler_machinery import register_pass

from mdpkit.engine.rules.sequences import check_holds

WITH_OVERFLOW = {operator.add: "sadd", operator.sub: "ssub", operator.mul: "smul"}
IN_PLACE = {operator.iadd: operator.add, operator.isub: operator.sub, operator.imul: operator.mul}
IN_PLACE |= {operator.ipow: operator.pow, operator.ilshift: operator.lshift}
ARGUMENTS = ("constants", "arguments")


def compile_blocks(blocks: dict[int, Any], is_generator: bool, name: str, checked: bool = True) -> Any:
    """A function of (constants, arguments), compiled when compiled code first calls it.

    Its attribute `unchecked` is the same without the checks of indices, integers and divisors.
    """

    def function(constants: Any, arguments: Any) -> None:
        """Only its signature is used."""

    function.__qualname__ = function.__name__ = name
    function.__dict__["code"] = blocks, is_generator, checked
    pipeline = _CheckedCompiler if checked else _Compiler
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    division = "python" if checked else "numpy"  # left out, it would be the caller's, in which 1 // 0 is 0
    compiled = numba.njit(pipeline_class=pipeline, boundscheck=checked, error_model=division, **options)(function)
    compiled.unchecked = compile_blocks(blocks, is_generator, name, checked=False) if checked else compiled
    return compiled


@register_pass(mutates_CFG=True, analysis_only=False)
class _TakeBlocks(untyped_passes.TranslateByteCode):  # type: ignore[misc]
    _name = "mdpkit_take_blocks"

    def run_pass(self, state: Any) -> bool:
        blocks, is_generator, checked = state.func_id.func.code
        blocks = deepcopy(blocks)
        for statement in (each for block in blocks.values() for each in block.find_insts(ir.Assign)):
            if not checked and isinstance(source := statement.value, ir.Global) and hasattr(source.value, "unchecked"):
                statement.value = ir.Global(source.name, source.value.unchecked, source.loc)
        place, definitions = blocks[min(blocks)].loc, ir_utils.build_definitions(blocks)
        state.func_id.is_generator = is_generator
        state.func_ir = ir.FunctionIR(blocks, is_generator, state.func_id, place, definitions, 2, ARGUMENTS)
        return True


class _CheckedLower(lowering.Lower):  # type: ignore[misc]
    """Raises an OverflowError wherever 64 bits would give another number than Python's integers do."""

    def lower_binop(self, result_type: Any, expression: Any, operation: Any) -> Any:
        signature, plain = self.fndesc.calltypes[expression], IN_PLACE.get(operation, operation)
        whole = all(isinstance(kind, types.Integer | types.Boolean) for kind in signature.args)
        if whole and plain in (*WITH_OVERFLOW, operator.pow, operator.lshift):
            left, right = (self._whole(operand) for operand in (expression.lhs, expression.rhs))
            with cgutils.if_unlikely(self.builder, self._overflows(plain, left, right)):
                self.return_exception(OverflowError, (self.loc.filename, self.loc.line), loc=self.loc)
        return super().lower_binop(result_type, expression, operation)

    def lower_inst(self, statement: Any) -> Any:
        if isinstance(statement, ir.SetItem | ir.StaticSetItem):
            check_holds(self.typeof(statement.target.name), self.typeof(statement.value.name))
        return super().lower_inst(statement)

    def _whole(self, variable: Any) -> Any:
        return self.context.cast(self.builder, self.loadvar(variable.name), self.typeof(variable.name), types.int64)

    def _overflows(self, operation: Any, left: Any, right: Any) -> Any:
        builder, double = self.builder, llvm.DoubleType()
        if operation in WITH_OVERFLOW:
            return builder.extract_value(getattr(builder, f"{WITH_OVERFLOW[operation]}_with_overflow")(left, right), 1)
        if operation is operator.lshift:
            lost = builder.icmp_signed("!=", builder.ashr(builder.shl(left, right), right), left)
            return builder.select(builder.icmp_unsigned(">", right, right.type(63)), cgutils.true_bit, lost)
        power, size = (builder.module.declare_intrinsic(name, [double]) for name in ("llvm.pow", "llvm.fabs"))
        rough = builder.call(size, [builder.call(power, [builder.sitofp(each, double) for each in (left, right)])])
        fraction = builder.icmp_signed("<", right, right.type(0))
        return builder.or_(fraction, builder.fcmp_ordered(">", rough, double(0.99 * 2**63)))


@register_pass(mutates_CFG=True, analysis_only=False)
class _CheckedLowering(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "mdpkit_checked_lowering"
    lowering_class = _CheckedLower


class _Compiler(compiler.CompilerBase):  # type: ignore[misc]
    replaced: tuple[tuple[type, type], ...] = ((untyped_passes.TranslateByteCode, _TakeBlocks),)

    def define_pipelines(self) -> list[Any]:
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        manager.passes = [(dict(self.replaced).get(each, each), text) for each, text in manager.passes]
        manager.finalize()
        return [manager]


class _CheckedCompiler(_Compiler):
    replaced = (*_Compiler.replaced, (typed_passes.NativeLowering, _CheckedLowering))
