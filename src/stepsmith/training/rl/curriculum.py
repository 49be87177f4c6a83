"""Which problems a step draws. That follows from the seed and the steps so far, so a resumed run draws the same."""

from collections.abc import Sequence
from functools import lru_cache
from random import Random

from stepsmith.hashing import seed_of
from stepsmith.records import Problem
from stepsmith.training.rl.history import Level, Records, groups_drawn

# What is left of a step's evidence after each further step. As it fades, a level that was given up is tried again.
_FADING = 0.8
_REMEMBERED_STEPS = 32


def mixed_shares(levels: Sequence[Level], history: Records) -> list[float]:
    """The share of each level's groups that have lately been mixed. With no evidence it is a half."""
    mixed, groups = dict.fromkeys(levels, 0.5), dict.fromkeys(levels, 1.0)
    for age, record in enumerate(reversed(history[-_REMEMBERED_STEPS:])):
        for entry in record["levels"]:
            mixed[entry["task"], entry["level"]] += _FADING**age * entry["mixed"]
            groups[entry["task"], entry["level"]] += _FADING**age * entry["groups"]
    return [mixed[level] / groups[level] for level in levels]


class Curriculum:
    def __init__(self, problems: Sequence[Problem], seed: int, adaptive: bool) -> None:
        """Unless it is `adaptive`, levels are drawn in proportion to their problems."""
        self._seed, self._adaptive = seed, adaptive
        self._places: dict[Level, list[int]] = {}
        for place, problem in enumerate(problems):
            self._places.setdefault((problem.task, problem.level), []).append(place)
        self._order = lru_cache(2 * len(self._places))(self._shuffled)

    def _shuffled(self, level: Level, epoch: int) -> list[int]:
        return Random(seed_of(self._seed, "order", *level, epoch)).sample(self._places[level], len(self._places[level]))

    def draw(self, count: int, history: Records) -> list[int]:
        """The places of the next step's problems. None recurs before its level's others have had their turn."""
        levels, drawn = list(self._places), groups_drawn(history)
        weights = mixed_shares(levels, history) if self._adaptive else [len(self._places[level]) for level in levels]
        places = []
        for level in Random(seed_of(self._seed, "levels", len(history))).choices(levels, weights, k=count):
            epoch, turn = divmod(drawn[level], len(self._places[level]))
            places.append(self._order(level, epoch)[turn])
            drawn[level] += 1
        return places
