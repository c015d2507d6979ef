"""Rewrites syntax that Numba lacks, such as generator expressions, where a function's source can be read."""

import ast
import dis
import inspect
import re
from functools import cache
from types import CodeType, FunctionType
from typing import Any

SIGNS = ("<genexpr>", "GET_YIELD_FROM_ITER", "UNPACK_EX", "defaultdict", "Counter", "get")  # in the bytecode
TALLY = re.compile(r"(collections\.)?(defaultdict\((float|int)\)|Counter\(\))")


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
    names = {code.co_name, *code.co_names, *(each.opname for each in dis.get_instructions(code))}
    return not names.isdisjoint(SIGNS) or any(map(_has_sugar, inner))


def _functions(code: CodeType) -> list[CodeType]:
    """All the code within, apart from that of comprehensions."""
    inner = [found for each in code.co_consts if isinstance(each, CodeType) for found in _functions(each)]
    return inner if code.co_name in ("<genexpr>", "<listcomp>") else [code, *inner]


def _written(text: str, like: ast.stmt) -> list[ast.stmt]:
    """Some statements, which messages place on the line of another."""
    statements = ast.parse(text).body
    for node in (each for statement in statements for each in ast.walk(statement)):
        ast.copy_location(node, like)
    return statements


def _with_key(entry: ast.Subscript, start: str, statement: ast.stmt) -> list[ast.stmt]:
    """The statement, after one that enters the key. Numba learns a dictionary's types only from what is stored."""
    table, key = ast.unparse(entry.value), ast.unparse(entry.slice)
    return [*_written(f"if ({key}) not in {table}: {table}[{key}] = float({start})", statement), statement]


class _Desugar(ast.NodeTransformer):
    def __init__(self) -> None:
        self.tallies: set[str] = set()  # the function's own dictionaries whose numbers start from 0
        self.empty: set[str] = set()  # and those that it makes with {}

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        return _Desugar().generic_visit(node)

    def visit_Assign(self, node: ast.Assign) -> Any:
        self.generic_visit(node)
        match node.targets, node.value:
            case [ast.Name(name)], ast.Call() if TALLY.fullmatch(ast.unparse(node.value)):
                self.tallies.add(name)
                return _written(f"{name} = {{}}", node)
            case [ast.Name(name)], ast.Dict([]):
                self.empty.add(name)
            case [ast.Subscript(ast.Name(name), key) as entry], ast.BinOp(ast.Call(args=[_, ast.Constant(start)])):
                if name in self.empty and ast.unparse(node.value).startswith(f"{name}.get({ast.unparse(key)}, "):
                    return _with_key(entry, repr(start), node)
            case [ast.Tuple(parts)], _ if any(isinstance(part, ast.Starred) for part in parts):
                return self._unpacked(parts, node)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        self.generic_visit(node)
        if isinstance(node.target, ast.Subscript) and ast.unparse(node.target.value) in self.tallies:
            return _with_key(node.target, "0", node)
        return node

    def _unpacked(self, parts: list[ast.expr], node: ast.Assign) -> list[ast.stmt]:
        """`first, *rest = state`, by indices."""
        whole, after_star = f"unpacked_{node.lineno}", False
        lines = []
        for position, part in enumerate(parts):
            if isinstance(part, ast.Starred):
                lines.append(f"{ast.unparse(part.value)} = list({whole}[{position}:{position + 1 - len(parts) or ''}])")
                after_star = True
            else:
                lines.append(f"{ast.unparse(part)} = {whole}[{position - len(parts) if after_star else position}]")
        node.targets = [ast.Name(whole, ast.Store())]
        return [node, *_written("\n".join(lines), node)]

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
