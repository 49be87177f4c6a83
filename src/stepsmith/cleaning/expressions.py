"""Parsing and evaluating arithmetic as people write it, with units and words among the numbers."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from stepsmith.cleaning.notation import scientific_units, unit_of

_TOKEN = re.compile(
    r"""[ ]*(?:
    (?P<operator>(?:multiplied|divided)[ ]by\b | (?:plus|minus)\b | times(?=[ ][-($.]{0,2}\d) | [*^+]
        | x(?=[ ]?[$(.]{0,2}[ ]?\d) | /(?![ ]?[a-z]{2}|[a-z]\b)
        | (?<=[\d)])[ ]?/(?=[ ]?(?!hr|mo|wk|yr|lb|oz|kg|km|ft|mi|cm|ml|h\b)[a-z]{1,2}\b)
        | (?<![a-z])-(?![a-z]{2}) | -(?![a-z]))
    | (?P<word>[^\W\d_]+(?:'[a-z]*|\.(?=[ ]?[-+*/=]|[ ]x[ ]|[ ]?$))? | (?<!/)\d+(?:st|nd|rd|th)\b)
    | (?P<clock>\d+(?::\d+)+)
    | (?P<number>(?:\d{1,3}(?:,\d{3})+(?!\d) | \d{1,3}(?:[ ]\d{3})+(?![\d/,]|-[a-z]) | \d+)(?:\.\d+)?
        (?:e[-+]?\d{1,2}\b)?
        | (?<![\w.])\.\d+)
    | (?P<open>[(\[{]) | (?P<close>[)\]}]) | (?P<mark>[$%]) | (?P<joint>[-/'"]) | (?P<stop>\S)
    )""",
    re.VERBOSE,
)
# A remark in brackets, unless it stands where an operand would: 3 * (the price of a pen).
_ASIDE = re.compile(r"\((?<![-+*/\d)]\()(?<![-+*/] \()(?=[^()]*[^\W\d_]{2})[^\W\d_][^\d()+*]{2,60}\)")
_PADDED = re.compile(r"0\d")
_OPERATORS = {"x": "*", "times": "*", "multiplied by": "*", "divided by": "/", "plus": "+", "minus": "-"}
_BINDING = {"+": 1, "-": 1, "*": 2, "/": 2, "fraction": 3, "of": 3, "^": 4}
_MAX_DIGITS, _MAX_EXPONENT = 30, 64


@dataclass(slots=True)
class Token:
    kind: str
    """`number`, `operator`, `open`, `close`, or `stop` for anything that arithmetic cannot run through."""
    text: str
    start: int
    end: int
    value: float = 0
    attached: bool = False
    """Whether it follows a letter with no space, as in `f(2)` or `a1`."""
    letter: str = ""
    """Letters after it that may be variables, as in `3pq`. `5 m` and `$5 a day` have none."""
    words: list[str] = field(default_factory=list)
    """The words and marks that follow it: a number's unit, or the prose around a calculation."""


class Malformed(Exception):
    """The tokens are not an expression that has a value."""


def tokenize(text: str) -> list[Token]:
    """The tokens of lower-case `text`, after a stop that holds any leading words."""
    tokens = [Token("stop", "", 0, 0)]
    text = _ASIDE.sub(lambda aside: " " * len(aside[0]), text)
    for match in _TOKEN.finditer(text):
        kind, last = match.lastgroup or "", tokens[-1]
        piece, (start, end) = match[kind], match.span(kind)
        if kind == "word" or piece == "%" or (piece == "$" and last.kind != "operator"):
            if kind == "word" and not last.words and _may_be_variable(piece.rstrip("."), touching=start == last.end):
                last.letter = piece.rstrip(".")
            last.words.append("%" if piece == "percent" else piece.rstrip("."))
        elif kind not in ("joint", "mark"):
            attached = bool(last.words) and text[start - 1].isalpha()
            token = Token(kind, _OPERATORS.get(piece, piece), start, end, attached=attached)
            # A leading zero makes a code or a time of day.
            if kind == "number" and len(piece) <= _MAX_DIGITS and not _PADDED.match(piece):
                digits = piece.replace(",", "").replace(" ", "")
                token.value = float(digits) if "." in digits or "e" in digits else int(digits)
            elif kind in ("number", "clock"):
                token.kind = "stop"
            tokens.append(token)
    return tokens


def _may_be_variable(word: str, *, touching: bool) -> bool:
    if len(word) == 1:
        return touching or word not in "aighlmrs"
    if len(word) > 3 or unit_of([word]) or scientific_units([word]):
        return False
    return not word.isascii() or (touching and word not in ("mph", "kph", "am", "pm", "kb", "mb", "gb"))


def readings(tokens: Sequence[Token]) -> list[float]:
    """Every value that a writer could mean by `tokens`. Raises Malformed if there is none."""
    if len(tokens) == 1 and tokens[0].kind == "number" and "%" not in tokens[0].words:
        return [tokens[0].value]
    percents = (True, False) if any("%" in token.words[:1] for token in tokens) else (True,)
    fractions = (False, True) if any(token.text == "/" for token in tokens) else (False,)
    values = []
    for hundredths in percents:
        for tight_fractions in fractions:
            parser = _Parser(tokens, hundredths, tight_fractions)
            try:
                value = parser.expression(1)
                if parser.place < len(tokens) or isinstance(value, complex) or not math.isfinite(value):
                    raise Malformed
            except (ArithmeticError, IndexError, RecursionError) as error:
                raise Malformed from error
            values.append(value)
    return values


def joins(before: Token, after: Token) -> bool:
    """Whether `after` is an operand that continues `before` with no operator: 20% of 50, 2(3 + 4), 1 1/2."""
    if before.kind not in ("number", "close") or after.kind not in ("number", "open"):
        return False
    words = [word for word in before.words if word not in ("%", "$", "the")]
    return words == ["of"] or (not words and (after.kind == "open" or before.kind == "number"))


@dataclass(slots=True)
class _Parser:
    """Precedence climbing."""

    tokens: Sequence[Token]
    hundredths: bool
    """Whether 20% is 0.2, rather than 20."""
    tight_fractions: bool
    """Whether 6 / 1/2 is 12, and 6 / 2 * 10^3 is 0.003."""
    place: int = 0

    def expression(self, least: int) -> float:
        value = self._operand()
        while self.place < len(self.tokens):
            before, token = self.tokens[self.place - 1], self.tokens[self.place]
            if token.kind == "operator":
                name = token.text
                if token.words or (name == "^" and before.words):
                    raise Malformed  # A variable is the operand, or has the exponent.
                unspaced = token.attached or before.end == token.start
                unspaced &= token.end == self.tokens[self.place + 1].start
                tight = (name == "/" and unspaced) or is_power_of_ten(self.tokens[self.place : self.place + 3])
                binding = _BINDING["fraction" if tight and self.tight_fractions else name]
            elif joins(before, token) and (before.end == token.start or "of" in before.words):
                name, binding = "*", 2
            else:
                break
            if binding < least:
                break
            self.place += token.kind == "operator"
            value = _apply(name, value, self.expression(binding + (name != "^")))
        return value

    def _operand(self) -> float:
        token = self.tokens[self.place]
        self.place += 1
        if token.kind != "number" and set(token.words) - {"$"}:
            raise Malformed  # A name or a variable stands where a number should.
        if token.text == "-":
            return -self.expression(_BINDING["^"])
        if token.kind == "open":
            value = self.expression(1)
            token = self.tokens[self.place]
            self.place += 1
            if token.kind != "close":
                raise Malformed
        elif token.kind == "number":
            value = token.value
            if is_mixed_number(self.tokens[self.place - 1 : self.place + 3]):
                above, _, token = self.tokens[self.place : self.place + 3]
                value += above.value / token.value
                self.place += 3
        else:
            raise Malformed
        return value / 100 if self.hundredths and "%" in token.words[:1] else value


def is_power_of_ten(tokens: Sequence[Token]) -> bool:
    """Whether `tokens` are the `* 10 ^` of scientific notation."""
    return [token.text for token in tokens] == ["*", "10", "^"]


def is_mixed_number(tokens: Sequence[Token]) -> bool:
    """Whether `tokens` are like 1 1/2."""
    return (
        [token.kind for token in tokens] == ["number", "number", "operator", "number"]
        and tokens[2].text == "/"
        and tokens[0].words in ([], ["and"])
        and tokens[1].value < tokens[3].value
    )


def _apply(operator: str, left: float, right: float) -> float:
    if operator == "^":
        if abs(right) > _MAX_EXPONENT or abs(left) > 10**_MAX_DIGITS:
            raise Malformed
        return left**right
    if operator in "+-":
        return left + right if operator == "+" else left - right
    return left * right if operator == "*" else left / right
