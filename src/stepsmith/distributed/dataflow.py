"""Ray Data's side of distributed work: one streaming dataset, whose rows are jobs that the driver adds as it goes.

A dataset for each round of jobs would load a model anew every round, so this one stays open and is fed by a queue.
"""

import pickle
import warnings
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from threading import Lock
from typing import Any

import pyarrow as pa
import ray
import ray.data
from ray.util.queue import Queue

from stepsmith.distributed.bundles import Fetch, from_this_node
from stepsmith.distributed.cluster import on_this_node
from stepsmith.distributed.work import Fault, Work


def layout(nodes: Sequence[Mapping[str, float]], holds_model: bool) -> tuple[int, dict[str, int]]:
    """A worker for each CPU. For a model, one for each GPU, or for each node if there are no GPUs."""
    cpus = [int(node.get("CPU", 0)) for node in nodes]
    if not holds_model:
        return sum(cpus), {"CPU": 1, "GPU": 0}
    if gpus := sum(min(int(node.get("GPU", 0)), own) for node, own in zip(nodes, cpus, strict=True)):
        return gpus, {"CPU": 1, "GPU": 1}
    # Ray Data's workers are all alike, so among unequal nodes they take the size that uses the most CPUs.
    holding = {size: sum(own >= size for own in cpus) for size in sorted(cpus) if size}
    size = max(holding, key=lambda size: size * holding[size], default=1)
    return holding.get(size, 0), {"CPU": size, "GPU": 0}


# Models run outside a worker's main thread, whose memory arena alone keeps large freed blocks.
_VARIABLES = {"MALLOC_ARENA_MAX": "1"}


def _feed(queue: Queue, _: pa.Table) -> Iterator[pa.Table]:
    while True:
        job_id, job = queue.get()
        yield pa.table({"job_id": [job_id], "job": [job]})


def _cause(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip().rpartition(chr(10))[2]}"


class _Worker:
    """Reports a job's failure as a result, since it may be that of a job that nobody awaits any more."""

    def __init__(self, prepare: list[ray.ObjectRef], fetch: Fetch) -> None:
        self._prepare, self._fetch = prepare[0], fetch
        self._function: Any = None
        self._preparing = Lock()

    def __call__(self, jobs: pa.Table) -> pa.Table:
        return pa.Table.from_pylist([self._do(**row) for row in jobs.to_pylist()])

    def _do(self, job_id: int, job: bytes) -> dict[str, Any]:
        done = {"job_id": job_id, "node": ray.util.get_node_ip_address(), "result": b"", "fault": ""}
        try:
            with self._preparing:
                self._function = self._function or ray.get(self._prepare)(self._fetch)
            return done | {"result": pickle.dumps(self._function(pickle.loads(job)))}
        except Exception as error:
            return done | {"fault": _cause(error)}


class Dataflow:
    def __init__(self, work: Work, restarts: int) -> None:
        workers, each = layout([node["Resources"] for node in ray.nodes() if node["Alive"]], work.holds_model)
        if not workers:
            raise Fault("none of its nodes offers a CPU")
        # A cheap job takes no longer than its journey, so the next one waits at the worker.
        in_flight = work.threads if work.holds_model else 2 * work.threads
        self.room = workers * in_flight
        self.done: Counter[str] = Counter()
        """The jobs that each node has finished."""

        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = context.print_on_execution_start = False
        # Each row is passed on at once, without waiting for others to fill a block.
        context.target_max_block_size = 1
        self._queue = Queue(actor_options=on_this_node())
        # Ray Data's default is to retry without end, and its limits have no other spelling yet.
        warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
        feed = partial(_feed, self._queue)
        jobs = ray.data.from_items([0]).map_batches(feed, batch_format="pyarrow", max_retries=0, **on_this_node())
        results = jobs.map_batches(
            _Worker,
            fn_constructor_args=[[ray.put(work.prepare)], from_this_node()],
            batch_format="pyarrow",
            compute=ray.data.ActorPoolStrategy(
                size=workers,
                max_tasks_in_flight_per_actor=in_flight,
                max_concurrent_calls_per_actor=work.threads,
                enable_true_multi_threading=True,
            ),
            num_cpus=each["CPU"],
            num_gpus=each["GPU"],
            max_restarts=restarts,
            max_task_retries=restarts,
            runtime_env={"env_vars": _VARIABLES},
        )
        batches: Iterable[pa.Table]
        batches = results.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0)
        self._rows = (row for batch in batches for row in batch.to_pylist())

    def send(self, job_id: int, job: Any) -> None:
        self._queue.put((job_id, pickle.dumps(job)))

    def receive(self, awaited: Container[int]) -> tuple[int, Any]:
        """The next of the `awaited` job ids to finish, and its result."""
        try:
            row = next(row for row in self._rows if row["job_id"] in awaited)
        except Exception as error:
            raise Fault(_cause(error)) from error
        if row["fault"]:
            raise Fault(f"on {row['node']}, {row['fault']}")
        self.done[row["node"]] += 1
        return row["job_id"], pickle.loads(row["result"])

    def close(self) -> None:
        """Ending the queue fails the dataset, which stops its workers without waiting for unwanted jobs."""
        self._queue.shutdown(force=True)
        with suppress(Exception):
            for _ in self._rows:
                pass
