"""Attention over a prefix tree by FlashAttention, which needs no mask and no compiler.

Depth first, a tree falls into branches, each of which continues some earlier text. A branch's queries attend causally
to its whole text, and the kernel takes many such pairs of uneven lengths at once.
"""

from itertools import accumulate, pairwise
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding

# Each branch gets a copy of its text's keys. Beyond this many for each token, they would take too much memory.
_MOST_COPIES = 16


def suits_flash(query: Tensor) -> bool:
    dim = query.shape[-1]
    fits = query.is_cuda and query.dtype == torch.bfloat16 and dim <= 256 and dim % 8 == 0
    return fits and torch.cuda.is_bf16_supported(False)


class Branches:
    def __init__(self, positions: list[int], bounds: list[int], device: torch.device) -> None:
        texts, text = [], np.arange(0)
        for start, end in pairwise(bounds):
            texts.append(text := np.concatenate([text[: positions[start]], np.arange(start, end)]))
        self._keys = torch.as_tensor(np.concatenate(texts), device=device)
        sums = [bounds, [0, *accumulate(map(len, texts))]]
        self._bounds = torch.tensor(sums, dtype=torch.int32, device=device).unbind()
        self._longest = np.diff(sums).max(1).tolist()

    @classmethod
    def of(cls, positions: list[int], device: torch.device) -> Self | None:
        """None if short branches grow from a long text."""
        steps = np.diff(positions)
        bounds = [0, *(np.flatnonzero(steps != 1) + 1).tolist(), len(positions)]
        copies = sum(positions[end - 1] + 1 for end in bounds[1:])
        return cls(positions, bounds, device) if copies <= _MOST_COPIES * len(positions) else None

    def attend(self, query: Tensor, key: Tensor, value: Tensor, window: int | None) -> Tensor:
        # Unlike `index_select`, an embedding sums the gradients of a key's copies in fp32.
        copies = (embedding(self._keys, part.transpose(0, 1).flatten(1)) for part in (key, value))
        key, value = [part.unflatten(1, (len(key), -1)) for part in copies]
        # `varlen_attn` would prefer cuDNN, which plans again for each new shape.
        return torch.ops.aten._flash_attention_forward(
            *(query.transpose(0, 1), key, value, *self._bounds, *self._longest),
            dropout_p=0.0,
            is_causal=True,
            return_debug_mask=False,
            scale=1.0,
            window_size_left=window - 1 if window else -1,
            window_size_right=0,
        )[0]
