"""Rules for problems that have one right answer, which can be written in several ways."""

import re
from collections import Counter
from fractions import Fraction

from stepsmith.answers.rules.reading import every, items, number, result, rows

_PREFIXES = {2: "0b", 8: "0o", 16: "0x"}
_SCIENTIFIC = re.compile(r" ?[*x] ?10\^\(?([-+]?\d{1,3})\)?")
_AROUND_NUMBERS = re.compile(r"\b[a-z](?:_?\d)? ?=|\b(?:and|or|days?|degrees)\b|[:°]")
_TERM = re.compile(r"([-+]?)(\d{1,60}(?:\.\d{1,60})?)?(?:/(\d{1,60}))?(?:([a-z])(?:\^(\d{1,3}))?)?(?:/(\d{1,60}))?")


def string(answer: str, gold: str) -> bool:
    """The same characters, whatever their case and spacing."""
    return "".join(result(answer).split()).strip("'\"“”").casefold() == gold.casefold()


def words(answer: str, gold: str, cased: bool = False) -> bool:
    return items(answer) == items(gold) if cased else items(answer.casefold()) == items(gold.casefold())


def _near(said: list[Fraction], wanted: list[Fraction], within: str) -> bool:
    return len(said) == len(wanted) and all(abs(a - b) <= number(within) for a, b in zip(said, wanted, strict=True))


def _listed(text: str) -> list[Fraction]:
    return [number(item) for item in items(_AROUND_NUMBERS.sub(" ", _SCIENTIFIC.sub(r"e\1", text)))]


def numbers(answer: str, gold: str, within: str = "0", ordered: bool = True) -> bool:
    """As many numbers as the gold answer has, each `within` so much of its own."""
    wanted = _listed(gold)
    said = _listed(re.sub(r"(?<=\d),(?=\d{3}\b)", "", result(answer)) if len(wanted) == 1 else answer)
    return _near(said, wanted, within) if ordered else _near(sorted(said), sorted(wanted), within)


def grid(answer: str, gold: str, within: str = "0", ignoring: str = "") -> bool:
    """Rows of numbers. The characters of `ignoring` may stand among them."""
    said, wanted = rows(answer.translate(dict.fromkeys(map(ord, ignoring), " "))), rows(gold)
    return len(said) == len(wanted) and all(
        _near(list(map(number, ours)), list(map(number, theirs)), within)
        for ours, theirs in zip(said, wanted, strict=True)
    )


def digits(answer: str, gold: str, base: int) -> bool:
    """The same whole number in that base, with or without a prefix or subscript that names the base."""
    named = rf"(-?)(?:{_PREFIXES.get(base, '')})?([0-9a-z]{{1,400}})(?:_\{{?{base}\}}?| \((?:in )?base[- ]{base}\))?"
    written = re.fullmatch(named, result(answer).strip().lower())
    return bool(written and int(written[1] + written[2], base) == int(gold, base))


def factors(answer: str, gold: str) -> bool:
    """The same factors in any order, with or without powers."""

    def counted(text: str) -> Counter[int]:
        found: Counter[int] = Counter()
        for factor, power in every(r"(\d+)(?:(?:\^|\*\*)(\d+))?", text, r"[\s,*x×]"):
            found[int(factor)] += int(power or 1)
        return found

    return counted(result(answer)) == counted(gold)


def _coefficients(text: str, variable: str) -> dict[int, Fraction]:
    """Of a polynomial that is multiplied out, with one term for each degree. Anything else raises ValueError."""
    if re.search(r"[\d.]\s+[\d.]", text):
        raise ValueError(text)
    text = re.sub(r"\((-?[\d./]+)\)", r"\1", "".join(text.lower().split()).replace("**", "^"))
    found: dict[int, Fraction] = {}
    for term in re.split(r"(?<=.)(?=[-+])", re.sub(r"\*(?=[a-z])", "", text).replace("+-", "-")):
        parts = _TERM.fullmatch(term)
        if not (parts and (parts[2] or parts[4]) and parts[4] in (None, variable)):
            raise ValueError(term)
        sign, size, below, letter, power, after = parts.groups()
        if (degree := int(power or 1) if letter else 0) in found:
            raise ValueError(term)
        found[degree] = Fraction(sign + (size or "1")) / int(below or 1) / int(after or 1)
    return {degree: size for degree, size in found.items() if size}


def polynomial(answer: str, gold: str, variable: str = "x", any_constant: bool = False) -> bool:
    """The same polynomial, multiplied out, so that repeating the question earns nothing."""

    def terms(text: str) -> dict[int, Fraction]:
        found = _coefficients(re.sub(r"\+ ?[Cc]$", "", text) if any_constant else text, variable)
        return found | {0: Fraction(0)} if any_constant else found

    return terms(result(answer)) == terms(gold)


def groups(answer: str, gold: str, ordered_within: bool) -> bool:
    """The same lists of words, each once, in any order."""

    def arranged(text: str) -> list[list[str]]:
        return sorted(group if ordered_within else sorted(group) for group in rows(text))

    return arranged(answer) == arranged(gold)


def roles(answer: str, gold: str) -> bool:
    """One role for each name, as in "Ann is a knight, and Bob is a knave", in any order."""

    def cast(text: str) -> list[tuple[str, ...]]:
        return sorted(every(r"\b(\w+) is an? (\w+)", re.sub(r"\band\b", "", text.lower()), r"[-\s,;.*\"]"))

    return cast(answer) == cast(gold)
