"""Prefix-tree packing: rows that begin alike share those tokens, which are then computed once.

A pack lists its tree's tokens depth first, each with its true position. A token attends to its ancestors alone,
so its logits are those that it would have in a row of its own. Where rows cannot share, a pack is a padded batch.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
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

Row = tuple[Sequence[int], Sequence[int]]
"""Prompt ids and response ids."""

KEPT_SCORES = 2048 * 2049 // 2
"""The most scores of one head that are kept for the backward pass. Beyond it they are computed again."""

# The most padding in a batch, as a share of its tokens.
_PADDING = 0.15
# CPU matrix kernels are compiled for each shape, so key counts are rounded up to recur.
_KEY_MULTIPLE = 32


@dataclass
class Pack:
    rows: list[int] = field(default_factory=list)
    """Which of the given rows are here, in the order of their labels."""
    tokens: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    subtree_ends: list[int] = field(default_factory=list)
    """Token j is an ancestor of token i when j <= i < subtree_ends[j]."""
    sources: list[int] = field(default_factory=list)
    """For each label, the token whose logits predict it."""
    labels: list[int] = field(default_factory=list)
    lines: int = 1
    """The tokens form a batch of this many lines."""


def shared_length(a: Sequence[int], b: Sequence[int]) -> int:
    return next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def _inputs(rows: Sequence[Row]) -> list[list[int]]:
    for index, (prompt, response) in enumerate(rows):
        if not prompt or not response:
            raise ValueError(f"row {index} needs at least one prompt token and one response token")
    # A row's last token is a label only.
    return [[*prompt, *response][:-1] for prompt, response in rows]


def pack_rows(rows: Sequence[Row], limit: int) -> Iterator[Pack]:
    """Packs of at most `limit` tokens. A longer row gets a pack to itself, so 0 packs nothing together."""
    inputs = _inputs(rows)
    pack = Pack()
    path: list[int] = []
    previous: list[int] = []
    for index in sorted(range(len(rows)), key=inputs.__getitem__):
        prompt, response = rows[index]
        shared = shared_length(previous, inputs[index])
        if pack.rows and len(pack.tokens) + len(inputs[index]) - shared > limit:
            yield pack
            pack, shared = Pack(), 0
        previous, start = inputs[index], len(pack.tokens)
        pack.tokens += previous[shared:]
        pack.positions += range(shared, len(previous))
        pack.subtree_ends += [0] * (len(previous) - shared)
        path = [*path[:shared], *range(start, len(pack.tokens))]
        for token in path:
            pack.subtree_ends[token] = len(pack.tokens)
        pack.rows.append(index)
        pack.sources += path[len(prompt) - 1 :]
        pack.labels += response
    if pack.rows:
        yield pack


def pad_rows(rows: Sequence[Row], limit: int) -> Iterator[Pack]:
    """As `pack_rows`, with a line for each row. Padding follows a row's end, where it cannot affect the row."""
    inputs = _inputs(rows)
    pack, width, padding = Pack(), 0, 0
    for index in sorted(range(len(rows)), key=lambda index: -len(inputs[index])):
        ids, (prompt, response) = inputs[index], rows[index]
        padding += width - len(ids)
        size = len(pack.tokens) + width
        if pack.rows and (size > limit or padding > _PADDING * size):
            yield pack
            pack = Pack()
        if not pack.rows:
            width, padding = len(ids), 0
        start = len(pack.tokens)
        pack.tokens += ids + ids[-1:] * (width - len(ids))
        pack.positions += range(width)
        pack.subtree_ends += [start + width] * width
        pack.rows.append(index)
        pack.lines = len(pack.rows)
        pack.sources += range(start + len(prompt) - 1, start + len(ids))
        pack.labels += response
    if pack.rows:
        yield pack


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
