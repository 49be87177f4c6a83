"""Drawing a stream's candidates on a cluster. The driver still judges them in order, so the problems are the same."""

from collections.abc import Callable, Generator, Iterable
from functools import cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

from stepsmith.distributed.bundles import Fetch, FileBundle, wrap
from stepsmith.distributed.pool import Work
from stepsmith.distributed.work import Distributor
from stepsmith.records import Split
from stepsmith.tasks.catalog import find_task
from stepsmith.tasks.generation import Candidate, Stream
from stepsmith.tasks.task import Task

_DRAWS = 2048


class _Draws(NamedTuple):
    task: str
    code: FileBundle | None
    seed: int
    level: int
    split: Split
    size: int | None
    start: int


def _drawer(fetch: Fetch) -> Callable[[_Draws], Iterable[Candidate | None]]:
    @cache
    def task(name: str, code: FileBundle | None) -> Task:
        return find_task(fetch(code) if code else name, name)

    def draw(job: _Draws) -> list[Candidate | None]:
        return list(Stream(task(job.task, job.code), job.seed, job.level, job.split, job.size).batch(job.start, _DRAWS))

    return draw


_GENERATION = Work("Generation", _drawer, ordered=True)


def drawn_on(distributor: Distributor, code: Path | None, stream: Stream) -> Generator[Candidate | None]:
    """The stream's candidates, without end. `code` is the user's file that its task comes from."""
    bundle = wrap(code) if code else None
    named = stream.task.name, bundle, stream.seed, stream.level, stream.split, stream.size
    jobs = (_Draws(*named, start) for start in count(0, _DRAWS))
    for _, candidates in distributor.map(_GENERATION, jobs, lambda job: stream.batch(job.start, _DRAWS)):
        yield from candidates
