"""The numbers in a story: how each kind is drawn, worded and read back."""

from fractions import Fraction
from random import Random
from typing import NamedTuple

from stepsmith.tasks.stories.expressions import Number

_WORDS = dict(
    enumerate(("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"), 2)
)
_FRACTIONS = {
    (1, 2): ("half", "half", "half", "half", "half", "one-half"),
    (1, 3): ("a third", "one-third", "one third"),
    (2, 3): ("two-thirds", "two thirds"),
    (1, 4): ("a quarter", "one-fourth", "one quarter"),
    (3, 4): ("three-quarters", "three-fourths"),
    (1, 5): ("a fifth", "one-fifth"),
    (2, 5): ("two-fifths",),
    (3, 5): ("three-fifths",),
    (4, 5): ("four-fifths",),
    **dict.fromkeys(((1, 6), (5, 6), (1, 8), (3, 8), (5, 8), (2, 7), (1, 10), (3, 10)), ()),
}
_FRACTION_OF = {word: pair for pair, words in _FRACTIONS.items() for word in words}
_VALUE_OF = {"twice": 2} | {word: value for value, word in _WORDS.items()}
_COUNT = rf"\d+(?:,\d{{3}})*(?:\.\d\d)?|{'|'.join(_WORDS.values())}"
_PERCENT = r"\d+(?:%| percent)"
_SPELLED = 0.3
_ROOM = 4


class Amount(NamedTuple):
    """A count or a sum of money. The range is for stated ones: those that follow may be some times larger."""

    low: int
    high: int
    step: int = 1
    money: bool = False

    @property
    def pattern(self) -> str:
        return _COUNT

    def draw(self, rng: Random) -> Number:
        value = rng.randrange(self.low, self.high + 1, self.step)
        if self.money and self.high <= 20 and rng.random() < 0.2:
            return Number(value + Fraction(rng.choice((1, 2, 2, 3)), 4))
        # People choose numbers that divide well.
        rounded = value - value % rng.choice((1, 1, 2, 4, 5, 6, 10, 12))
        return Number(Fraction(rounded if self.step == 1 and self.high > 20 and rounded >= self.low else value))

    def admits(self, value: Fraction) -> bool:
        whole = (value * 20 if self.money else value).denominator == 1
        return whole and (0 if self.money else 1) < value <= _ROOM * self.high

    def word(self, number: Number, rng: Random) -> str:
        whole, cents = divmod(int(number.value * 100), 100)
        if not self.money and whole in _WORDS and rng.random() < _SPELLED:
            return _WORDS[whole]
        digits = f"{whole:,}" if whole > 999 and rng.random() < 0.5 else str(whole)
        return f"{digits}.{cents:02}" if cents or (self.money and rng.random() < 0.08) else digits


def dollars(low: int, high: int, step: int = 1) -> Amount:
    return Amount(low, high, step, money=True)


class Share(NamedTuple):
    """A part of something."""

    percentages: float
    """How often it is a percentage and not a fraction."""

    @property
    def pattern(self) -> str:
        return _PERCENT if self.percentages == 1 else rf"{_PERCENT}|\d/\d+|{'|'.join(_FRACTION_OF)}"

    def draw(self, rng: Random) -> Number:
        if rng.random() < self.percentages:
            usual = (5, 10, 10, 10, 15, 20, 20, 20, 25, 25, 30, 40, 50)
            return Number(Fraction(rng.choice(usual if self.percentages == 1 else (*usual, 60, 70, 75, 80)), 100))
        ((top, bottom),) = rng.choices(list(_FRACTIONS), [1 + 2 * len(words) for words in _FRACTIONS.values()])
        return Number(Fraction(top, bottom), bottom)

    def word(self, number: Number, rng: Random) -> str:
        if not number.over:
            return f"{number.value * 100}{'%' if rng.random() < 0.9 else ' percent'}"
        words = _FRACTIONS[number.value.numerator, number.over]
        return rng.choice(words) if words and rng.random() < 0.65 else str(number)


class Multiple(NamedTuple):
    pattern: str = rf"twice|(?:{_COUNT}) times"

    def draw(self, rng: Random) -> Number:
        return Number(Fraction(rng.choice((2, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6))))

    def word(self, number: Number, rng: Random) -> str:
        value = int(number.value)
        return "twice" if value == 2 and rng.random() < 0.9 else f"{rng.choice((value, _WORDS[value]))} times"


type Kind = Amount | Share | Multiple


def read(text: str) -> Number:
    """Whatever one of the kinds' patterns matches."""
    text = text.lower().removesuffix(" times").replace(" percent", "%").replace(",", "")
    if text in _FRACTION_OF or "/" in text:
        top, bottom = _FRACTION_OF.get(text) or map(int, text.split("/"))
        return Number(Fraction(top, bottom), bottom)
    return Number(Fraction(_VALUE_OF.get(text) or text.removesuffix("%")) / (100 if "%" in text else 1))
