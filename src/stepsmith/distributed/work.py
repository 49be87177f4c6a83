"""Handing jobs to Ray's workers as they have room, and taking back those that they cannot do."""

import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, count
from pathlib import Path
from typing import Any

from tqdm import tqdm

from stepsmith.distributed import cluster
from stepsmith.distributed.cluster import ClusterSettings
from stepsmith.distributed.cores import cores
from stepsmith.distributed.pool import Fault, Pool, Work, cause, layout


class Stranded(Exception):
    """The workers gave up. `jobs` were pulled, and are the driver's to do."""

    def __init__(self, jobs: list[Any]) -> None:
        self.jobs = jobs


class Distributor:
    """A cluster's workers, or this machine's, doing one kind of work at a time. Ray is joined when first needed."""

    def __init__(self, settings: ClusterSettings, session_end: ExitStack) -> None:
        self.settings, self._session_end = settings, session_end
        self._joined = False
        self._job_ids = count()
        self._running: tuple[Work, Pool] | None = None
        self._failed: set[Work] = set()
        self._surveys: dict[Callable[[], Any], list[Any]] = {}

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
                    pool = self._pool(work)
                    pool.send(job_id, job)
                    room = pool.room
                if not pulled:
                    return
                job_id, result = pool.receive(pulled)
                finished[job_id] = result
                while finished and (job_id := next(iter(pulled if work.ordered else finished))) in finished:
                    yield pulled.pop(job_id), finished.pop(job_id)
        except Fault as fault:
            # Users' code may need a file, a package or a key that only the driver has. A real mistake recurs there.
            tqdm.write(f"{work.name} goes on in the driver alone, as it failed in a worker: {fault}", sys.stderr)
            self._failed.add(work)
            self.release()
            raise Stranded(list(pulled.values())) from fault

    def map[Job, Result](
        self, work: Work[Job, Result], jobs: Iterable[Job], here: Callable[[Job], Result]
    ) -> Generator[tuple[Job, Result]]:
        """Jobs, which may be endless, with their results. `here` does those that the workers cannot."""
        remaining = iter(jobs)
        try:
            yield from self.run(work, lambda: next(remaining, None))
            return
        except Stranded as stranded:
            remaining = chain(stranded.jobs, remaining)
        for job in remaining:
            yield job, here(job)

    def survey[Answer](self, question: Callable[[], Answer]) -> list[Answer]:
        """An answer from each node that would hold a model. The list is empty if they fail, as its work then would."""
        if question not in self._surveys:
            self._join()
            import ray

            nodes = cluster.nodes(for_a_model=True)
            _, each = layout(list(nodes.values()), holds_model=True)
            holders = [node for node, resources in nodes.items() if cluster.fitting(resources, each)]
            # Its process then ends, and gives back whatever it took of a GPU's memory.
            calls = [ray.remote(max_calls=1, **cluster.on_node(node))(question).remote() for node in holders]
            try:
                self._surveys[question] = ray.get(calls)
            except ray.exceptions.RayError as error:
                tqdm.write(f"The cluster's nodes did not say what hardware they have: {cause(error)}", sys.stderr)
                self._surveys[question] = []
        return self._surveys[question]

    def release(self) -> None:
        """End the workers, and say where their jobs ran."""
        if self._running:
            (work, pool), self._running = self._running, None
            pool.close()
            if pool.done:
                nodes = ", ".join(f"{jobs:,} on {node}" for node, jobs in sorted(pool.done.items()))
                tqdm.write(f"{work.name}, in batches: {nodes}", sys.stderr)

    def _pool(self, work: Work) -> Pool:
        if not self._running or self._running[0] is not work:
            self.release()
            self._running = work, self._start(work)
        return self._running[1]

    def _start(self, work: Work) -> Pool:
        self._join()
        # An embedded Ray has a private home folder, and models are cached in the user's.
        return Pool(work, self.settings.restarts, {} if self.settings.address else {"HOME": str(Path.home())})

    def _join(self) -> None:
        if not self._joined:
            self._session_end.enter_context(cluster.session(self.settings, cores()))
            self._joined = True


@contextmanager
def distributing(settings: ClusterSettings, rows: int | None = None) -> Iterator[Distributor | None]:
    """The workers, or None if this work stays on the driver.

    `rows` is None for a model's work, which has workers even without a cluster: this machine may have several GPUs.
    """
    if not (settings.distribute if rows is None else settings.distributes(rows)):
        yield None
        return
    with ExitStack() as session_end:
        distributor = Distributor(settings, session_end)
        try:
            yield distributor
        finally:
            distributor.release()
