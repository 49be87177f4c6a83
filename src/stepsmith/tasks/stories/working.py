"""A calculation, written out in steps that a small model can do. docs/word-problems.md has the measurements."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import accumulate

from stepsmith.tasks.stories.expressions import Expression, Number, Operation, decimal

IN_STEPS = " in steps: "
_QUARTERS = (Fraction(1, 4), Fraction(3, 4))


def working(expression: Expression, before: str = "", after: str = "") -> str:
    """`6 * 7 = 42`, or `45 * 7 in steps: 40 * 7 = 280, 5 * 7 = 35, 280 + 35 = 315`. Raises ArithmeticError.

    `before` and `after` surround the result, as its unit.
    """
    expression = _turned(expression)
    *earlier, last = steps_of(expression)
    lines = [*(f"{step} = {decimal(step.value)}" for step in earlier), f"{last} = {before}{decimal(last.value)}{after}"]
    return lines[0] if [*earlier, last] == [expression] else f"{expression}{IN_STEPS}{', '.join(lines)}"


def _turned(expression: Expression) -> Expression:
    """A fraction follows what it is taken of, 1/3 is a division, and the longer of two terms comes first."""
    match expression:
        case Operation(Number(_, over) as part, "*", whole) if over and not (isinstance(whole, Number) and whole.over):
            return _turned(Operation(whole, "*", part))
        case Operation(whole, "*" | "/" as sign, Number(value, over)) if value * over == 1:
            return Operation(whole, "/" if sign == "*" else "*", Number(Fraction(over)))
        case Operation(Number(a, 0), "+", Number(b, 0)) if b >= 100 and len(str(int(a))) < len(str(int(b))):
            return _step(b, "+", a)
    return expression


def _step(left: Fraction | int, sign: str, right: Fraction | int) -> Operation:
    return Operation(Number(Fraction(left)), sign, Number(Fraction(right)))


def steps_of(expression: Expression) -> Iterator[Expression]:
    """Its calculations, each with one operator."""
    match _turned(expression):
        case Number(value, over) if over:
            yield _step(value * over, "/", over)
        case Operation(whole, "*" | "/" as sign, Number(value, over)) if over:
            yield from steps_of(whole)
            times, by = (value * over, Fraction(over)) if sign == "*" else (Fraction(over), value * over)
            yield from _scaled(whole.value, times, by)
        case Operation(left, sign, right):
            yield from steps_of(left)
            yield from steps_of(right)
            yield from _single(left.value, sign, right.value)


def _scaled(whole: Fraction, times: Fraction, by: Fraction) -> Iterator[Expression]:
    if by == 1:
        yield from _product(whole, times)
    elif times == 1:
        yield from _quotient(whole, by)
    elif whole % by == 0:
        yield from _quotient(whole, by)
        yield from _product(whole / by, times)
    else:
        yield from _product(whole, times)
        yield from _quotient(whole * times, by)


def _single(a: Fraction, sign: str, b: Fraction) -> Iterator[Expression]:
    return _product(a, b) if sign == "*" else _quotient(a, b) if sign == "/" else _sum(a, sign, b)


def _core(value: Fraction) -> int:
    """Its digits without the point and the zeros at either end: 15 for 1500 and for 0.15."""
    return int(decimal(value).replace(".", "").strip("0") or 0)


def _places(value: Fraction) -> list[Fraction]:
    """305.5 is 300, 5 and 0.5."""
    whole, _, rest = decimal(value).partition(".")
    return [int(d) * Fraction(10) ** (len(whole) - n) for n, d in enumerate(whole + rest, 1) if d != "0"]


def _sum(a: Fraction, sign: str, b: Fraction) -> Iterator[Expression]:
    lengths = len(_places(a)), len(_places(b))
    for part in _places(b) if min(lengths) >= 3 and max(lengths) >= 4 else [b]:
        step = _step(a, sign, part)
        yield _turned(step)
        a = step.value


def _added(terms: list[Fraction]) -> Iterator[Expression]:
    return (_turned(_step(total, "+", term)) for total, term in zip(accumulate(terms), terms[1:], strict=False))


def _is_known(a: Fraction, b: Fraction) -> bool:
    """Whether a product is common enough to be known by heart."""
    low, high = sorted((_core(a), _core(b)))
    return (
        low <= 1
        or high <= 15
        or (low == 2 and high < 1000)
        or (low <= 5 and high < 50)
        or (low < 10 and high < 100 and high % 5 == 0)
        or (low <= 12 and (high <= 25 or high in (75, 125)))
    )


def _parts(value: Fraction) -> list[Fraction]:
    return [*_places(value - value % 1), value % 1] if value % 1 in _QUARTERS else _places(value)


def _product(a: Fraction, b: Fraction) -> Iterator[Expression]:
    def pairs(x: Fraction, y: Fraction) -> list[tuple[Fraction, Fraction]]:
        if not _is_known(x, y):
            if len(_parts(x)) > 1 and (_core(x) >= _core(y) or len(_parts(y)) == 1):
                return [pair for part in _parts(x) for pair in pairs(part, y)]
            if len(_parts(y)) > 1:
                return [pair for part in _parts(y) for pair in pairs(x, part)]
        return [(x, y)]

    for whole, part in ((a, b), (b, a)):
        if part in _QUARTERS and whole % 4 == 0 and not _is_known(a, b):
            yield from _scaled(whole, part * 4, Fraction(4))
            return
    partial = [_step(x, "*", y) for x, y in pairs(a, b)]
    yield from partial
    yield from _added([step.value for step in partial])


def _quotient(a: Fraction, b: Fraction) -> Iterator[Expression]:
    shift = 10 ** len(decimal(b).partition(".")[2])
    a, b = a * shift, b * shift
    parts = _places(a / b)
    if shift > 1 or (a / b).denominator > 1 or _core(b) <= 5 or len(parts) < (2 if _core(b) > 25 else 3):
        yield _step(a, "/", b)
        return
    for part in parts[:-1]:
        yield _step(b, "*", part)
        yield _step(a, "-", b * part)
        a -= b * part
    yield _step(a, "/", b)
    yield from _added(parts)
