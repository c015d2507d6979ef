"""An author's arithmetic and conditions on the facts of a problem, such as `1 - success` or `best(d) == up`.

The text is parsed and its tree is walked here. Nothing is ever run as code.
"""

import ast
import math
import operator
import re
from collections.abc import Callable
from fractions import Fraction
from itertools import pairwise
from typing import Any, TypeAlias

from mdpkit.errors import ModelError, suggestion
from mdpkit.formats.numerals import parse_number, shortened
from mdpkit.kernels.table import Number
from mdpkit.rational import fraction
from mdpkit.worked.facts import Facts, look_up
from mdpkit.worked.inline import Given, Inline, Listing, Name, Phrase, Precise
from mdpkit.worked.language import say

LONGEST = 300  # characters
LARGEST_POWER = 1000
MOST_BITS = 100_000  # in the result of a power
CLOSE = 1e-9  # computed floats that differ by this share are equal

Value: TypeAlias = "Number | str | tuple[Value, ...]"  # a number, a label as text, or several of them

_SIGNS = {
    "−": "-",
    "×": "*",
    "·": "*",
    "^": "**",
    "≤": "<=",
    "≥": ">=",
    "≠": "!=",
    "=": "==",
    "is not": "!=",
    "is": "==",
}
_TOKEN = re.compile(
    r"""(?P<quoted>"[^"]*"|'[^']*')
    |(?P<numeral>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?%?)
    |(?P<sign>[<>!=]=|[−×·^≤≥≠=]|(?:is\ not|is|and|or|not|in|abs)\b)
    |(?P<name>[^\W\d][\w.]*)(?P<arguments>\((?:[^()]|\([^()]*\))*\))?""",
    re.VERBOSE,
)
_ONE_NAME = re.compile(r"[\w.-]+(\(.*\))?")
_ORDER = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}


def holds(condition: str, facts: Facts) -> bool:
    """Whether a condition is true, such as `best(d) == up and V(a) > 0`. `up in best(d)` allows a tie."""
    if not isinstance(condition, str):
        raise ModelError(f'A condition must be text, such as "V(a) > 0", not {shortened(condition)}.')
    expression = _Expression(condition, facts)
    return expression.truth(expression.tree)


def figure(placeholder: str, facts: Facts) -> Inline:
    """What an author's {placeholder} stands for: a fact, or arithmetic on facts."""
    if placeholder in facts or _TOKEN.fullmatch(placeholder):
        return look_up(placeholder, facts)
    if not _is_arithmetic(placeholder, facts):
        return look_up(placeholder, facts) if _ONE_NAME.fullmatch(placeholder) else f"{{{placeholder}}}"
    expression = _Expression(placeholder, facts)
    result = expression.number(expression.tree)
    return Given(result) if expression.all_given else result


def _is_arithmetic(text: str, facts: Facts) -> bool:
    """Whether braces hold something to work out, and not words or algebra such as {up/down} or {r + V(s)}."""
    tokens = list(_TOKEN.finditer(text))
    for first, second in pairwise(tokens):
        if not (first["sign"] or second["sign"] or text[first.end() : second.start()].strip()):
            return False  # two operands side by side
    has_figure = any(token["numeral"] or token[0] in facts for token in tokens)
    return has_figure or all(token["name"] in facts for token in tokens if token["name"])


class _Expression:
    """Python's parser reads the operators. Operands get plain names first, since a label may be any text."""

    def __init__(self, text: str, facts: Facts) -> None:
        self.text, self.facts = text, facts
        self.operands: dict[str, re.Match[str]] = {}
        self.all_given = True  # until a computed figure is used
        if len(text) > LONGEST:
            raise ModelError(f"A condition or a sum may have up to {LONGEST} characters: {shortened(text)}.")
        try:
            self.tree = ast.parse(_TOKEN.sub(self._replaced, " ".join(text.split())).strip(), mode="eval").body
        except (SyntaxError, ValueError):
            raise self._fault("cannot be read") from None

    def _replaced(self, token: re.Match[str]) -> str:
        if token["sign"]:
            return f" {_SIGNS.get(token[0], token[0])} "
        self.operands[name := f"x{len(self.operands)}"] = token
        return f" {name} "

    def _fault(self, cause: str) -> ModelError:
        return ModelError(f"{self.text!r} {cause}.")

    def truth(self, node: ast.expr) -> bool:
        match node:
            case ast.BoolOp(sign, parts):
                return (all if isinstance(sign, ast.And) else any)(map(self.truth, parts))
            case ast.UnaryOp(ast.Not(), operand):
                return not self.truth(operand)
            case ast.Compare(left, signs, rights):
                return all(map(self._compare, [left, *rights], signs, rights))
        raise self._fault("is not a condition: it needs one of == != < <= > >= or `in`")

    def _compare(self, left: ast.expr, sign: ast.cmpop, right: ast.expr) -> bool:
        if type(sign) in _ORDER:
            first, second = self.number(left), self.number(right)
            return bool(_ORDER[type(sign)](first, first if _equal(first, second) else second))
        if self._is_word(left) and (self._is_word(right) or self._is_figure(right)):  # most likely a mistyped name
            self.number(left)
        some, others = _items(self.value(left)), _items(self.value(right))
        if isinstance(sign, ast.In | ast.NotIn):
            return _within(some, others) == isinstance(sign, ast.In)
        return (_within(some, others) and _within(others, some)) == isinstance(sign, ast.Eq)

    def _token(self, node: ast.expr) -> re.Match[str] | None:
        return self.operands.get(node.id) if isinstance(node, ast.Name) else None

    def _is_word(self, node: ast.expr) -> bool:
        token = self._token(node)
        return token is not None and token["name"] not in (None, *self.facts)

    def _is_figure(self, node: ast.expr) -> bool:
        token = self._token(node)
        return token is None or bool(token["numeral"])

    def number(self, node: ast.expr) -> Number:
        value = self.value(node)
        if isinstance(value, tuple) and len(value) == 1:
            value = value[0]
        if self._is_word(node):
            advice = suggestion(value, self.facts) or f" Those known here are: {', '.join(self.facts)}."
            raise ModelError(f"{self.text!r} uses the unknown name {value!r}.{advice}")
        if isinstance(value, str | tuple):
            raise self._fault(f"needs a number where it has {shortened(value)}")
        return value

    def value(self, node: ast.expr) -> Value:
        match node:
            case ast.Name(name) if name in self.operands:
                return self._operand(self.operands[name])
            case ast.List(items):
                return tuple(map(self.value, items))
            case ast.UnaryOp(ast.USub(), operand):
                return -self.number(operand)
            case ast.UnaryOp(ast.UAdd(), operand):
                return self.number(operand)
            case ast.Call(ast.Name("abs"), [operand], []):
                return abs(self.number(operand))
            case ast.BinOp(left, sign, right) if type(sign) in _ARITHMETIC:
                try:
                    return _ARITHMETIC[type(sign)](self.number(left), self.number(right))
                except ArithmeticError:
                    raise self._fault("divides by zero, or has a power that is too large or not whole") from None
        raise self._fault("cannot be read: arithmetic has numbers, names, brackets, abs and + - * / ^")

    def _operand(self, token: re.Match[str]) -> Value:
        if token["numeral"]:
            return fraction(parse_number(token[0]))
        if token["quoted"]:
            return token[0][1:-1]
        if token["name"] not in self.facts and not token["arguments"]:
            return token[0]
        fact = look_up(token[0], self.facts)
        self.all_given &= isinstance(fact, Given | str)
        return self._plain(fact)

    def _plain(self, fact: Inline) -> Value:
        match fact:
            case Given(value) if math.isfinite(value):
                return fraction(value)
            case Given(value) | Precise(value):
                return value
            case int() | float() | Fraction():
                return fact
            case str():  # a count
                return math.inf if fact == "∞" else Fraction(fact) if fact.isdecimal() else fact
            case Name(label):
                return Fraction(label) if type(label) is int else str(label)
            case Listing(items):
                return tuple(map(self._plain, items))
            case Phrase() if fact == say("word.none"):
                return "none"
        raise self._fault("uses a figure that is neither a number nor a name")


def _power(base: Number, exponent: Number) -> Number:
    bits = sum(part.bit_length() for part in base.as_integer_ratio())
    if exponent % 1 or abs(exponent) > LARGEST_POWER or bits * abs(exponent) > MOST_BITS:
        raise ArithmeticError
    return base ** int(exponent)


_ARITHMETIC: dict[type, Callable[[Any, Any], Number]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: _power,
}


def _items(value: Value) -> tuple[Value, ...]:
    return value if isinstance(value, tuple) else (value,)


def _within(some: tuple[Value, ...], others: tuple[Value, ...]) -> bool:
    return all(any(_equal(item, other) for other in others) for item in some)


def _equal(first: Value, second: Value) -> bool:
    if isinstance(first, str | tuple) or isinstance(second, str | tuple):
        return first == second
    if isinstance(first, float) or isinstance(second, float):
        return math.isclose(first, second, rel_tol=CLOSE, abs_tol=CLOSE**2)
    return bool(first == second)
