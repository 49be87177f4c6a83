"""A local model whose samples an engine draws. Prompts, ends, texts and likelihoods are those of any local model."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tqdm import tqdm
from transformers import AutoConfig, GenerationConfig

from stepsmith.hashing import digest
from stepsmith.models.architecture import context_length, sizes
from stepsmith.models.gguf import convert, find_converter
from stepsmith.models.hardware import cache_bytes
from stepsmith.models.inference.engines.programs import PROGRAMS, Plan
from stepsmith.models.inference.engines.server import serving
from stepsmith.models.inference.local.drawing import Job, PullJob
from stepsmith.models.inference.local.model import LocalModel
from stepsmith.models.loading import load_model, save_model
from stepsmith.models.reading import Reader
from stepsmith.models.rendering import end_ids
from stepsmith.models.settings import ModelSettings
from stepsmith.models.sources import lineage

_LEAST_ROOM = 1024


def _take(job: Job, tokens: list[int]) -> Job:
    """As far as our own sampler would have gone."""
    for token in tokens:
        if not job.finish_reason:
            job.add(token)
    job.finish_reason = job.finish_reason or "stop"
    return job


class EngineModel(LocalModel):
    """The server starts when a sample is first needed. It and the weights in this process never hold memory at once."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self.identity = digest(self.identity, settings.engine, settings.engine_args)
        self._program = PROGRAMS[str(settings.engine)]
        self._files, self._server = ExitStack(), ExitStack()
        self._running: tuple[Plan, Callable[[Job], list[int]]] | None = None

    @cached_property
    def _whole(self) -> Path:
        return lineage(self.settings.model, self.settings.revision, weights=False)[0]

    @cached_property
    def _config(self) -> Any:
        return AutoConfig.from_pretrained(self._whole, trust_remote_code=self.settings.trust_remote_code)

    @cached_property
    def context(self) -> int:
        return context_length(self._config)

    @cached_property
    def _end_ids(self) -> frozenset[int]:
        if (self._whole / "generation_config.json").is_file():
            return frozenset(end_ids(GenerationConfig.from_pretrained(self._whole), self.renderer))
        return frozenset(end_ids(GenerationConfig.from_model_config(self._config), self.renderer))

    @cached_property
    def _weights(self) -> Path:
        """As the engine reads them. Adapters are merged, as they are for our own sampler."""
        converter = find_converter() if self._program.reads_gguf else None
        folder, *adapters = lineage(self.settings.model, self.settings.revision)
        scratch = Path(self._files.enter_context(TemporaryDirectory()))
        if adapters:
            save_model(load_model(self.settings, self._dtype), self.renderer, folder := scratch / "merged")
        if converter:
            convert(converter, folder, scratch / "model.gguf", self.precision == "bf16")
        return scratch / "model.gguf" if converter else folder

    def _load(self) -> tuple[Any, Reader]:
        self._stop()
        return super()._load()

    def _stop(self) -> None:
        self._running = None
        self._server.close()

    def unload(self) -> None:
        self._stop()
        vars(self).pop("_weights", None)
        self._files.close()
        super().unload()

    def _start(self, tokens: int) -> tuple[Plan, Callable[[Job], list[int]]]:
        """A server with room for samples of this many tokens."""
        settings, program = self.settings, self._program
        program.find()  # Before weights are downloaded or converted.
        self._stop()
        super().unload()
        samples, room = settings.batch_size, self.context
        if program.slots:
            room, size = min(room, max(_LEAST_ROOM, 2 ** tokens.bit_length())), sizes(self._config)
            # Keys and values, of two bytes each.
            fitting = cache_bytes(settings.cache_gb, self._device) // (4 * size.layers * size.keys * room)
            samples = max(1, min(samples, program.slots, fitting))
        tqdm.write(f"Starting {settings.engine} for {settings.model}.", sys.stderr)
        plan = Plan(self._weights, self.precision == "bf16", settings.trust_remote_code, samples, room)
        self._running = plan, self._server.enter_context(serving(program, plan, settings.engine_args))
        return self._running

    def _draw(self, pull: PullJob) -> Iterator[Job]:
        """A job that needs more room than the server gives waits for the others, and then for a new server."""
        flying: dict[Future[list[int]], Job] = {}
        with ThreadPoolExecutor(self.settings.batch_size) as threads:
            try:
                job = pull()
                while job or flying:
                    needs = len(job.prompt) + job.max_tokens if job else 0
                    plan, draw = self._running or self._start(needs)
                    if job and needs <= plan.room and len(flying) < plan.samples:
                        flying[threads.submit(draw, job)], job = job, None
                    elif flying:
                        future = wait(flying, return_when=FIRST_COMPLETED).done.pop()
                        yield _take(flying.pop(future), future.result())
                    else:
                        self._stop()
                    job = job or (pull() if len(flying) < plan.samples else None)
            except BaseException:
                self._stop()  # The threads would wait for their samples.
                raise
