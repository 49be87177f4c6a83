"""Telling where the two sides of an equation start and end in running prose."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from stepsmith.cleaning.expressions import Malformed, Token, is_mixed_number, joins, readings

_HEDGES = frozenset({"$", "about", "approximately", "approx", "around", "roughly", "nearly", "almost"})
# Words that do arithmetic of their own, out of the parser's sight: "half of 10 + 2", "3 + 4 squared".
_BEFORE = re.compile(
    r"(?:^| )(?:half|(?:third|quarter|fourth|fifth|sixth|seventh|eighth|ninth|tenth)s? of|twice|double|triple"
    r"|thrice|times|sqrt|root|square of|cube of|log|ln|sin|cos|tan|exp|abs|absolute value|mod|modulo|choose"
    r"|negative|pi|π|gcd|lcm|max|min|floor|ceil|round|less than|more than)(?: of)?(?: the)?(?: \$)?$"
)
_AFTER = frozenset({"squared", "cubed", "factorial", "pi", "π", "twice", "doubled", "halved", "tripled"})
# A number's unit does not run on into another clause.
_NEW_CLAUSE = frozenset({"because", "so", "since", "then", "thus", "therefore", "we", "is", "means", "gives"})
_LABELS = frozenset({"step", "case", "part", "option", "round", "day", "week", "month", "year"})
_UNIT_WORDS = 10


class Expression(NamedTuple):
    tokens: list[Token]
    values: list[float]


def calculations(tokens: list[Token]) -> list[Expression]:
    """The expressions that could end `tokens`, the likeliest first; none if they may be part of more."""
    start, depth = len(tokens) - 1, 0
    if tokens[start].kind not in ("number", "close"):
        return []
    while True:
        depth += (tokens[start].kind == "close") - (tokens[start].kind == "open")
        previous = tokens[start - 1]
        if previous.kind == "stop" or (previous.kind == "open" and depth == 0) or _breaks(tokens, start):
            break
        start -= 1
    whole = tokens[start:]
    if _has_hidden_start(tokens, start) or not all(_is_unit(token.words) for token in whole):
        return []
    # A dash may be a bullet or a pause, and "of" may be prose: "day 2 - 3 + 4 = 7", "2 boxes of 3 * 4 = 12".
    labelled = bool(_LABELS.intersection(previous.words[-1:]))
    shorter = [
        whole[place + 1 :]
        for place, token in enumerate(whole[:-3])
        if "of" in token.words
        or (token.text == "-" and (place == 0 or whole[place - 1].words or (place == 1 and labelled)))
    ]
    if whole[0].text == "-" and whole[0].end < whole[1].start:
        whole, shorter = whole[1:], [whole, *shorter]
    found = _expressions([whole])
    return found and found + _expressions(shorter)


def results(tokens: list[Token]) -> list[Expression]:
    """The expressions that could start where `tokens` do, the longest first.

    Any may be the result, since people carry a total on: 2 * 3 = 6 + 4 = 10.
    """
    if not _HEDGES.issuperset(tokens[0].words):
        return []
    end = 1
    while end < len(tokens) and tokens[end].kind != "stop" and not _breaks(tokens, end):
        end += 1
    whole = tokens[1:end]
    ends = [place + 1 for place, token in enumerate(whole) if token.kind in ("number", "close")]
    found = _expressions(whole[:end] for end in reversed(ends))
    if not found:
        return []
    length = len(found[0].tokens)
    unit = whole[length - 1].words
    # It may run on into something that has no value: 12 + y.
    runs_on = length < len(whole) and whole[length].kind == "operator" and _is_unit(unit)
    return [] if runs_on or _AFTER.intersection(unit[:1]) else found


def _breaks(tokens: Sequence[Token], place: int) -> bool:
    """Whether the token at `place` starts a new expression, with nothing to tie it to the one before."""
    previous, token = tokens[place - 1], tokens[place]
    return (
        token.kind in ("number", "open")
        and previous.kind in ("number", "close")
        and not (joins(previous, token) or is_mixed_number(tokens[place - 1 : place + 3]))
    )


def _has_hidden_start(tokens: Sequence[Token], start: int) -> bool:
    """Whether what stands before `start` may be part of the expression there."""
    previous, first = tokens[start - 1], tokens[start]
    if previous.words not in ([], ["$"]):
        after_variable = first.kind == "operator" and (first.text != "-" or len(previous.words[-1]) < 3)
        return after_variable or first.attached or bool(_BEFORE.search(" ".join(previous.words[-5:])))
    if previous.kind == "open":
        return tokens[start - 2].kind == "operator"
    if previous.text == "," and tokens[start - 2].end == previous.start == first.start - 1:
        return tokens[start - 2].kind == "number"  # A decimal comma.
    return previous.text[:1].isdigit() or previous.text in tuple("√|&\\_~#@<>")


def _is_unit(words: list[str]) -> bool:
    return len(words) <= _UNIT_WORDS and _NEW_CLAUSE.isdisjoint(words) and _AFTER.isdisjoint(words[:1])


def _expressions(candidates: Iterable[list[Token]]) -> list[Expression]:
    found = []
    for tokens in candidates:
        with suppress(Malformed):
            found.append(Expression(tokens, readings(tokens)))
    return found
