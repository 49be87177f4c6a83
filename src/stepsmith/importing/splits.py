"""Splits for rows that come without one. Each follows from its row's wording, so it stays as a file grows."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from stepsmith.hashing import fraction_of
from stepsmith.importing.rows import Row
from stepsmith.importing.settings import SourceSettings
from stepsmith.records import Split

# Words that stay when names and numbers change: so no pronouns, number words, `a` or `an`, `will` or `may`.
# Changing this list moves users' rows between splits.
_FRAME_WORDS = frozenset(
    """
    about above across after again against all along already also although altogether among amount and any
    are around as at average away back be because been before behind being below best between both bought
    but buy buys by can cannot cost costs could did difference do does down during each either end enough
    equal every few fewer find following for from gave get gets give given gives got had has have how
    however if in instead into is just last least left less likely made make makes many more most much need
    needs neither new next no nor not now number of off on only onto or other out over paid pay pays per
    remaining rest same sells should since so sold some spend spends spent start still such sum take takes
    than that the then there these this those though through time to together too took total under unless
    until up use used uses very want wants was were what when where whether which while who whose why with
    within without would yet
    """.split()  # noqa: SIM905
)
_MIN_FRAME_WORDS = 6
_MIN_WORDS = 10
_WORD = re.compile(r"[^\W\d_]+")
_TOKEN = re.compile(r"[^\W_]+|[-+*/^=<>×÷]")
# Thai, Lao, Myanmar, Khmer, Japanese and Chinese put no spaces between words.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_MIN_UNSPACED = 12


def family(row: Row) -> str:
    """What near-duplicates have in common: the row's group, or its question's frame of common words.

    In a question as short as `What is 3 + 4?` the numbers and names are the question, so they count.
    """
    if row.group:
        return f"group {row.group}"
    words = _WORD.findall(row.question.casefold())
    frame = [word for word in words if word in _FRAME_WORDS]
    if len(frame) >= _MIN_FRAME_WORDS:
        return " ".join(frame)
    if len(words) >= _MIN_WORDS:
        return " ".join(words)
    text = " ".join([row.question, *sorted(choice.text.casefold() for choice in row.choices)])
    return " ".join(_TOKEN.findall(text.casefold())) or text


def families_of(copies: Mapping[str, Sequence[Row]], source: SourceSettings) -> dict[str, str]:
    """The `family` of each problem, with variants in a script without spaces brought together.

    `family` takes such a question for a short one, and counts its numbers. It stands unless it parts variants,
    since users' rows must not move without need.
    """
    found = {key: min(map(family, same)) for key, same in copies.items()}
    variants = defaultdict(list)
    for key, (row, *_) in copies.items():
        if not (row.group or row.question.isascii()) and len(_UNSPACED.findall(row.question)) >= _MIN_UNSPACED:
            variants[" ".join(_WORD.findall(row.question.casefold()))].append(key)
    for wording, keys in variants.items():
        if len({split_of(found[key], source) for key in keys}) > 1:
            found |= dict.fromkeys(keys, wording)
    return found


def split_of(key: str, source: SourceSettings) -> Split:
    """Test takes the bottom of the range and validation the top, so that neither share moves the other."""
    position = fraction_of("split", key)
    if position < source.test_share:
        return "test"
    return "validation" if position >= 1 - source.validation_share else "train"
