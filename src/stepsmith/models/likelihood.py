"""How likely a model finds given responses, with shared prompts computed once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from stepsmith.models.packing import Row, label_logits, pack_rows

_PACK_TOKENS = 1024
# Labels whose fp32 logits fit in a core's cache together.
_LABELS = 16


@dataclass(frozen=True, slots=True)
class Likelihood:
    logprobs: list[float]
    """The natural logarithm of each response token's probability."""
    greedy: list[bool]
    """Whether no other token was more likely there."""


@torch.inference_mode()
def score_rows(model: Any, rows: Sequence[Row], shared: bool) -> Iterator[tuple[int, Likelihood]]:
    """Each row's index and likelihood, as they are computed."""
    for pack in pack_rows(rows, _PACK_TOKENS if shared else 0):
        logits = label_logits(model, pack, model.device, shared)
        labels = torch.tensor(pack.labels, device=model.device)[:, None]
        logprobs: list[float] = []
        greedy: list[bool] = []
        for part, wanted in zip(logits.split(_LABELS), labels.split(_LABELS), strict=True):
            logprobs += part.log_softmax(-1, dtype=torch.float32).gather(1, wanted)[:, 0].tolist()
            greedy += (part.gather(1, wanted)[:, 0] == part.amax(-1)).tolist()
        start = 0
        for index in pack.rows:
            end = start + len(rows[index][1])
            yield index, Likelihood(logprobs[start:end], greedy[start:end])
            start = end
