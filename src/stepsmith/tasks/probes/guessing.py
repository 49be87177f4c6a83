"""The blind guesser: what the training answers alone predict, without a look at any row's facts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from math import log

# Near 1, so that a context seen once, as most queries of several keys are, changes a guess very little.
_DISCOUNT = 0.9

_Context = tuple[str, ...]


def _contexts(query: str, before: Sequence[str]) -> list[_Context]:
    """From general to specific: nothing, the previous word, then the query and the whole answer so far."""
    return [(), ("after", *before[-1:]), ("asked", query, *before)]


class BlindGuesser:
    """The frequencies of one task's answers for each query, word by word.

    They are smoothed by absolute discounting, so that a rare query falls back on the task's frequencies.
    """

    def __init__(self, examples: Iterable[tuple[str, str]]) -> None:
        self._counts: defaultdict[_Context, Counter[str]] = defaultdict(Counter)
        for query, answer in examples:
            words = answer.split()
            for position, word in enumerate(words):
                for context in _contexts(query, words[:position]):
                    self._counts[context][word] += 1

    def _predict(self, query: str, before: Sequence[str]) -> dict[str | None, float]:
        """A probability for each word seen in training, and under None for any other."""
        words = [*sorted(self._counts[()]), None]
        shares = dict.fromkeys(words, 1 / len(words))
        for counts in filter(None, map(self._counts.get, _contexts(query, before))):
            total = counts.total()
            shares = {word: share * _DISCOUNT * len(counts) / total for word, share in shares.items()}
            for word, count in counts.items():
                shares[word] += (count - _DISCOUNT) / total
        return shares

    def score(self, query: str, answer: str) -> tuple[list[float], list[bool]]:
        """Teacher-forced, as a model is: each word's natural log probability, and if it was the guess."""
        words = answer.split()
        logprobs, greedy = [], []
        for position, word in enumerate(words):
            shares = self._predict(query, words[:position])
            logprobs.append(log(shares.get(word, shares[None])))
            greedy.append(max(shares, key=shares.__getitem__) == word)
        return logprobs, greedy
