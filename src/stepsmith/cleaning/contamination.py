"""Finding validation and test problems among training problems, however they are dressed.

Only the held-out problems are indexed, so a verdict never depends on the other training problems.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise

import regex

from stepsmith.records import Problem

Phrase = tuple[str, ...]

# A training question matches when it holds this share of a held-out question's word pairs.
_SHARE = 0.6
# Fewer pairs than this could be anybody's question ("which of these is a mixture").
_TELLING_PAIRS = 8
# A pair in this many of a task's held-out questions, and this share of them, is the task's boilerplate.
_BOILERPLATE_COUNT, _BOILERPLATE_SHARE = 4, 0.05
_ANCHOR_TOKENS = 4
_QUOTE_WORDS = 6

_INVISIBLE = regex.compile(r"[\p{Mn}\p{Cf}]")
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W\d_{_UNSPACED}]+")
_TOKEN = re.compile(rf"{_WORD.pattern}|\d+|\S")
_APOSTROPHE = re.compile(r"['’`](?<=\w.)(?=\w)")
_PROSE_MARKS = re.compile(r"""[?"“”]|(?<=[^\W_])[.,;:!'’]+(?=[\s"”]|$)""")
# What changes along with the names and numbers.
_INTERCHANGEABLE = frozenset(
    re.findall(
        r"\w+",
        """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
        sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred
        thousand million half twice thrice he she they him her them his hers their himself herself""",
    )
)


def _plain(text: str) -> str:
    """Without accents, invisible characters and typographic variants."""
    return text if text.isascii() else _INVISIBLE.sub("", unicodedata.normalize("NFKD", text))


def _words(text: str) -> list[str]:
    return [w for w in _WORD.findall(_APOSTROPHE.sub("", _plain(text))) if w.lower() not in _INTERCHANGEABLE]


def _tokens(text: str) -> list[str]:
    """Everything but case, spacing and the punctuation of prose. Numbers, operators and grids stay."""
    return _TOKEN.findall(_PROSE_MARKS.sub(" ", _plain(text).casefold()))


def _phrases(words: Sequence[str], length: int) -> Iterator[Phrase]:
    return zip(*(words[start:] for start in range(length)), strict=False)


def _nameless_pairs(text: str) -> set[Phrase]:
    """Pairs of neighbouring words of which neither could be a name."""
    words = _words(text)
    if 2 * sum(word[0].isupper() for word in words) > len(words):  # Capitals say nothing here.
        words = [word.lower() for word in words]
    return {
        (first.casefold(), second.casefold())
        for first, second in pairwise(words)
        if not (first[0].isupper() or second[0].isupper())
    }


def _options(problem: Problem) -> str:
    return "\n".join(sorted(choice.text for choice in problem.choices))


def _spaced(tokens: Iterable[str]) -> str:
    return f" {' '.join(tokens)} "


@dataclass(frozen=True, slots=True)
class _Entry:
    problem: Problem
    pairs: int
    """How many of its word pairs are indexed."""


class HeldOut:
    """An index of validation and test problems. Each method gives the id of a match, or None."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        self._problems = sorted(problems, key=lambda problem: problem.id)
        self._fingerprints = {p.fingerprint: p.id for p in reversed(self._problems)}
        self._texts = {(p.question.strip(), _options(p)): p for p in reversed(self._problems)}
        self._distinct = list(reversed(self._texts.values()))
        self._natural = [problem for problem in self._distinct if problem.solution is None]

    def match(self, problem: Problem) -> str | None:
        """Generated problems share their wording by design, so they are never matched approximately."""
        return (
            self.same_fingerprint(problem)
            or self.same_text(problem)
            or (self.near(problem) if problem.solution is None else None)
        )

    def same_fingerprint(self, problem: Problem) -> str | None:
        return self._fingerprints.get(problem.fingerprint)

    def same_text(self, problem: Problem) -> str | None:
        twin = self._texts.get((problem.question.strip(), _options(problem)))
        return twin and twin.id

    def near(self, problem: Problem) -> str | None:
        """A held-out problem that this one repeats in other case, punctuation, names, numbers or wrapping."""
        text = f"{problem.question}\n{_options(problem)}"
        for entry in chain(self._reworded(text), self._wrapped(problem.question)):
            if _agrees(entry, problem, text):
                return entry.problem.id
        return None

    def quoted(self, trace: str) -> str | None:
        """A held-out question that a trace recites, as a teacher that has memorised a benchmark may."""
        words = trace.lower().split()
        # Every phrase of the questions is indexed, so phrases laid end to end meet any long quotation.
        if self._quotations.isdisjoint(zip(*[iter(words)] * _QUOTE_WORDS, strict=False)):
            return None
        return next((e.problem.id for e in self._reworded(trace, 0.9) if e.pairs >= _TELLING_PAIRS), None)

    def _reworded(self, text: str, share: float = _SHARE) -> list[_Entry]:
        """Questions that have most of their word pairs in `text`, the closest first."""
        entries, postings = self._pair_index
        pairs = set(pairwise(word.casefold() for word in _words(text)))
        shared = Counter(chain.from_iterable(filter(None, map(postings.get, pairs))))
        close = [(-n / entries[i].pairs, i) for i, n in shared.items() if n >= share * entries[i].pairs]
        return [entries[i] for _, i in sorted(close) if entries[i].pairs >= 3]

    def _wrapped(self, question: str) -> Iterator[_Entry]:
        """Questions that stand whole in `question`: the only evidence where wording is short or shared."""
        tokens = _tokens(question)
        text = _spaced(tokens)
        for anchor in dict.fromkeys(chain([tuple(tokens)], _phrases(tokens, _ANCHOR_TOKENS))):
            for whole, problem in self._anchor_index.get(anchor, ()):
                if whole in text:
                    yield _Entry(problem, _TELLING_PAIRS if not problem.choices else 0)

    @cached_property
    def _pair_index(self) -> tuple[list[_Entry], dict[Phrase, list[int]]]:
        pair_sets = [_nameless_pairs(problem.question) for problem in self._natural]
        sizes = Counter(problem.task for problem in self._natural)
        counts: dict[str, Counter[Phrase]] = defaultdict(Counter)
        for problem, pairs in zip(self._natural, pair_sets, strict=True):
            counts[problem.task].update(pairs)
        entries: list[_Entry] = []
        postings: dict[Phrase, list[int]] = defaultdict(list)
        for problem, pairs in zip(self._natural, pair_sets, strict=True):
            limit = max(_BOILERPLATE_COUNT, _BOILERPLATE_SHARE * sizes[problem.task])
            own = [pair for pair in pairs if counts[problem.task][pair] < limit]
            for pair in own:
                postings[pair].append(len(entries))
            entries.append(_Entry(problem, len(own)))
        return entries, postings

    @cached_property
    def _anchor_index(self) -> dict[Phrase, list[tuple[str, Problem]]]:
        """Each question under its rarest phrase."""
        questions = [_tokens(problem.question) for problem in self._distinct]
        counts = Counter(phrase for tokens in questions for phrase in set(_phrases(tokens, _ANCHOR_TOKENS)))
        index = defaultdict(list)
        for problem, tokens in zip(self._distinct, questions, strict=True):
            anchor = min(_phrases(tokens, _ANCHOR_TOKENS), key=counts.__getitem__, default=tuple(tokens))
            index[anchor].append((_spaced(tokens), problem))
        return index

    @cached_property
    def _quotations(self) -> set[Phrase]:
        return {
            p for problem in self._natural for p in _phrases(problem.question.lower().split(), _QUOTE_WORDS)
        }


def _agrees(entry: _Entry, problem: Problem, text: str) -> bool:
    """Whether a resemblance is enough, or, for a question that says little, borne out by its options."""
    if entry.pairs >= _TELLING_PAIRS:
        return True
    if not entry.problem.choices:
        return False
    if not problem.choices and _tokens(problem.question) == _tokens(entry.problem.question):
        return True
    wanted = {token for token in _tokens(_options(entry.problem)) if token.isalnum()}
    return len(wanted.intersection(_tokens(text))) >= _SHARE * len(wanted)


def find_contaminated(problems: Sequence[Problem], held_out: Sequence[Problem]) -> dict[str, str]:
    """The id of each problem that repeats a held-out one, with that one's id."""
    index = HeldOut(held_out)
    return {problem.id: match for problem in problems if (match := index.match(problem)) is not None}
