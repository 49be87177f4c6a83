"""What `train.compile` switches on: fused norms and, on a GPU, FlexAttention. This needs only torch."""

from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention.flex_attention import BlockMask, flex_attention

from stepsmith.models.attention import Weighing
from stepsmith.models.packing import Pack
from stepsmith.models.tree import TreeAttention

_BLOCK = 128


def block_mask(pack: Pack, window: int | None, device: torch.device) -> BlockMask:
    """The tree's mask. Its blocks are found from each one's extremes, so no square of tokens is ever built."""
    tokens, reach = len(pack.tokens), window or len(pack.tokens)
    # The kernel reads whole blocks. A padding token is nobody's ancestor, and lies where the last real one does.
    padding = -tokens % _BLOCK
    ends = torch.tensor(pack.subtree_ends + [0] * padding, device=device)
    positions = torch.tensor(pack.positions + pack.positions[-1:] * padding, device=device)
    # As a tensor, the reach does not have the kernel compiled again for each pack.
    limit = torch.tensor(reach, device=device)

    def visible(batch: Tensor, head: Tensor, query: Tensor, key: Tensor) -> Tensor:
        return (key <= query) & (query < ends[key]) & (positions[query] - positions[key] < limit)

    starts = torch.arange(0, tokens, _BLOCK, device=device)
    lowest, highest = positions.view(-1, _BLOCK).aminmax(dim=1)
    asking = starts[:, None]
    needed = (starts <= asking) & (asking < ends.view(-1, _BLOCK).amax(1)) & (lowest[:, None] - highest < reach)
    indices = needed.int().argsort(dim=1, descending=True, stable=True)
    return BlockMask.from_kv_blocks(
        needed.sum(1).int()[None, None],
        indices.int()[None, None],
        BLOCK_SIZE=_BLOCK,
        mask_mod=visible,
        seq_lengths=(tokens, tokens),
    )


@cache
def _kernel() -> Any:
    return torch.compile(flex_attention, dynamic=True)


class FlexTreeAttention:
    """Attention over a pack in one kernel, which skips the blocks that the tree's mask excludes."""

    def __init__(self, pack: Pack, device: torch.device) -> None:
        self._mask = cache(lambda window: block_mask(pack, window, device))
        self._tiles = TreeAttention(pack, device)

    def __call__(self, layer: int, query: Tensor, key: Tensor, value: Tensor, weighing: Weighing) -> Tensor:
        if not weighing.is_softmax:
            return self._tiles(layer, query, key, value, weighing)
        mask = self._mask(weighing.window)
        result = _kernel()(query[None], key[None], value[None], block_mask=mask, scale=1.0, enable_gqa=True)
        return result.squeeze(0).transpose(0, 1)


def compile_norms(model: Any) -> None:
    """transformers' own RMS norm compiles to one pass over its input. All norms share that kernel."""
    for module in model.modules():
        if type(module).__name__.endswith("RMSNorm"):
            vars(module).pop("forward", None)
            module.forward = torch.compile(module.forward, dynamic=True)
