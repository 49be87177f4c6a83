"""What a plot is: quantities, the ways in which one follows from others, and the words for both.

In a wording, `{v}` is the quantity's value and other single letters are a rule's numbers. `{who}`, `{he}`, `{his}` and
`{him}` are the main character. `{i}` and `{j}` are two members of a group (people, goods or days), and `{all}` lists
every member. Any other slot is a word of the cast.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from stepsmith.tasks.stories.amounts import Amount, Kind, Multiple, Share

_USUAL: dict[str, Kind] = {"f": Share(0.35), "p": Share(1), "k": Multiple()}


class Quantity(NamedTuple):
    says: str
    """States it. Its first wording also names it in a trace."""
    asks: str
    amount: Amount
    follows: str = ""
    """For one that events change: the quantity that it starts from."""
    meanwhile: str = ""
    """For such a one: its wording in a trace, between events."""

    @property
    def members(self) -> str:
        """Which of `i` and `j` it is about."""
        return "".join(slot for slot in "ij" if f"{{{slot}}}" in self.says)


class Rule:
    """An equation, and the clause that states it. One without a clause goes without saying.

    In `formula`, `NAME_j` is the quantity of member `j`, `NAME_sum` is its sum over all members, and `members` is their
    number. A quantity on both sides is changed by an event. `via` defines `part`, a step on the way, and words it.
    The numbers `f`, `p` and `k` are a part, a percentage and a multiple.
    """

    def __init__(
        self, formula: str, says: str = "", via: tuple[str, str] | None = None, weight: float = 1, **numbers: Amount
    ) -> None:
        self.defines, self.formula = formula.split(" = ")
        self.says, self.via, self.weight = says, via, weight
        names = dict.fromkeys(re.findall(r"[a-z_]+", f"{via[0] if via else ''} {self.formula}"))
        self.numbers = {name: (_USUAL | numbers)[name] for name in names if len(name) == 1}
        self.inputs = [name for name in names if len(name) > 1 and name not in ("part", "members")]

    @property
    def is_event(self) -> bool:
        return self.defines in self.inputs


@dataclass(frozen=True, eq=False)
class Plot:
    weight: float
    casts: Sequence[Mapping[str, str]]
    """Sets of words that go together. Under `members` a cast lists its group, which otherwise is of people."""
    opening: str
    quantities: Mapping[str, Quantity]
    rules: Sequence[Rule]
    goals: str
    """The quantities that a question may be about."""
    asides: Sequence[str] = ()
    """Facts that do not matter, each with a number `{n}`."""
    any_order: bool = False
    """Whether its facts make sense in any order."""
    in_turn: bool = False
    """Whether its members have an order, as days do."""

    @cached_property
    def rules_for(self) -> dict[str, list[Rule]]:
        return {name: [rule for rule in self.rules if rule.defines == name] for name in self.quantities}


class Clause(NamedTuple):
    """One fact of a story, or its question."""

    about: Rule | str
    """A rule, or the name of the quantity that is stated or asked for."""
    members: Mapping[str, str] = {}


def casts(slots: str, *rows: str) -> list[dict[str, str]]:
    return [dict(zip(slots.split(" | "), row.split(" | "), strict=True)) for row in rows]
