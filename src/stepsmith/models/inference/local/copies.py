"""A local model whose work is done by copies of it, on a cluster or on this machine's GPUs."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from typing import Any

import torch

from stepsmith.distributed.bundles import Fetch
from stepsmith.distributed.pool import Work
from stepsmith.distributed.work import Distributor, Stranded
from stepsmith.models.carrying import Carried, carry
from stepsmith.models.hardware import best_device, dtype_for
from stepsmith.models.inference.local.model import LocalModel
from stepsmith.models.inference.sampling import Completion, Pull, Request
from stepsmith.models.settings import ModelSettings

# Requests travel in groups, this many to a model's batch. A group returns with its longest sample, so a copy
# holds two batches' worth to keep its batch full.
_GROUPS = 8
# A lambda travels whole. A function would have each node import this module, and transformers with it.
_HAS_BF16 = lambda: dtype_for("auto", best_device()) == torch.bfloat16  # noqa: E731


class SamplingCopy:
    """Takes groups of requests from many threads, and draws them all in the model's one refilled batch."""

    def __init__(self, carried: Carried[ModelSettings], fetch: Fetch) -> None:
        self._model = LocalModel(carried.arrive(fetch))
        self._engine = ThreadPoolExecutor(1)
        self._waiting: deque[tuple[Request, Future[Completion]]] = deque()

    def __call__(self, requests: list[Request]) -> list[Completion]:
        futures: list[Future[Completion]] = [Future() for _ in requests]
        self._waiting.extend(list(zip(requests, futures, strict=True)))
        self._engine.submit(self._draw)
        return [future.result() for future in futures]

    def _draw(self) -> None:
        drawing: dict[int, Future[Completion]] = {}

        def pull() -> Request | None:
            if not self._waiting:
                return None
            request, future = self._waiting.popleft()
            drawing[id(request)] = future
            return request

        try:
            for request, completion in self._model.sample(pull):
                drawing.pop(id(request)).set_result(completion)
        except Exception as error:
            while pull():
                pass
            for future in drawing.values():
                future.set_exception(error)


def _call(model: LocalModel, job: tuple[Callable[[LocalModel, Any], Any], Any]) -> Any:
    function, batch = job
    return function(model, batch)


def _scoring_copy(carried: Carried[ModelSettings], fetch: Fetch) -> Callable[[Any], Any]:
    return partial(_call, LocalModel(carried.arrive(fetch)))


class ClusterModel(LocalModel):
    """Has the identity of the same model in this process at the same precision, so both share cached responses."""

    def __init__(self, settings: ModelSettings, distributor: Distributor) -> None:
        # Without a cluster the copies run on this process's own hardware, and cached responses need no Ray.
        if settings.precision == "auto" and distributor.settings.address and (native := distributor.survey(_HAS_BF16)):
            settings = settings.model_copy(update={"precision": "bf16" if all(native) else "fp32"})
        super().__init__(settings)
        self._distributor = distributor
        self._group = max(1, settings.batch_size // _GROUPS)

    @cached_property
    def _carried(self) -> Carried[ModelSettings]:
        # Precision is part of the identity, so a copy may not choose its own.
        return carry(self.settings.model_copy(update={"precision": self.precision}))

    @cached_property
    def _sampling(self) -> Work[list[Request], list[Completion]]:
        name, threads = f"Sampling of {self.settings.model}", 2 * self.settings.batch_size // self._group
        return Work(name, partial(SamplingCopy, self._carried), holds_model=True, threads=threads)

    @cached_property
    def _scoring(self) -> Work[Any, Any]:
        return Work(f"Scoring with {self.settings.model}", partial(_scoring_copy, self._carried), holds_model=True)

    def apply[Batch, Result](
        self, function: Callable[[LocalModel, Batch], Result], batches: Iterable[Batch]
    ) -> Iterator[tuple[Batch, Result]]:
        jobs = ((function, batch) for batch in batches)
        for (_, batch), result in self._distributor.map(self._scoring, jobs, partial(_call, self)):
            yield batch, result

    def sample(self, pull: Pull, show: Callable[[str], None] | None = None) -> Iterator[tuple[Request, Completion]]:
        left: deque[Request] = deque()
        if not show:
            groups = self._distributor.run(self._sampling, lambda: list(islice(iter(pull, None), self._group)) or None)
            try:
                for requests, completions in groups:
                    for request, completion in zip(requests, completions, strict=True):
                        # A folder's revision is a hash of its files, and a copy's adapter names another base.
                        yield request, replace(completion, version=self.settings.revision)
                return
            except Stranded as stranded:
                left.extend(request for requests in stranded.jobs for request in requests)
        yield from super().sample(lambda: left.popleft() if left else pull(), show)


def _gpus() -> int:
    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def open_local(settings: ModelSettings, distributor: Distributor | None) -> LocalModel:
    """Copies where there is a cluster or more than one GPU, and otherwise the model in this process."""
    if distributor and (distributor.settings.address or _gpus() > 1):
        return ClusterModel(settings, distributor)
    return LocalModel(settings)
