"""Attention supplied from outside a transformers model, so that shared text is computed once.

After `sharing.enable_sharing`, a forward pass takes `shared_attention=`, which every layer calls in place of its
own. Queries are [heads, tokens, dim] and already scaled; keys and values are [kv_heads, tokens, dim]; results
are [tokens, heads, dim].
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

SharedAttention = Callable[[int, Tensor, Tensor, Tensor, int | None], Tensor]
"""(layer, query, key, value, sliding window) -> result."""


def attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
    """Attention of a few queries under an additive mask [queries, keys]."""
    heads, queries, dim = query.shape
    if query.device.type != "cpu":
        key, value = (states.repeat_interleave(heads // len(key), dim=0)[None] for states in (key, value))
        return scaled_dot_product_attention(query[None], key, value, mask, scale=1.0)[0].transpose(0, 1)
    # On a CPU, plain products over a small tile take a quarter of the fused kernel's time with its backward pass.
    scores = torch.bmm(query.reshape(len(key), -1, dim), key.mT).view(heads, queries, -1) + mask
    weights = scores.softmax(-1).view(len(key), -1, key.shape[1])
    return torch.bmm(weights, value).view(heads, queries, -1).transpose(0, 1)


def causal_attention(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Attention over one whole row, which needs no mask however long it is."""
    result = scaled_dot_product_attention(
        query[None], key[None], value[None], is_causal=True, scale=1.0, enable_gqa=True
    )
    return result.squeeze(0).transpose(0, 1)
