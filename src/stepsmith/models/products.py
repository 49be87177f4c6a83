"""A model's matrix products on a CPU, arranged for inference alone."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor

from stepsmith.models.hardware import dtype_for
from stepsmith.models.siblings import ATTENTION_INPUTS, base_of, groups, join

# Half of fp16's least step, which is all that a weight published in bf16 loses in it.
_UNDERFLOW = 2.0**-25

Product = Callable[[Tensor], Tensor]


def _product(weight: Tensor, bias: Tensor | None, lasting: bool) -> Product:
    """torch's own would convert the weight on every call, which for a few rows takes as long as the product."""
    halves = lasting and weight.dtype == torch.float32 and torch.backends.quantized.engine in ("x86", "fbgemm")
    if halves and weight.half().float().sub_(weight).abs_().max() <= _UNDERFLOW:
        # The sums are fp32 all the same. A few rows wait only for the weights to be read, and these are half the size.
        packed = torch.ops.quantized.linear_prepack_fp16(weight, bias)
        halved = torch.ops.quantized.linear_dynamic_fp16.default
        return lambda states: halved(states, packed)
    laid_out = torch.ops.mkldnn._reorder_linear_weight(weight, 64)
    whole = torch.ops.mkldnn._linear_pointwise.default
    return lambda states: whole(states, laid_out, bias, "none", [], "")


def _with_adapters(product: Product, layers: Sequence[Any]) -> Product:
    """The layers' LoRA matrices become views of two joint ones, so that they can still be written to."""
    downs, ups = ([getattr(layer, side)["default"].weight for layer in layers] for side in ("lora_A", "lora_B"))
    down, up = torch.cat(downs), torch.block_diag(*ups)
    rank, scale = len(downs[0]), layers[0].scaling["default"]
    for place, end in enumerate(accumulate(map(len, ups))):
        own = slice(place * rank, (place + 1) * rank)
        downs[place].data, ups[place].data = down[own], up[end - len(ups[place]) : end, own]
    down, up = down.T, up.T

    def adapted(states: Tensor) -> Tensor:
        rows = states.flatten(0, -2)
        return product(rows).addmm_(rows.mm(down), up, alpha=scale).view(*states.shape[:-1], -1)

    return adapted


def _parts(product: Product, widths: list[int], contiguous: bool, states: Tensor) -> Sequence[Tensor]:
    parts = product(states).split_with_sizes(widths, -1)
    return [part.contiguous() for part in parts] if contiguous else parts


@torch.no_grad()
def lay_out_weights(model: Any, lasting: bool = False) -> None:
    """Trade the linear layers' weights for frozen ones in their kernels' layouts. An adapter's stay writable.

    A `lasting` model gets a layout that takes seconds to make, and repays that only over hundreds of passes.
    """
    native = model.dtype == torch.float32 or dtype_for("auto", model.device) == model.dtype
    if model.device.type != "cpu" or not torch.backends.mkldnn.is_available() or not native:
        return
    for group in groups(model):
        layers = list(group.values())
        bases = list(map(base_of, layers))
        bias = None if bases[0].bias is None else torch.cat([base.bias for base in bases])
        product = _product(torch.cat([base.weight for base in bases]), bias, lasting)
        if bases != layers:
            product = _with_adapters(product, layers)
        for base in bases:
            del base.weight
        if layers[1:]:
            # Attention views its inputs in ways that a slice may not allow.
            join(layers, partial(_parts, product, [b.out_features for b in bases], tuple(group) == ATTENTION_INPUTS))
        else:
            layers[0].forward = product
