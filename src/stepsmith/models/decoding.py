"""The local sampler's loop, on ids: shared prompts, refilled slots and bounded memory."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig

from stepsmith.errors import UserError
from stepsmith.models.drawing import Job, advance
from stepsmith.models.packing import shared_length
from stepsmith.models.pages import PAGE, PagedAttention, PagePool, Span, pages_for

PullJob = Callable[[], Job | None]

# Prompt tokens read in one pass. This bounds the memory of a pass, however long a prompt is.
_PROMPT_TOKENS = 512
# A prompt waits a pass for another that is being read if that saves this many tokens.
_WORTH_WAITING = 16


@dataclass(eq=False)
class _Prompt:
    ids: tuple[int, ...]
    waiting: list[Job] = field(default_factory=list)
    pages: list[int] = field(default_factory=list)
    read: int = 0
    logits: Tensor | None = None


class Decoder:
    """Draws samples from a model for which `enable_sharing` succeeded."""

    @torch.inference_mode()
    def __init__(self, model: Any, batch_size: int, cache_bytes: int) -> None:
        self._model, self._batch_size = model, batch_size
        self._pool = PagePool(model, cache_bytes)
        self._prompts: dict[tuple[int, ...], _Prompt] = {}
        self._running: dict[Job, list[int]] = {}
        self._held: deque[Job] = deque()

    def run(self, pull: PullJob) -> Iterator[Job]:
        """Yield jobs as they finish, pulling new ones whenever there is room."""
        try:
            while True:
                self._admit(pull)
                if not (self._running or self._waiting()):
                    return
                self._step()
                for job in [job for job in self._running if job.finish_reason]:
                    self._pool.release(self._running.pop(job))
                    yield job
        finally:
            for pages in (*self._running.values(), *(prompt.pages for prompt in self._prompts.values())):
                self._pool.release(pages)
            self._prompts, self._running, self._held = {}, {}, deque()

    def _waiting(self) -> list[Job]:
        return [job for prompt in self._prompts.values() for job in prompt.waiting]

    def _own_pages(self, job: Job) -> int:
        return pages_for(len(job.prompt) + job.max_tokens) - len(job.prompt) // PAGE

    def _admit(self, pull: PullJob) -> None:
        """Take jobs while their worst case fits, so that a started sample never runs out of pages."""
        waiting = self._waiting()
        promised = sum(map(self._own_pages, waiting))
        promised += sum(pages_for(len(p.ids)) for p in self._prompts.values() if not p.pages)
        for active in range(len(self._running) + len(waiting), self._batch_size):
            job = self._held.popleft() if self._held else pull()
            if job is None:
                break
            needed = self._own_pages(job) + (0 if job.prompt in self._prompts else pages_for(len(job.prompt)))
            if promised + needed > len(self._pool.free):
                self._forget_idle_prompts(keep=job.prompt)
            if promised + needed > len(self._pool.free):
                if not active:
                    tokens = len(job.prompt) + job.max_tokens
                    raise UserError(f"a sample of {tokens} tokens does not fit in `cache_gb`; raise it")
                self._held.append(job)
                break
            promised += needed
            self._prompts.setdefault(job.prompt, _Prompt(job.prompt)).waiting.append(job)

    def _forget_idle_prompts(self, keep: tuple[int, ...]) -> None:
        busy = {keep, *(job.prompt for job in (*self._running, *self._waiting()))}
        for ids in [ids for ids in self._prompts if ids not in busy]:
            self._pool.release(self._prompts.pop(ids).pages)

    def _open(self, prompt: _Prompt) -> None:
        """Give a prompt its pages, starting from the longest beginning that has been read already."""
        offers = [(shared_length(prompt.ids[:-1], p.ids), p) for p in self._prompts.values() if p.pages]
        shared, source = max(((min(n, p.read), p) for n, p in offers), key=lambda o: o[0], default=(0, prompt))
        if all(length < shared + _WORTH_WAITING for length, _ in offers):
            prompt.pages, prompt.read = self._pool.fork(source.pages, shared, len(prompt.ids)), shared

    @torch.inference_mode()
    def _step(self) -> None:
        reading: dict[_Prompt, Span] = {}
        room = _PROMPT_TOKENS
        for prompt in self._prompts.values():
            if room and not prompt.pages:
                self._open(prompt)
            if prompt.pages and (tokens := prompt.ids[prompt.read : prompt.read + room]):
                reading[prompt] = Span(prompt.pages, prompt.read, tokens)
                room -= len(tokens)
        if reading:
            self._forget_idle_prompts(keep=())
        if reading or self._running:
            self._forward(reading)
        for prompt in self._prompts.values():
            if prompt.waiting and prompt.logits is not None:
                jobs, prompt.waiting = prompt.waiting, []
                for job in jobs:
                    length = len(prompt.ids)
                    self._running[job] = self._pool.fork(prompt.pages, length, length + job.max_tokens)
                advance(jobs, prompt.logits.expand(len(jobs), -1))

    def _forward(self, reading: dict[_Prompt, Span]) -> None:
        samples = [
            Span(pages, len(job.prompt) + len(job.tokens) - 1, job.tokens[-1:]) for job, pages in self._running.items()
        ]
        attention = PagedAttention(self._pool, samples, list(reading.values()))
        lengths = torch.tensor([len(span.tokens) for span in (*samples, *reading.values())])
        logits = self._model(
            input_ids=attention.tokens[None],
            position_ids=attention.positions[None],
            logits_to_keep=(lengths.cumsum(0) - 1).to(self._model.device),
            shared_attention=attention,
            use_cache=False,
        ).logits[0]
        if samples:
            advance(list(self._running), logits[: len(samples)])
        for row, (prompt, span) in enumerate(reading.items(), len(samples)):
            prompt.read += len(span.tokens)
            if prompt.read == len(prompt.ids):
                prompt.logits = logits[row].clone()


def decode_plainly(model: Any, pull: PullJob, batch_size: int) -> Iterator[Job]:
    """Draw with the model's own `generate`, batching only samples of one prompt, which need no padding."""
    # Penalties in a model's generation_config.json would make it sample differently from the shared path.
    model.generation_config = GenerationConfig()
    following = None
    while first := following or pull():
        jobs = [first]
        while (following := pull()) and following.prompt == first.prompt and len(jobs) < batch_size:
            jobs.append(following)
        _generate(model, jobs)
        yield from jobs


def _generate(model: Any, jobs: list[Job]) -> None:
    def choose(ids: Tensor, logits: Tensor) -> Tensor:
        live = [row for row, job in enumerate(jobs) if not job.finish_reason]
        advance([jobs[row] for row in live], logits[live])
        forced = torch.full_like(logits, -torch.inf)
        forced[range(len(jobs)), [job.tokens[-1] for job in jobs]] = 0
        return forced

    def finished(ids: Tensor, scores: Any) -> Tensor:
        return torch.tensor([job.finish_reason is not None for job in jobs], device=ids.device)

    prompts = torch.tensor([jobs[0].prompt] * len(jobs), device=model.device)
    model.generate(
        input_ids=prompts,
        attention_mask=torch.ones_like(prompts),
        max_new_tokens=max(job.max_tokens for job in jobs),
        logits_processor=[choose],
        stopping_criteria=[finished],
    )
