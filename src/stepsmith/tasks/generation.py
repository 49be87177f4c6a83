"""Turns a task into a stream of verified, distinct problems.

Draw number `i` depends only on (seed, task, level, split, i), and draws are judged in order. So the stream is
the same for any count and any number of workers.
"""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import count as count_from
from itertools import islice
from random import Random
from traceback import extract_tb
from typing import NamedTuple

from stepsmith.distributed.cores import parallel_map
from stepsmith.errors import UserError
from stepsmith.hashing import digest, fraction_of, seed_of
from stepsmith.records import SPLITS, Problem, Split, closing_line
from stepsmith.tasks.task import Draw, Solution, Task, Unsolvable, span

# Draws in a row that may bring nothing new before a level counts as used up.
_PATIENCE = 50_000
# The share of draws that came up only once is the chance that the next is new (Good and Turing). Below this
# one, a request is refused unless doubling the draws would finish it.
_TRICKLE = 0.03
# Chao's estimate is rough until there are this many draws, and problems that came up more than once.
_ENOUGH_DRAWS = 20_000
_ENOUGH_REPEATED = 100
# It also runs low when some problems are likelier than others, so a refusal needs a wide margin.
_MARGIN = 8

MAX_PROBLEMS = 10_000_000
"""In one stream. Keeping them distinct takes about 200 bytes of memory each."""
_BATCH_DRAWS = 256
Drawer = Callable[["Stream"], Generator["Candidate | None"]]
"""Gives a stream's candidates in order, from other processes."""


class Repeats:
    """Counts how often each problem has been drawn."""

    def __init__(self) -> None:
        self._times: dict[int, int] = {}
        self._hits = 0
        self._once = 0
        self._twice = 0
        self._last_new = 0

    def __len__(self) -> int:
        return len(self._times)

    def __contains__(self, fingerprint: str) -> bool:
        return int(fingerprint, 16) in self._times

    def add(self, fingerprint: str, draw: int) -> None:
        """Note that draw number `draw` gave this problem."""
        key = int(fingerprint, 16)  # Half the memory of the string.
        times = self._times[key] = self._times.get(key, 0) + 1
        self._hits += 1
        self._once += (times == 1) - (times == 2)
        self._twice += (times == 2) - (times == 3)
        if times == 1:
            self._last_new = draw

    def unseen(self) -> int:
        """Chao's (bias-corrected) estimate of how many problems have not come up yet."""
        return self._once * (self._once - 1) // (2 * (self._twice + 1))

    def rules_out(self, wanted: int, draws: int) -> bool:
        """Whether, after `draws` draws, there is no hope of `wanted` distinct problems."""
        if draws - self._last_new > _PATIENCE:
            return True
        missing = wanted - len(self)
        if self._hits > _PATIENCE and self._once < _TRICKLE * self._hits and missing > self._once:
            return True
        trusted = draws >= _ENOUGH_DRAWS and len(self) - self._once >= _ENOUGH_REPEATED
        return trusted and missing > _MARGIN * (self.unseen() + _ENOUGH_REPEATED)


def fingerprint_of(task: str, instance: str) -> str:
    return digest(task, instance)


def split_of(fingerprint: str) -> Split:
    """Four fifths of all fingerprints are for training, and a tenth each for validation and test."""
    fraction = fraction_of("split", fingerprint)
    return "train" if fraction < 0.8 else "validation" if fraction < 0.9 else "test"


def generate(
    task: Task,
    count: int,
    *,
    seed: int = 0,
    split: Split = "train",
    level: int = 1,
    size: int | None = None,
    offset: int = 0,
    workers: int = 1,
    drawer: Drawer | None = None,
) -> Iterator[Problem]:
    """`count` problems with their solutions, after skipping the stream's first `offset`.

    With a `size`, they all have that size, under the rules of the task's first level.
    Iterating raises UserError once it is clear that this level and split hold too few.
    A `drawer` takes the place of `workers`, unless a batch or two would do.
    """
    if level not in task.levels:
        raise UserError(f"{task.name} has no level {level}; it has {', '.join(map(str, task.levels))}")
    if size is not None:
        _check_size(task, level, size)
    if split not in SPLITS:
        raise UserError(f"unknown split '{split}'; choose from {', '.join(SPLITS)}")
    for name, value, least in (("count", count, 0), ("offset", offset, 0), ("workers", workers, 1)):
        if value < least:
            raise UserError(f"{task.name}: {name} must be at least {least}, not {value}")
    if offset + count > MAX_PROBLEMS:
        raise UserError(f"{task.name}: asked for {offset + count:,} problems; the limit is {MAX_PROBLEMS:,}")
    if count == 0:
        return iter(())
    if not drawer or offset + count <= _BATCH_DRAWS:
        drawer = partial(_in_parallel, workers=workers) if workers > 1 else None
    return islice(_distinct(Stream(task, seed, level, split, size), offset + count, drawer), offset, None)


def _check_size(task: Task, level: int, size: int) -> None:
    if not (task.sized and task.size):
        raise UserError(f"{task.name} cannot be drawn at a chosen size: that takes a task with `sized` and `size`")
    if level != task.levels[0]:
        raise UserError(f"{task.name}: a size keeps the rules of level {task.levels[0]}, so give no other level")
    if size not in task.size.allowed:
        raise UserError(f"{task.name} has no size {size}; it has {span(task.size.allowed)} {task.size.counts}")


class Candidate(NamedTuple):
    fingerprint: str
    draw: Draw
    solution: Solution | None
    """None if the question is unsolvable, or was not solved because it is a repeat."""


@dataclass(frozen=True)
class Stream:
    task: Task
    seed: int
    level: int
    split: Split
    size: int | None = None

    def __str__(self) -> str:
        return f"{self.task.name}, " + (f"level {self.level}" if self.size is None else f"size {self.size}")

    @property
    def part(self) -> int | str:
        """Tells it from the task's other streams, in seeds and ids."""
        return self.level if self.size is None else f"size{self.size}"

    def candidate(self, index: int, seen: Repeats) -> Candidate | None:
        """Draw number `index`, if it belongs to this split."""
        rng = Random(seed_of(self.seed, self.task.name, self.part, self.split, index))
        try:
            draw = self._draw(rng)
            if draw is None:
                return None
            self._check("draw", draw, Draw)
            fingerprint = fingerprint_of(self.task.name, draw.instance)
            if split_of(fingerprint) != self.split:
                return None
            if fingerprint in seen:
                return Candidate(fingerprint, draw, None)
            try:
                solution = self.task.solve(draw.question) if self.task.solve else _bare(draw)
            except Unsolvable:
                return Candidate(fingerprint, draw, None)
            self._check("solve", solution, Solution)
            return Candidate(fingerprint, draw, solution)
        except UserError:
            raise
        except Exception as error:  # The task may be a user's own code.
            where = extract_tb(error.__traceback__)[-1]
            raise UserError(
                f"{self}: {where.filename}, line {where.lineno}: {type(error).__name__}: {error}"
            ) from error

    def batch(self, start: int, draws: int) -> Iterator[Candidate | None]:
        """Draws from number `start` on, made without knowing which problems came before."""
        unknown = Repeats()
        return (self.candidate(index, unknown) for index in range(start, start + draws))

    def _draw(self, rng: Random) -> Draw | None:
        if self.size is None:
            return self.task.draw(rng, self.level)
        assert self.task.sized
        return self.task.sized(rng, self.size)

    def _check(self, function: str, result: object, expected: type[Draw | Solution]) -> None:
        if not isinstance(result, expected):
            raise UserError(f"{self}: `{function}` must return a {expected.__name__}, not {result!r}")
        for field in ("question", "answer", "instance") if expected is Draw else ("answer", "trace"):
            value = getattr(result, field)
            if not (isinstance(value, str) and value):
                raise UserError(f"{self}: `{function}` gave {field} {value!r}; it must be a non-empty string")


def _bare(draw: Draw) -> Solution:
    return Solution(draw.answer, closing_line(draw.answer))


def _distinct(stream: Stream, wanted: int, drawer: Drawer | None) -> Iterator[Problem]:
    repeats = Repeats()
    questions: set[int] = set()
    candidates = drawer(stream) if drawer else (stream.candidate(i, repeats) for i in count_from())
    with closing(candidates):
        for index, candidate in enumerate(candidates):
            if candidate and candidate.fingerprint in repeats:
                repeats.add(candidate.fingerprint, index)
            elif candidate and candidate.solution:
                repeats.add(candidate.fingerprint, index)
                questions.add(seed_of(candidate.draw.question))
                if len(questions) < len(repeats):
                    raise UserError(
                        f"{stream}: one question came with two instances, so it could stand in two splits. "
                        f"An instance must hold only what the question shows:\n{candidate.draw.question}"
                    )
                yield _verified(stream, candidate.fingerprint, candidate.draw, candidate.solution)
                if len(repeats) == wanted:
                    return
            if index % _BATCH_DRAWS == 0 and repeats.rules_out(wanted, index):
                if not repeats:
                    raise UserError(f"{stream}: {index:,} draws gave no solvable {stream.split} problem")
                raise UserError(
                    f"{stream} holds about {len(repeats) + repeats.unseen():,} distinct {stream.split} "
                    f"problems, too few for the {wanted:,} asked for; ask for fewer, or for a "
                    + ("higher level" if stream.size is None else "larger size")
                )


def _verified(stream: Stream, fingerprint: str, draw: Draw, solution: Solution) -> Problem:
    if solution.answer != draw.answer:
        raise UserError(
            f"{stream}: `draw` answers {draw.answer!r} but `solve` answers {solution.answer!r} to:\n{draw.question}"
        )
    return Problem(
        id=f"{stream.task.name}-{stream.part}-{stream.split}-{fingerprint[:16]}",
        task=stream.task.name,
        split=stream.split,
        level=stream.level,
        question=draw.question,
        answer=draw.answer,
        kind=stream.task.kind,
        fingerprint=fingerprint,
        meta=draw.meta,
        solution=solution.trace,
        line_kinds=solution.kinds,
        size=stream.size,
    )


def _in_parallel(stream: Stream, workers: int) -> Generator[Candidate | None]:
    return parallel_map(partial(stream.candidate, seen=Repeats()), count_from(), workers)
