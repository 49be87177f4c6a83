"""Choosing next tokens. Each sample has its own random stream, so its batch does not affect it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cache
from random import Random

import torch
from torch import Tensor

# Rows whose probabilities fit in a core's cache together.
_ROWS = 8
_LEAST_HEADROOM = 128
_AGAIN = -1


@dataclass(eq=False)
class Job:
    """A sample in the making, as ids."""

    prompt: tuple[int, ...]
    random: Random
    temperature: float
    max_tokens: int
    top_p: float = 1.0
    end_ids: Collection[int] = ()
    is_complete: Callable[[list[int]], bool] = lambda tokens: False
    """Sees the tokens after each one is added, unless that was an end token."""
    tokens: list[int] = field(default_factory=list)
    finish_reason: str | None = None
    surprise: float = 0.0
    """The negative log-likelihood of its tokens, at its temperature."""

    @property
    def ids(self) -> tuple[int, ...]:
        return (*self.prompt, *self.tokens) if self.tokens else self.prompt

    @property
    def length(self) -> int:
        return len(self.prompt) + len(self.tokens)

    @property
    def headroom(self) -> int:
        """The further tokens to leave room for. Most samples end long before `max_tokens`."""
        return min(self.max_tokens - len(self.tokens), max(_LEAST_HEADROOM, len(self.tokens) // 2))

    def add(self, token: int) -> None:
        self.tokens.append(token)
        if token in self.end_ids or self.is_complete(self.tokens):
            self.finish_reason = "stop"
        elif len(self.tokens) >= self.max_tokens:
            self.finish_reason = "length"


PullJob = Callable[[], Job | None]


@cache
def _block_size(vocabulary: int) -> int:
    return max(size for size in range(1, 513) if vocabulary % size == 0)


def _locate(masses: Tensor, share: Tensor) -> Tensor:
    """In each row, the entry at which the running sum passes `share` of the total."""
    sums = masses.cumsum(-1, dtype=torch.float64)
    return torch.searchsorted(sums, share[:, None] * sums[:, -1:], right=True)[:, 0]


def _sample(logits: Tensor, sets: Sequence[Sequence[Job]]) -> list[int]:
    """A token for each job in turn."""
    temperatures = torch.tensor([[max(alike[0].temperature, 1e-6)] for alike in sets], device=logits.device)
    masses = (logits / temperatures).softmax(-1)
    # A block is chosen and then a token in it, which avoids a running sum over the whole vocabulary.
    blocks = masses.view(len(sets), -1, _block_size(masses.shape[1]))
    totals = blocks.sum(-1)
    jobs = [(row, job) for row, alike in enumerate(sets) for job in alike]
    tokens = [0] * len(jobs)
    pending = list(range(len(jobs)))
    while pending:
        drawing = [jobs[at] for at in pending]
        draws = [(row, job.random.random(), job.random.random(), job.top_p) for row, job in drawing]
        numbers, outer, inner, top_p = torch.tensor(draws, dtype=torch.float64, device=logits.device).T
        rows = numbers.long()
        block = _locate(totals[rows], outer)
        chosen = block * blocks.shape[2] + _locate(blocks[rows, block], inner)
        # Drawing again until the token lies in the nucleus is exact, and needs no sort.
        if any(job.top_p < 1 for _, job in drawing):
            own = masses[rows]
            likelier = own.where(own > own.gather(1, chosen[:, None]), 0).sum(-1)
            chosen.masked_fill_((likelier >= top_p.float()) & (top_p < 1), _AGAIN)
        drawn = torch.stack([chosen.double(), masses[rows, chosen].double().log()], 1)
        for at, (token, logprob) in zip(pending, drawn.tolist(), strict=True):
            tokens[at] = int(token)
            jobs[at][1].surprise -= 0 if token == _AGAIN else logprob
        pending = [at for at in pending if tokens[at] == _AGAIN]
    return tokens


def _greedy(logits: Tensor) -> list[int]:
    # `amax` is vectorised and `argmax` is not, so the latter sees few entries.
    blocks = logits.view(len(logits), -1, _block_size(logits.shape[1]))
    block = blocks.amax(-1).argmax(-1)
    return (block * blocks.shape[2] + blocks[torch.arange(len(block), device=block.device), block].argmax(-1)).tolist()


def advance(twins: Sequence[Sequence[Job]], logits: Tensor) -> None:
    """Add a token to each job, from its set's row of `logits` [sets, vocabulary]."""
    by_temperature: dict[tuple[int, float], list[Job]] = {}
    for row, jobs in enumerate(twins):
        for job in jobs:
            by_temperature.setdefault((row, job.temperature), []).append(job)
    sets = list(by_temperature.values())
    if len(sets) > len(twins):
        logits = logits[[row for row, _ in by_temperature]]
    rows = _ROWS if logits.device.type == "cpu" else len(sets)
    for start in range(0, len(sets), rows):
        group, part = sets[start : start + rows], logits[start : start + rows].contiguous()
        best = _greedy(part) if any(alike[0].temperature == 0 for alike in group) else []
        drawn = _sample(part, group) if any(alike[0].temperature for alike in group) else []
        for at, (row, job) in enumerate((row, job) for row, alike in enumerate(group) for job in alike):
            job.add(drawn[at] if job.temperature else best[row])
