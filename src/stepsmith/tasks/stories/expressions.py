"""Arithmetic expressions, with exact values."""

import ast
import operator
from collections.abc import Callable, Iterator
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_APPLY = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_PLACES = 4


class Inexact(ArithmeticError):
    """A value is negative, or takes more than four decimal places."""


class Number(NamedTuple):
    value: Fraction
    over: int = 0
    """The denominator, if it is written as a fraction. 2/4 stays 2/4."""

    def __str__(self) -> str:
        return f"{self.value * self.over}/{self.over}" if self.over else decimal(self.value)


class Operation(NamedTuple):
    left: Expression
    sign: str
    right: Expression

    @property
    def value(self) -> Fraction:
        return _APPLY[self.sign](self.left.value, self.right.value)

    def __str__(self) -> str:
        left, right = self.left, self.right
        tight = self.sign in "*/"
        loose_left = tight and isinstance(left, Operation) and left.sign in "+-"
        if isinstance(right, Operation):
            loose_right = tight or right.sign in "+-"
        else:
            loose_right = self.sign == "/" and bool(right.over)
        return f"{f'({left})' if loose_left else left} {self.sign} {f'({right})' if loose_right else right}"


type Expression = Number | Operation


def decimal(value: Fraction) -> str:
    scaled = value * 10**_PLACES
    if value < 0 or scaled.denominator > 1:
        raise Inexact(value)
    return str(value) if value.denominator == 1 else f"{Decimal(f'{scaled}e-{_PLACES}'):f}".rstrip("0")


@lru_cache(maxsize=4096)
def _tree(formula: str) -> ast.expr:
    return ast.parse(formula, mode="eval").body


def parse(formula: str, lookup: Callable[[str], Expression]) -> Expression:
    """A formula of names, whole numbers, brackets and `+ - * /`. Anything else raises SyntaxError."""

    def build(node: ast.expr) -> Expression:
        match node:
            case ast.Name(name):
                return lookup(name)
            case ast.Constant(int(whole)):
                return Number(Fraction(whole))
            case ast.BinOp(left, sign, right) if type(sign) in _SIGNS:
                return Operation(build(left), _SIGNS[type(sign)], build(right))
        raise SyntaxError(f"not arithmetic: {formula}")

    return build(_tree(formula))


def numbers_in(expression: Expression) -> Iterator[Number]:
    if isinstance(expression, Number):
        yield expression
    else:
        yield from numbers_in(expression.left)
        yield from numbers_in(expression.right)
