"""An answer as the items that it lists. Whatever is neither an item nor punctuation makes it unreadable."""

import re
from fractions import Fraction
from typing import Any

_LEAD_IN = re.compile(
    r"(?![^:\n]{0,80}\b(?:not|wrong|incorrect|maybe|perhaps)\b)"
    r"(?:(?:(?:so|thus|therefore),? )?(?:the|one|a) [a-z -]{1,60} (?:is|are):?|[a-z][a-z ]{2,60}:)\s+",
    re.I,
)
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\\\\", "\n"),
        (r"\\(?:begin|end)\{[a-z]{1,12}\}(?:\{[clr|]{1,40}\})?|\\(?:left|right|hline)\b|\\[()\[\],;!]|[$`]", ""),
        (r"\\(?:text|texttt|mathrm|boxed)\{([^{}]{0,2000})\}", r"\1"),
        (r"\^\{?\\circ\}?", "°"),
        (r"\^\{(-?\d{1,4})\}", r"^\1"),
        (r"\\[dt]?frac\{(-?[\w^.]{1,40})\}\{(\w{1,40})\}", r"\1/\2"),
        (r"\\[dt]?frac\{([^{}]{1,200})\}\{([^{}]{1,200})\}", r"((\1)/(\2))"),
        (r"\\times|\\cdot|[×·]", "*"),
        (r"\\div|÷", "/"),
        (r"\\approx|≈", "="),
        (r"\\(?:to|rightarrow)\b|->", "→"),
        (r"\\([#_{}])", r"\1"),
        (r"[−–]", "-"),
        (r"[&\t\r]", " "),
    )
]
_ITEM = re.compile(r"[^\s,;|→'\"“”\[\](){}]+")
_NUMBER = re.compile(r"[-+]?(?:\d{1,60}(?:\.\d{1,60})?|\.\d{1,60})(?:[eE][-+]?\d{1,3}|/\d{1,60})?")
_ROW_END = re.compile(r"[\n;\]]")


def cleaned(answer: str) -> str:
    """Without LaTeX, an introduction such as "The path is", or a closing full stop."""
    text = answer.strip()
    text = text[lead.end() :] if (lead := _LEAD_IN.match(text)) else text
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    text = text.strip().removesuffix(".")
    return text[2:-2] if text.startswith("**") and text.endswith("**") else text


def result(text: str) -> str:
    """What a calculation comes to."""
    return text.rpartition("=")[2]


def items(text: str) -> list[str]:
    return _ITEM.findall(text)


def rows(text: str) -> list[list[str]]:
    """The lines of a grid, or the inner lists of a list."""
    return [row for line in _ROW_END.split(text) if (row := items(line))]


def number(item: str) -> Fraction:
    if not _NUMBER.fullmatch(item):
        raise ValueError(item)
    return Fraction(item)


def every(pattern: str, text: str, between: str = r"[\s,;→'\"\[\]{}]") -> list[Any]:
    """The groups of each match of `pattern`, if only characters of the class `between` stand around the matches."""
    if re.sub(between, "", re.sub(pattern, "", text)):
        raise ValueError(text)
    return [match.groups() for match in re.finditer(pattern, text)]
