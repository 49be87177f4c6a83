"""Attention over a pack's tree of tokens."""

from collections.abc import Callable
from functools import cached_property, partial

import torch
from torch import Tensor

from stepsmith.models.attention import (
    FEW_QUERIES,
    SharedAttention,
    Weighing,
    attend,
    attend_and_forget,
    causal_attention,
    tile_size,
)
from stepsmith.models.flash import Branches, suits_flash
from stepsmith.models.packing import Pack

KEPT_SCORES = 2048 * 2049 // 2
"""The most scores of one head that are kept for the backward pass. Beyond it they are computed again."""

# CPU matrix kernels are compiled for each shape, so key counts are rounded up to recur.
_KEY_MULTIPLE = 32


class TreeAttention:
    """Attention over a pack, by FlashAttention where that suits, and otherwise in tiles of queries.

    A tile's keys are its own tokens and their ancestors.
    """

    def __init__(self, pack: Pack, device: torch.device) -> None:
        self._pack = pack
        self._positions = torch.tensor(pack.positions, device=device)
        self._ends = torch.tensor(pack.subtree_ends, device=device)
        self._order = torch.arange(len(pack.tokens), device=device)
        self._chain = pack.positions[-1] == len(pack.tokens) - 1
        self._tile = tile_size(device)
        self._plans: dict[int, tuple[Tensor, tuple[Tensor, ...]] | None] = {}

    def __call__(self, layer: int, query: Tensor, key: Tensor, value: Tensor, weighing: Weighing) -> Tensor:
        tokens, dtype = query.shape[1], query.dtype
        if tokens > FEW_QUERIES and weighing.is_softmax and suits_flash(query) and self._branches:
            return self._branches.attend(query, key, value, weighing.window)
        reach = min(weighing.window or tokens, tokens)
        if self._chain and tokens > self._tile and reach == tokens and weighing.is_softmax:
            return causal_attention(query, key, value)
        if reach not in self._plans:
            self._plans[reach] = self._plan(reach, dtype)
        plan = self._plans[reach]
        if plan is None:
            return attend_and_forget(query, key, value, lambda at: self._view(self._order[at], reach, dtype), weighing)
        index, masks = plan
        queries, sizes = query.split(self._tile, dim=1), [mask.shape[1] for mask in masks]
        keys, values = (states.index_select(1, index).split(sizes, dim=1) for states in (key, value))
        return torch.cat(list(map(partial(attend, weighing=weighing), queries, keys, values, masks, strict=True)))

    @cached_property
    def _branches(self) -> Branches | None:
        return Branches.of(self._pack.positions, self._order.device)

    def _plan(self, reach: int, dtype: torch.dtype) -> tuple[Tensor, tuple[Tensor, ...]] | None:
        """Every tile's keys, one tile after another, and each tile's mask. None if that is too much to keep."""
        if (self._positions + 1).clamp(max=reach).sum() > KEPT_SCORES:
            return None
        indices, masks = zip(*(self._view(tile, reach, dtype) for tile in self._order.split(self._tile)), strict=True)
        return torch.cat(indices), masks

    def _view(self, queries: Tensor, reach: int, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        """A tile's keys and its additive mask."""
        in_reach = self._positions > self._positions[queries].min() - reach
        keys = self._order[(self._order <= queries[-1]) & (self._ends > queries[0]) & in_reach]
        asking = queries[:, None]
        near = self._positions[keys] > self._positions[asking] - reach
        visible = (keys <= asking) & (asking < self._ends[keys]) & near
        padding = (0, -len(keys) % _KEY_MULTIPLE)
        mask = torch.where(torch.nn.functional.pad(visible, padding), 0.0, -torch.inf).to(dtype)
        return torch.nn.functional.pad(keys, padding), mask


PackAttention = Callable[[Pack, torch.device], SharedAttention]
