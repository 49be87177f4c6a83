"""Putting a story's facts into sentences."""

from collections.abc import Mapping, Sequence
from random import Random
from typing import NamedTuple

from stepsmith.tasks.stories.amounts import Amount
from stepsmith.tasks.stories.lines import capital
from stepsmith.tasks.stories.people import PRONOUNS, pronoun
from stepsmith.tasks.stories.plot import Clause, Plot, Rule
from stepsmith.tasks.stories.templates import write

ASIDE = Amount(2, 20)
JOINT, CONDITION = ", and ", "If "
_OPENED, _DISTRACTED, _JOINED, _CONDITIONAL, _PRONOUN = 0.4, 0.12, 0.2, 0.35, 0.8


class Fact(NamedTuple):
    clause: Clause
    numbers: Mapping[str, str]


def listed(group: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(group[:-1]), *group[-1:]]))


def tell(plot: Plot, words: Mapping[str, str], facts: Sequence[Fact], group: Sequence[str], rng: Random) -> str:
    """The last fact is the question."""
    named = False

    def worded(template: str, slots: Mapping[str, str]) -> str:
        again = False

        def fill(slot: str) -> str:
            nonlocal named, again
            if slot in ("who", "he"):
                by_name = slot == "who" or not (again or (named and rng.random() < _PRONOUN))
                named = again = True
                if by_name:
                    return words["who"]
            if slot in PRONOUNS:
                return pronoun(words["who"], slot)
            return listed(group) if slot == "all" else {**words, **slots}[slot]

        return write(template, fill, rng.choice)

    parts: list[tuple[str, Mapping[str, str]]] = [
        (about.says if isinstance(about, Rule) else plot.quantities[about].says, {**members, **numbers})
        for (about, members), numbers in facts[:-1]
    ]
    if plot.asides and rng.random() < _DISTRACTED:
        parts.insert(rng.randrange(1, len(parts) + 1), (rng.choice(plot.asides), {"n": str(ASIDE.draw(rng))}))
    first = worded(*parts[0])
    sentences = []
    # The main character has to be named before anything else is said of them.
    if plot.opening and (rng.random() < _OPENED or ("{who}" in plot.opening and not named)):
        named = False
        sentences.append(worded(plot.opening, {}))
        first = worded(*parts[0])
    clauses = [first, *(worded(*part) for part in parts[1:])]
    asked, members = facts[-1].clause
    question = worded(plot.quantities[str(asked)].asks, members)
    question += "?" if question.startswith(("how", "what")) else "."
    if len(clauses) > 1 and "," not in clauses[-1] and rng.random() < _CONDITIONAL:
        question = f"{CONDITION}{clauses.pop()}, {question}"
    for before, clause in zip([",", *clauses], clauses, strict=False):
        if not any(mark in f"{sentences[-1:]}{before}{clause}" for mark in (",", " and ")) and rng.random() < _JOINED:
            sentences[-1] += JOINT + clause
        else:
            sentences.append(clause)
    return " ".join([*(f"{capital(sentence)}." for sentence in sentences), capital(question)])
