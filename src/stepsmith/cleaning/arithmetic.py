"""Finding a calculation that a trace writes out, gets wrong and lets stand.

Prose is ambiguous, so a step is false only if it plainly is a calculation and no fair reading makes it true.
"""

import re
from collections.abc import Iterator
from itertools import product
from operator import add, mul, sub, truediv

from stepsmith.cleaning.expressions import Token, is_mixed_number, tokenize
from stepsmith.cleaning.notation import plain_notation
from stepsmith.cleaning.steps import Expression, calculations, results
from stepsmith.cleaning.units import conversions, unit_of

_REACH = 300
"""Characters on either side of an equals sign that can belong to its step."""
# Apart, since a pattern that starts with fixed text is searched several times faster.
_SIGNS = (
    re.compile(r"=(?<![<>!=/:]=)(?![=>])"),
    re.compile(r" is (?:equal to |(?<=[\d)] is ))(?=[-$]?\d)"),
    re.compile(r" equals (?=[-$]?\d)"),
)
_SENTENCE_END = re.compile(r".*[a-z]{3}[.!?] (?=[a-z]{2})")
_PLAIN_NUMBER = r"\$?(\d{1,9}(?:,\d{3}){0,2}(?:\.\d{1,9})?)"
_PLAIN_OPERAND = _PLAIN_NUMBER + r"(?: [a-z]{3,}){0,3} ?"
_PLAIN_STEP = re.compile(
    r"(?:.*(?:[a-z]{2}(?<!plus)(?<!minus)(?<!times)(?<! by)|[:;]) )? *"
    rf"{_PLAIN_OPERAND}([-+*/x]) ?{_PLAIN_OPERAND}= ?{_PLAIN_NUMBER}(?![.,]?\d)"
)
_OPERATIONS = {"+": add, "-": sub, "*": mul, "x": mul, "/": truediv}
_ROUNDED = re.compile(r"\bround(?:ed|ing|s)? (?:up|down|off|to)|nearest|approx|roughly|estimat")
_REPEATING_DECIMAL = re.compile(r"\.\d*(?:33|66|67)\b")
_OTHER_ARITHMETIC = re.compile(r"mod(?:ulo|ulus|ular)?\b|\bbase[ -]\d|binary|hexadecimal|octal|\bxor\b")
_REMAINDER = re.compile(r"\W*(?:[a-z]+,? ){0,4}?(?:remainder|rem|r)\.? ?(?:of |is )?(\d{1,15})")
_SUPPOSED = re.compile(r"\b(?:whether|suppose|assum\w+|check if|see if|claims?|not true that|wrongly)\b")
_TAKEN_BACK = re.compile(
    r"\b(?:wait[,.!:—]|wait (?:-|no|that)|oops|whoops|no[,!]|actually,|i mean|sorry|scratch that|hold on"
    r"|correction|mistake\b|miscalculat|an error|typo|wrong|incorrect|false|not (?:right|correct|true|possible)"
    r"|(?:isn't|can't be) (?:right|correct|true)|impossible|contradict|should (?:be|have been) \$?-?\d"
    r"|let me (?:re-?(?:do|check|calc|comp)|correct|fix|try)|(?:doesn't|does not) (?:work|hold|match|fit))"
)


def find_false_step(text: str, question: str) -> str | None:
    """The first false calculation that the trace does not take back, with its true value."""
    text = plain_notation(text).lower()
    signs = sorted(sign.span() for pattern in _SIGNS for sign in pattern.finditer(text))
    signs = [(0, 0), *signs, (len(text), len(text))]
    for (_, floor), (start, end), (ceiling, _) in zip(signs, signs[1:], signs[2:], strict=False):
        left = text[max(floor, start - _REACH) : start].rpartition("\n")[2]
        right = text[end : min(ceiling, end + _REACH)].partition("\n")[0]
        if _plainly_true(f"{left}={right}"):
            continue
        if sentence := _SENTENCE_END.match(left):
            left = left[sentence.end() :]
        elif len(left) == _REACH:
            continue
        step = _false_step(left, text[start:end], right)
        if step is None:
            continue
        calculation, result, value = step
        line = text[max(0, start - _REACH) : start].rpartition("\n")[2]
        if not (
            _OTHER_ARITHMETIC.search(line + right)
            or _SUPPOSED.search(line[-80:])
            or _TAKEN_BACK.search(text, end, end + _REACH)
            or _packed(f"{calculation}={value:.12g}") in _packed(text[end : end + 10 * _REACH])
            or _packed(f"{calculation}={result}") in _packed(plain_notation(question).lower())
        ):
            return f"{calculation} is {value:.12g}, not {result}"
    return None


def _packed(text: str) -> str:
    return text.replace(" ", "").replace("$", "")


def _plainly_true(equation: str) -> bool:
    """Most steps are one operation on two numbers, and right. This spares them the parser."""
    step = _PLAIN_STEP.match(equation)
    if not step:
        return False
    a, b, result = (float(number.replace(",", "")) for number in step.group(1, 3, 4))
    return b != 0 and abs(_OPERATIONS[step[2]](a, b) - result) < 1e-9


def _false_step(left: str, sign: str, right: str) -> tuple[str, str, float] | None:
    """The calculation, its stated result and its value, if they disagree however they are read."""
    before, after = tokenize(left), tokenize(right)
    lefts, rights = calculations(before), results(after)
    if not lefts or not rights:
        return None
    calculation, result = lefts[0].tokens, rights[0].tokens
    end = result[-1].end
    values = [value for expression in lefts for value in expression.values]
    stated = [value for expression in rights for value in expression.values]
    if values[0] in stated or right.startswith(("?", "!", "...", "…"), end):
        return None
    if not _is_claim(calculation, sign, result):
        return None
    if remainder := _REMAINDER.match(right, end):
        end = remainder.end()
        holds = not _is_division(calculation) or (
            divmod(calculation[0].value, calculation[2].value) == (stated[0], int(remainder[1]))
        )
    else:
        step = left + sign + right
        named = [word for token in before for word in token.words] + ["$"] * ("$" in left)
        factors = [1, *conversions([*result[-1].words[:2], *after[0].words], named)]
        factors += [100, 0.01] if "%" in step or "cent" in step else []
        rough = set(after[0].words) - {"$"} or _ROUNDED.search(step)
        slack = 0.05 if rough else 0.011 if _REPEATING_DECIMAL.search(step) else 1e-14
        # Rounding goes either way, since boxes round up and whole cakes down.
        holds = any(
            abs(value * factor - claim) < max(precision, slack * abs(value * factor))
            for value, factor, (claim, precision) in product(values, factors, _claims(rights))
        )
    return None if holds else (left[calculation[0].start :].strip(), right[:end].strip(), values[0])


def _claims(results: list[Expression]) -> Iterator[tuple[float, float]]:
    """Each value that the right side may state, and how far from it a value that rounds to it can be."""
    longest = results[0].tokens
    for tokens, values in results:
        decimals = max(len(token.text.partition(".")[2]) for token in tokens)
        alone = len(tokens) == 1 and not any(token.text == "/" for token in longest[1:2])
        precision = 10.0**-decimals * (1 - 1e-6) if alone or decimals else 1e-9
        # A percentage is rounded in points, which its last reading counts.
        yield from ((value, precision) for value in (values[-1:] if alone else values))


def _is_claim(calculation: list[Token], sign: str, result: list[Token]) -> bool:
    """Whether an equation says that some arithmetic has this result, rather than defining or converting."""
    if sum(token.kind == "number" for token in calculation) < 2 or is_mixed_number(calculation):
        return False
    if sign.strip() == "is" and (len(result[-1].words) > 1 or _is_division(calculation)):
        return False
    share = _is_division(calculation) and calculation[0].value < calculation[2].value <= 10
    if share and result[0].value > 2 and result[0].value % 1 == 0:
        return False  # "3/4 = 15 pupils" says what a share comes to.
    return not (_is_algebra(calculation, result) or _mixes_units(calculation))


def _is_division(tokens: list[Token]) -> bool:
    return len(tokens) == 3 and tokens[1].text == "/"


def _is_algebra(calculation: list[Token], result: list[Token]) -> bool:
    """Whether single letters are at work as variables. 2x + 3x = 5x is checked, as metres would be."""
    letters = [token.letter for token in calculation + result if token.kind in ("number", "close")]
    if not any(letters):
        return False
    adds = any(token.text in "+-" for token in calculation + result if token.kind == "operator")
    if adds:
        return len(set(letters)) > 1
    return not letters[-1] or not any(letters[:-1])


def _mixes_units(calculation: list[Token]) -> bool:
    """Whether it adds feet to inches, say."""
    sizes: dict[str, set[float]] = {}
    for token in calculation:
        if unit := unit_of(token.words[:1]):
            sizes.setdefault(unit[0], set()).add(unit[1])
    return any(len(found) > 1 for found in sizes.values()) and any(t.text in "+-" for t in calculation)
