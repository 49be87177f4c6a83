"""Finding the calculation in a sentence of a worked solution. One counts only if it is exactly true."""

import re
from fractions import Fraction
from typing import NamedTuple

from stepsmith.tasks.stories.expressions import Expression, Number, Operation, parse

CURRENCY = "[$£€]"
NUMERAL = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+"
_SIGNS = {"x": "*", "×": "*", "times": "*", "multiplied by": "*", "÷": "/", "divided by": "/", "plus": "+"}
_SIGNS |= dict.fromkeys(("minus", "–", "−"), "-")
_SIGN = (
    rf"(?:[-+*/×÷–−]|(?<![a-z])(?:x|times|plus|minus|(?:multiplied|divided) by)(?![a-z]))(?=[ (]*{CURRENCY}? ?\.?\d)"
)
# A single letter is more likely a variable than a unit.
_SHORT_UNIT = r"(?:[ck]m|kg|ml|lbs?|oz|ft|mph)\b"
_UNIT = rf"(?:(?!\s*{_SIGN})(?:[ /-]+(?:t-)?[a-z][a-z'’]++\.?| [agml]\b|(?<=\d){_SHORT_UNIT})){{0,7}}"
_TOKEN = re.compile(
    rf"\s*(?:(?P<sign>{_SIGN})|(?P<open>\()"
    rf"|(?:(?P<close>\))|{CURRENCY}? ?(?P<numeral>{NUMERAL})(?P<percent> ?%)?){_UNIT})",
    re.IGNORECASE,
)
_START = re.compile(rf"(?<![\w.,$£€])(?:{CURRENCY} ?)?\.?\d|\(")
_RESULT = re.compile(
    rf"\s*(?:=|\bequals\b)\s*(?P<currency>{CURRENCY}?) ?(?P<numeral>(?>{NUMERAL}))(?P<percent> ?%)?"
    rf"(?!(?!{_SHORT_UNIT})[\w^:]|\s*{_SIGN}|[ ](?:and )?\d| ?[(*+])"
)
# What precedes would be part of the calculation.
_RUNS_ON = re.compile(r"(?:[-+*/×÷–−^\d%)(]|\b(?:x|times|plus|minus|(?:multiplied|divided) by)|\d%? of)\s*$|\d:$")
_LONGEST = 600


class Calculation(NamedTuple):
    lead: str
    """The sentence up to it."""
    expression: Expression
    currency: str
    percent: bool
    tail: str


def value_of(numeral: str) -> Fraction:
    return Fraction(numeral.replace(",", ""))


def find_calculation(sentence: str) -> Calculation | None:
    """The sentence's calculation, if it has just one that ends in a number, and that number is its value."""
    results = list(_RESULT.finditer(sentence)) if len(sentence) <= _LONGEST else []
    if len(results) != 1 or "=" in sentence[results[0].end() :]:
        return None
    (result,) = results
    for start in _START.finditer(sentence, 0, result.start()):
        lead = sentence[: start.start()]
        if _RUNS_ON.search(lead) or not (tokens := _tokens(sentence[start.start() : result.start()])):
            continue
        for percent_is_unit in (False, True) if result["percent"] else (False,):
            try:
                expression = _expression(tokens, percent_is_unit)
                if isinstance(expression, Operation) and expression.value == value_of(result["numeral"]):
                    tail = re.sub(rf"^(?={_SHORT_UNIT})", " ", sentence[result.end() :])
                    return Calculation(lead, expression, result["currency"], bool(result["percent"]), tail)
            except SyntaxError, ZeroDivisionError:
                break
    return None


def _tokens(text: str) -> list[re.Match[str]] | None:
    tokens, place = [], 0
    while token := _TOKEN.match(text, place):
        tokens.append(token)
        place = token.end()
    return tokens if place == len(text) else None


def _expression(tokens: list[re.Match[str]], percent_is_unit: bool) -> Expression:
    numbers: list[Number] = []
    words = []
    for token in tokens:
        if token["numeral"]:
            words.append(f"n{len(numbers)}")
            numbers.append(
                Number(value_of(token["numeral"]) / (100 if token["percent"] and not percent_is_unit else 1))
            )
        elif token["sign"]:
            # An unspaced slash between whole numbers may make a fraction.
            bare = token[0] == "/" and re.match(r"\d/\d", token.string[token.start() - 1 :])
            words.append("|" if bare else _SIGNS.get(token["sign"].lower(), token["sign"]))
        elif token[0] == "(" and words and words[-1] not in "+-*/|(":
            words += ["*", "("]
        else:
            words.append(token["open"] or token["close"])

    def fraction(found: re.Match[str]) -> str:
        top, bottom = (numbers[int(place)].value for place in found.groups())
        before, after = found.string[: found.start()].rstrip("( "), found.string[found.end() :].lstrip(") ")
        scales = before.endswith(("*", "/")) or after.startswith("*")
        if not (scales and top < bottom and top.denominator == bottom.denominator == 1):
            return found[0]
        numbers.append(Number(top / bottom, 0 if bottom == 100 else int(bottom)))
        return f"n{len(numbers) - 1}"

    formula = re.sub(r"(?<!\| )n(\d+) \| n(\d+)", fraction, " ".join(words)).replace("|", "/")
    return parse(formula, lambda name: numbers[int(name[1:])])
