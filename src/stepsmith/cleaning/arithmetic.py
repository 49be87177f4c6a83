"""Finding a calculation that a trace writes out, gets wrong and lets stand.

Prose is ambiguous, so a step is false only if it is clearly a calculation and no fair reading makes it true.
"""

import math
import re
from collections.abc import Iterator
from itertools import pairwise, product
from operator import add, mul, sub, truediv

from stepsmith.cleaning.excuses import Context, Step
from stepsmith.cleaning.expressions import Token, is_mixed_number, is_power_of_ten, tokenize
from stepsmith.cleaning.notation import conversions, plain_notation, scientific_units, unit_of
from stepsmith.cleaning.steps import Expression, calculations, results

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
_OPERATES = re.compile(r"[-+*/^x(\[{]|times|plus|minus| by | of ")
_FIRST_NUMBER = re.compile(rf" *{_PLAIN_NUMBER}(?![.,]?\d)")
_OPERATIONS = {"+": add, "-": sub, "*": mul, "x": mul, "/": truediv}
_ROUNDED = re.compile(r"\bround(?:ed|ing|s)? (?:up|down|off|to)|nearest|approx|roughly|estimat")
_REPEATING_DECIMAL = re.compile(r"\.\d*(?:33|66|67)\b")
_SCIENTIFIC_NOTATION = re.compile(r"\de[-+]?\d|10 ?\^")
_LONG_DECIMAL = re.compile(r"\.\d{3}")
_SHARED_TERM = re.compile(r" *([a-z]) ?\+")
_NOT_THE_RESULT = re.compile(r"\W{0,3}(?:(?:with|and) (?:a )?)?(?:carry|borrow|o'clock)| or -?\d")
_COUNTED = re.compile(r" (?:ways|cases|arrangements|permutations|possibilities|orderings)\b")
_LOST_SQUARE = re.compile(r"(?<=\d)2\b|(?<=\dx)2\b")
_RANGE = re.compile(r"(\d+)-(\d+)(?![\d.,]| ?[-+*/^(])")
_REMAINDER = re.compile(r"\W*(?:[a-z]+,? ){0,4}?(?:remainder|rem|r)\.? ?(?:of |is )?(\d{1,15})")


def find_false_step(text: str, question: str) -> str | None:
    """The first false calculation that the trace does not take back, with its true value."""
    text = plain_notation(text).lower()
    context = Context(text, question)
    signs = sorted([sign.span() for pattern in _SIGNS for sign in pattern.finditer(text)])
    signs = [(0, 0), *signs, (len(text), len(text))]
    for (_, floor), (start, end), (ceiling, _) in zip(signs, signs[1:], signs[2:], strict=False):
        left = text[max(floor, start - _REACH) : start].rpartition("\n")[2]
        right = text[end : min(ceiling, end + _REACH)].partition("\n")[0]
        # Most steps are settled by their own clause. Only units and excuses lie further back.
        clause = left[max(0, left.rfind(": "), left.rfind("; ")) :]
        if _true_as_written(f"{clause}={right}") or not _OPERATES.search(clause):
            continue
        if (
            len(clause) < len(left)
            and not _SHARED_TERM.match(right)
            and not _false_step(clause, text[start:end], right)
        ):
            continue
        if sentence := _SENTENCE_END.match(left):
            left = left[sentence.end() :]
        elif len(left) == _REACH:
            continue
        if (term := _SHARED_TERM.match(right)) and (same := re.search(rf"(?:^ *|[a-z]{{2}} +|: +){term[1]} ?\+", left)):
            left, right = left[same.end() :], right[term.end() :]  # p + 3 + 3 = p + 6
        step = _false_step(left, text[start:end], right)
        # Text that has lost its superscripts writes 7² + 9² as 72 + 92.
        if step and context.lost_powers and not _false_step(_LOST_SQUARE.sub("^2", left), text[start:end], right):
            continue
        if step and not context.excuses(step, start, end):
            return f"{step.calculation} is {step.value:.12g}, not {step.result}"
    return None


def _true_as_written(equation: str) -> bool:
    """Most steps are one operation on two numbers, and right. This spares them the parser."""
    step = _PLAIN_STEP.match(equation)
    if not step:
        return False
    a, b, result = map(float, " ".join(step.group(1, 3, 4)).replace(",", "").split())
    return b != 0 and abs(_OPERATIONS[step[2]](a, b) - result) < 1e-9


def _false_step(left: str, sign: str, right: str) -> Step | None:
    """The calculation and its stated result, if they disagree however they are read."""
    before = tokenize(left)
    lefts = calculations(before, named=sign.strip() == "is")
    if not lefts or _count_numbers(lefts[0].tokens) < 2:
        return None
    if (first := _FIRST_NUMBER.match(right)) and float(first[1].replace(",", "")) in lefts[0].values:
        return None
    after = tokenize(right)
    if not (rights := results(after)):
        return None
    calculation, result = lefts[0].tokens, rights[0].tokens
    start, end = calculation[0].start, result[-1].end
    values = [value for expression in lefts for value in expression.values]
    stated = [value for expression in rights for value in expression.values]
    if values[0] in stated or right.startswith(("?", "!", "...", "…"), end):
        return None
    step = Step(left[start:].strip(), right[:end].strip(), values[0], stated[0], _count_numbers(result) > 1)
    if not _is_claim(calculation, sign, result) or _is_misread(step, calculation, result, right[end:]):
        return None
    if _is_division(calculation) and step.rewritten and step.stated == calculation[0].value:
        return None  # 35 / 3 = 11 * 3 + 2
    if remainder := _REMAINDER.match(right, end):
        if not _is_division(calculation):
            return None
        holds = divmod(calculation[0].value, calculation[2].value) == (stated[0], int(remainder[1]))
        return None if holds else step._replace(result=right[: remainder.end()].strip())
    whole = left + sign + right
    named = [word for token in before for word in token.words] + ["$"] * ("$" in left)
    factors = [1, *conversions([*result[-1].words[:2], *after[0].words], named)]
    factors += [100, 0.01] if "%" in whole or "cent" in whole else []
    factors += [10.0**power for power in range(-15, 16)] if scientific_units(result[-1].words[:2]) else []
    factors += [1000, 0.001] if result[-1].words[:1] in (["l"], ["ml"], ["kg"], ["mg"], ["km"], ["mm"]) else []
    slack = 0.05 if set(after[0].words) - {"$"} or _ROUNDED.search(whole) else _slack(step)
    # What was rounded before a subtraction is out by a share of itself, not of the difference.
    subtracts = any(b.text == "-" and a.kind in ("number", "close") for a, b in pairwise(calculation))
    floor = slack * max(token.value for token in calculation) / 10 if subtracts else 0
    # Rounding goes either way, since boxes round up and whole cakes down.
    holds = any(
        abs(value * factor - claim) < max(precision, max(slack * abs(value), floor) * factor)
        for value, factor, (claim, precision) in product(values, factors, _claims(rights))
    )
    return None if holds else step


def _count_numbers(tokens: list[Token]) -> int:
    """2.5 * 10^3 is one number."""
    powers = sum(is_power_of_ten(tokens[at - 2 : at + 1]) for at, token in enumerate(tokens) if token.text == "^")
    return sum(token.kind == "number" for token in tokens) - 2 * powers


def _slack(step: Step) -> float:
    """The share by which a result may be out because its operands, or it, were rounded without a word."""
    written = f"{step.calculation} {step.result}"
    if _SCIENTIFIC_NOTATION.search(written) and ("." in written or step.value % 1):
        return 0.05
    if _REPEATING_DECIMAL.search(written) or _LONG_DECIMAL.search(written):
        return 0.011
    inexact = not math.isclose(step.value, round(step.value, 2), rel_tol=1e-12)
    if "." in written and (inexact or step.rewritten):
        return 0.02 if step.rewritten else 0.003
    # 3325 * 57.66 = 191,700
    zeros = len(step.result) - len(step.result.rstrip("0,")) - ("," in step.result[-4:])
    if step.value > 100 and step.value % 1 and zeros and abs(step.value - step.stated) < 10**zeros:
        return 0.011
    return 1e-14


def _is_misread(step: Step, calculation: list[Token], result: list[Token], rest: str) -> bool:
    """Whether a dash, a comma or a noun has another meaning than the parser gave it."""
    if (span := _RANGE.match(step.calculation)) and int(span[1]) < int(span[2]) and step.stated > 0:
        return _count_numbers(calculation) == 2  # "Days 4-7 = 240 visitors"
    if re.match(r", \d{3}(?!\d)", rest) and abs(step.value) >= 500 * abs(step.stated):
        return True  # 169, 344
    if _NOT_THE_RESULT.match(rest) or (
        _COUNTED.match(rest) and step.stated > 2 * step.value and "*" not in step.calculation
    ):
        return True  # "8 + 5 = 3, carry 1", "3 + 1 + 1 = 60 ways"
    if rest.startswith((" degrees", "degrees")) and (step.value - step.stated) % 360 == 0:
        return True
    if step.rewritten and "+" in step.result and 0 < step.value - step.stated < step.calculation.count("/") - 1:
        return "/" not in step.result  # Each quotient is rounded down: 100/5 + 100/25 + 100/125 = 20 + 4 + 0
    first, comma, others = step.calculation.partition(",")
    if step.result.startswith(f"{step.value:.12g},") or (
        comma and calculation[0].start < 2 and others.startswith(first)
    ):
        return True  # 7*21=147,147+53=200
    # A noun may stand for a price or name a case, as in "3 pencils + 1 eraser = 124". A slip would be nearer.
    if abs(step.stated - step.value) <= max(10, abs(step.value) / 4):
        return False
    operands = [token for token in calculation if token.kind == "number"]
    nouns = [
        token.words[0]
        for token in operands
        if token.words[:1] not in ([], ["%"], ["$"]) and not unit_of(token.words[:1])
    ]
    counted = result[-1].words[:1]
    if not nouns or (counted and counted != ["$"] and not unit_of(counted)):
        return False
    return any(token.text == "+" for token in calculation) and step.stated > step.value


def _claims(results: list[Expression]) -> Iterator[tuple[float, float]]:
    """Each value that the right side may state, and how far from it a value that rounds to it can be."""
    longest = results[0].tokens
    for tokens, values in results:
        decimals = max(len(token.text.partition(".")[2]) for token in tokens)
        alone = len(tokens) == 1 and not any(token.text == "/" for token in longest[1:2])
        precision = 10.0**-decimals * (1 - 1e-6) if alone or decimals else 1e-9
        if _SCIENTIFIC_NOTATION.search("".join(token.text for token in tokens)):
            precision *= min(1, abs(values[0]) / 10)
        # A percentage is rounded in points, which its last reading counts.
        yield from ((value, precision) for value in (values[-1:] if alone else values))


def _is_claim(calculation: list[Token], sign: str, result: list[Token]) -> bool:
    """Whether an equation says that some arithmetic has this result, rather than defining or converting."""
    if is_mixed_number(calculation):
        return False
    units = scientific_units(word for token in calculation for word in token.words[:2])
    if units and result[-1].words and units != scientific_units(result[-1].words[:2]):
        return False
    fraction = _is_division(calculation) and calculation[1].end - calculation[1].start < 3
    if sign.strip() == "is" and (len(result[-1].words) > 1 or fraction):
        return False
    share = _is_division(calculation) and calculation[0].value < calculation[2].value <= 10
    if share and len(result) == 1 and result[0].value > 2 and result[0].value % 1 == 0:
        return False  # "3/4 = 15 pupils" says what a share comes to.
    return not (_is_algebra(calculation, result) or _mixes_units(calculation))


def _is_division(tokens: list[Token]) -> bool:
    return len(tokens) == 3 and tokens[1].text == "/"


def _is_algebra(calculation: list[Token], result: list[Token]) -> bool:
    """Whether single letters are at work as variables. 2x + 3x = 5x is checked, as metres would be."""
    letters = [token.letter for token in calculation + result if token.kind in ("number", "close")]
    if not any(letters):
        last = calculation[-1].words  # 10^5 s = 279
        return len(last) == 1 and len(last[0]) == 1 and last[0].isalpha() and not unit_of(result[-1].words[:1])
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
