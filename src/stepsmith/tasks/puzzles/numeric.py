"""numeric-1d, -2d and -3d: instructions that describe themselves, with some letters replaced by a symbol."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import permutations, product
from math import comb, prod
from operator import add, mul, sub
from random import Random
from typing import NamedTuple

from stepsmith.tasks.puzzles.columns import workings
from stepsmith.tasks.task import Draw, Size, Solution, Step, Task, Variations, only, worked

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

_APPLY = {"+": add, "-": sub, "*": mul}
_JOININGS = {"sum": "total them", "digits": "join them"}
# A shorter word with a letter missing is often another word too.
_SHORTEST_WORD = 5
# Every text has this many long words.
_MOST_MARKS = 10
_SENTENCE_END = re.compile(r"(?<=\.) ")
_SUMMARIES = {
    1: "Letters of the instructions are hidden; sum or join one number for each",
    2: "Letters of the instructions are hidden; combine two numbers for each",
    3: "Letters of the instructions are hidden; combine three numbers for each",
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


class Rule(NamedTuple):
    quantities: tuple[str, ...]
    operators: tuple[str, ...]
    """Applied in turn, from left to right."""
    joining: str

    def meanings(self) -> list[tuple[str, ...]]:
        steps = zip(("take", *self.operators), self.quantities, strict=True)
        return [("opening",), ("counting",), *steps, (self.joining,)]

    def result(self, values: Sequence[int]) -> int:
        result = values[0]
        for operator, value in zip(self.operators, values[1:], strict=True):
            result = _APPLY[operator](result, value)
        return result

    def answer(self, results: Sequence[int]) -> str:
        return str(sum(results)) if self.joining == "sum" else "".join(map(str, results))


class _Mark(NamedTuple):
    """One replaced letter. Each field is a quantity, counted from 1."""

    place: int
    word: int
    letter: int

    def values(self, rule: Rule) -> list[int]:
        return [getattr(self, quantity) for quantity in rule.quantities]


def _mark(words: Sequence[str], word: int, place: int) -> _Mark:
    return _Mark(place + 1, word + 1, ord(words[word][place].lower()) - ord("a") + 1)


def _marks_at(dimensions: int, level: int) -> int:
    """A number for each level, so that no puzzle occurs at two. Sums of two small terms are guessable."""
    return level + (2 if dimensions == 1 else 1)


@cache
def _rules(dimensions: int, level: int) -> list[Rule]:
    operators = list(OPERATORS) if level > 2 else ["+", "*"]
    return [
        Rule(quantities, chosen, joining)
        for quantities in permutations(QUANTITIES, dimensions)
        for chosen in product(operators, repeat=dimensions - 1)
        for joining in (("sum", "digits") if dimensions == 1 else ("sum",))
    ]


def _long_words(words: Sequence[str]) -> list[int]:
    return [n for n, word in enumerate(words) if len(word.rstrip(".,")) >= _SHORTEST_WORD]


def draw(dimensions: int, rng: Random, level: int) -> Draw | None:
    return _draw(dimensions, level, rng, _marks_at(dimensions, level))


def _draw(dimensions: int, level: int, rng: Random, count: int) -> Draw | None:
    rule = rng.choice(_rules(dimensions, level))
    words = " ".join([rng.choice(wordings(meaning)) for meaning in rule.meanings()]).split()
    symbol, values = rng.choice(SYMBOLS), []
    for n in sorted(rng.sample(_long_words(words), count)):
        place = rng.randrange(len(words[n].rstrip(".,")))
        values.append(_mark(words, n, place).values(rule))
        words[n] = words[n][:place] + symbol + words[n][place + 1 :]
    # Which words carry the marks is wording: the same rule on the same numbers is the same puzzle.
    return Draw(" ".join(words), rule.answer([rule.result(v) for v in values]), f"{tuple(rule)} {values}")


class _Reading(NamedTuple):
    rule: Rule
    words: list[str]
    marks: list[_Mark]

    def results(self) -> list[int]:
        return [self.rule.result(mark.values(self.rule)) for mark in self.marks]


def _read(question: str) -> Iterator[_Reading]:
    """Every set of instructions in the family that `question` could have been made from."""
    spots = [
        (n, place)
        for n, word in enumerate(question.split())
        if not word.isalpha()
        for place, character in enumerate(word)
        if character in SYMBOLS
    ]
    for sentences in product(*map(readings, _SENTENCE_END.split(question.strip()))):
        meanings = [meaning for _, meaning in sentences]
        steps = [meaning for meaning in meanings if len(meaning) == 2]
        rule = Rule(tuple(step[1] for step in steps), tuple(step[0] for step in steps[1:]), meanings[-1][0])
        complete = steps and rule.joining in ("sum", "digits") and "take" not in rule.operators
        if spots and complete and rule.meanings() == meanings:
            words = " ".join([sentence for sentence, _ in sentences]).split()
            yield _Reading(rule, words, [_mark(words, *spot) for spot in spots])


def _quote_rule(rule: Rule, sentences: Sequence[str]) -> Iterator[Step]:
    """Each instruction as the question words it, then in the words that the trace goes on to use."""
    for sentence, meaning in list(zip(sentences, rule.meanings(), strict=True))[2:]:
        gist = f"{OPERATORS.get(meaning[0], meaning[0])} {meaning[1]}" if meaning[1:] else _JOININGS[meaning[0]]
        yield Step("read the rule", f"{sentence} So {gist}.")


def _copy_words(words: Sequence[str], start: int, stop: int, numbered: bool) -> Iterator[Step]:
    """The words from `start` to `stop`, a sentence to a line. It takes up from the word before them."""
    shown = [f"w{n} {word}" if numbered else word for n, word in enumerate(words, 1)]
    text = " ".join(shown[start:stop])
    for number, line in enumerate(_SENTENCE_END.split(text) if text else ()):
        lead = "" if number else f"After {shown[start - 1]} " if start else "Text: "
        yield Step("number the words" if numbered else "copy the words", lead + line)


def _measure(rule: Rule, mark: _Mark, damaged: str, word: str) -> Iterator[Step]:
    """Finds one symbol's quantities, and combines them."""
    symbol = damaged[mark.place - 1]
    if rule.quantities != ("word",):
        spelled = " ".join([f"{letter}{n}" for n, letter in enumerate(damaged[: mark.place].lower(), 1)])
        yield Step("spell a word", f"It is {word.rstrip('.,').lower()}: {spelled}")
    if "letter" in rule.quantities:
        yield Step("find the letter", f"So {symbol} is {word[mark.place - 1].lower()}, letter {mark.letter}")
    result, *values = mark.values(rule)
    verbs = ["Take", *(OPERATORS[operator] for operator in rule.operators)]
    clauses = zip(verbs, rule.quantities, [result, *values], strict=True)
    yield Step("gather the numbers", ", ".join([f"{verb} {quantity} {value}" for verb, quantity, value in clauses]))
    for operator, value in zip(rule.operators, values, strict=True):
        yield from workings(result, operator, value)
        result = _APPLY[operator](result, value)


def _walk(reading: _Reading, damaged: Sequence[str]) -> Iterator[Step]:
    """Goes through the text once, with a running total, so that no line depends on how many symbols there are."""
    rule, results = reading.rule, reading.results()
    numbered, done = "word" in rule.quantities, 0
    for n, mark in enumerate(reading.marks):
        yield from _copy_words(damaged, done, mark.word, numbered)
        done = mark.word
        yield from _measure(rule, mark, damaged[done - 1], reading.words[done - 1])
        if rule.joining == "digits":
            yield Step("keep the total", f"Joined: {' '.join(map(str, results[: n + 1]))}")
            continue
        if n:
            yield from workings(sum(results[:n]), "+", results[n])
        yield Step("keep the total", f"Total {sum(results[: n + 1])}")
    yield from _copy_words(damaged, done, len(damaged), numbered)


def solve(question: str) -> Solution:
    found = list(_read(question))
    answer = only(reading.rule.answer(reading.results()) for reading in found)
    reading = found[0]
    steps = [*_quote_rule(reading.rule, _SENTENCE_END.split(question.strip())), *_walk(reading, question.split())]
    total = next(step.text for step in reversed(steps) if step.kind == "keep the total")
    return worked("Read the rule, then stop at each symbol in the text.", steps, total, answer)


def _variations(dimensions: int) -> Variations:
    marks, count = _marks_at(dimensions, 5), 0
    for rule in _rules(dimensions, 5):
        sentences = [wordings(meaning) for meaning in rule.meanings()]
        fewest = sum(_fewest_long_words(meaning) for meaning in rule.meanings())
        count += prod(map(len, sentences)) * comb(fewest, marks) * _SHORTEST_WORD**marks * len(SYMBOLS)
    return Variations(
        count,
        "Texts at level 5, at least: wordings of every rule, times symbols, times choices of words and "
        "letters, as if each text had its fewest long words and each of those had five letters.",
    )


@cache
def _fewest_long_words(meaning: tuple[str, ...]) -> int:
    return min(len(_long_words(sentence.split())) for sentence in wordings(meaning))


TASKS = tuple(
    Task(
        f"numeric-{n}d",
        summary,
        "number",
        partial(draw, n),
        solve,
        variations=_variations(n),
        sized=partial(_draw, n, 1),
        size=Size("hidden letters", range(_marks_at(n, 1), _marks_at(n, 1) + 1), range(2, _MOST_MARKS + 1)),
    )
    for n, summary in _SUMMARIES.items()
)
