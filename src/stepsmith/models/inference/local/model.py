"""A model in this process, as a sampler and as a scorer of likelihoods. It loads when it is first needed."""

import gc
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from random import Random
from typing import Any

import torch
from tqdm import tqdm

from stepsmith.answers.stopping import answer_end
from stepsmith.errors import UserError
from stepsmith.hashing import digest
from stepsmith.models.architecture import context_length
from stepsmith.models.hardware import best_device, cache_bytes, dtype_for, reuse_freed_memory
from stepsmith.models.inference.local.decoding import Decoder
from stepsmith.models.inference.local.drawing import Job, PullJob
from stepsmith.models.inference.local.generating import PlainDecoder
from stepsmith.models.inference.local.likelihood import Likelihood, score_rows
from stepsmith.models.inference.sampling import Backlog, Completion, Message, Pull, Request
from stepsmith.models.loading import load_model
from stepsmith.models.packing import Row
from stepsmith.models.products import lay_out_weights
from stepsmith.models.reading import Reader, prepare
from stepsmith.models.rendering import Renderer, end_ids
from stepsmith.models.settings import ModelSettings
from stepsmith.models.sources import code_version, lineage, pin
from stepsmith.models.tokenizer import load_renderer


class LocalModel:
    def __init__(self, settings: ModelSettings) -> None:
        self.settings = pin(settings)
        self._device = best_device()
        self._dtype = dtype_for(settings.precision, self._device)
        shape = self.settings.model_dump(include={"revision", "template", "template_options"})
        self.precision = "bf16" if self._dtype == torch.bfloat16 else "fp32"
        self.identity = digest(shape, self.precision, code_version(settings))
        self._prompt_ids = lru_cache(maxsize=1024)(self._render)

    @cached_property
    def renderer(self) -> Renderer:
        return load_renderer(self.settings)

    @cached_property
    def folder(self) -> Path:
        """Holds the model's tokenizer."""
        return lineage(self.settings.model, self.settings.revision, weights=False)[0]

    @cached_property
    def context(self) -> int:
        return context_length(self._loaded[0].config)

    @cached_property
    def _loaded(self) -> tuple[Any, Reader]:
        return self._load()

    def _load(self) -> tuple[Any, Reader]:
        """The model, and how it reads rows."""
        model = load_model(self.settings, self._dtype).to(self._device)
        reader = prepare(model)
        if reader.attention:
            lay_out_weights(model)
        else:
            tqdm.write(f"{self.settings.model} needs its own attention, so it runs without prefix sharing.", sys.stderr)
        reuse_freed_memory()
        return model, reader

    @cached_property
    def _end_ids(self) -> frozenset[int]:
        return frozenset(end_ids(self._loaded[0].generation_config, self.renderer))

    @cached_property
    def _decoder(self) -> Decoder | PlainDecoder:
        model, reader = self._loaded
        decoder = Decoder if reader.attention else PlainDecoder
        return decoder(model, self.settings.batch_size, cache_bytes(self.settings.cache_gb, self._device))

    def unload(self) -> None:
        """Give back the memory of the weights and the cache, for other programs too."""
        vars(self).pop("_decoder", None)
        if vars(self).pop("_loaded", None):
            gc.collect()  # A model refers to itself.
            torch.cuda.empty_cache()

    def score(self, pairs: Sequence[Row]) -> list[Likelihood]:
        """The likelihood of each pair's response ids after its prompt ids."""
        if not pairs:
            return []
        longest = max((len(prompt) + len(response) - 1 for prompt, response in pairs))
        if longest > self.context:
            raise UserError(f"{self.settings.model} reads {self.context} tokens, and a row has {longest}")
        model, reader = self._loaded
        scored = score_rows(model, pairs, reader)
        found = dict(tqdm(scored, desc="Scoring", total=len(pairs), unit="row", delay=2, leave=False))
        return [found[index] for index in range(len(pairs))]

    def apply[Batch, Result](
        self, function: Callable[[LocalModel, Batch], Result], batches: Iterable[Batch]
    ) -> Iterator[tuple[Batch, Result]]:
        """Each batch with `function(model, batch)`. A model with copies on a cluster gives them in any order."""
        return ((batch, function(self, batch)) for batch in batches)

    def sample(self, pull: Pull, show: Callable[[str], None] | None = None) -> Iterator[tuple[Request, Completion]]:
        """See `Sampler`. `show` sees each sample's text so far, after every token."""
        requests: dict[Job, Request] = {}
        refused: list[tuple[Request, Completion]] = []
        first = pull()
        if first is None:
            return
        head = Backlog([first])

        def pull_job() -> Job | None:
            while request := head.pull() or pull():
                job = self._job(request, show)
                if job.max_tokens > 0:
                    requests[job] = request
                    return job
                refused.append((request, Completion("", "context", len(job.prompt), 0, request.temperature)))
            return None

        while True:
            for job in self._draw(pull_job):
                request = requests.pop(job)
                yield request, self._completion(job, request)
            if not refused:
                return
            while refused:
                yield refused.pop()

    def _draw(self, pull: PullJob) -> Iterator[Job]:
        return self._decoder.run(pull)

    def _render(self, messages: tuple[Message, ...]) -> tuple[int, ...]:
        return tuple(self.renderer.prompt_ids([messages])[0])

    def _job(self, request: Request, show: Callable[[str], None] | None) -> Job:
        prompt, stop = self._prompt_ids(request.messages), request.stop

        def is_complete(tokens: list[int]) -> bool:
            if show:
                show(self.renderer.text(tokens))
            if not stop or tokens[-1] not in self._line_ends:
                return False
            return answer_end(self.renderer.text(tokens), stop.kind, stop.choices) is not None

        limit = min(request.max_tokens, self.context - len(prompt))
        random = Random(request.seed)
        return Job(prompt, random, request.temperature, limit, request.top_p, self._end_ids, is_complete)

    @cached_property
    def _line_ends(self) -> frozenset[int]:
        backend = self.renderer.tokenizer.backend_tokenizer
        texts = backend.decode_batch([[token] for token in range(backend.get_vocab_size())])
        return frozenset(token for token, text in enumerate(texts) if "\n" in text)

    def _completion(self, job: Job, request: Request) -> Completion:
        ended = job.tokens[-1] in job.end_ids
        text = self.renderer.text(job.tokens[:-1] if ended else job.tokens)
        if request.stop:
            text = text[: answer_end(text, request.stop.kind, request.stop.choices)]
        return Completion(
            text=text.strip(),
            finish_reason=str(job.finish_reason),
            prompt_tokens=len(job.prompt),
            tokens=len(job.tokens),
            temperature=request.temperature,
            version=self.settings.revision,
        )
