"""Writes api.md from the signatures and docstrings of the public names: `python docs/make_api.py`."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from pkgutil import resolve_name

import mdpkit

PAGE = Path(__file__).with_name("api.md")
INTRODUCTION = """# API reference

`mk` is `mdpkit`. The topic pages have the examples, and [Limits](limits.md) the sizes. `python docs/make_api.py` writes
this page from the docstrings."""

# A name stands for itself, and a module for its `__all__`. Classes that are only ever returned are given by their path.
SECTIONS = {
    "Models": ["MDP", "grid", "example", "load", "save", "to_gymnasium"],
    "Solving": ["solve", "evaluate", "Solution", "planning.results.simulation:Episodes"],
    "Logs and policies in use": [
        "estimate",
        "estimation.fit:Fit",
        "estimation.bootstrap:Bootstrap",
        "load_policy",
        "formats.policy_file:Policy",
    ],
    "Limits and trade-offs": [
        *("planning.limits.results:LimitedSolution", "frontier"),
        *("planning.limits.frontier:Frontier", "planning.logit.results:LogitSolution"),
    ],
    "Learning": ["learn", "predict", "rollout", "compare", "Agent", "learning.comparison:Comparison"],
    "Explaining": ["explain", "render.explanation:Explanation", "plot"],
    "Running a class": ["check", "course.checking:Report", "course"],
    "Sensitivity": ["sensitivity", "parametric.result:Sensitivity"],
    "Decisions and descent": ["Decision", "decisions", "descent"],
    "Many cores and machines": ["sweep", "distributed"],
    "Classroom": ["classroom"],
    "Errors": ["ModelError", "ConvergenceError"],
}
# Members that one layer of the package offers to another, and users have no need of.
INTERNAL = {
    "MDP": {
        "recipe",
        "sign",
        "table",
        "numbers",
        "as_given",
        "rows",
        "row",
        "action_codes",
        "place",
        "sense",
        "for_question",
        "check_stationary",
    },
    "Solution": {
        "question",
        "run",
        "answer",
        "stages",
        "later",
        "weights",
        "totals",
        "fields",
        "followed_policy",
        "policy_table",
    },
    "Fit": {"records", "min_records"},
    "Bootstrap": {"mdp"},
    "Policy": {"codes", "mixtures", "position"},
    "LimitedSolution": {"find_deterministic", "chooses_at_random"},
    "LogitSolution": {"chooses_at_random"},
    "Assignment": {"exercise"},
    "Variant": {"style", "exercise", "document", "scheme", "owner", "settings"},
    "Explanation": {"document", "style"},
    "Sensitivity": {"error_between", "changed_states"},
    "Builder": {"pack", "naming", "cuts", "block"},
}
NOT_CALLED = {"MDP", "Solution", "BlockSolution", "Comparison", "Episodes", "Sensitivity"}  # a function builds these
NOT_CALLED |= {"LimitedSolution", "LogitSolution", "Frontier"}
NOT_CALLED |= {"Report", "Variant", "Marks", "Gradebook", "Fit", "Bootstrap", "Policy"}


def page() -> str:
    parts = [INTRODUCTION, " · ".join(f"[{title}](#{title.lower().replace(' ', '-')})" for title in SECTIONS)]
    for title, names in SECTIONS.items():
        parts.append(f"## {title}")
        for name in names:
            for path, thing in _named(name):
                parts += _entry(path, thing)
    return "\n\n".join(filter(None, parts)) + "\n"


def _named(name: str) -> list[tuple[str, object]]:
    if name in mdpkit.__all__:
        return [(f"mk.{name}", getattr(mdpkit, name))]
    found = resolve_name(f"mdpkit.{name}")
    if not inspect.ismodule(found):
        return [(found.__name__, found)]
    return [(f"mdpkit.{name}.{each}", getattr(found, each)) for each in found.__all__ if each not in mdpkit.__all__]


def _entry(path: str, thing: object) -> Iterator[str]:
    node = _definitions(thing.__module__)[thing.__name__]
    yield f"### `{path}`"
    if isinstance(node, ast.FunctionDef):
        yield f"`{_signature(node.name, node)}`"
        yield _prose(node)
        return
    members = _members(thing)
    if "__init__" in members and node.name not in NOT_CALLED:
        yield f"`{_signature(node.name, members['__init__'])}`"
    yield _prose(node)
    hidden = INTERNAL.get(node.name, ())
    yield "\n".join(_item(name, member) for name, member in members.items() if name[0] != "_" and name not in hidden)


@cache
def _definitions(module: str) -> dict[str, ast.AST]:
    """Read from the source, so that defaults stand as they were written, on every version of Python."""
    tree = ast.parse(inspect.getsource(resolve_name(module)))
    for arguments in (node for node in ast.walk(tree) if isinstance(node, ast.arguments)):
        for defaults in arguments.defaults, arguments.kw_defaults:
            defaults[:] = [_spelled_out(default, module) for default in defaults]
    return {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)}


def _spelled_out(default: ast.expr | None, module: str) -> ast.expr | None:
    """A named number as its value, unless it is so large that it stands for "never"."""
    value = getattr(resolve_name(module), default.id, None) if isinstance(default, ast.Name) else None
    return ast.Constant(value) if isinstance(value, int | float) and value < 2**53 else default


def _members(cls: type) -> dict[str, ast.AST]:
    """Fields and methods, inherited ones too."""
    members = {}
    for base in reversed(cls.__mro__):
        if base.__module__.startswith("mdpkit."):
            for node in _definitions(base.__module__)[base.__name__].body:
                if isinstance(node, ast.FunctionDef):
                    inherits_text = node.name in members and node.name != "__init__" and not ast.get_docstring(node)
                    members[node.name] = members[node.name] if inherits_text else node
                elif isinstance(node, ast.AnnAssign):
                    members[node.target.id] = node
    return members


def _item(name: str, node: ast.AST) -> str:
    if isinstance(node, ast.AnnAssign):
        return f"- `{name}`"
    is_property = any("property" in ast.unparse(decorator) for decorator in node.decorator_list)
    head, prose = name if is_property else _signature(name, node), textwrap.indent(_prose(node), "  ").lstrip()
    return f"- `{head}`: {prose}" if prose else f"- `{head}`"


def _signature(name: str, node: ast.FunctionDef) -> str:
    for argument in ast.walk(node.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    return f"{name}({re.sub(r'^(self|cls)(, /)?(, |$)', '', ast.unparse(node.args))})"


def _prose(node: ast.AST) -> str:
    """A docstring, with its parameters as a list, whether in NumPy's style or Google's."""
    text, _, parameters = (ast.get_docstring(node) or "").partition("Parameters\n----------\n")
    text = re.sub(r"^    (\w+): ", r"- `\1`: ", text, flags=re.MULTILINE).replace("\n        ", "\n  ")
    text = text.replace("Args:\n", "").replace("Raises:\n", "Raises:\n\n")
    return text + re.sub(r"^(\S.*)\n    ", r"- `\1`: ", parameters, flags=re.MULTILINE).replace("\n    ", "\n  ")


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
