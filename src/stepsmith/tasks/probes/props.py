"""`probe-props`: recall the colours of objects from short sentences."""

import re
from dataclasses import dataclass
from math import log2, perm
from random import Random
from typing import NamedTuple

from stepsmith.tasks.probes.family import Atoms, Family, Pools
from stepsmith.tasks.probes.wording import gathering, lay_out, listed, look_up, parse, read
from stepsmith.tasks.probes.words import ENGLISH
from stepsmith.tasks.task import Draw, Size, Solution, Step, Task, Variations, worked

_COLOURS = 16
# Facts, and how many of them are asked for.
_LEVELS = {1: (4, 2), 2: (6, 3), 3: (8, 6), 4: (16, 6), 5: (32, 6)}
_FACT = re.compile(r"The \w+ dropped the (\w+) (\w+) in \w+")
_QUERY = re.compile(r"What colours are these objects: (\w+(?:, \w+)*)\?")


class Event(NamedTuple):
    agent: str
    colour: str
    thing: str
    place: str


@dataclass(frozen=True, slots=True)
class Story:
    events: list[Event]
    asked: list[int]

    @property
    def identity(self) -> str:
        # Who dropped an object, and where, has no bearing on the answer.
        return listed(sorted(f"{self.events[i].colour} {self.events[i].thing}" for i in self.asked))

    def text(self) -> Draw:
        _, colours, things, _ = zip(*(self.events[index] for index in self.asked), strict=True)
        question = lay_out(
            "Answer with one colour for each object, in the order asked, separated by commas.",
            [f"The {e.agent} dropped the {e.colour} {e.thing} in {e.place}" for e in self.events],
            f"What colours are these objects: {listed(things)}?",
        )
        return Draw(question, listed(colours), self.identity)

    def atoms(self, seq_len: int) -> Atoms:
        _, colours, things, _ = zip(*(self.events[index] for index in self.asked), strict=True)
        facts = [["the", e.agent, "dropped", "the", e.colour, e.thing, "in", e.place] for e in self.events]
        prize = len(colours) * log2(_COLOURS)
        return Atoms("colour", facts, max(self.asked), ["color", *things], [*colours], prize)


def _draw(rng: Random, pools: Pools, facts: int, asked: int) -> Story:
    things = rng.sample(pools["objects"], min(facts, len(pools["objects"])))
    agents, colours, places = (rng.choices(pools[p], k=len(things)) for p in ("jobs", "colours", "places"))
    return Story(list(map(Event, agents, colours, things, places, strict=False)), rng.sample(range(len(things)), asked))


def solve(question: str) -> Solution:
    statements, query = read(question)
    pairs = [(fact[2], fact[1]) for fact in (parse(_FACT, statement) for statement in statements)]
    things = parse(_QUERY, query)[1].split(", ")
    colours = [look_up(pairs, thing) for thing in things]
    lookups = [[Step("look up", f"The {thing} is {colour}.")] for thing, colour in zip(things, colours, strict=True)]
    return worked(
        f"Find the colour written before each of {listed(things)}.",
        gathering(lookups, colours),
        f"In order, the colours are {listed(colours)}.",
        listed(colours),
    )


FAMILY = Family(
    Task(
        "probe-props",
        "Recall the colours of objects that were dropped",
        "text",
        lambda rng, level: _draw(rng, ENGLISH, *_LEVELS[level]).text(),
        solve,
        variations=Variations(
            perm(64, 32) * (16 * _COLOURS * 32) ** 32 * perm(32, 6),
            "At level 5: lists of 32 objects, times an agent, colour and place for each, times the lists asked.",
        ),
        sized=lambda rng, size: _draw(rng, ENGLISH, size, _LEVELS[1][1]).text(),
        size=Size("objects dropped", range(4, 5), range(2, len(ENGLISH["objects"]) + 1)),
    ),
    lambda rng, pools, multiple, asked: _draw(rng, pools, 8 * multiple, asked or 6),
    symbols=("the", "dropped", "in", "color"),
    pools={"colours": (_COLOURS, _COLOURS), "jobs": (8, 32), "places": (8, 32), "objects": (8, 256)},
)
