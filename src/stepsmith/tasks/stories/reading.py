"""Reading a story's text back into the facts of a plot."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from stepsmith.tasks.stories import amounts
from stepsmith.tasks.stories.amounts import Kind
from stepsmith.tasks.stories.expressions import Number
from stepsmith.tasks.stories.people import NAME, PATTERNS
from stepsmith.tasks.stories.plot import Clause, Plot, Rule
from stepsmith.tasks.stories.telling import ASIDE, CONDITION, JOINT
from stepsmith.tasks.stories.templates import reader

type _Slots = list[tuple[str, str]]


class _Wording(NamedTuple):
    about: Rule | str | None
    """None if it states nothing that matters."""
    read: Callable[[str], _Slots | None]


class _Found(NamedTuple):
    about: Rule | str | None
    slots: _Slots
    text: str


class Story(NamedTuple):
    clauses: list[Clause]
    numbers: list[dict[str, Number]]
    texts: list[str]
    group: list[str]
    words: Mapping[str, str]


@cache
def _wordings(plot: Plot, asking: bool) -> list[_Wording]:
    def any_of(slot: str) -> str:
        words = {word for cast in plot.casts for word in cast[slot].split(", ")}
        return "|".join(map(re.escape, sorted(words)))

    member = f"(?:{any_of('members') if 'members' in plot.casts[0] else NAME})"
    patterns = PATTERNS | {"i": member, "j": member, "all": f"{member}(?:, {member})* and {member}"}

    def wording(about: Rule | str | None, template: str, numbers: Mapping[str, Kind]) -> _Wording:
        own = patterns | {slot: kind.pattern for slot, kind in numbers.items()}
        return _Wording(about, reader(template, lambda slot: own.get(slot) or any_of(slot)))

    if asking:
        return [wording(name, quantity.asks, {}) for name, quantity in plot.quantities.items()]
    return [
        *(wording(name, quantity.says, {"v": quantity.amount}) for name, quantity in plot.quantities.items()),
        *(wording(rule, rule.says, rule.numbers) for rule in plot.rules if rule.says),
        *(wording(None, template, {"n": ASIDE}) for template in (plot.opening, *plot.asides) if template),
    ]


def _partings(sentence: str, last: bool) -> Iterator[Sequence[str]]:
    """The ways in which a sentence may consist of clauses."""
    yield [sentence]
    if last and sentence.startswith(CONDITION):
        yield from ([sentence[len(CONDITION) : m.start()], sentence[m.end() :]] for m in re.finditer(", ", sentence))
    elif not last and JOINT in sentence:
        yield sentence.split(JOINT)


def _sentence(plot: Plot, sentence: str, last: bool) -> list[_Found] | None:
    for texts in _partings(sentence, last):
        found = []
        for place, text in enumerate(texts, 1):
            for about, read in _wordings(plot, last and place == len(texts)):
                if (slots := read(text)) is not None:
                    found.append(_Found(about, slots, text))
                    break
        if len(found) == len(texts):
            return found
    return None


def read_story(plot: Plot, question: str) -> Story | None:
    """The story, if every sentence of it belongs to this plot and to one of its casts."""
    sentences = question.rstrip(".?").split(". ")
    found: list[_Found] = []
    for place, sentence in enumerate(sentences, 1):
        if not (clauses := _sentence(plot, sentence, place == len(sentences))):
            return None
        found += clauses
    slots = [pair for clause in found for pair in clause.slots]
    fitting = [c for c in plot.casts if all(c[slot].lower() == text.lower() for slot, text in slots if slot in c)]
    heroes = {text for slot, text in slots if slot in ("who", "he") and re.fullmatch(NAME, text, re.IGNORECASE)}
    if not fitting or len(heroes) > 1:
        return None
    spellings = {member.lower(): member for c in plot.casts for member in c.get("members", "").split(", ")}

    def spelt(member: str) -> str:
        return spellings.get(member.lower(), member)

    named = [spelt(m) for slot, text in slots if slot in ("i", "j", "all") for m in re.split(", | and ", text)]
    facts = [clause for clause in found if clause.about]
    return Story(
        [Clause(c.about or "", {slot: spelt(text) for slot, text in c.slots if slot in ("i", "j")}) for c in facts],
        [{slot: amounts.read(text) for slot, text in c.slots if len(slot) == 1 and slot not in "ij"} for c in facts],
        [clause.text for clause in facts],
        list(dict.fromkeys(named)),
        {**fitting[0], "who": next(iter(heroes), "someone")},
    )
