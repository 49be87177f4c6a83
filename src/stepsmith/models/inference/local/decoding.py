"""The local sampler's loop, on ids: shared prompts, refilled slots and bounded memory.

A sample takes pages as it grows. When they run out, the shortest sample gives its own back, and is later read again
as a prompt. It keeps its tokens and its random stream, so it ends as it would have.

A prompt's samples are twins for as long as they draw the same tokens. Only the first is computed. The others keep
pages of their own in reserve, so that there is always room for them to part.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from stepsmith.models.architecture import as_long_text, is_recurrent, short_length
from stepsmith.models.hardware import runs_triton
from stepsmith.models.inference.local.drawing import Job, PullJob, advance
from stepsmith.models.packing import shared_length
from stepsmith.models.pages import PAGE, PagePool, Span, last_logits, pages_for
from stepsmith.models.states import States, gather

if TYPE_CHECKING:
    from stepsmith.models.inference.local.replaying import Replayer

# Prompt tokens read in one pass. This bounds the memory of a pass, however long a prompt is.
_CPU_PROMPT_TOKENS, _GPU_PROMPT_TOKENS = 512, 2048
# A prompt waits a pass for another that is being read if that saves this many tokens.
_WORTH_WAITING = 16


@dataclass(eq=False)
class _Prompt:
    ids: tuple[int, ...]
    waiting: list[Job] = field(default_factory=list)
    pages: list[int] = field(default_factory=list)
    read: int = 0
    logits: Tensor | None = None
    states: States | None = None


@dataclass(eq=False)
class _Sample:
    origin: tuple[int, ...]
    """The text that it was started from."""
    pages: list[int]
    row: tuple[Any, int]
    """The states of its recurrent layers, if the model has any, and its row in them."""
    twins: list[Job]
    """The jobs that have its text, itself among them. Only the first one's pages and row are filled."""


class Decoder:
    """Draws samples from a model for which `enable_sharing` succeeded.

    Memory stays within `cache_bytes`, unless one sample alone needs more.
    """

    @torch.inference_mode()
    def __init__(self, model: Any, batch_size: int, cache_bytes: int) -> None:
        self._model, self._short, self._recurrent = model, short_length(model.config), is_recurrent(model.config)
        if self._recurrent:
            states, pool = States(config=model.config), PagePool(model, 0)
            pool.grow(1)
            last_logits(model, pool, [], [Span(pool.fork([], 0, 2), 0, [0, 0])], states)
            state_bytes = sum(tensor.nbytes for tensor in states.tensors())
            batch_size = max(1, min(batch_size, cache_bytes // 2 // state_bytes))
            cache_bytes = max(0, cache_bytes - batch_size * state_bytes)
        self._batch_size, self._pool = batch_size, PagePool(model, cache_bytes)
        self._prompts: dict[tuple[int, ...], _Prompt] = {}
        self._running: dict[Job, _Sample] = {}
        self._held: deque[Job] = deque()
        self._batch: tuple[list[Job], States] | None = None
        self._replayer: Replayer | None = None
        if runs_triton(model.device) and not self._recurrent:
            from stepsmith.models.inference.local import replaying  # Only Linux has Triton.

            self._replayer = replaying.tried(model, self._pool)

    def run(self, pull: PullJob) -> Iterator[Job]:
        """Yield jobs as they finish, pulling new ones whenever there is room."""
        if self._replayer:
            self._replayer.follow_weights()
        try:
            while True:
                self._admit(pull)
                if not (self._running or self._waiting()):
                    return
                self._step()
                for job, sample in list(self._running.items()):
                    if job.finish_reason:
                        self._pool.release(self._running.pop(job).pages)
                        yield job
                    elif len(sample.origin) <= self._short < job.length:
                        self._set_aside(job)
        finally:
            for pages in [s.pages for s in self._running.values()] + [p.pages for p in self._prompts.values()]:
                self._pool.release(pages)
            self._prompts, self._running, self._held, self._batch = {}, {}, deque(), None

    def _waiting(self) -> list[Job]:
        return [job for prompt in self._prompts.values() for job in prompt.waiting]

    def _own_pages(self, job: Job, ahead: bool) -> int:
        """What a job has yet to take, beyond its prompt's: for the next step, or to grow for a while."""
        length = job.length + (job.headroom if ahead else 0)
        if job in self._running:
            return pages_for(length) - len(self._running[job].pages)
        return max(1, pages_for(length) - job.length // PAGE)

    def _wanted(self, ahead: bool) -> int:
        unopened = sum(pages_for(len(prompt.ids)) for prompt in self._prompts.values() if not prompt.pages)
        return unopened + sum(self._own_pages(job, ahead) for job in (*self._running, *self._waiting()))

    def _admit(self, pull: PullJob) -> None:
        """Take jobs while all have room to grow. One is always taken."""
        slots = range(len(self._running) + len(self._waiting()), self._batch_size)
        promised = self._wanted(ahead=True) if slots else 0
        for active in slots:
            job = self._held.popleft() if self._held else pull()
            if job is None:
                break
            ids = job.ids
            promised += self._own_pages(job, ahead=True) + (0 if ids in self._prompts else pages_for(len(ids)))
            if promised > len(self._pool.free):
                self._forget_idle_prompts(keep=ids)
            if promised > len(self._pool.free) and active:
                self._held.appendleft(job)
                break
            self._prompts.setdefault(ids, _Prompt(ids)).waiting.append(job)

    def _set_aside(self, job: Job) -> None:
        if job in self._running:
            sample = self._running.pop(job)
            if sample.twins[0] is job and sample.twins[1:]:
                heir = sample.twins[1]
                sample, self._running[heir] = self._running[heir], sample
            sample.twins.remove(job)
            self._pool.release(sample.pages)
            self._batch = None
        else:
            self._prompts[job.ids].waiting.remove(job)
        self._held.appendleft(job)

    def _make_room(self) -> None:
        """Free the pages that the next step takes. The longest sample is never set aside, so some sample ends."""
        if self._wanted(ahead=False) <= len(self._pool.free):
            return
        self._forget_idle_prompts()
        while (missing := self._wanted(ahead=False) - len(self._pool.free)) > 0:
            active = [*self._running, *self._waiting()]
            if len(active) == 1:
                self._pool.grow(max(missing, self._pool.size // 4))
            else:
                self._set_aside(min(reversed(active), key=lambda job: len(job.tokens)))
                self._forget_idle_prompts()

    def _forget_idle_prompts(self, keep: tuple[int, ...] = ()) -> None:
        # A running sample's prompt costs little more to keep, unless it has states of its own.
        busy = {keep, *(sample.origin for sample in self._running.values() if not self._recurrent)}
        for prompt in [p for p in self._prompts.values() if not p.waiting and p.ids not in busy]:
            self._pool.release(self._prompts.pop(prompt.ids).pages)

    def _open(self, prompt: _Prompt) -> None:
        """Give a prompt its pages, starting from the longest beginning that has been read already."""
        long = len(prompt.ids) > self._short
        alike = [p for p in self._prompts.values() if p.pages and (len(p.ids) > self._short) == long]
        # A recurrent state is known only at the end of its text.
        offers = [] if self._recurrent else [(shared_length(prompt.ids[:-1], p.ids), p) for p in alike]
        shared, source = max(((min(n, p.read), p) for n, p in offers), key=lambda o: o[0], default=(0, prompt))
        if all(length < shared + _WORTH_WAITING for length, _ in offers):
            prompt.pages, prompt.read = self._pool.fork(source.pages, shared, len(prompt.ids)), shared
            prompt.states = States(config=self._model.config) if self._recurrent else None

    @torch.inference_mode()
    def _step(self) -> None:
        self._make_room()
        for job, sample in self._running.items():
            if job.length > PAGE * len(sample.pages):
                sample.pages += self._pool.fork([], 0, 1)
        reading: dict[_Prompt, Span] = {}
        room = _CPU_PROMPT_TOKENS if self._pool.device.type == "cpu" else _GPU_PROMPT_TOKENS
        for prompt in self._prompts.values():
            if room and not prompt.pages:
                self._open(prompt)
            if prompt.pages and (tokens := prompt.ids[prompt.read : prompt.read + room]):
                reading[prompt] = Span(prompt.pages, prompt.read, tokens)
                room -= len(tokens)
        if reading:
            self._forget_idle_prompts()
        for long in (False, True):
            jobs = [j for j, s in self._running.items() if s.twins[0] is j and (len(s.origin) > self._short) == long]
            spans = {prompt: span for prompt, span in reading.items() if (len(prompt.ids) > self._short) == long}
            with as_long_text(self._model.config) if long and spans else nullcontext():
                self._forward(jobs, spans)
        for prompt in self._prompts.values():
            if prompt.waiting and prompt.logits is not None:
                jobs, prompt.waiting = prompt.waiting, []
                for job in jobs:
                    pages = self._pool.fork(prompt.pages, job.length, job.length + 1)
                    self._running[job] = _Sample(prompt.ids, pages, (prompt.states, 0), jobs)
                advance([jobs], prompt.logits[None])
                self._part(jobs)

    def _part(self, twins: list[Job]) -> None:
        """Sort twins by the token that each has just drawn. The first of each new set goes on from their pages."""
        source, by_token = self._running[twins[0]], dict[int, list[Job]]()
        for job in twins:
            if not job.finish_reason:
                sample = self._running[job]
                sample.twins = by_token.setdefault(job.tokens[-1], [])
                if not sample.twins and sample is not source:
                    self._pool.release(sample.pages)
                    sample.pages, sample.row = self._pool.fork(source.pages, job.length - 1, job.length), source.row
                sample.twins.append(job)

    def _forward(self, jobs: list[Job], reading: dict[_Prompt, Span]) -> None:
        if not (jobs or reading):
            return
        samples = [Span(self._running[job].pages, job.length - 1, job.tokens[-1:]) for job in jobs]
        read = partial(last_logits, self._model, self._pool)
        if self._recurrent:
            parts = [read(samples, [], self._states_of(jobs))] if jobs else []
            logits = torch.cat(parts + [read([], [span], prompt.states) for prompt, span in reading.items()])
        else:
            logits = (self._replayer or read)(samples, list(reading.values()))
        if sets := [self._running[job].twins for job in jobs]:
            advance(sets, logits[: len(jobs)])
        for twins in sets:
            if len(twins) > 1:
                self._part(twins)
        for row, (prompt, span) in enumerate(reading.items(), len(jobs)):
            prompt.read += len(span.tokens)
            if prompt.read == len(prompt.ids):
                prompt.logits = logits[row].clone()

    def _states_of(self, jobs: list[Job]) -> States:
        """The jobs' states as one batch, which is copied only when a job has come or gone."""
        if self._batch is None or jobs != self._batch[0]:
            self._batch = jobs, gather([self._running[job].row for job in jobs])
            for row, job in enumerate(jobs):
                self._running[job].row = self._batch[1], row
        return self._batch[1]
