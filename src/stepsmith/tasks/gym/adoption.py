"""Makes a Task of a reasoning-gym generator and a function that vets and repairs what it draws."""

import decimal
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from copy import copy
from dataclasses import dataclass, field, fields
from functools import cache, partial
from io import StringIO
from random import Random
from typing import Any

from stepsmith.answers.grading import grade_problem
from stepsmith.answers.rules import Rule, naming
from stepsmith.records import Kind, Problem, closing_line
from stepsmith.tasks.task import GYM, Draw, Task


class Unfit(Exception):
    """This draw is not to be used."""


def require(condition: object) -> None:
    if not condition:
        raise Unfit


def relabelled(symbols: Iterable[Hashable], keep: Iterable[Hashable] = ()) -> list[object]:
    """Each symbol as the number of others that came before it, so that renaming them changes nothing."""
    labels: dict[Hashable, object] = {symbol: str(symbol) for symbol in keep}
    return [labels.setdefault(symbol, len(labels)) for symbol in symbols]


@dataclass
class Item:
    """What the library drew, open to repair. Indexing it reads the library's metadata."""

    question: str
    answer: str
    metadata: dict[str, Any]
    generator: Any
    rng: Random
    level: int
    meta: str = "{}"

    def __getitem__(self, key: str) -> Any:
        return self.metadata[key]

    def note(self, convention: str) -> None:
        """State what the question takes for granted."""
        self.question = f"{self.question.rstrip()}\n\n{convention}"

    def judged_by(self, rule: Rule, **facts: Any) -> None:
        self.meta = naming(rule, **facts)


type Vet = Callable[[Item], object]
"""Repairs an item and returns its instance, as plain data in a fixed order; or raises Unfit."""
type Prepare = Callable[[Any, Random], dict[str, Any] | None]
"""Changes a copy of the library's generator before it draws, or draws with that generator's parts instead."""


@dataclass(frozen=True, eq=False)
class Adopted:
    source: str
    kind: Kind
    vet: Vet
    prepare: Prepare | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    """The library's own. A list has a value for each level. `n` sets `min_n` and `max_n`, and may be a pair."""

    @property
    def task(self) -> Task:
        count = max((len(given) for given in self.settings.values() if isinstance(given, list)), default=1)
        levels, summary = tuple(range(1, count + 1)), (self.vet.__doc__ or "").removesuffix(".")
        return Task(GYM + self.source, summary, self.kind, partial(_draw, self.source), None, levels)

    def at(self, level: int) -> dict[str, Any]:
        return {key: given[level - 1] if isinstance(given, list) else given for key, given in self.settings.items()}


ADOPTED: dict[str, Adopted] = {}


def adopt(kind: Kind, prepare: Prepare | None = None, **settings: Any) -> Callable[[Vet], Vet]:
    """Adopt the generator that the function is named for. Its docstring is the task's summary."""

    def register(vet: Vet) -> Vet:
        ADOPTED[vet.__name__] = Adopted(vet.__name__, kind, vet, prepare, settings)
        return vet

    return register


@cache
def _generator(source: str, level: int) -> Any:
    from reasoning_gym.factory import DATASETS

    generator, config = DATASETS[source]
    known = {setting.name for setting in fields(config)}
    settings: dict[str, Any] = {}
    for key, given in ADOPTED[source].at(level).items():
        ends = given if isinstance(given, tuple) else (given, given)
        settings |= {key: given} if key in known else dict(zip((f"min_{key}", f"max_{key}"), ends, strict=True))
    return generator(config(seed=0, size=1, **settings))


@contextmanager
def _contained() -> Iterator[None]:
    """Some generators print, seed numpy's global state, or read and set the precision of every Decimal."""
    import numpy as np

    state = np.random.get_state()
    try:
        with redirect_stdout(StringIO()), decimal.localcontext(decimal.Context(28, decimal.ROUND_HALF_EVEN)):
            yield
    finally:
        np.random.set_state(state)


def _draw(source: str, rng: Random, level: int) -> Draw | None:
    adopted, generator = ADOPTED[source], copy(_generator(source, level))
    generator.config = copy(generator.config)
    # The library seeds item number n with seed + n. Only item 0 is ever taken, so no two streams run together.
    generator.seed = generator.config.seed = rng.getrandbits(32)
    try:
        with _contained():
            drawn = (adopted.prepare and adopted.prepare(generator, rng)) or generator[0]
            item = Item(drawn["question"], drawn["answer"], drawn["metadata"], generator, rng, level)
            instance = adopted.vet(item)
    except Unfit:
        return None
    problem = Problem("", "", "train", level, item.question.strip(), item.answer, adopted.kind, "", meta=item.meta)
    if not grade_problem(closing_line(item.answer), problem).correct:
        return None  # The gold answer is empty, or breaks its puzzle's rule.
    return Draw(problem.question, item.answer, repr(instance), item.meta)
