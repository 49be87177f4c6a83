"""Finding validation and test problems among training problems, however they are dressed.

Only the held-out problems are indexed, so a verdict never depends on the other training problems.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import chain, pairwise

from stepsmith.cleaning.wording import Phrase, nameless_words, phrases, tokens, words
from stepsmith.records import Problem

# A text that holds this share of a question's word pairs is compared with it.
_SHARE = 0.55
# With this many pairs in common, chance is no explanation, whatever their order or the options.
_TELLING_PAIRS = 11
# With fewer, this share of the question's words must stand in their order, or of its pairs in any.
_ALIGNED, _REORDERED_PAIRS = 0.85, 6
# A question of fewer words could be anybody's: "which of these is a mixture".
_TELLING_WORDS = 8
# A pair in this many of a task's held-out questions, and this share of them, is the task's boilerplate.
_BOILERPLATE_COUNT, _BOILERPLATE_SHARE = 4, 0.05
_ANCHOR_TOKENS = 4
_QUOTE_WORDS, _QUOTE_SHARE = 6, 0.9


@dataclass(frozen=True, slots=True)
class _Question:
    """A held-out question without its names, numbers and boilerplate."""

    problem: Problem
    words: list[str]
    pairs: int


class HeldOut:
    """An index of validation and test problems. Each method gives the id of a match, or None."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        last_first = sorted(problems, key=lambda problem: problem.id, reverse=True)
        self._fingerprints = {problem.fingerprint: problem.id for problem in last_first}
        self._texts = {(problem.question.strip(), _options(problem)): problem for problem in last_first}
        self._natural = [problem for problem in self._texts.values() if problem.solution is None]

    def match(self, problem: Problem) -> str | None:
        return self._fingerprints.get(problem.fingerprint) or self.same_text(problem) or self.near(problem)

    def same_text(self, problem: Problem) -> str | None:
        twin = self._texts.get((problem.question.strip(), _options(problem)))
        return twin.id if twin else None

    def near(self, problem: Problem) -> str | None:
        """A problem that this one repeats in other case, punctuation, names, numbers or wrapping."""
        if problem.solution is not None:  # Generated problems share their wording by design.
            return None
        own = words(f"{problem.question}\n{_options(problem)}")
        for shared, question in self._resembled(own, _SHARE):
            if shared >= _TELLING_PAIRS:
                return question.problem.id
            telling = len(question.words) >= _TELLING_WORDS
            reordered = shared >= max(_REORDERED_PAIRS, _ALIGNED * question.pairs)
            if _options_agree(question.problem, problem, telling) and (reordered or _aligned(question.words, own)):
                return question.problem.id
        return next(self._contained(problem), None)

    def quoted(self, trace: str) -> str | None:
        """A question that a trace recites, as a teacher that has memorised a benchmark may."""
        # Every phrase of the questions is indexed, so phrases laid end to end meet any long quotation.
        if self._quotations.isdisjoint(zip(*[iter(trace.lower().split())] * _QUOTE_WORDS, strict=False)):
            return None
        resembled = self._resembled(words(trace), _QUOTE_SHARE)
        return next((question.problem.id for shared, question in resembled if shared >= _TELLING_PAIRS), None)

    def _resembled(self, own: list[str], share: float) -> list[tuple[int, _Question]]:
        """Questions with a `share` of their word pairs among `own`, and how many; the closest first."""
        questions, postings = self._pair_index
        shared = Counter(chain.from_iterable(filter(None, map(postings.get, set(pairwise(own))))))
        close = [(-n / questions[i].pairs, i) for i, n in shared.items() if n >= share * questions[i].pairs]
        return [(shared[i], questions[i]) for _, i in sorted(close)]

    def _contained(self, problem: Problem) -> Iterator[str]:
        """Questions that stand whole in this one: the only evidence where wording is short or shared."""
        own = tokens(problem.question)
        text = _spaced(own)
        for anchor in dict.fromkeys(chain([tuple(own)], phrases(own, _ANCHOR_TOKENS))):
            for whole, other in self._anchor_index.get(anchor, ()):
                telling = not other.choices or whole == text or whole.count(" ") > _TELLING_WORDS
                if whole in text and _options_agree(other, problem, telling):
                    yield other.id

    @cached_property
    def _pair_index(self) -> tuple[list[_Question], dict[Phrase, list[int]]]:
        wordings = [nameless_words(problem.question) for problem in self._natural]
        sizes = Counter(problem.task for problem in self._natural)
        counts: dict[str, Counter[Phrase]] = defaultdict(Counter)
        for problem, wording in zip(self._natural, wordings, strict=True):
            counts[problem.task].update(set(pairwise(wording)))
        questions: list[_Question] = []
        postings: dict[Phrase, list[int]] = defaultdict(list)
        for problem, wording in zip(self._natural, wordings, strict=True):
            limit = max(_BOILERPLATE_COUNT, _BOILERPLATE_SHARE * sizes[problem.task])
            rare = [counts[problem.task][pair] < limit for pair in pairwise(wording)]
            pairs = {pair for pair, own in zip(pairwise(wording), rare, strict=True) if own and all(pair)}
            for pair in pairs:
                postings[pair].append(len(questions))
            kept = [word for i, word in enumerate(wording) if word and any(rare[max(0, i - 1) : i + 1])]
            questions.append(_Question(problem, kept, len(pairs)))
        return questions, postings

    @cached_property
    def _anchor_index(self) -> dict[Phrase, list[tuple[str, Problem]]]:
        """Each question under its rarest phrase."""
        questions = [(tokens(problem.question), problem) for problem in self._texts.values()]
        counts = Counter(phrase for parts, _ in questions for phrase in set(phrases(parts, _ANCHOR_TOKENS)))
        index = defaultdict(list)
        for parts, problem in questions:
            anchor = min(phrases(parts, _ANCHOR_TOKENS), key=counts.__getitem__, default=tuple(parts))
            index[anchor].append((_spaced(parts), problem))
        return index

    @cached_property
    def _quotations(self) -> set[Phrase]:
        return {p for problem in self._natural for p in phrases(problem.question.lower().split(), _QUOTE_WORDS)}


def _options(problem: Problem) -> str:
    return "\n".join(sorted(choice.text for choice in problem.choices))


def _spaced(parts: list[str]) -> str:
    return f" {' '.join(parts)} "


def _options_agree(held_out: Problem, problem: Problem, telling: bool) -> bool:
    """Whether options, listed or written into the question, bear out that two questions are one.

    Where there are none to compare, the question must be `telling` by itself.
    """
    if not held_out.choices:
        return telling
    wanted = set(filter(str.isalnum, tokens(_options(held_out))))
    found = wanted.intersection(tokens(_options(problem) or problem.question))
    return len(found) >= _SHARE * len(wanted) or (telling and not problem.choices)


def _aligned(wanted: list[str], own: list[str]) -> bool:
    """Whether nearly all of the `wanted` words stand in order in `own`, and close together."""
    least = _ALIGNED * len(wanted)
    if sum(map(set(own).__contains__, wanted)) < least:
        return False
    blocks = SequenceMatcher(None, own, wanted, autojunk=False).get_matching_blocks()[:-1]
    matched = sum(block.size for block in blocks)
    return matched >= least and blocks[-1].a + blocks[-1].size - blocks[0].a <= 2.5 * matched


def find_contaminated(problems: Sequence[Problem], held_out: Sequence[Problem]) -> dict[str, str]:
    """The id of each problem that repeats a held-out one, with that one's id."""
    index = HeldOut(held_out)
    return {problem.id: match for problem in problems if (match := index.match(problem)) is not None}
