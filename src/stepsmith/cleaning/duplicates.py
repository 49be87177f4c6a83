"""Finding traces that repeat another trace of the same problem.

Traces of different problems are never compared: a solver's differ only in a few numbers, and each is new.
"""

import string
from collections.abc import Iterable, Iterator

from stepsmith.cleaning.settings import CleaningSettings, Filter

_MARKS = bytes(set(string.punctuation.encode()) - set(b"+-/="))
_NO_MARKS = bytes.maketrans(_MARKS, b" " * len(_MARKS))


def find_duplicates(traces: Iterable[tuple[int, str]], settings: CleaningSettings) -> Iterator[tuple[int, Filter, int]]:
    """Of one problem's (row, text) pairs, each row that repeats an earlier one: how closely, and which."""
    texts: dict[bytes, int] = {}
    originals: list[tuple[int, set[tuple[bytes, ...]]]] = []
    seen: set[tuple[bytes, ...]] = set()
    least = settings.near_duplicate
    for row, text in traces:
        first = texts.setdefault(b" ".join(text.encode().split()), row)
        if first != row:
            if "duplicate" not in settings.skip:
                yield row, "duplicate", first
        elif "near_duplicate" not in settings.skip:
            words = text.lower().encode().translate(_NO_MARKS).split()
            phrases: set[tuple[bytes, ...]] = set(zip(words, words[1:], words[2:], strict=False))
            # A trace with enough phrases that no other has is new, without comparing it with each.
            rivals = originals if phrases and len(phrases & seen) >= least * len(phrases) else ()
            for rival, theirs in rivals:
                shared = len(phrases & theirs)
                if shared >= least * (len(phrases) + len(theirs) - shared):
                    yield row, "near_duplicate", rival
                    break
            else:
                originals.append((row, phrases))
                seen |= phrases
