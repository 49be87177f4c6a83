"""The many ways to write arithmetic (LaTeX, Markdown, Unicode), and the units that a step may change unsaid."""

import re
from collections.abc import Iterable

_CALCULATOR_NOTE = re.compile(r"<<[^<>\n]{0,200}>>")
_LATEX_WORDS = re.compile(r"\\(?:text[a-z]{0,2}|math[a-z]{2}|mbox|boxed|operatorname)\s*\{([^{}]*)\}")
_LATEX_FRACTION = re.compile(r"(\d ?)?\\[dtc]?frac\s*\{([^{}]*)\}\s*\{([^{}]*)\}")
_LATEX_COMMAND = re.compile(r"\\(?:[a-zA-Z]+|.)")
_LATEX = {
    **{r"\times": " * ", r"\cdot": " * ", r"\div": " / ", r"\approx": "= about ", r"\$": "$", r"\%": "%"},
    **{r"\left": "", r"\right": "", r"\,": " ", r"\;": " ", r"\:": " ", r"\!": "", r"\ ": " ", r"\{": "(", r"\}": ")"},
    **dict.fromkeys([r"\(", r"\)", r"\[", r"\]", r"\\", r"\quad", r"\n"], " ; "),
}
_SYMBOLS = {
    **{"×": "*", "✕": "*", "·": "*", "⋅": "*", "∗": "*", "÷": " / ", "−": "-", "–": "-", "＝": "="},
    **{"≈": "= about "},
    **{"½": " 1/2", "¼": " 1/4", "¾": " 3/4", "⅓": " 1/3", "⅔": " 2/3", "⅛": " 1/8"},
    **{"€": "$", "£": "$", "¥": "$", "₹": "$", "¢": " cents ", "°": " degrees ", "⁄": "/", "’": "'"},
    **dict.fromkeys("\xa0\u2009\u202f", " "),
    **dict.fromkeys("\u2002\u2003", " ; "),
    **dict.fromkeys("₀₁₂₃₄₅₆₇₈₉", "_"),
    **{"‑": "-", "µ": "μ"},
}
_SYMBOL = re.compile(f"[{''.join(_SYMBOLS)}]")
_SUPERSCRIPT = re.compile("[⁺⁻⁰¹²³⁴-⁹]+")
_LOWERED = str.maketrans("⁺⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "+-0123456789")
_UNIT_POWER = re.compile(r"(?:(?<=\b[ck]m)|(?<=\d[ck]m)|(?<=ft)|(?<=\d m)|(?<=\bin))\^[23]")
_POWER = re.compile(r"(?<=[\d)])(?:\*\*| \*\* )(?=[\d(])")

_SIZES: dict[str, dict[str, float]] = {
    "money": {"cent penny pennies": 1, "nickel": 5, "dime": 10, "quarter": 25, "$ dollar euro": 100},
    "time": {
        **{"second sec": 1, "minute min": 60, "hour hr h": 3600, "day": 86400, "week": 7 * 86400},
        **{"month": 30 * 86400, "year": 360 * 86400},
    },
    "length": {
        **{"millimeter millimetre mm": 0.001, "centimeter centimetre cm": 0.01, "meter metre m": 1},
        **{"kilometer kilometre km": 1000, "inch inches": 0.0254, "foot feet ft": 0.3048},
        **{"yard yd": 0.9144, "mile": 1609.344},
    },
    "mass": {
        **{"milligram mg": 0.001, "gram g": 1, "kilogram kilo kg": 1000},
        **{"ounce oz": 28.349523125, "pound lb": 453.59237, "ton": 907184.74},
    },
    "volume": {
        **{"milliliter millilitre ml": 1, "liter litre l": 1000},
        **{"cup": 236.5882365, "pint": 473.176473, "quart": 946.352946, "gallon": 3785.411784},
    },
    "count": {"pair": 2, "dozen": 12, "hundred": 100, "thousand k": 1e3, "million": 1e6, "billion": 1e9},
}
_UNITS = {
    name + plural: (dimension, size)
    for dimension, sizes in _SIZES.items()
    for names, size in sizes.items()
    for name in names.split()
    for plural in ("", "s")
}
# Science changes these by constants of nature as freely as by powers of ten.
_SCIENTIFIC = re.compile(
    r"[fpnμumckgt]?(?:ev|j|cal|pa|hz|mol|moles?|pc|wb|bar|rad|bq)|[fpnμu][mslgfc]|[kmg](?:w|wh|v|yr)|mmhg|atm|torr|psi|amu|k?da"
    r"|å|angstroms?|ergs?|ly|au|ppm|joules?|hartrees?|radians?|kelvin|celsius|fahrenheit|bytes?|bits"
)


def plain_notation(text: str) -> str:
    if "<<" in text:
        text = _CALCULATOR_NOTE.sub("", text)
    if "\\" in text:
        text = text.replace("{,}", ",").replace("&", "")
        for _ in range(3 * ("{" in text)):  # Inner braces first.
            text, words = _LATEX_WORDS.subn(r" \1 ", text)
            text, fractions = _LATEX_FRACTION.subn(_fraction, text)
            if not words + fractions:
                break
        text = _LATEX_COMMAND.sub(lambda command: _LATEX.get(command[0], command[0]), text)
    if "**" in text:
        text = _POWER.sub("^", text).replace("**", "")
    if not text.isascii():
        text = _SYMBOL.sub(lambda symbol: _SYMBOLS[symbol[0]], text)
    if not text.isascii():
        text = _SUPERSCRIPT.sub(lambda power: "^" + power[0].translate(_LOWERED), text)
    return _UNIT_POWER.sub("", text) if "^" in text else text


def _fraction(match: re.Match[str]) -> str:
    whole, above, below = match.groups()
    if whole and above.isdigit() and below.isdigit():
        return f"{whole.strip()} {above}/{below}"
    return f"{(whole or '').strip()}(({above})/({below}))"


def scientific_units(words: Iterable[str]) -> set[str]:
    return set(filter(_SCIENTIFIC.fullmatch, words))


def unit_of(words: Iterable[str]) -> tuple[str, float] | None:
    """The dimension and size of the first unit among `words`."""
    return next((_UNITS[word] for word in words if word in _UNITS), None)


def conversions(result_words: Iterable[str], context: Iterable[str]) -> list[float]:
    """Factors that turn a quantity in a unit of the `context` into the unit of a result."""
    named = {_UNITS[word] for word in context if word in _UNITS}
    factors = [size for dimension, size in named if dimension == "count"]
    for dimension, target in {_UNITS[word] for word in result_words if word in _UNITS}:
        factors += [size / target for kind, size in named if kind == dimension]
        factors += [1 / target] if dimension == "count" else []
    return factors
