"""Sampling through a model's own `generate`, for architectures that cannot take shared attention.

`generate` keeps its batch to the end. So it is stopped when memory is full or few samples are left, and those go on in
another batch, which reads them again. A sample keeps its random stream, and ends as it would have.
"""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import GenerationConfig

from stepsmith.models.architecture import UNLIMITED, context_length, short_length, sizes
from stepsmith.models.inference.local.drawing import Job, PullJob, advance
from stepsmith.models.sharing import agree

# A batch's texts are read in one pass, so these bound its tokens, and the scores of each head.
_READ_TOKENS, _READ_SCORES = 2**14, 2**25
# A text is padded by no more than its own length or this.
_PADDING = 128
_TRIAL = [tuple(range(5, 17)), (30, 31, 32)]


def _generate(model: Any, texts: Sequence[Sequence[int]], steps: int, choose: Callable[[Tensor], list[int]]) -> None:
    """Continue the texts with the tokens that `choose` gives for each step's logits, until it gives none."""
    chosen: list[int] = []

    def force(ids: Tensor, logits: Tensor) -> Tensor:
        chosen[:] = choose(logits)
        forced = torch.full_like(logits, -torch.inf)
        forced[range(len(chosen)), chosen] = 0
        return forced

    def finished(ids: Tensor, scores: Any) -> Tensor:
        return torch.full((len(ids),), not chosen, device=ids.device)

    rows = [torch.tensor(text, device=model.device) for text in texts]
    ids, mask = (pad_sequence(parts, True, 0, "left") for parts in (rows, [torch.ones_like(row) for row in rows]))
    # Penalties in a model's generation_config.json would make it sample differently from the shared path.
    # `generate` merges them into any configuration that it is given, so it runs on a view that has none.
    plain = copy(model)
    plain.generation_config = GenerationConfig()
    plain.generate(
        input_ids=ids, attention_mask=mask, max_new_tokens=steps, logits_processor=[force], stopping_criteria=[finished]
    )


def _ignores_padding(model: Any) -> bool:
    def logits(texts: Sequence[Sequence[int]]) -> Tensor:
        seen: list[Tensor] = []

        def choose(logits: Tensor) -> list[int]:
            seen.append(logits[-1].clone())
            return [40 + len(seen)] * len(logits)

        _generate(model, texts, 3, choose)
        return torch.stack(seen)

    return short_length(model.config) == UNLIMITED and agree(logits(_TRIAL), logits(_TRIAL[-1:]), model.dtype)


class PlainDecoder:
    """As `Decoder`. Texts of different lengths share a batch if a trial shows that padding changes nothing."""

    def __init__(self, model: Any, batch_size: int, cache_bytes: int) -> None:
        self._model, self._batch_size, self._pads = model, batch_size, _ignores_padding(model)
        size = sizes(model.config)
        self._tokens = cache_bytes // max(1, 2 * size.layers * size.keys * model.dtype.itemsize)

    def run(self, pull: PullJob) -> Iterator[Job]:
        jobs: list[Job] = []
        while True:
            while len(jobs) < self._batch_size and (job := pull()):
                jobs.append(job)
            if not jobs:
                return
            self._draw(self._batch(sorted(jobs, key=lambda job: -job.length)))
            yield from (job for job in jobs if job.finish_reason)
            jobs = [job for job in jobs if not job.finish_reason]

    def _batch(self, longest_first: list[Job]) -> list[Job]:
        width = longest_first[0].length
        alike = [job for job in longest_first if width - job.length <= self._pads * max(_PADDING, job.length)]
        room = self._tokens // (width + max(job.headroom for job in alike))
        return alike[: max(1, min(room, _READ_TOKENS // width, _READ_SCORES // width**2))]

    def _draw(self, jobs: list[Job]) -> None:
        def choose(logits: Tensor) -> list[int]:
            live = [row for row, job in enumerate(jobs) if not job.finish_reason]
            advance([[jobs[row]] for row in live], logits[live])
            left = sum(not job.finish_reason for job in jobs)
            return [job.tokens[-1] for job in jobs] if 4 * left >= len(jobs) else []

        steps = max(job.max_tokens - len(job.tokens) for job in jobs)
        if len(jobs) > 1:
            # Rows go on after their samples end, and must stay within the context too.
            steps = min(steps, min(self._tokens // len(jobs), context_length(self._model.config)) - jobs[0].length)
        _generate(self._model, [job.ids for job in jobs], max(1, steps), choose)
