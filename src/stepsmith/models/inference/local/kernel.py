"""A Triton kernel that attends to the sampler's pages where they lie.

What it must know of a pass is in tensors, so one launch serves any mixture of samples and prompts, and can be replayed.
"""

from collections.abc import Sequence

import torch
import triton
import triton.language as tl
from torch import Tensor

from stepsmith.models.architecture import UNLIMITED
from stepsmith.models.attention import Weighing

# Pairs of a token and a head that read the same keys together, and the bytes of keys that they read at a time.
_ROWS, _KEY_BYTES = 16, 2**14
# The shortest side of a product.
_LEAST = 16


@triton.jit
def _attend(
    query: tl.tensor,
    keys: tl.tensor,
    values: tl.tensor,
    sinks: tl.tensor,
    result: tl.tensor,
    positions: tl.tensor,
    remaining: tl.tensor,
    tables: tl.tensor,
    pages: tl.tensor,
    WINDOW: tl.constexpr,
    CAP: tl.constexpr,
    GROUP: tl.constexpr,
    DIM: tl.constexpr,
    PAGE: tl.constexpr,
    WIDTH: tl.constexpr,
    ROWS: tl.constexpr,
    KEYS: tl.constexpr,
) -> None:
    """One key head, for a token and the next few of its span."""
    token, key_head, key_heads = tl.program_id(0), tl.program_id(1), tl.num_programs(1)
    # Runs are counted from the span's end, so only its first one may be short.
    left = tl.load(remaining + token)
    count = (left - 1) % (ROWS // GROUP) + 1
    opens_span = tl.load(remaining + token - 1, token > 0, 1) == 1
    if opens_span | (count == ROWS // GROUP):
        rows, dims, start = tl.arange(0, ROWS), tl.arange(0, WIDTH), tl.load(positions + token)
        ahead, heads = tl.minimum(rows // GROUP, count - 1), key_head * GROUP + rows % GROUP
        at = ((token + ahead) * key_heads * GROUP + heads)[:, None] * DIM + dims
        asking = tl.load(query + at, dims[None] < DIM, 0.0)
        table = pages + tl.load(tables + token)
        # A running softmax: the highest score so far, and the weights and values summed relative to it.
        top = tl.full([ROWS], -1e30, tl.float32) if sinks is None else tl.load(sinks + heads).to(tl.float32)
        total = tl.full([ROWS], 0.0 if sinks is None else 1.0, tl.float32)
        summed = tl.zeros([ROWS, WIDTH], tl.float32)
        for first in range(tl.maximum(0, start + 1 - WINDOW) // KEYS * KEYS, start + count, KEYS):
            page = (tl.load(table + first // PAGE).to(tl.int64) * key_heads + key_head) * PAGE * DIM
            places = tl.multiple_of(first % PAGE, KEYS) + tl.arange(0, KEYS)
            key = tl.load(keys + page + dims[:, None] * PAGE + places, dims[:, None] < DIM, 0.0)
            value = tl.load(values + page + places[:, None] * DIM + dims, dims[None] < DIM, 0.0)
            scores = tl.dot(asking, key, input_precision="ieee")
            if CAP is not None:
                scores = CAP * (2 * tl.sigmoid(2 * scores / CAP) - 1)  # tanh
            distance = (start + ahead)[:, None] - (first + tl.arange(0, KEYS))
            scores = tl.where((distance >= 0) & (distance < WINDOW), scores, -float("inf"))
            higher = tl.maximum(top, tl.max(scores, 1))
            weights, fading = tl.exp(scores - higher[:, None]), tl.exp(top - higher)
            total = total * fading + tl.sum(weights, 1)
            summed = summed * fading[:, None] + tl.dot(weights.to(value.dtype), value, input_precision="ieee")
            top = higher
        tl.store(result + at, summed / total[:, None], (rows // GROUP < count)[:, None] & (dims < DIM))


def attend_in_place(
    query: Tensor,
    keys: Tensor,
    values: Tensor,
    weighing: Weighing,
    layout: Sequence[Tensor],
    pages: Tensor,
) -> Tensor:
    """`layout` has each token's position, its span's tokens from it on, and where that span's `pages` begin."""
    query = query.transpose(0, 1).contiguous()
    (tokens, heads, dim), (_, key_heads, page, _) = query.shape, values.shape
    group, width = heads // key_heads, max(_LEAST, triton.next_power_of_2(dim))
    result = torch.empty_like(query)
    _attend[tokens, key_heads](
        *(query, keys, values, weighing.sinks, result, *layout, pages),
        WINDOW=weighing.window or UNLIMITED - 1,
        CAP=weighing.cap,
        GROUP=group,
        DIM=dim,
        PAGE=page,
        WIDTH=width,
        ROWS=max(_ROWS, triton.next_power_of_2(group)),
        KEYS=min(page, max(_LEAST, _KEY_BYTES // (width * query.itemsize))),
        num_stages=2,
        enable_fp_fusion=True,
    )
    return result
