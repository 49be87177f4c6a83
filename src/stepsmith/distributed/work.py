"""Handing jobs to a cluster as it has room for them, and taking them back if it cannot do them."""

import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain, count
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from stepsmith.distributed.bundles import Fetch
from stepsmith.distributed.cluster import ClusterSettings, session

if TYPE_CHECKING:
    from stepsmith.distributed.dataflow import Dataflow


@dataclass(frozen=True, eq=False)
class Work[Job, Result]:
    name: str
    prepare: Callable[[Fetch], Callable[[Job], Result]]
    """Runs once in each worker, and gives the function that does a job. It is pickled, as jobs and results are."""
    holds_model: bool = False
    """Whether a worker takes a GPU, or a node's CPUs. Otherwise it takes one CPU."""
    threads: int = 1
    """The jobs that a worker does at once."""
    ordered: bool = False
    """Whether results must come in the jobs' order."""


class Fault(Exception):
    """Why the cluster cannot do some work."""


class Stranded(Exception):
    """The cluster gave up. `jobs` were pulled, and are the driver's to do."""

    def __init__(self, jobs: list[Any]) -> None:
        self.jobs = jobs


class Distributor:
    """A cluster's workers, doing one kind of work at a time. The cluster is joined for the first job."""

    def __init__(self, settings: ClusterSettings, session_end: ExitStack) -> None:
        self._settings, self._session_end = settings, session_end
        self._joined = False
        self._job_ids = count()
        self._running: tuple[Work, Dataflow] | None = None
        self._failed: set[Work] = set()

    def run[Job, Result](self, work: Work[Job, Result], pull: Callable[[], Job | None]) -> Iterator[tuple[Job, Result]]:
        """Jobs with their results. `pull` is called as a `Sampler` calls it: only when there is room."""
        if work in self._failed:
            raise Stranded([])
        pulled: dict[int, Job] = {}
        finished: dict[int, Result] = {}
        room = 1
        try:
            while True:
                while len(pulled) < room and (job := pull()) is not None:
                    job_id = next(self._job_ids)
                    pulled[job_id] = job
                    flow = self._flow(work)
                    flow.send(job_id, job)
                    room = flow.room
                if not pulled:
                    return
                job_id, result = flow.receive(pulled)
                finished[job_id] = result
                while finished and (job_id := next(iter(pulled if work.ordered else finished))) in finished:
                    yield pulled.pop(job_id), finished.pop(job_id)
        except Fault as fault:
            # Users' code may need a file, a package or a key that only the driver has. A real mistake recurs there.
            tqdm.write(f"{work.name} goes on in the driver alone, as it failed on the cluster: {fault}", sys.stderr)
            self._failed.add(work)
            self.release()
            raise Stranded(list(pulled.values())) from fault

    def map[Job, Result](
        self, work: Work[Job, Result], jobs: Iterable[Job], here: Callable[[Job], Result]
    ) -> Generator[tuple[Job, Result]]:
        """Jobs, which may be endless, with their results. `here` does those that the cluster cannot."""
        remaining = iter(jobs)
        try:
            yield from self.run(work, lambda: next(remaining, None))
            return
        except Stranded as stranded:
            remaining = chain(stranded.jobs, remaining)
        for job in remaining:
            yield job, here(job)

    def release(self) -> None:
        """End the workers, and say where their jobs ran."""
        if self._running:
            (work, flow), self._running = self._running, None
            flow.close()
            if flow.done:
                nodes = ", ".join(f"{jobs:,} on {node}" for node, jobs in sorted(flow.done.items()))
                tqdm.write(f"{work.name}, in batches: {nodes}", sys.stderr)

    def _flow(self, work: Work) -> Dataflow:
        if not self._running or self._running[0] is not work:
            self.release()
            self._running = work, self._start(work)
        return self._running[1]

    def _start(self, work: Work) -> Dataflow:
        if not self._joined:
            self._session_end.enter_context(session(self._settings))
            self._joined = True
        # Ray reads the session's environment variables as it is imported.
        from stepsmith.distributed.dataflow import Dataflow

        return Dataflow(work, self._settings.restarts)


@contextmanager
def distributing(settings: ClusterSettings, rows: int | None = None) -> Iterator[Distributor | None]:
    """The cluster's workers, or None if this work stays on the driver. `rows` is None for a model's work."""
    if not settings.distributes(rows):
        yield None
        return
    with ExitStack() as session_end:
        distributor = Distributor(settings, session_end)
        try:
            yield distributor
        finally:
            distributor.release()
