"""Questions as they are compared, and what a set of them shows to be its instructions and templates."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise

from stepsmith.cleaning.wording import (
    Phrase,
    formula_phrases,
    nameless_words,
    numbers,
    phrases,
    sentences,
    spaced,
    tokens,
    without_instructions,
)
from stepsmith.records import Problem

# A sentence in this share of a task's questions is its instruction, and a word pair in this share its boilerplate.
_INSTRUCTION_SHARE, _BOILERPLATE_SHARE, _LEAST_COUNT = 0.9, 0.05, 4
# A question comes from a template if this share of its words lie in phrases that others have: so many, for each length.
_TEMPLATE_SHARE, _TEMPLATE_COUNTS = 0.75, {5: 6, 12: 3}
# With this share, boilerplate included, it could be mistaken for another if the rest of its set were out of sight.
_MISTAKABLE_SHARE = 0.5
_LEAST_TOKENS = 4


class Question:
    """A problem's text without the instructions around it."""

    def __init__(self, problem: Problem, instructions: Container[str] = (), common: Container[str] = ()) -> None:
        self.problem = problem
        self.whole = whole = sentences(problem.question)
        self.sentences = without_instructions(whole, instructions)
        if instructions and len(tokens(" ".join(self.sentences))) < _LEAST_TOKENS:
            self.sentences = without_instructions(whole)  # "Spell this backwards: cat" is not asked by "cat".
        # A question that reads like an instruction must not leave only what many others say too.
        if all(sentence in common for sentence in self.sentences):
            own = [sentence for sentence in whole if sentence not in instructions]
            self.sentences = own if len(tokens(" ".join(own))) >= _LEAST_TOKENS else whole
        self.text = " ".join(self.sentences)
        self.numbers = numbers(self.text)

    @cached_property
    def tokens(self) -> list[str]:
        return tokens(self.text)

    @cached_property
    def spaced(self) -> str:
        return spaced(self.tokens)

    @cached_property
    def formulas(self) -> set[Phrase]:
        return formula_phrases(self.text)

    @cached_property
    def context(self) -> str:
        """What its system message and earlier turns say, beside usual instructions."""
        said = chain.from_iterable(without_instructions(sentences(turn.content)) for turn in self.problem.history)
        return spaced(tokens(" ".join(said))).strip()


@dataclass(frozen=True, slots=True)
class Wording:
    """A held-out question without its names, numbers and boilerplate."""

    question: Question
    words: Sequence[str] = ()
    pairs: frozenset[Phrase] = frozenset()
    templated: bool = False
    """Others of its set are worded alike, so wording alone does not identify it."""
    mistakable: bool = False


def wordings(problems: Sequence[Problem], relatives: Sequence[Problem], known: Container[str]) -> Iterator[Wording]:
    """Of one task's held-out problems. `relatives` count towards templates too, and `known` ids are a template's."""
    said = Counter(chain.from_iterable(set(sentences(problem.question)) for problem in problems))
    common = {sentence for sentence, count in said.items() if count >= _LEAST_COUNT}
    instructions = {sentence for sentence in common if said[sentence] >= _INSTRUCTION_SHARE * len(problems)}
    questions = [Question(problem, instructions, common) for problem in (*problems, *relatives)]
    worded = [nameless_words(question.text) for question in questions]
    pairs = Counter(chain.from_iterable(set(pairwise(words)) for words in worded[: len(problems)]))
    limit = max(_LEAST_COUNT, _BOILERPLATE_SHARE * len(problems))
    # One question in several wrappings is no template.
    distinct = {(q.numbers or q.text.casefold(), *words): words for q, words in zip(questions, worded, strict=True)}
    uses = Counter(chain.from_iterable(set(chain(*_passages(words).values())) for words in distinct.values()))
    for problem, question, words in zip(problems, questions, worded, strict=False):
        rare = [pairs[pair] < limit for pair in pairwise(words)]
        common_at = (
            {place for place in range(len(words)) if not any(rare[max(0, place - 1) : place + 1])}
            if not all(rare)
            else ()
        )
        own = [place for place, word in enumerate(words) if word and place not in common_at]
        shared = {
            place
            for least, passages in _passages(words).items()
            for start, phrase in enumerate(passages)
            # Between names, a few words say little: "Ann is older than Bo".
            if uses[phrase] >= least and (len(phrase) > 5 or len(phrase) == len(words) or phrase.count("") < 2)
            for place in range(start, start + len(phrase))
        }
        templated = problem.id in known or len(shared.intersection(own)) >= _TEMPLATE_SHARE * len(own)
        instructed = sum(
            len(s.split()) for s in instructions and without_instructions(question.whole) if s in instructions
        )
        yield Wording(
            question,
            [word for word in words if word] if templated else [words[place] for place in own],
            frozenset(pair for pair, kept in zip(pairwise(words), rare, strict=True) if kept and all(pair)),
            templated,
            len(shared) + instructed > _MISTAKABLE_SHARE * (len(words) + instructed),
        )


def _passages(words: list[str]) -> dict[int, Iterator[Phrase]]:
    """The phrases that could be a template's, by the uses that would show it."""
    return {least: phrases(words, min(length, len(words))) for length, least in _TEMPLATE_COUNTS.items()}
