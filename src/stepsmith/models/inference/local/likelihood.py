"""How likely a model finds given responses, with shared prompts computed once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from stepsmith.models.head import Head
from stepsmith.models.packing import Row
from stepsmith.models.reading import Reader
from stepsmith.models.sharing import label_logits

_CPU_PACK_TOKENS, _GPU_PACK_TOKENS = 1024, 4096
# Labels whose fp32 logits fit in a core's cache together.
_LABELS = 16


@dataclass(frozen=True, slots=True)
class Likelihood:
    logprobs: list[float]
    """The natural logarithm of each response token's probability."""
    greedy: list[bool]
    """Whether no other token was more likely there."""


def _figures(logits: Tensor, labels: Tensor, finish: Callable[[Tensor], Tensor]) -> Tensor:
    """[labels, 2]: each label's log-probability, and whether it is the greedy choice."""
    parts, rows = [], _LABELS if logits.device.type == "cpu" else 1024
    for part, wanted in zip(map(finish, logits.split(rows)), labels[:, None].split(rows), strict=True):
        logprobs = part.log_softmax(-1, dtype=torch.float32).gather(1, wanted)
        parts.append(torch.cat([logprobs, part.gather(1, wanted) == part.amax(-1, keepdim=True)], 1))
    return torch.cat(parts)


def _figures_in_chunks(head: Head, project: Callable[[Tensor], Tensor], states: Tensor, labels: Tensor) -> Tensor:
    chunks = zip(states.split(head.chunk), labels.split(head.chunk), strict=True)
    return torch.cat([_figures(project(part), wanted, head.finish) for part, wanted in chunks])


@torch.inference_mode()
def score_rows(
    model: Any, rows: Sequence[Row], reader: Reader, temperature: float = 1
) -> Iterator[tuple[int, Likelihood]]:
    """Each row's index and likelihood, as they are computed."""
    head = (reader.head or Head(None)).tempered(temperature)
    for pack in reader.packs(rows, _CPU_PACK_TOKENS if model.device.type == "cpu" else _GPU_PACK_TOKENS):
        labels = torch.tensor(pack.labels, device=model.device)
        if reader.head:
            work = partial(_figures_in_chunks, head, head.layer.forward, labels=labels)
            figures = reader.at_head(model, pack, model.device, work)
        else:
            figures = _figures(label_logits(model, pack, model.device, reader.attention), labels, head.finish)
        logprobs, greedy = figures[:, 0].tolist(), figures[:, 1].bool().tolist()
        start = 0
        for index in pack.rows:
            end = start + len(rows[index][1])
            yield index, Likelihood(logprobs[start:end], greedy[start:end])
            start = end
