"""`probe-bits`: recall the values of some keys."""

import re
from dataclasses import dataclass
from math import log2, perm
from random import Random

from stepsmith.tasks.probes.family import Atoms, Family, Pools
from stepsmith.tasks.probes.wording import gathering, lay_out, listed, look_up, parse, read
from stepsmith.tasks.probes.words import ENGLISH
from stepsmith.tasks.task import Draw, Size, Solution, Step, Task, Variations, worked

_VALUES = 32
# Facts, and how many of them are asked for.
_LEVELS = {1: (4, 2), 2: (8, 4), 3: (16, 8), 4: (32, 8), 5: (64, 8)}
_FACT = re.compile(r"Key (\w+) has value (\w+)")
_QUERY = re.compile(r"What are the values of these keys: (\w+(?:, \w+)*)\?")


@dataclass(frozen=True, slots=True)
class Table:
    pairs: list[tuple[str, str]]
    asked: list[int]

    @property
    def identity(self) -> str:
        return listed(sorted(" ".join(self.pairs[index]) for index in self.asked))

    def text(self) -> Draw:
        keys, values = zip(*(self.pairs[index] for index in self.asked), strict=True)
        question = lay_out(
            "Answer with one word for each key, in the order asked, separated by commas.",
            [f"Key {key} has value {value}" for key, value in self.pairs],
            f"What are the values of these keys: {listed(keys)}?",
        )
        return Draw(question, listed(values), self.identity)

    def atoms(self, seq_len: int) -> Atoms:
        keys, values = zip(*(self.pairs[index] for index in self.asked), strict=True)
        facts = [["key", key, "val", value] for key, value in self.pairs]
        return Atoms("recall", facts, max(self.asked), [*keys], [*values], len(values) * log2(_VALUES))


def _draw(rng: Random, pools: Pools, facts: int, asked: int) -> Table:
    keys = rng.sample(pools["objects"], min(facts, len(pools["objects"])))
    pairs = list(zip(keys, rng.choices(pools["values"], k=len(keys)), strict=True))
    return Table(pairs, rng.sample(range(len(keys)), asked))


def solve(question: str) -> Solution:
    statements, query = read(question)
    pairs = [(fact[1], fact[2]) for fact in (parse(_FACT, statement) for statement in statements)]
    keys = parse(_QUERY, query)[1].split(", ")
    values = [look_up(pairs, key) for key in keys]
    lookups = [[Step("look up", f"Key {key} has value {value}.")] for key, value in zip(keys, values, strict=True)]
    return worked(
        f"Look up the keys {listed(keys)}.",
        gathering(lookups, values),
        f"In order, the values are {listed(values)}.",
        listed(values),
    )


FAMILY = Family(
    Task(
        "probe-bits",
        "Recall the values of keys from a list",
        "text",
        lambda rng, level: _draw(rng, ENGLISH, *_LEVELS[level]).text(),
        solve,
        variations=Variations(
            perm(64) * _VALUES**64 * perm(64, 8),
            "At level 5: orders of the 64 keys, times their values, times the lists of keys asked.",
        ),
        sized=lambda rng, size: _draw(rng, ENGLISH, size, _LEVELS[1][1]).text(),
        size=Size("keys listed", range(4, 5), range(2, len(ENGLISH["objects"]) + 1)),
    ),
    lambda rng, pools, multiple, asked: _draw(rng, pools, 16 * multiple, asked or 8),
    symbols=("key", "val"),
    pools={"values": (_VALUES, _VALUES), "objects": (16, 512)},
)
