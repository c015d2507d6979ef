"""Rewrites generator expressions and `yield from`, which Numba lacks, where a function's source can be read."""

import ast
import dis
import inspect
from functools import cache
from types import CodeType, FunctionType
from typing import Any


def without_sugar(function: FunctionType) -> FunctionType:
    """A function that does the same with list comprehensions and plain loops; or else the function itself."""
    code = _rewritten(function.__code__, function.__code__.co_filename)
    if code is None or code.co_freevars != function.__code__.co_freevars:
        return function
    return FunctionType(code, function.__globals__, closure=function.__closure__)


@cache
def _rewritten(code: CodeType, filename: str) -> CodeType | None:
    if not _has_sugar(code):
        return None
    try:
        tree = ast.parse("".join(inspect.findsource(code)[0]))
    except (OSError, SyntaxError):
        return None
    # The file may have changed since it was run, so its text counts only if it still gives this very code.
    candidates = _functions(compile(tree, filename, "exec", dont_inherit=True))
    if code not in candidates:
        return None
    plain = ast.fix_missing_locations(_Desugar().visit(tree))
    return _functions(compile(plain, filename, "exec", dont_inherit=True))[candidates.index(code)]


def _has_sugar(code: CodeType) -> bool:
    inner = [each for each in code.co_consts if isinstance(each, CodeType)]
    delegates = any(each.opname == "GET_YIELD_FROM_ITER" for each in dis.get_instructions(code))
    return delegates or code.co_name == "<genexpr>" or any(map(_has_sugar, inner))


def _functions(code: CodeType) -> list[CodeType]:
    """All the code within, apart from that of comprehensions."""
    inner = [found for each in code.co_consts if isinstance(each, CodeType) for found in _functions(each)]
    return inner if code.co_name in ("<genexpr>", "<listcomp>") else [code, *inner]


class _Desugar(ast.NodeTransformer):
    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> Any:
        self.generic_visit(node)
        return ast.copy_location(ast.ListComp(node.elt, node.generators), node)

    def visit_Expr(self, node: ast.Expr) -> Any:
        self.generic_visit(node)
        if not isinstance(node.value, ast.YieldFrom):
            return node
        name = f"yielded_{node.lineno}"
        body: list[ast.stmt] = [ast.Expr(ast.Yield(ast.Name(name, ast.Load())))]
        return ast.copy_location(ast.For(ast.Name(name, ast.Store()), node.value.value, body, [], None), node)
