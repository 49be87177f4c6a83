"""A tokenizer's single-token atoms: the ids from which token rows are composed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from zlib import crc32

from tokenizers import Tokenizer

from stepsmith.errors import UserError
from stepsmith.tasks.probes.family import Family, Pools
from stepsmith.tasks.probes.words import ENGLISH

STOP, QUERY, ANSWER, END = MARKERS = (".", "Q", "A", "END")
_FILLER_WORDS = (8, 64)
_WORD = re.compile(r"[Ġ▁ ]?([a-z]{4,10})")


@dataclass(frozen=True, slots=True)
class Vocabulary:
    ids: dict[str, int]
    """A different id for each atom."""
    pools: Pools


def load_tokenizer(folder: Path) -> Tokenizer:
    path = folder / "tokenizer.json"
    try:
        tokenizer = Tokenizer.from_file(str(path))
    except Exception as error:  # The library raises nothing more specific.
        raise UserError(f"{path}: cannot read the tokenizer: {error}") from error
    # Either setting, saved with a tokenizer, would change how many ids a word seems to take.
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def spelling(tokenizer: Tokenizer, token: int) -> str:
    """What one id reads as, without regard to case or spaces. Special and unknown ids read as nothing."""
    return "".join(tokenizer.decode([token]).split()).casefold()


def _after_a_space(tokenizer: Tokenizer, word: str) -> int | None:
    """The id that `word` has in running text, if it is one token there."""
    # Tokenizers disagree about a space at the very start of a text, so a word goes before it.
    before, both = (tokenizer.encode(text, add_special_tokens=False).ids for text in ("a", f"a {word}"))
    return both[-1] if both[:-1] == before and spelling(tokenizer, both[-1]) == word.casefold() else None


def _symbol(tokenizer: Tokenizer, atom: str) -> int:
    # Bare ids come first, as in the card. Many tokenizers have no token for a digit after a space.
    for token in (tokenizer.token_to_id(atom), _after_a_space(tokenizer, atom)):
        if token is not None and spelling(tokenizer, token) == atom.casefold():
            return token
    raise UserError(f"the tokenizer has no single token for the atom '{atom}'")


def _other_words(tokenizer: Tokenizer) -> Iterator[str]:
    """The tokenizer's own words, in a mixed order that depends on nothing but their letters."""
    found = {match[1] for token in tokenizer.get_vocab() if (match := _WORD.fullmatch(token))}
    found -= {word.casefold() for word in chain.from_iterable(ENGLISH.values())}
    yield from sorted(found, key=lambda word: (crc32(word.encode()), word))


def find_atoms(tokenizer: Tokenizer, family: Family) -> Vocabulary:
    """Ids for the family's grammar, and disjoint pools of words.

    A pool takes the text view's words where they are single tokens, then others. No seed has a say, so a
    model trained on one build knows the words of another.
    """
    ids = {atom: _symbol(tokenizer, atom) for atom in (*MARKERS, *family.symbols)}
    taken = {atom.casefold() for atom in ids}

    def claim(words: Iterator[str]) -> Iterator[str]:
        for word in words:
            if word.casefold() not in taken and (token := _after_a_space(tokenizer, word)) is not None:
                taken.add(word.casefold())
                ids[word] = token
                yield word

    sizes = {**family.pools, "filler": _FILLER_WORDS}
    others = _other_words(tokenizer)
    supplies = {pool: claim(chain(ENGLISH[pool], others)) for pool in sizes}
    # Every pool gets its fewest before any gets more, so a small vocabulary goes as far as it can.
    pools = {pool: list(islice(supplies[pool], fewest)) for pool, (fewest, _) in sizes.items()}
    for pool, (fewest, most) in sizes.items():
        if len(pools[pool]) < fewest:
            raise UserError(
                f"the tokenizer has too few single-token words: the pool '{pool}' needs {fewest} "
                f"and {len(pools[pool])} were left"
            )
        pools[pool] += islice(supplies[pool], most - fewest)
    return Vocabulary(ids, pools)
