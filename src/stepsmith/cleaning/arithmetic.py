"""Finding a calculation that a trace writes out, gets wrong and lets stand.

Prose is ambiguous, so a step is false only if it plainly is a calculation and no fair reading makes it true.
"""

import re
from collections.abc import Sequence

from stepsmith.cleaning.expressions import Malformed, Token, is_mixed_number, joins, readings, tokenize
from stepsmith.cleaning.notation import plain_notation
from stepsmith.cleaning.units import conversions, unit_of

_REACH = 300
"""Characters on either side of an equals sign that can belong to its step."""
_SIGN = re.compile(r"=(?<![<>!=/:]=)(?![=>])|≈| (?:equals|is equal to|is(?<=[\d)] is)) (?=[-$]?\d)")
_CLAUSE_END = re.compile(r"\n|[.,;:!?] (?![-+*/=x] )")
_NUMBER = r"\$?(\d{1,15}(?:\.\d{1,15})?)"
_SIMPLE_LEFT = re.compile(rf"(?<![\d.,]){_NUMBER} ?([-+*/x]) ?{_NUMBER} ?$")
_SIMPLE_RIGHT = re.compile(rf" ?{_NUMBER}(?![\d,])")
_HEDGES = frozenset({"$", "about", "approximately", "approx", "around", "roughly", "nearly", "almost"})
# Words that do arithmetic of their own, out of the parser's sight.
_WORKING_WORDS = frozenset(
    re.findall(
        r"\w+",
        """half twice double triple thrice times squared cubed sqrt root log ln sin cos tan exp abs mod modulo
        factorial choose negative pi π gcd lcm max min floor ceil round""",
    )
)
_OTHER_ARITHMETIC = re.compile(r"mod(?:ulo|ulus|ular)?\b|\bbase[ -]\d|binary|hexadecimal|octal|\bxor\b")
_REMAINDER = re.compile(r"\W*(?:[a-z]+,? ){0,4}?(?:remainder|rem|r)\b\.? ?(?:of |is )?(\d{1,15})")
_SUPPOSED = re.compile(r"\b(?:whether|suppose|assum\w+|check if|see if|claims?|not true that|wrongly)\b")
_TAKEN_BACK = re.compile(
    r"\b(?:wait[,.!:—]|wait (?:-|no|that)|oops|whoops|no[,!]|actually,|i mean|sorry|scratch that|hold on"
    r"|correction|mistake|miscalculat|an error|typo|wrong|incorrect|false|not (?:right|correct|true|possible)"
    r"|(?:isn't|can't be) (?:right|correct|true)|impossible|contradict|should (?:be|have been) \$?-?\d"
    r"|let me (?:re-?(?:do|check|calc|comp)|correct|fix|try)|(?:doesn't|does not) (?:work|hold|match|fit))"
)


def find_false_step(text: str, question: str) -> str | None:
    """The first false calculation that the trace does not take back, with its true value."""
    text = plain_notation(text).lower()
    signs = [(0, 0), *(sign.span() for sign in _SIGN.finditer(text)), (len(text), len(text))]
    for (_, floor), (start, end), (ceiling, _) in zip(signs, signs[1:], signs[2:], strict=False):
        left = text[max(floor, start - _REACH) : start].rpartition("\n")[2]
        right = text[end : min(ceiling, end + _REACH)].partition("\n")[0]
        if len(left) == _REACH or _plainly_true(left, right):
            continue
        step = _false_step(left, text[start:end], right)
        if step is None:
            continue
        calculation, result, value = step
        line = text[text.rfind("\n", 0, start) + 1 : start]
        if not (
            _OTHER_ARITHMETIC.search(line + right)
            or _SUPPOSED.search(line[-80:])
            or _TAKEN_BACK.search(text, end, end + _REACH)
            or _packed(f"{calculation}={value:.12g}") in _packed(text[end:])
            or _packed(f"{calculation}={result}") in _packed(plain_notation(question).lower())
        ):
            return f"{calculation} is {value:.12g}, not {result}"
    return None


def _packed(text: str) -> str:
    return text.replace(" ", "").replace("$", "")


def _plainly_true(left: str, right: str) -> bool:
    """Most steps are one operation on two numbers, and right. This spares them the parser."""
    result = _SIMPLE_RIGHT.match(right)
    step = result and _SIMPLE_LEFT.search(left, max(0, len(left) - 24))
    if not (step and result):
        return False
    before = left[: step.start()].rstrip()
    if before and not (before[-1] in ":.,;" or (before[-2:].isalpha() and not before.endswith(" x"))):
        return False
    a, operator, b = float(step[1]), step[2], float(step[3])
    value = (
        a + b if operator == "+" else a - b if operator == "-" else a * b if operator != "/" else b and a / b
    )
    return abs(value - float(result[1])) < 1e-9


def _false_step(left: str, sign: str, right: str) -> tuple[str, str, float] | None:
    """The calculation, its stated result and its value, if they disagree however they are read."""
    before, after = tokenize(left), tokenize(right)
    calculations, results = _calculations(before), _results(after)
    if not calculations or not results:
        return None
    calculation, result = calculations[0], results[0]
    if not any(token.kind == "operator" or "of" in token.words for token in calculation[1:-1]) and not (
        len(calculation) > 1 and joins(*calculation[:2])
    ):
        return None
    rest = right[result[-1].end :]
    if rest.startswith(("?", "!", "...")) or _is_algebra(calculation, result) or _mixes_units(calculation):
        return None
    if sign.strip() == "is" and (
        len(result[-1].words) > 1 or (len(calculation) == 3 and calculation[1].text == "/")
    ):
        return None
    values = [value for tokens in calculations for value in readings(tokens)]
    stated = [value for tokens in results for value in readings(tokens)]
    if remainder := _REMAINDER.match(rest):
        if len(calculation) != 3 or calculation[1].text != "/":
            return None
        whole, left_over = divmod(calculation[0].value, calculation[2].value)
        if stated[0] == whole and int(remainder[1]) == left_over:
            return None
        return (
            left[calculation[0].start :].strip(),
            right[: result[-1].end + remainder.end()].strip(),
            values[0],
        )
    context = [word for token in before for word in token.words] + ["$"] * ("$" in left)
    units = [*result[-1].words[:2], *after[0].words]
    factors = [1, *conversions(units, context), *([100] if "cents" in units else [])]
    if "%" in left + right or "percent" in left + right:
        factors += [100, 0.01]
    last = results[-1][-1]
    precision = 10.0 ** -len(last.text.partition(".")[2])
    loose = sign == "≈" or set(after[0].words) - {"$"} or "round" in left + right
    slack = 0.05 if loose else 0.011 if re.search(r"\.\d*(?:33|66|67)\b", left + right) else 0
    if any(_agree(v * f, s, precision, slack) for v in values for f in factors for s in stated):
        return None
    if [token.text for token in calculation[1:2]] == ["/"] and len(calculation) == 3:
        # "3/4 = 15 pupils" says what a share comes to.
        if calculation[0].value < calculation[2].value <= 10 and stated[0] > 2 and stated[0] % 1 == 0:
            return None
    return left[calculation[0].start :].strip(), right[: result[-1].end].strip(), values[0]


def _agree(value: float, stated: float, precision: float, slack: float) -> bool:
    """Equal, or rounded either way to the digits shown."""
    error = abs(value - stated)
    return error < precision * (1 - 1e-6) or error <= (slack + 1e-14) * abs(value)


def _is_expression(tokens: Sequence[Token]) -> bool:
    try:
        next(readings(tokens))
    except Malformed:
        return False
    return True


def _calculations(tokens: list[Token]) -> list[list[Token]]:
    """The expressions that could end at the sign, the likeliest first; none if it may be part of more."""
    start = len(tokens) - 1
    if tokens[start].kind not in ("number", "close") or len(tokens[start].words) > 6:
        return []
    depth = 0
    while True:
        token, previous = tokens[start], tokens[start - 1]
        depth += (token.kind == "close") - (token.kind == "open")
        if previous.kind == "stop" or (previous.kind == "open" and depth == 0):
            break
        if token.kind in ("number", "open") and previous.kind in ("number", "close"):
            if not (joins(previous, token) or is_mixed_number(tokens[start - 1 : start + 3])):
                break
        start -= 1
    whole = tokens[start:]
    if previous.words:
        hidden = previous.words[-1] == "of" or _WORKING_WORDS.intersection(previous.words[-3:])
        if hidden or (whole[0].kind == "operator" and (whole[0].text != "-" or len(previous.words[-1]) < 3)):
            return []
    elif previous.end == whole[0].start and previous.text not in ("", ":", ";", "(", "[", "{", "`"):
        return []
    if previous.text[:1].isdigit() and not previous.words:
        return []
    if any(_WORKING_WORDS.intersection(t.words) - {"min", "times"} for t in whole):
        return []
    # A leading dash may be a bullet, and a number among words may be a label: "day 2 - 3 + 4 = 7".
    shorter = [
        whole[place + 1 :]
        for place, token in enumerate(whole)
        if (token.text == "-" and (place == 0 or whole[place - 1].words or (place == 1 and previous.words)))
        or "of" in token.words
    ]
    if whole[0].text == "-" and whole[0].end < whole[1].start:
        whole, shorter = shorter[0], [whole, *shorter[1:]]
    return [whole, *filter(_is_expression, shorter)] if _is_expression(whole) else []


def _results(tokens: list[Token]) -> list[list[Token]]:
    """The expressions that could start at the sign, the longest first: a running total may be carried on."""
    if not _HEDGES.issuperset(tokens[0].words):
        return []
    end = 1
    while end < len(tokens) and tokens[end].kind != "stop":
        token, previous = tokens[end], tokens[end - 1]
        if token.kind in ("number", "open") and previous.kind in ("number", "close"):
            if not (joins(previous, token) or is_mixed_number(tokens[end - 1 : end + 3])):
                break
        end += 1
    whole = tokens[1:end]
    ends = [place + 1 for place, token in enumerate(whole) if token.kind in ("number", "close")]
    found = [whole[:end] for end in reversed(ends) if _is_expression(whole[:end])]
    if found and (rest := whole[len(found[0]) :]) and rest[0].kind != "close" and not found[0][-1].words:
        return []  # It runs on into something that the parser cannot value: 12 + y.
    return found


def _variable(token: Token) -> str | None:
    words = [word for word in token.words if word != "$"]
    return words[0] if words and len(words[0]) == 1 and words[0] not in "%" else None


def _is_algebra(calculation: list[Token], result: list[Token]) -> bool:
    """Whether single letters are at work as variables. 2x + 3x = 5x is checked, as metres would be."""
    numbers = [token for token in calculation + result if token.kind in ("number", "close")]
    letters = [_variable(token) for token in numbers]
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
