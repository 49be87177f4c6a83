"""The sampler's keys and values, in pages that texts with the same beginning share."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from stepsmith.models.attention import Weighing, attend, tile_size
from stepsmith.models.states import States

PAGE = 64
# Samples are weighed together while that pads them by no more than this many pages each.
_PADDING_PAGES = 8


def pages_for(tokens: int) -> int:
    return -(-tokens // PAGE)


class PagePool:
    """Pages, each counting its users. Memory is touched only once a page is used."""

    def __init__(self, model: Any, size_bytes: int) -> None:
        shapes = {}

        def measure(layer: int, query: Tensor, key: Tensor, value: Tensor, weighing: Weighing) -> Tensor:
            shapes[layer] = key.shape
            return query.transpose(0, 1).contiguous()

        one = torch.zeros(1, 1, dtype=torch.long, device=model.device)
        model(input_ids=one, use_cache=False, shared_attention=measure)
        page_bytes = sum(2 * shape.numel() * PAGE * model.dtype.itemsize for shape in shapes.values())
        self.size = size_bytes // page_bytes
        self.device = model.device
        like = {"dtype": model.dtype, "device": model.device}
        self.keys = {at: torch.empty(self.size, heads, dim, PAGE, **like) for at, (heads, _, dim) in shapes.items()}
        self.values = {at: torch.empty(self.size, heads, PAGE, dim, **like) for at, (heads, _, dim) in shapes.items()}
        self.free = list(reversed(range(self.size)))
        self._users = [0] * self.size
        self._untouched = self._zeroed = 0
        self._copies: dict[int, int] = {}

    def grow(self, pages: int) -> None:
        """One layer at a time, so that the pool never exists twice."""
        for layers in (self.keys, self.values):
            for layer, old in layers.items():
                layers[layer] = old.new_empty(self.size + pages, *old.shape[1:])
                layers[layer][: self._zeroed] = old[: self._zeroed]
        self.free[:0] = reversed(range(self.size, self.size + pages))
        self._users += [0] * pages
        self.size += pages

    def fork(self, source: Sequence[int], shared: int, length: int) -> list[int]:
        """Pages for `length` tokens, of which the first `shared` are those that `source` holds."""
        whole = shared // PAGE
        own = [self.free.pop() for _ in range(pages_for(length) - whole)]
        self._untouched = max(self._untouched, max(own) + 1)
        if shared % PAGE:
            self._copies[own[0]] = self._copies.get(source[whole], source[whole])
        pages = [*source[:whole], *own]
        for page in pages:
            self._users[page] += 1
        return pages

    def settle(self) -> None:
        """Before a pass, fill all the pages that were forked since the last."""
        layers = (*self.keys.values(), *self.values.values())
        if self._untouched > self._zeroed:
            # Masked places are still read, so they must hold finite numbers. Only a CPU saves untouched memory.
            end = self._untouched if self.device.type == "cpu" else self.size
            for states in layers:
                states[self._zeroed : end].zero_()
            self._zeroed = end
        if self._copies:
            targets, sources = torch.tensor([list(self._copies), list(self._copies.values())], device=self.device)
            for states in layers:
                states.index_copy_(0, targets, states.index_select(0, sources))
            self._copies = {}

    def write(self, layer: int, pages: Tensor, places: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        """Store new tokens, and return all of the layer's keys and values."""
        keys, values = self.keys[layer], self.values[layer]
        keys[pages, :, :, places] = key.transpose(0, 1)
        values[pages, :, places] = value.transpose(0, 1)
        return keys, values

    def release(self, pages: Sequence[int]) -> None:
        for page in pages:
            self._users[page] -= 1
            if not self._users[page]:
                self.free.append(page)


@dataclass(frozen=True, slots=True)
class Span:
    """New tokens of one text, the first of them at position `start`."""

    pages: Sequence[int]
    start: int
    tokens: Sequence[int]


@dataclass(frozen=True, slots=True)
class _Lookups:
    """For each pair of a query head and a page that it reads: the rows of the pool to weigh and add."""

    queries: Tensor
    places: Tensor
    key_rows: Tensor
    key_offsets: Tensor
    value_rows: Tensor
    value_offsets: Tensor
    mask: Tensor


def _runs(samples: Sequence[Span]) -> list[slice]:
    """Runs of samples of like length, so that one long sample does not slow all the short ones."""
    starts, longest, total = [0], 0, 0
    for row, span in enumerate(samples):
        pages = pages_for(span.start + 1)
        longest, total = max(longest, pages), total + pages
        if (longest - _PADDING_PAGES) * (row + 1 - starts[-1]) > 1.5 * total:
            starts.append(row)
            longest = total = pages
    return [slice(*ends) for ends in pairwise([*starts, len(samples)])] if samples else []


class PagedAttention:
    """Attention for one forward pass: a token for each of `samples`, then the spans of `prompts`."""

    def __init__(self, pool: PagePool, samples: Sequence[Span], prompts: Sequence[Span]) -> None:
        self._pool, self._samples, self._runs = pool, samples, _runs(samples)
        placed = [
            (token, at, span.pages[at // PAGE], at % PAGE)
            for span in (*samples, *prompts)
            for at, token in enumerate(span.tokens, span.start)
        ]
        self._device = pool.device
        self.tokens, self.positions, self._page, self._place = self._tensor(placed).T.contiguous()
        tile = tile_size(self._device)
        self._tiles = [
            Span(span.pages, span.start + at, span.tokens[at : at + tile])
            for span in prompts
            for at in range(0, len(span.tokens), tile)
        ]
        self._lookups: dict[tuple[int, int | None, int, int, int], _Lookups] = {}
        self._tile_views: dict[int | None, list[tuple[Tensor, Tensor]]] = {}

    def __call__(self, layer: int, query: Tensor, key: Tensor, value: Tensor, weighing: Weighing) -> Tensor:
        (keys, values), window = self._pool.write(layer, self._page, self._place, key, value), weighing.window
        sampled, *prompted = query.split([len(self._samples), *(len(s.tokens) for s in self._tiles)], dim=1)
        results = [self._attend_samples(run, sampled[:, run], keys, values, weighing) for run in self._runs]
        if window not in self._tile_views:
            self._tile_views[window] = [self._view(span, window, query) for span in self._tiles]
        for queries, (pages, mask) in zip(prompted, self._tile_views[window], strict=True):
            seen_keys = keys.index_select(0, pages).permute(1, 2, 0, 3).flatten(2).mT
            seen_values = values.index_select(0, pages).transpose(0, 1).flatten(1, 2)
            results.append(attend(queries, seen_keys, seen_values, mask, weighing))
        return torch.cat(results)

    def _tensor(self, values: Sequence[Any]) -> Tensor:
        return torch.tensor(values, device=self._device)

    def _mask(self, positions: Tensor, pages: int, window: int | None, like: Tensor) -> Tensor:
        distance = positions[:, None] - torch.arange(pages * PAGE, device=self._device)
        visible = (distance >= 0) & (distance < (window or pages * PAGE))
        return torch.where(visible, 0.0, -torch.inf).to(like)

    def _view(self, span: Span, window: int | None, like: Tensor) -> tuple[Tensor, Tensor]:
        end = span.start + len(span.tokens)
        first = max(0, span.start + 1 - (window or end)) // PAGE
        positions = torch.arange(span.start, end, device=self._device) - first * PAGE
        pages = span.pages[first : pages_for(end)]
        return self._tensor(pages), self._mask(positions, len(pages), window, like)

    def _attend_samples(self, run: slice, query: Tensor, keys: Tensor, values: Tensor, weighing: Weighing) -> Tensor:
        """Both products are weighted sums of the pool's rows, which `embedding_bag` forms in place.

        So no page is copied, and no sample is padded to the length of another.
        """
        heads, samples, dim = query.shape
        shape = (weighing.window, heads, keys.shape[1], dim)
        if (run.start, *shape) not in self._lookups:
            self._lookups[run.start, *shape] = self._look_up(run, *shape, like=query)
        at = self._lookups[run.start, *shape]
        weights = query.transpose(0, 1).reshape(-1, dim).index_select(0, at.queries).view(-1)
        scores = embedding_bag(at.key_rows, keys.view(-1, PAGE), at.key_offsets, mode="sum", per_sample_weights=weights)
        shares = weighing.weights(scores.view(samples, heads, 1, -1), at.mask)
        weights = shares.view(-1, PAGE).index_select(0, at.places).view(-1)
        return embedding_bag(
            at.value_rows, values.view(-1, dim), at.value_offsets, mode="sum", per_sample_weights=weights
        ).view(samples, heads, dim)

    def _look_up(self, run: slice, window: int | None, heads: int, kv_heads: int, dim: int, like: Tensor) -> _Lookups:
        count = max(span.start for span in self._samples[run]) // PAGE + 1
        table = self._tensor([[*span.pages[:count], *[0] * (count - len(span.pages))] for span in self._samples[run]])
        mask = self._mask(self.positions[run], count, window, like)[:, None, None]
        read = (mask.view(len(table), 1, count, PAGE).amax(-1) == 0).expand(-1, heads, -1).flatten()
        kv_head = torch.arange(heads, device=self._device) // (heads // kv_heads)
        places = read.nonzero()[:, 0]
        blocks = (table[:, None] * kv_heads + kv_head[:, None]).flatten()[places, None].int()
        before = (read.cumsum(0) - read.int()).int()

        def rows(width: int) -> Tensor:
            return (blocks * width + torch.arange(width, dtype=torch.int32, device=self._device)).flatten()

        return _Lookups(places // count, places, rows(dim), before * dim, rows(PAGE), before[::count] * PAGE, mask)


def last_logits(
    model: Any, pool: PagePool, samples: Sequence[Span], prompts: Sequence[Span], states: States | None = None
) -> Tensor:
    """One forward pass, for the logits that follow each span. With `states`, each span is a row of the batch."""
    pool.settle()
    attention = PagedAttention(pool, samples, prompts)
    lengths = torch.tensor([len(span.tokens) for span in (*samples, *prompts)], device=model.device)
    options: dict[str, Any]
    if states is None:
        lines, options = 1, {"logits_to_keep": lengths.cumsum(0) - 1, "use_cache": False}
    else:
        lines, options = len(lengths), {"logits_to_keep": 1, "use_cache": True, "cache": states}
    ids, positions = attention.tokens.view(lines, -1), attention.positions.view(lines, -1)
    return model(input_ids=ids, position_ids=positions, shared_attention=attention, **options).logits.flatten(0, 1)
