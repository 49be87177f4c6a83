"""Finding validation and test problems among training problems, however they are dressed.

Only the held-out problems are indexed, so a match does not depend on the other training problems.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from itertools import accumulate, chain, pairwise

from stepsmith.cleaning.balance import grouped
from stepsmith.cleaning.questions import Question, Wording, wordings
from stepsmith.cleaning.wording import Phrase, formula_phrases, numbers, phrases, sentences, spaced, tokens, words
from stepsmith.records import Problem

# A text that holds this share of a question's word pairs is compared with it.
_SHARE = 0.55
# With this many pairs in common, chance is no explanation, whatever their order or the options.
_TELLING_PAIRS = 11
# With fewer, this share of the question's words must stand in their order, or of its pairs in any.
_ALIGNED, _REORDERED_PAIRS = 0.85, 6
# A question of fewer words could be anybody's: "which of these is a mixture".
_TELLING_WORDS = 8
# Mathematics has few ways to ask, so a question with this many pieces of formula must share most of those too.
_FORMULA_PIECES, _FORMULA_SHARE = 4, 0.7
_ANCHOR_TOKENS = 4
_QUOTE_WORDS, _QUOTE_SHARE = 6, 0.9
# Only a question's rarest pairs are indexed: enough that any text with its share has this many of them.
_RARE_HITS = 3


class HeldOut:
    """An index of validation and test problems. Each method gives the id of a match, or None.

    `relatives` are training problems that show which of their task's wording is a template. `templated` has the ids
    that `screen` found to share their wording, when it saw all of their set.
    """

    def __init__(
        self, problems: Sequence[Problem], relatives: Sequence[Problem] = (), templated: Container[str] = ()
    ) -> None:
        self._problems = sorted(problems, key=lambda problem: problem.id)
        self._relatives, self._templated = relatives, templated

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        # An index is built faster than it is copied.
        return HeldOut, (self._problems, self._relatives, self._templated)

    def match(self, problem: Problem) -> str | None:
        return self.same_fingerprint(problem) or self.same_text(problem) or self.near(problem)

    def same_fingerprint(self, problem: Problem) -> str | None:
        twins = self._fingerprints.get(problem.fingerprint, ())
        return next((twin.id for twin in twins if Question(twin).context == Question(problem).context), None)

    def same_text(self, problem: Problem) -> str | None:
        twin = self._texts.get(_text_key(problem))
        return twin.id if twin else None

    def near(self, problem: Problem) -> str | None:
        """A problem that this one repeats in other case, punctuation, names, numbers or wrapping."""
        if problem.solution is not None or not self._problems:  # Generated problems share their wording by design.
            return None
        text = "\n".join([*(turn.content for turn in problem.history), problem.question])
        found = chain(self._reworded(text, problem), self._contained(text, problem), self._renamed(problem))
        return next((held.question.problem.id for held in found if _contexts_agree(held, problem, text)), None)

    def quoted(self, trace: str, problem: Problem) -> str | None:
        """A question that a trace of `problem` recites, as a teacher that has memorised a benchmark may."""
        # Every phrase of the questions is indexed, so phrases laid end to end meet any long quotation.
        if self._quotations.isdisjoint(zip(*[iter(trace.lower().split())] * _QUOTE_WORDS, strict=False)):
            return None
        said, asked = words(trace), set(pairwise(words(problem.question)))
        for shared, held in self._resembled(said, _QUOTE_SHARE):
            restated = len(held.pairs & asked) >= _SHARE * len(held.pairs)
            if shared >= _TELLING_PAIRS and not restated and _together(held, said) and _formulas_agree(held, trace):
                return held.question.problem.id
        if self._has_templates:
            own = spaced(tokens(problem.question))
            for held in self._standing_in(tokens(trace)):
                if len(held.words) > _TELLING_PAIRS and held.question.spaced not in own:
                    return held.question.problem.id
        return None

    def mistakable(self) -> set[str]:
        """Problems whose wording only the rest of their set shows to be shared."""
        return {held.question.problem.id for held in self._natural if held.mistakable}

    def _reworded(self, text: str, problem: Problem) -> Iterator[Wording]:
        own = words(f"{text}\n{_options(problem)}")
        for shared, held in self._resembled(own, _SHARE):
            if shared < max(_TELLING_PAIRS, _QUOTE_SHARE * len(held.pairs)) and not _formulas_agree(held, text):
                continue
            telling = len(held.words) >= _TELLING_WORDS
            reordered = shared >= max(_REORDERED_PAIRS, _ALIGNED * len(held.pairs))
            if shared >= _TELLING_PAIRS or (
                _options_agree(held.question.problem, problem, telling) and (reordered or _aligned(held.words, own))
            ):
                yield held

    def _contained(self, text: str, problem: Problem) -> Iterator[Wording]:
        """Questions that stand whole in this one: the only evidence where wording is short or shared."""
        own = tokens(text)
        for held in self._standing_in(own):
            other, whole = held.question.problem, held.question.tokens
            telling = not other.choices or whole == own or len(whole) >= _TELLING_WORDS
            if _options_agree(other, problem, telling) and (whole == own or _ends_a_sentence(held.question, text)):
                yield held

    def _renamed(self, problem: Problem) -> Iterator[Wording]:
        """Questions with the same numbers, which hold this one in an unusual instruction or only have other names."""
        # Most are settled without reading their sentences. Only an instruction about the answer may have numbers.
        if (found := numbers(problem.question)) and found not in self._by_content and "nswer" not in problem.question:
            return
        question = Question(problem)
        for held in min((self._by_content.get(key, ()) for key in _content_keys(question)), key=len, default=()):
            other = held.question
            wrapped = question.spaced in other.spaced and _is_whole_in(question, other)
            renamed = held.templated and len(other.numbers) > 1 and _differ_in_names(held, question)
            if (wrapped or renamed) and _options_agree(other.problem, question.problem, telling=True):
                yield held

    def _resembled(self, own: list[str], share: float) -> list[tuple[int, Wording]]:
        """Questions with a `share` of their word pairs among `own`, and how many; the closest first."""
        pairs, close = set(pairwise(own)), []
        for place, hits in Counter(chain.from_iterable(filter(None, map(self._postings.get, pairs)))).items():
            wanted = self._natural[place].pairs
            if (hits >= _RARE_HITS or len(wanted) < 2 * _RARE_HITS) and (n := len(wanted & pairs)) >= share * len(
                wanted
            ):
                close.append((-n / len(wanted), place, n))
        return [(shared, self._natural[place]) for _, place, shared in sorted(close)]

    def _standing_in(self, own: list[str]) -> Iterator[Wording]:
        anchors = chain.from_iterable(phrases(own, length) for length in self._anchor_lengths)
        if found := [held for anchor in dict.fromkeys(anchors) for held in self._anchors.get(anchor, ())]:
            text = spaced(own)
            yield from (held for held in found if held.question.spaced in text)

    @cached_property
    def _fingerprints(self) -> dict[str, list[Problem]]:
        found = defaultdict(list)
        for problem in self._problems:
            found[problem.fingerprint].append(problem)
        return found

    @cached_property
    def _texts(self) -> dict[tuple[object, ...], Problem]:
        return {_text_key(problem): problem for problem in reversed(self._problems)}

    @cached_property
    def _natural(self) -> list[Wording]:
        problems = [problem for problem in reversed(self._texts.values()) if problem.solution is None]
        found: list[Wording] = []
        for places in grouped(range(len(problems)), lambda place: problems[place].task):
            task = [problems[place] for place in places]
            relatives = [problem for problem in self._relatives if problem.task == task[0].task]
            found += wordings(task, relatives, self._templated)
        return found

    @cached_property
    def _has_templates(self) -> bool:
        return any(held.templated and len(held.words) > _TELLING_PAIRS for held in self._natural)

    @cached_property
    def _postings(self) -> dict[Phrase, list[int]]:
        counts = Counter(chain.from_iterable(held.pairs for held in self._natural))
        postings = defaultdict(list)
        for place, held in enumerate(self._natural):
            if not held.templated:
                spare = len(held.pairs) - math.floor(_SHARE * len(held.pairs))
                for pair in sorted(held.pairs, key=counts.__getitem__)[: spare + _RARE_HITS]:
                    postings[pair].append(place)
        return postings

    @cached_property
    def _anchors(self) -> dict[Phrase, list[Wording]]:
        """Each question under its rarest phrase, which is longer where a template leaves no short one rare."""
        index = defaultdict(list)
        generated = [Wording(Question(problem)) for problem in self._problems if problem.solution is not None]
        waiting, length = [held for held in (*self._natural, *generated) if held.question.tokens], _ANCHOR_TOKENS
        while waiting:
            counts = Counter(chain.from_iterable(set(phrases(held.question.tokens, length)) for held in waiting))
            crowded = []
            for held in waiting:
                parts = held.question.tokens
                anchor = min(phrases(parts, length), key=counts.__getitem__, default=tuple(parts))
                if counts[anchor] > 32 and len(parts) >= 2 * length and length < 32:
                    crowded.append(held)
                else:
                    index[anchor].append(held)
            waiting, length = crowded, 2 * length
        return index

    @cached_property
    def _anchor_lengths(self) -> list[int]:
        return sorted(set(map(len, self._anchors)))

    @cached_property
    def _by_content(self) -> dict[Phrase, list[Wording]]:
        index = defaultdict(list)
        for held in self._natural:
            for key in _content_keys(held.question):
                index[key].append(held)
        return index

    @cached_property
    def _quotations(self) -> set[Phrase]:
        return {p for held in self._natural for p in phrases(held.question.text.lower().split(), _QUOTE_WORDS)}


def _options(problem: Problem) -> str:
    return "\n".join(sorted(choice.text for choice in problem.choices))


def _text_key(problem: Problem) -> tuple[object, ...]:
    return problem.question.strip(), _options(problem), problem.history


def _content_keys(question: Question) -> set[Phrase]:
    """What any wrapping leaves as it is: the numbers, or failing those the sentences."""
    if question.numbers:
        return {question.numbers}
    return {tuple(tokens(sentence)) for sentence in question.sentences} - {()}


def _options_agree(held_out: Problem, problem: Problem, telling: bool) -> bool:
    """Whether options, listed or written into the question, bear out that two questions are one.

    Where there are none to compare, the question must be `telling` by itself.
    """
    if not held_out.choices:
        return telling
    wanted = set(filter(str.isalnum, tokens(_options(held_out))))
    found = wanted.intersection(tokens(_options(problem) or problem.question))
    return len(found) >= _SHARE * len(wanted) or (telling and not problem.choices)


def _formulas_agree(held: Wording, text: str) -> bool:
    wanted = held.question.formulas
    return len(wanted) < _FORMULA_PIECES or len(wanted & formula_phrases(text)) >= _FORMULA_SHARE * len(wanted)


def _contexts_agree(held: Wording, problem: Problem, text: str) -> bool:
    """The same words after other facts ask something else. A long question may do without any."""
    wanted, own = held.question.context, Question(problem).context
    if wanted == own or (wanted and f" {wanted} " in spaced(tokens(text))):
        return True
    if not wanted and held.question.spaced in f" {own} ":
        return True  # It is an earlier turn.
    return not (wanted and own) and len(held.words) > _TELLING_PAIRS


def _ends_a_sentence(question: Question, text: str) -> bool:
    """`What is 3 + 7?` is not asked by `What is 3 + 7 * 2?`, nor `7 * 2 = ?` by `3 + 7 * 2 = ?`."""
    parts = list(map(tokens, sentences(text)))
    ends, own, size = {0, *accumulate(map(len, parts))}, list(chain.from_iterable(parts)), len(question.tokens)
    if size > 3 * _TELLING_WORDS:  # So much is evidence enough, unless a formula runs on.
        return not spaced(own).partition(question.spaced)[2].startswith(tuple("+-*/^"))
    starts = (end - size for end in ends if end >= size and own[end - size : end] == question.tokens)
    return any(at in ends or (size > _ANCHOR_TOKENS and (own[at].isalpha() or own[at - 1].isalpha())) for at in starts)


def _is_whole_in(question: Question, other: Question) -> bool:
    """Whether `question` asks something by itself, and the rest of `other` does not."""
    asks = "?" in question.text or "?" not in other.text
    return (
        asks
        and bool(question.numbers or len(question.tokens) >= _TELLING_WORDS)
        and _ends_a_sentence(question, "\n".join(other.sentences))
    )


def _differ_in_names(held: Wording, question: Question) -> bool:
    def marks(parts: list[str]) -> list[str]:
        return [part for part in parts if not part.isalpha()]

    if len(held.words) < _TELLING_WORDS or marks(held.question.tokens) != marks(question.tokens):
        return False
    remaining = iter(words(question.text))
    return len(question.tokens) <= 1.2 * len(held.question.tokens) and all(word in remaining for word in held.words)


def _aligned(wanted: Sequence[str], own: list[str]) -> bool:
    """Whether nearly all of the `wanted` words stand in order in `own`, and close together."""
    least = _ALIGNED * len(wanted)
    # A long question with so few pairs is repetition, which takes long to align.
    if len(wanted) > 4 * _TELLING_PAIRS or sum(map(set(own).__contains__, wanted)) < least:
        return False
    blocks = SequenceMatcher(None, own, wanted, autojunk=False).get_matching_blocks()[:-1]
    matched = sum(block.size for block in blocks)
    return matched >= least and blocks[-1].a + blocks[-1].size - blocks[0].a <= 2.5 * matched


def _together(held: Wording, said: list[str]) -> bool:
    """Whether one passage has the question's word pairs. A long trace has many pairs somewhere."""
    size = len(held.question.tokens)
    passages = (pairwise(said[start : start + 3 * size]) for start in range(0, len(said), size))
    return any(len(held.pairs.intersection(passage)) >= _QUOTE_SHARE * len(held.pairs) for passage in passages)


def screen(
    problems: Sequence[Problem], held_out: Sequence[Problem], grouped_tasks: Container[str] = ()
) -> tuple[dict[str, str], set[str]]:
    """The id of each problem that repeats a held-out one, with that one's id; and the ids that share their wording.

    Later stages see only the held-out problems that are scored. Given those ids, they find no more than this does.
    In `grouped_tasks` the user has chosen to split rows that are worded alike, so a template may have one held out.
    """
    index = HeldOut(held_out, [problem for problem in problems if problem.task in grouped_tasks])
    matches = {problem.id: match for problem in problems if (match := index.match(problem)) is not None}
    return matches, index.mistakable() if any(problem.solution is None for problem in problems) else set()
