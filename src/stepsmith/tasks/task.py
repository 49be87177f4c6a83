"""What a generated task is: a simulation that draws questions, and a solver that reads only their text."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from stepsmith.records import Kind, closing_line

GYM = "gym/"
"""How the names of reasoning-gym's tasks begin."""


class Unsolvable(Exception):
    """The question fits no rule of its task, or fits rules that give different answers."""


class Ambiguous(Unsolvable):
    """The question fits rules that give different answers."""


@dataclass(frozen=True, slots=True)
class Draw:
    """A candidate problem, with the simulation's answer."""

    question: str
    answer: str
    instance: str
    """What the reader sees, without wording or choice of symbols. Its hash is the fingerprint."""
    meta: str = "{}"
    """The problem's `meta`: a JSON object, which a verifier is given as `row`."""


class Step(NamedTuple):
    """Part of a trace, of one line or several."""

    kind: str
    """What it does, in a word or two, as `add`. A student's mistakes are counted under it."""
    text: str


UNNAMED = "step"
"""The kind of a line that was given none."""
ENDING = ("solution", "answer")
"""The kinds of the lines that follow the steps."""


@dataclass(frozen=True, slots=True)
class Solution:
    answer: str
    trace: str
    kinds: tuple[str, ...] = ()
    """One for each line of the trace, or none at all. `worked` fills it in."""

    def __post_init__(self) -> None:
        if self.kinds and len(self.kinds) != (lines := self.trace.count("\n") + 1):
            raise ValueError(f"a trace of {lines} lines has {len(self.kinds)} kinds")

    @property
    def steps(self) -> tuple[Step, ...]:
        """Every line of the trace, with its kind."""
        lines = self.trace.split("\n")
        return tuple(map(Step, self.kinds or [UNNAMED] * len(lines), lines, strict=True))


@dataclass(frozen=True, slots=True)
class Size:
    """The one number by which a task's problems grow while its rules stay those of its first level."""

    counts: str
    """A plural, as `symbols` or `cells in a strip`."""
    usual: range
    """The sizes that the first level draws."""
    allowed: range


@dataclass(frozen=True, slots=True)
class Variations:
    """How many different questions a task can ask."""

    count: int
    method: str
    """One sentence on how they are counted."""


@dataclass(frozen=True)
class Task:
    name: str
    summary: str
    kind: Kind
    draw: Callable[[Random, int], Draw | None]
    """A candidate at the given level, or None to draw again."""
    solve: Callable[[str], Solution] | None
    """Solves a question from its text alone, or raises Unsolvable. Without one, a solution is the bare answer."""
    levels: tuple[int, ...] = (1, 2, 3, 4, 5)
    variations: Variations | None = None
    sized: Callable[[Random, int], Draw | None] | None = None
    """A candidate of exactly the given size under the first level's rules, or None to draw again. Needs `size`."""
    size: Size | None = None

    def __post_init__(self) -> None:
        if self.sized and not isinstance(self.size, Size):
            raise TypeError(f"a task with `sized` needs a Size as `size`, not {self.size!r}")


def worked(breakdown: str, steps: Iterable[Step | str], solution: str, answer: str) -> Solution:
    """A solution in Breakdown, Steps, Solution form."""
    parts = [
        Step("breakdown", f"Breakdown: {breakdown}\nSteps:"),
        *(Step(UNNAMED, step) if isinstance(step, str) else step for step in steps),
        Step("solution", f"Solution: {solution}"),
        Step("answer", closing_line(answer)),
    ]
    kinds = tuple(kind for kind, text in parts for _ in text.split("\n"))
    return Solution(answer, "\n".join(text for _, text in parts), kinds)


def span(sizes: Sequence[int]) -> str:
    """Rising sizes in a few words, as `2 to 6` or `3, 5, 7`."""
    unbroken = len(sizes) > 1 and sizes[-1] - sizes[0] == len(sizes) - 1
    return f"{sizes[0]} to {sizes[-1]}" if unbroken else ", ".join(map(str, sizes))


def only[Answer](answers: Iterable[Answer]) -> Answer:
    """The answer that all the fitting rules give. Stops reading `answers` at the first disagreement."""
    found: list[Answer] = []
    for answer in answers:
        if not found:
            found.append(answer)
        elif answer != found[0]:
            raise Ambiguous("rules that fit the question give different answers")
    if not found:
        raise Unsolvable("no rule fits the question")
    return found[0]
