"""Arithmetic written out in columns, since a small model knows little beyond the sums and products of digits.

Each line does one column and ends with all the digits found so far, so the last line ends with the result.
"""

from collections.abc import Iterator
from itertools import zip_longest

from stepsmith.tasks.task import Step


def workings(a: int, operator: str, b: int) -> Iterator[Step]:
    """The lines that work out `a + b`, `a - b` or `a * b`. A shorter factor has at most two digits."""
    if operator == "*":
        result, lines = a * b, _multiply(abs(a), abs(b))
    else:
        term = b if operator == "+" else -b
        larger, smaller = sorted((abs(a), abs(term)), reverse=True)
        result, lines = a + term, _subtract(larger, smaller) if a * term < 0 else _add(abs(a), abs(term))
    if min(a, b, result) >= 0:
        yield from lines
        return
    asked = f"{_term(a)} {operator} {_term(b)}"
    yield Step("sign", f"{asked} is {'negative' if result < 0 else 'not negative'}")
    yield from lines
    yield Step("sign", f"So {asked} = {result}")


def _term(number: int) -> str:
    return f"({number})" if number < 0 else str(number)


def _columns(*numbers: int) -> list[tuple[int, ...]]:
    """Their digits, from the ones up."""
    return list(zip_longest(*(map(int, reversed(str(number))) for number in numbers), fillvalue=0))


def _add(a: int, b: int) -> Iterator[Step]:
    if max(a, b) < 10:
        yield Step("add", f"{a} + {b} = {a + b}")
        return
    yield Step("set out a sum", f"{a} + {b}")
    carry, written, columns = 0, "", _columns(a, b)
    for number, (x, y) in enumerate(columns, 1):
        total = x + y + carry
        written = f"{total if number == len(columns) else total % 10}{written}"
        yield Step("add", f"{x} + {y}{' + 1' * carry} = {total}, write {written}")
        carry = total // 10


def _subtract(a: int, b: int) -> Iterator[Step]:
    if a < 10:
        yield Step("subtract", f"{a} - {b} = {a - b}")
        return
    yield Step("set out a sum", f"{a} - {b}")
    owed, written, columns = 0, "", _columns(a, b)
    for number, (x, y) in enumerate(columns, 1):
        borrows = x < y + owed
        digit = x + 10 * borrows - y - owed
        written = str(a - b) if number == len(columns) else f"{digit}{written}"
        line = f"{x + 10 * borrows} - {y}{' - 1' * owed} = {digit}, write {written}"
        yield Step("subtract", f"{x} borrows: {line}" if borrows else line)
        owed = borrows


def _multiply(a: int, b: int) -> Iterator[Step]:
    if len(str(a)) < len(str(b)):
        a, b = b, a
    tens, ones = divmod(b, 10)
    if not tens:
        yield from _by_digit(a, b)
        return
    yield Step("set out a sum", f"{a} * {b} = {a} * {ones} + {a} * {tens}0")
    yield from _by_digit(a, ones)
    yield from _by_digit(a, tens)
    yield Step("multiply", f"{a * tens} * 10 = {a * tens * 10}")
    yield from _add(a * tens * 10, a * ones)


def _by_digit(a: int, digit: int) -> Iterator[Step]:
    if a < 10 or digit < 2:
        yield Step("multiply", f"{a} * {digit} = {a * digit}")
        return
    yield Step("set out a sum", f"{a} * {digit}")
    carry, written, columns = 0, "", _columns(a)
    for number, (x,) in enumerate(columns, 1):
        total = x * digit + carry
        written = f"{total if number == len(columns) else total % 10}{written}"
        carried = f", {x * digit} + {carry} = {total}" if carry else ""
        yield Step("multiply", f"{x} * {digit} = {x * digit}{carried}, write {written}")
        carry = total // 10
