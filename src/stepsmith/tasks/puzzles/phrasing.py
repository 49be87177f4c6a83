"""The sentences of the numeric puzzles, and how to read one back when some of its letters are hidden."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import product

Meaning = tuple[str, ...]

SYMBOLS = "@%&~^"

QUANTITIES = {
    "place": "its {place|position} {within|inside} its word",
    "word": "the {place|position} of its word {within|inside} the {text|puzzle}",
    "letter": "the {place|position} of the {hidden|missing} letter in the alphabet",
}
OPERATORS = {"+": "add", "-": "subtract", "*": "multiply by"}

# What each sentence tells the reader, and its wordings. Braces hold alternatives.
_WORDINGS: dict[Meaning, str] = {
    ("opening",): "{Several|Certain|Some} letters in {this puzzle|this passage|this text} "
    "{hide behind|are replaced by|were swapped for} a symbol.",
    ("counting",): "{Words are separated by spaces|Spaces separate words|A word ends at a space}, and "
    "{counting starts at|places count from|you always count from} one.",
    **{
        ("take", quantity): "For {each|every} symbol, {take|find|note} " + phrase + "."
        for quantity, phrase in QUANTITIES.items()
    },
    **{
        (operator, quantity): "{Then|Next|After that}, " + f"{verb} {phrase}."
        for operator, verb in OPERATORS.items()
        for quantity, phrase in QUANTITIES.items()
    },
    ("sum",): "{Answer with|Report|Give} the {sum|total} of {these|those|all the} results.",
    ("digits",): "{Write|Join} {these|those|all the} results {side by side|end to end}, in reading "
    "order, as one number.",
}


@cache
def wordings(meaning: Meaning) -> list[str]:
    """Every sentence that says `meaning`."""
    parts = re.split(r"[{}]", _WORDINGS[meaning])
    return ["".join(choice) for choice in product(*(part.split("|") for part in parts))]


@cache
def _by_shape() -> dict[tuple[int, ...], list[tuple[str, Meaning]]]:
    index: dict[tuple[int, ...], list[tuple[str, Meaning]]] = {}
    for meaning in _WORDINGS:
        for sentence in wordings(meaning):
            index.setdefault(tuple(map(len, sentence.split())), []).append((sentence, meaning))
    return index


def readings(damaged: str) -> Iterator[tuple[str, Meaning]]:
    """Every sentence, with its meaning, that becomes `damaged` when letters are replaced by symbols."""
    for sentence, meaning in _by_shape().get(tuple(map(len, damaged.split())), ()):
        if sentence == damaged or all(
            seen == true or (seen in SYMBOLS and true.isalpha()) for seen, true in zip(damaged, sentence, strict=False)
        ):
            yield sentence, meaning
