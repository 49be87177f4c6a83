"""Words and strings."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Set
from functools import cache
from random import Random
from typing import Any

from stepsmith.answers.rules import boards, equal
from stepsmith.tasks.gym.adoption import Item, Prepare, adopt, require

_LONGEST_STATE = 60
_COUNTS = [(0, 15), (16, 45), (46, 99)]


class _Alphabet(set[str]):
    """A set whose order is the same in every process."""

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(super().__iter__()))

    def __sub__(self, other: Set[object]) -> _Alphabet:
        return _Alphabet(super().__sub__(other))


def _letters_in_order(generator: Any, _: object) -> None:
    generator.letters = _Alphabet(generator.letters)


@cache
def _vocabulary() -> list[str]:
    """The words of the library's story that have four letters or more, and no anagram in it or in the dictionary."""
    from reasoning_gym.data import read_data_file

    told = set(re.findall(r"\b[a-z]{4,}\b", read_data_file("in_the_year_2889.txt")))
    known = told | set(re.findall(r'"([a-z]{4,})"(?!:)', read_data_file("anagrams.jsonl")))
    spellings = Counter("".join(sorted(word)) for word in known)
    return sorted(word for word in told if spellings["".join(sorted(word))] == 1)


def _random_words(attribute: str, count: str, case: Any = str) -> Prepare:
    """The story has a few hundred sentences, which a student could learn by heart. Words in a row take their place."""

    def prepare(generator: Any, rng: Random) -> None:
        setattr(generator, attribute, [case(" ".join(rng.sample(_vocabulary(), getattr(generator.config, count))))])

    return prepare


@adopt("text", _random_words("valid_sentences", "min_words", str.upper), words=[3, 4, 6, 9, 14])
def caesar_cipher(item: Item) -> object:
    """Decrypt English words under an unknown shift."""
    item.judged_by(equal.words)
    return item.answer


@adopt("text", _random_words("sentences", "min_words_in_sentence"), words_in_sentence=[2, 3, 5, 8, 12])
def emoji_mystery(item: Item) -> object:
    """Decode words that are hidden in an emoji's variation selectors."""
    require(len(item["emoji"]) == 1)  # A longer one has a selector of its own.
    item.judged_by(equal.words)
    return item.answer


def _words_without_anagrams(generator: Any, _: object) -> None:
    generator.words = _vocabulary()


@adopt("text", _words_without_anagrams, words=[2, 3, 5, 8, 12], consecutive_words=False)
def letter_jumble(item: Item) -> object:
    """Unscramble words."""
    require(item["scrambled_words"] != item["original_words"])
    item.question = f"Unscramble each of these English words, and keep their order: {' '.join(item['scrambled_words'])}"
    item.judged_by(equal.words)
    return sorted(item["original_words"])


@adopt("number", words=[5, 10, 20, 40, 80])
def letter_counting(item: Item) -> object:
    """Count a letter in a passage."""
    require(item["target_letter"].isalpha())
    item.note("Capital letters count too.")
    return item["target_letter"], " ".join(item["span"]).lower()


@adopt("text", word_len=[4, 5, 6, 8, 10])
def spell_backward(item: Item) -> object:
    """Spell a word backwards."""
    word = item["word"].lower()
    require(word != word[::-1])
    item.judged_by(equal.string)
    return min(word, word[::-1])


@adopt("text", words=[3, 5, 8, 12, 20])
def word_sequence_reversal(item: Item) -> object:
    """Reverse a list of words."""
    require(item["words"] != item["words"][::-1])
    item.judged_by(equal.words)
    return sorted(item["words"])


@adopt("text", words=[3, 5, 8, 12, 20])
def word_sorting(item: Item) -> object:
    """Sort words by their characters' codes."""
    require(item["sorted_words"] != item["transformed_words"])
    item.judged_by(equal.words, cased=True)
    return sorted(item["sorted_words"])


@adopt("json", anagram_groups=[2, 4, 8], words_per_group=[2, (2, 3), (2, 5)])
def group_anagrams(item: Item) -> object:
    """Group words that are anagrams."""
    words = item["words"]  # The library lists them already grouped.
    item.question = item.question.replace(json.dumps(words), json.dumps(item.rng.sample(words, len(words))))
    item.judged_by(equal.groups, ordered_within=False)
    return sorted(words)


@adopt("text", length=[5, 7, 10, 15, 24])
def palindrome_generation(item: Item) -> object:
    """Arrange letters into a palindrome."""
    require(item["letters"] != item["letters"][::-1])
    item.judged_by(boards.palindrome)
    return sorted(item["letters"])


@adopt("json", string_len=[5, 6, 8, 10, 12])
def palindrome_partitioning(item: Item) -> object:
    """List every way to cut a string into palindromes."""
    require(1 < len(item["solution"]) <= 40)
    item.note("List every such partition.")
    item.judged_by(equal.groups, ordered_within=True)
    return item["string"]


@adopt("text", _letters_in_order, string_length=[(4, 5), (7, 8), (11, 12), (18, 19), (30, 31)])
def isomorphic_strings(item: Item) -> object:
    """Tell whether one string is the other with its letters renamed."""
    # The library makes the pairs that differ one letter longer, which would give the answer away.
    require(len(item["words"][0]) == item.generator.config.min_string_length)
    return sorted(item["words"])


@adopt("text", _letters_in_order, note_length=[3, 5, 8, 12, 20], magazine_length=[6, 10, 16, 25, 40])
def ransom_note(item: Item) -> object:
    """Tell whether one string has the letters for another."""
    return sorted(item["ransom_note"]), sorted(item["magazine"])


@adopt("number", n=[(12, 14), (15, 18), (19, 24), (25, 36), (37, 60)], p_solvable=0.9)
def binary_alternation(item: Item) -> object:
    """Count the swaps that make bits alternate."""
    return item["string"]


@adopt("text", length=[7, 9, 12, 16, 24])
def ab(item: Item) -> object:
    """Rewrite a row of tokens until no rule applies."""
    program = item.question.split("\n\n")[-2]
    require(program != item.answer)
    item.judged_by(equal.words)
    return program


@adopt("text", string_length=[8, 12, 18, 26, 40])
def string_insertion(item: Item) -> object:
    """Insert a letter after each of five patterns."""
    require(item.answer != item["string"])
    item.judged_by(equal.string)
    return item["string"]


def _bounded_growth(generator: Any, _: object) -> None:
    """Some sets of rules lengthen a string for ever, and the library would follow them."""
    apply = generator._apply_rule

    def apply_if_short(state: str, rules: object) -> object:
        require(len(state) <= _LONGEST_STATE)
        return apply(state, rules)

    generator._apply_rule = apply_if_short


@adopt("text", _bounded_growth, string_length=[5, 8, 12, 16, 24], num_rules=[3, 4, 6, 8, 12])
def string_manipulation(item: Item) -> object:
    """Rewrite a string by a list of rules."""
    require(item.answer != item["string"] and len(item["states"]) <= 4 * item["num_rules"])
    if "middle" in item.question:
        item.note("Of two middle characters, remove the second.")
    item.judged_by(equal.string)
    return item["string"], item["selected_rules"]


@adopt("text", initial_machines=_COUNTS)
def string_splitting(item: Item) -> object:
    """Dismantle machines into parts by rules, and count what is left."""
    item.judged_by(equal.numbers)
    return item["initial_machines"]


@adopt("text", initial_blocks=_COUNTS)
def string_synthesis(item: Item) -> object:
    """Combine blocks by rules, and count what is left."""
    item.note("At each step, apply the first rule in the list that can be applied, once.")
    item.judged_by(equal.numbers)
    return item["initial_blocks"]


@adopt("text", num_statements=[5, 15, 50, 150, 400])
def needle_haystack(item: Item) -> object:
    """Find who likes what in a list of statements."""
    statements, _, asked = item.question.rpartition("\n")
    topic = asked.partition("?")[0].split(maxsplit=2)[2]
    require(statements.count(f" {topic}. ") == 1)
    return sorted(statements.split(". ")), asked


@adopt("text", word_len=[4, 6, 7], static_font=["banner", "standard", "slant"])
def figlet_font(item: Item) -> object:
    """Read a word that is drawn in large letters."""
    item.judged_by(equal.string)
    return item.answer


@adopt("text")
def bf(item: Item) -> object:
    """Find the word that a Brainfuck program prints."""
    item.judged_by(equal.string)
    return item.answer
