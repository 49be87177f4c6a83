"""Attention supplied from outside a transformers model, so that shared text is computed once.

After `sharing.enable_sharing`, a forward pass takes `shared_attention=`, which every layer calls in place of its
own. Queries are [heads, tokens, dim] and already scaled; keys and values are [kv_heads, tokens, dim]; results
are [tokens, heads, dim].
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

CPU_TILE = 128
_GPU_TILE = 1024
FEW_QUERIES = 64
"""So few attend by plain products on any device, and so round like the eager attention that a trial compares with."""


@dataclass(frozen=True, slots=True, eq=False)
class Weighing:
    """How a layer turns scores into weights."""

    window: int | None = None
    cap: float | None = None
    """Scores are held softly within this."""
    sinks: Tensor | None = None
    """For each head, the score of a key that has no value."""

    @property
    def is_softmax(self) -> bool:
        return self.cap is None and self.sinks is None

    def weights(self, scores: Tensor, mask: Tensor) -> Tensor:
        """From scores [..., heads, queries, keys] and an additive mask."""
        if self.cap is not None:
            scores = (scores / self.cap).tanh() * self.cap
        if self.sinks is None:
            return (scores + mask).softmax(-1)
        sinks = self.sinks[:, None, None].expand(*scores.shape[:-1], 1)
        return torch.cat([scores + mask, sinks], -1).softmax(-1)[..., :-1].contiguous()


SharedAttention = Callable[[int, Tensor, Tensor, Tensor, Weighing], Tensor]
"""(layer, query, key, value, weighing) -> result."""


def tile_size(device: torch.device) -> int:
    """Queries that attend together."""
    return CPU_TILE if device.type == "cpu" else _GPU_TILE


def _for_each_head(heads: int, *states: Tensor) -> list[Tensor]:
    """On a GPU, grouped heads can send the fused kernel to a fallback that builds every score."""
    return [part.repeat_interleave(heads // len(part), dim=0) for part in states]


def attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor, weighing: Weighing) -> Tensor:
    """Attention of a few queries under an additive mask [queries, keys]."""
    heads, queries, dim = query.shape
    if query.device.type != "cpu" and weighing.is_softmax and queries > FEW_QUERIES:
        key, value = _for_each_head(heads, key, value)
        return scaled_dot_product_attention(query[None], key[None], value[None], mask, scale=1.0)[0].transpose(0, 1)
    # On a CPU, plain products over a small tile take a quarter of the fused kernel's time with its backward pass.
    scores = torch.bmm(query.reshape(len(key), -1, dim), key.mT).view(heads, queries, -1)
    weights = weighing.weights(scores, mask).view(len(key), -1, key.shape[1])
    return torch.bmm(weights, value).view(heads, queries, -1).transpose(0, 1)


TileView = Callable[[slice], tuple[Tensor, Tensor]]
"""A tile of queries -> the index of its keys, and its additive mask."""


def _tiles(query: Tensor) -> list[slice]:
    """The last first. It has the most keys, so every other fits in the memory that it frees."""
    size = tile_size(query.device)
    return [slice(start, start + size) for start in reversed(range(0, query.shape[1], size))]


class _Forgetting(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, view: TileView, weighing: Weighing, *inputs: Tensor) -> Tensor:
        query, key, value, _ = inputs
        ctx.save_for_backward(*inputs)
        ctx.view, ctx.weighing = view, weighing
        result = query.new_empty(query.transpose(0, 1).shape)
        for at in _tiles(query):
            index, mask = view(at)
            result[at] = attend(query[:, at], key.index_select(1, index), value.index_select(1, index), mask, weighing)
        return result

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        query, key, value, sinks = inputs = ctx.saved_tensors
        to_query, to_key, to_value, to_sinks = sums = [torch.zeros_like(t, dtype=torch.float32) for t in inputs]
        for at in _tiles(query):
            index, mask = ctx.view(at)
            parts = (query[:, at], key.index_select(1, index), value.index_select(1, index), sinks)
            q, k, v, s = leaves = [part.detach().requires_grad_() for part in parts]
            with torch.enable_grad():
                result = attend(q, k, v, mask, replace(ctx.weighing, sinks=s if len(s) else None))
            q, k, v, s = torch.autograd.grad(result, leaves, outer[0][at], materialize_grads=True)
            to_query[:, at] = q
            to_key.index_add_(1, index, k.float())
            to_value.index_add_(1, index, v.float())
            to_sinks += s
        return None, None, *(total.to(query.dtype) for total in sums)


def attend_and_forget(query: Tensor, key: Tensor, value: Tensor, view: TileView, weighing: Weighing) -> Tensor:
    """Attention in tiles, which the backward pass computes again: memory grows with the tokens, not their square."""
    sinks = query.new_empty(0) if weighing.sinks is None else weighing.sinks
    return _Forgetting.apply(view, weighing, query, key, value, sinks)


def _causal_in_tiles(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """One key head and one tile of queries at a time, so that their scores stay in the CPU's cache."""
    heads, tokens, dim = query.shape
    later = query.new_full((CPU_TILE, CPU_TILE), -torch.inf).triu(1)
    result = query.new_empty(len(key), heads // len(key), tokens, dim)
    for queries, keys, values, results in zip(query.view_as(result), key, value, result, strict=True):
        for start in range(0, tokens, CPU_TILE):
            end = min(start + CPU_TILE, tokens)
            scores = queries[:, start:end].contiguous() @ keys[:end].T
            scores[..., start:] += later[: end - start, : end - start]
            results[:, start:end] = scores.softmax(-1) @ values[:end]
    return result.flatten(0, 1).transpose(0, 1)


def causal_attention(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Attention over one whole row, which needs no mask however long it is."""
    # The CPU's fused kernel gains nothing from bf16. Training still needs it: autograd would keep all the scores.
    if query.device.type == "cpu" and query.dtype == torch.bfloat16 and torch.is_inference_mode_enabled():
        return _causal_in_tiles(query, key, value)
    if query.device.type != "cpu":
        key, value = _for_each_head(len(query), key, value)
    result = scaled_dot_product_attention(
        query[None], key[None], value[None], is_causal=True, scale=1.0, enable_gqa=True
    )
    return result.squeeze(0).transpose(0, 1)
