"""A pool of Ray actors that each hold a prepared function, or a model, and take jobs as they have room."""

import pickle
from collections import Counter, deque
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from threading import Lock
from typing import Any

from stepsmith.distributed import cluster
from stepsmith.distributed.bundles import Fetch, from_this_node

# Workers that start within this time share the first jobs evenly. On a busy cluster, the others join as they can.
_PATIENCE_SECONDS = 10


@dataclass(frozen=True, eq=False)
class Work[Job, Result]:
    name: str
    prepare: Callable[[Fetch], Callable[[Job], Result]]
    """Runs once in each worker, and gives the function that does a job. It is pickled, as jobs and results are."""
    holds_model: bool = False
    """Whether a worker takes a GPU, or a node's CPUs. Otherwise it takes one CPU."""
    threads: int = 1
    """The jobs that a worker does at once. One runs in its main thread, where Math-Verify's time limit works."""
    ordered: bool = False
    """Whether results must come in the jobs' order."""


class Fault(Exception):
    """Why the workers cannot do some work."""


def cause(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip().rpartition('\n')[2]}"


def layout(nodes: Sequence[Mapping[str, float]], holds_model: bool) -> tuple[int, dict[str, float]]:
    """A worker for each CPU. For a model, one for each GPU, or for each node if there are no GPUs."""
    cpus = [int(node.get("CPU", 0)) for node in nodes]
    if not holds_model:
        return sum(cpus), {"CPU": 1, "GPU": 0}
    if gpus := sum(min(int(node.get("GPU", 0)), own) for node, own in zip(nodes, cpus, strict=True)):
        return gpus, {"CPU": 1, "GPU": 1}
    # Workers are all alike, so that any node may take over from another. They take the size that uses the most CPUs.
    holding = {size: sum(own >= size for own in cpus) for size in sorted(cpus) if size}
    size = max(holding, key=lambda size: size * holding[size], default=1)
    return holding.get(size, 0), {"CPU": size, "GPU": 0}


class _Actor:
    """Reports a job's failure as a result, so that any error from Ray means a lost worker."""

    def __init__(self, prepare: bytes, fetch: Fetch) -> None:
        self._prepare, self._fetch = prepare, fetch
        self._function: Any = None
        self._preparing = Lock()

    def node(self) -> str:
        import ray

        return ray.util.get_node_ip_address()

    def do(self, job: bytes) -> bytes | Fault:
        try:
            with self._preparing:
                self._function = self._function or pickle.loads(self._prepare)(self._fetch)
            # Ray's own pickling would leave arrays in its shared memory, which ends with the session.
            return pickle.dumps(self._function(pickle.loads(job)))
        except Exception as error:
            return Fault(f"on {self.node()}, {cause(error)}")


@dataclass(eq=False)
class _Worker:
    actor: Any
    restarts: int
    """How many more times it may be replaced."""
    node: str | None = None
    """Known once it has started."""
    jobs: int = 0


@dataclass
class _Job:
    id: int
    pickled: bytes
    restarts: int


class Pool:
    """Jobs wait here until a worker that is up has room.

    Ray could restart actors by itself, but their jobs would then wait for a lost node while other workers lay idle.
    """

    def __init__(self, work: Work, restarts: int, variables: Mapping[str, str]) -> None:
        import ray

        workers, self._each = layout(list(cluster.nodes(work.holds_model).values()), work.holds_model)
        if not workers:
            raise Fault("none of the nodes offers a CPU")
        # A cheap job takes no longer than its journey, so the next one waits at the worker.
        self._room_each = work.threads if work.holds_model else 2 * work.threads
        self.room = workers * self._room_each
        self.done: Counter[str] = Counter()
        """The jobs that each node has finished."""

        self._restarts = restarts
        self._actors = ray.remote(_Actor).options(
            num_cpus=self._each["CPU"],
            num_gpus=self._each["GPU"],
            max_concurrency=work.threads,
            # Only the main thread's memory arena keeps large freed blocks, and a model may run in another thread.
            runtime_env={"env_vars": {**variables, "MALLOC_ARENA_MAX": "1"}},
        )
        self._arguments = ray.put(ray.cloudpickle.dumps(work.prepare)), from_this_node()
        self._workers: list[_Worker] = []
        self._calls: dict[ray.ObjectRef, tuple[_Worker, _Job | None]] = {}
        self._waiting: deque[_Job] = deque()
        for _ in range(workers):
            self._start(restarts)
        for call in ray.wait(list(self._calls), num_returns=workers, timeout=_PATIENCE_SECONDS)[0]:
            self._settle(call, ())

    def send(self, job_id: int, job: Any) -> None:
        self._waiting.append(_Job(job_id, pickle.dumps(job), self._restarts))
        self._hand_out()

    def receive(self, awaited: Container[int]) -> tuple[int, Any]:
        """The next of the `awaited` job ids to finish, and its result. Other jobs are dropped."""
        import ray

        self._waiting = deque(job for job in self._waiting if job.id in awaited)
        while True:
            ready, _ = ray.wait(list(self._calls), timeout=_PATIENCE_SECONDS)
            if not ready and not cluster.room(self._each):
                raise Fault("no node that could hold a worker is left")
            finished = self._settle(ready[0], awaited) if ready else None
            self._hand_out()
            if finished:
                return finished

    def close(self) -> None:
        """End the workers, without waiting for unwanted jobs."""
        import ray

        for worker in self._workers:
            ray.kill(worker.actor)

    def _start(self, restarts: int) -> None:
        worker = _Worker(self._actors.remote(*self._arguments), restarts)
        self._workers.append(worker)
        self._calls[worker.actor.node.remote()] = worker, None

    def _hand_out(self) -> None:
        while self._waiting and (free := [w for w in self._workers if w.node and w.jobs < self._room_each]):
            worker, job = min(free, key=lambda worker: worker.jobs), self._waiting.popleft()
            worker.jobs += 1
            self._calls[worker.actor.do.remote(job.pickled)] = worker, job

    def _settle(self, call: Any, awaited: Container[int]) -> tuple[int, Any] | None:
        """Take note of a call that has ended, and give its job's id and result if they are awaited."""
        import ray

        worker, job = self._calls[call]
        try:
            answer = ray.get(call)
        except ray.exceptions.RayError as error:
            self._replace(worker, awaited, error)
            return None
        del self._calls[call]
        if job is None:
            worker.node = answer
            return None
        worker.jobs -= 1
        if job.id not in awaited:
            return None
        if isinstance(answer, Fault):
            raise answer
        self.done[str(worker.node)] += 1
        return job.id, pickle.loads(answer)

    def _replace(self, worker: _Worker, awaited: Container[int], error: Exception) -> None:
        import ray

        ray.kill(worker.actor)
        self._workers.remove(worker)
        lost = [job for owner, job in self._calls.values() if owner is worker and job and job.id in awaited]
        self._calls = {call: made for call, made in self._calls.items() if made[0] is not worker}
        if worker.restarts:
            self._start(worker.restarts - 1)
        # A job that kills its worker is not tried on each of a thousand.
        if not self._workers or not all(job.restarts for job in lost):
            raise Fault(f"a worker died, and cluster.restarts allows no more: {cause(error)}") from error
        for job in reversed(lost):
            job.restarts -= 1
            self._waiting.appendleft(job)
