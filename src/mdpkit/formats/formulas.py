"""Arithmetic on a model's named parameters, such as "1 - p". Nothing is ever run as code."""

import ast
import operator
import re
import sys
from collections.abc import Mapping
from fractions import Fraction
from numbers import Real
from typing import Any

from mdpkit.errors import ModelError, suggestion
from mdpkit.formats.numerals import parse_number, shortened
from mdpkit.models.builders.packing import compact
from mdpkit.rational import fraction

LONGEST = 200  # characters in a formula
_NUMERAL = re.compile(r"\s*[+-]?[\d.]+(?:[eE][+-]?\d+)?\s*")
_BEFORE_NAME = re.compile(r"(?<![\w.])(?=[^\W\d])")
_OPERATIONS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}


def number(value: Any, parameters: Mapping[str, Any] | None = None) -> Any:
    """A number from a file: itself, or text such as "1/3", "80%" or a formula in + - * / and the parameters."""
    if type(value) is float:
        return value
    if isinstance(value, int) and abs(value) > sys.float_info.max:
        raise ModelError("A whole number is outside the range of a float, which ends at 1.8e308.")
    if isinstance(value, Real) and not isinstance(value, bool):
        return value
    if not isinstance(value, str):
        raise ModelError(f"{shortened(value)} is not a number.")
    try:
        return parse_number(value)
    except ModelError:
        if _NUMERAL.fullmatch(value):
            raise
    return _formula(value.strip(), parameters or {})


def _formula(text: str, parameters: Mapping[str, Any]) -> float | Fraction:
    if len(text) > LONGEST:
        raise ModelError(f"{shortened(text)} is over the limit of {LONGEST} characters for a formula.")
    source = _BEFORE_NAME.sub("_", text)  # so that a rate may be named lambda
    try:
        return compact(_value(ast.parse(source, mode="eval").body, source, parameters))
    except ArithmeticError:
        raise ModelError(f"{text!r} is not a finite number.") from None
    except (SyntaxError, UnicodeError):
        raise ModelError(f"{shortened(text)} is not a number.") from None


def _value(node: ast.expr, text: str, parameters: Mapping[str, Any]) -> Fraction:
    match node:
        case ast.Constant(int() | float()):
            return fraction(parse_number(ast.get_source_segment(text, node) or ""))
        case ast.Name():  # as it was typed: the parser makes a micro sign a Greek mu
            return _parameter((ast.get_source_segment(text, node) or "")[1:], parameters)
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
            return (-1 if isinstance(sign, ast.USub) else 1) * _value(operand, text, parameters)
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATIONS:
            return Fraction(_OPERATIONS[type(sign)](_value(left, text, parameters), _value(right, text, parameters)))
    raise SyntaxError


def _parameter(name: str, parameters: Mapping[str, Any]) -> Fraction:
    if name in parameters:
        return fraction(parameters[name])
    for known in parameters:
        if not known.isidentifier() and name in re.split(r"\W", known):
            raise ModelError(f"A formula cannot name {known!r}. Rename it with only letters, digits and _.")
    raise ModelError(f"{name!r} is neither a number nor a parameter.{suggestion(name, parameters)}")
