"""Attention over a prefix tree by FlashAttention, which needs no mask and no compiler.

Depth first, a tree falls into branches, each of which continues some earlier text. A branch's queries attend causally
to its whole text, and the kernel takes many such pairs of uneven lengths at once.
"""

import sys
from functools import cache
from itertools import accumulate, pairwise
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding, scaled_dot_product_attention

# Each branch gets a copy of its text's keys. Beyond this many for each token, they would take too much memory.
_MOST_COPIES = 16


def suits_flash(query: Tensor) -> bool:
    dim = query.shape[-1]
    return query.is_cuda and query.dtype == torch.bfloat16 and dim <= 256 and dim % 8 == 0 and has_flash(query.device)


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


def _error(device: torch.device, window: int | None) -> float:
    """Against plain attention, in the results and gradients of two branches on one stem."""
    stem, first, tokens = 5, 40, 90
    order = torch.arange(tokens)
    positions = torch.where(order < first, order, order - first + stem)
    distance = positions[:, None] - positions
    ancestor = (order <= order[:, None]) & ((order < stem) | ((order < first) == (order[:, None] < first)))
    random = torch.Generator().manual_seed(0)
    drawn = [(torch.randn(heads, tokens, 64, generator=random) / 2).bfloat16() for heads in (4, 2, 2)]
    inputs = [part.float().requires_grad_() for part in drawn]
    mask = ancestor & (distance < (window or tokens))
    plain = scaled_dot_product_attention(inputs[0], inputs[1], inputs[2], mask, scale=1.0, enable_gqa=True).transpose(
        0, 1
    )
    query, key, value = (part.to(device, torch.bfloat16) for part in inputs)
    found = Branches(positions.tolist(), [0, first, tokens], device).attend(query, key, value, window).cpu().float()
    pairs = zip(
        *([result, *torch.autograd.grad(result, inputs, plain.detach())] for result in (found, plain)), strict=True
    )
    return float(torch.stack([(ours - theirs).norm() / theirs.norm() for ours, theirs in pairs]).detach().max())


@cache
@torch.inference_mode(False)
@torch.enable_grad()
def has_flash(device: torch.device) -> bool:
    """By trial: the operator is torch's private one, which not every build and card has. Ask before any pass runs."""
    try:
        if all(_error(device, window) < 0.05 for window in (None, 8)):
            return True
        cause = "its results differ from plain attention's"
    except (RuntimeError, TypeError, AttributeError) as error:
        cause = str(error).partition("\n")[0]
    print(f"FlashAttention is not used on {device}: {cause}", file=sys.stderr)
    return False
