"""`probe-bind`: which job, place, colour and friend go with which person."""

import re
from dataclasses import dataclass
from math import log2, perm
from random import Random

from stepsmith.tasks.probes.family import Atoms, Family, Pools
from stepsmith.tasks.probes.wording import gathering, lay_out, listed, look_up, parse, read
from stepsmith.tasks.probes.words import ENGLISH
from stepsmith.tasks.task import Draw, Size, Solution, Step, Task, Variations, worked

Statement = tuple[str, str, str]
"""A person, a relation and its value."""

_COLOURS = 16
_PHRASES = {"job": " is a ", "place": " lives in ", "color": " wears ", "friend": "'s friend is "}
# Each task's query, as atoms and as text.
_QUERIES = {
    "colour": (["color"], "What colours do these people wear: "),
    "who": (["who", "place"], "Who lives in these places: "),
    "friend_place": (["friend", "place"], "Where do the friends of these people live: "),
}
_TASKS = tuple(_QUERIES)
# People, and how many values are asked for, from level 2 up.
_LEVELS = {2: (5, 2), 3: (8, 4), 4: (16, 6), 5: (32, 6)}
_FACT = re.compile(rf"(\w+)({'|'.join(_PHRASES.values())})(\w+)")
_OPENINGS = "|".join(opening for _, opening in _QUERIES.values())
_QUERY = re.compile(rf"Where does (\w+)'s friend live\?|({_OPENINGS})(\w+(?:, \w+)*)\?")


@dataclass(frozen=True, slots=True)
class Town:
    statements: list[Statement]
    people: int
    task: str
    subjects: list[str]
    values: list[str]
    queried: list[Statement]

    @property
    def identity(self) -> str:
        return listed(sorted(map(" ".join, self.queried)))

    def text(self) -> Draw:
        if self.task == "friend_place" and len(self.subjects) == 1:
            instruction, query = "Answer with one word.", f"Where does {self.subjects[0]}'s friend live?"
        else:
            instruction = "Answer with one word for each, in the order asked, separated by commas."
            query = f"{_QUERIES[self.task][1]}{listed(self.subjects)}?"
        facts = [person + _PHRASES[relation] + value for person, relation, value in self.statements]
        return Draw(lay_out(instruction, facts, query), listed(self.values), self.identity)

    def atoms(self, seq_len: int) -> Atoms:
        candidates = _COLOURS if self.task == "colour" else self.people
        return Atoms(
            self.task,
            [list(statement) for statement in self.statements],
            max(map(self.statements.index, self.queried)),
            _QUERIES[self.task][0] + self.subjects,
            self.values,
            len(self.values) * log2(candidates),
        )


def _draw(rng: Random, pools: Pools, count: int, asked: int, task: str) -> Town:
    count = min(count, len(pools["people"]), len(pools["places"]))
    people = rng.sample(pools["people"], count)
    # Everyone is the friend of exactly one other person, so no name or place stands out by its count.
    friends = rng.sample(people, count)
    while any(map(str.__eq__, people, friends, strict=False)):
        rng.shuffle(friends)
    columns = {
        "job": rng.choices(pools["jobs"], k=count),
        "place": rng.sample(pools["places"], count),
        "color": rng.choices(pools["colours"], k=count),
        "friend": friends,
    }
    statements = [(person, r, columns[r][index]) for index, person in enumerate(people) for r in columns]
    chosen = rng.sample(range(count), asked)
    names = [people[index] for index in chosen]
    if task == "friend_place":
        via = [friends[index] for index in chosen]
        places = [columns["place"][people.index(friend)] for friend in via]
        queried = [*_stating(names, "friend", via), *_stating(via, "place", places)]
        return Town(statements, count, task, names, places, queried)
    relation = "color" if task == "colour" else "place"
    values = [columns[relation][index] for index in chosen]
    subjects, answers = (names, values) if task == "colour" else (values, names)
    return Town(statements, count, task, subjects, answers, _stating(names, relation, values))


def _stating(people: list[str], relation: str, values: list[str]) -> list[Statement]:
    return [(person, relation, value) for person, value in zip(people, values, strict=True)]


def _draw_easy(rng: Random, count: int = 8) -> Town:
    """Eight places keep a lucky guess rare. A small teacher can follow three separate friendships."""
    people = rng.sample(ENGLISH["people"], count)
    friends = _stating(people[:3], "friend", people[3:6])
    homes = _stating(people, "place", rng.sample(ENGLISH["places"], count))
    asked = rng.randrange(3)
    queried = [friends[asked], homes[3 + asked]]
    statements = [*friends, *rng.sample(homes, count)]
    return Town(statements, count, "friend_place", [people[asked]], [queried[1][2]], queried)


def _draw_text(rng: Random, level: int) -> Draw:
    town = _draw_easy(rng) if level == 1 else _draw(rng, ENGLISH, *_LEVELS[level], rng.choice(_TASKS))
    return town.text()


def solve(question: str) -> Solution:
    statements, query = read(question)
    stated: dict[str, list[tuple[str, str]]] = {phrase: [] for phrase in _PHRASES.values()}
    for statement in statements:
        person, phrase, value = parse(_FACT, statement).groups()
        stated[phrase].append((person, value))
    _, places, colours, friends = stated.values()
    alone, opening, several = parse(_QUERY, query).groups()
    subjects = (alone or several).split(", ")
    if opening == _QUERIES["colour"][1]:
        plan = f"Find what colour is worn by each of {listed(subjects)}."
        values = [look_up(colours, person) for person in subjects]
        steps = [
            [Step("find colour", f"{person} wears {colour}.")] for person, colour in zip(subjects, values, strict=True)
        ]
    elif opening == _QUERIES["who"][1]:
        plan = f"Find who lives in each of {listed(subjects)}."
        residents = [(place, person) for person, place in places]
        values = [look_up(residents, place) for place in subjects]
        steps = [
            [Step("find person", f"{place} is home to {person}.")]
            for place, person in zip(subjects, values, strict=True)
        ]
    else:
        whose = f"{alone}'s friend" if alone else f"the friend of each of {listed(subjects)}"
        plan = f"Find {whose}, then where that friend lives."
        values, steps = [], []
        for person in subjects:
            friend = look_up(friends, person)
            values.append(look_up(places, friend))
            named = Step("find friend", f"{person}'s friend is {friend}.")
            steps.append([named, Step("find place", f"{friend} lives in {values[-1]}.")])
    answer = listed(values)
    return worked(
        plan, gathering(steps, values), f"The place is {answer}." if alone else f"In order: {answer}.", answer
    )


FAMILY = Family(
    Task(
        "probe-bind",
        "Bind people to their places, colours and friends",
        "text",
        _draw_text,
        solve,
        variations=Variations(
            perm(40, 32) * perm(32) * (16 * _COLOURS) ** 32 * perm(31) * len(_TASKS) * perm(32, 6),
            "At least, at level 5: lists of 32 people, times their places, jobs and colours, "
            "times the rings of friends, times the queries.",
        ),
        sized=lambda rng, size: _draw_easy(rng, size).text(),
        size=Size("people", range(8, 9), range(6, len(ENGLISH["places"]) + 1)),
    ),
    lambda rng, pools, multiple, asked: _draw(rng, pools, 8 * multiple, asked or 6, rng.choice(_TASKS)),
    symbols=(*_PHRASES, "who"),
    pools={"colours": (_COLOURS, _COLOURS), "jobs": (8, 32), "people": (8, 128), "places": (8, 128)},
)
