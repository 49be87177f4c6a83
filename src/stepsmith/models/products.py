"""A model's matrix products on a CPU, arranged for inference alone."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor, nn

from stepsmith.models.hardware import dtype_for, fuse_norms

# Layers that their parents call. Others' weights may be read directly.
_CALLED_LAYER = re.compile(r"\w+_proj(_\w+)?|w[123]|lm_head")
_ATTENTION_INPUTS, _MLP_INPUTS = ("q_proj", "k_proj", "v_proj"), ("gate_proj", "up_proj")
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


def _base(layer: Any) -> Any:
    return getattr(layer, "base_layer", layer)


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


class _Siblings:
    """Layers that are given the same input. The first to be called computes for all."""

    def __init__(self, product: Product, widths: list[int], contiguous: bool) -> None:
        self._product, self._widths, self._contiguous = product, widths, contiguous
        self._ready: dict[int, tuple[Tensor, Tensor]] = {}

    def forward(self, place: int, states: Tensor) -> Tensor:
        if place not in self._ready or self._ready[place][0] is not states:
            parts = self._product(states).split_with_sizes(self._widths, -1)
            self._ready = {at: (states, part) for at, part in enumerate(parts)}
        _, part = self._ready.pop(place)
        return part.contiguous() if self._contiguous else part


def _groups(parent: nn.Module) -> Iterator[dict[str, Any]]:
    """The parent's linear layers by name, with those together that share an input and are of one make."""
    layers = {n: m for n, m in parent.named_children() if type(_base(m)) is nn.Linear and _CALLED_LAYER.fullmatch(n)}
    for names in (_ATTENTION_INPUTS, _MLP_INPUTS):
        found = [layers[name] for name in names if name in layers]
        makes = {(type(layer), layer.in_features, _base(layer).bias is None) for layer in found}
        if len(found) == len(names) and len(makes) == 1:
            yield {name: layers.pop(name) for name in names}
    yield from ({name: layer} for name, layer in layers.items())


@torch.no_grad()
def lay_out_weights(model: Any, lasting: bool = False) -> None:
    """Trade the linear layers' weights for frozen ones in their kernels' layouts. An adapter's stay writable.

    A `lasting` model gets a layout that takes seconds to make, and repays that only over hundreds of passes.
    """
    native = model.dtype == torch.float32 or dtype_for("auto", model.device) == model.dtype
    if model.device.type != "cpu" or not torch.backends.mkldnn.is_available() or not native:
        return
    fuse_norms(model)
    for group in [group for parent in model.modules() for group in _groups(parent)]:
        layers = list(group.values())
        bases = list(map(_base, layers))
        bias = None if bases[0].bias is None else torch.cat([base.bias for base in bases])
        product = _product(torch.cat([base.weight for base in bases]), bias, lasting)
        if bases != layers:
            product = _with_adapters(product, layers)
        # Attention views its inputs in ways that a slice may not allow.
        siblings = _Siblings(product, [base.out_features for base in bases], tuple(group) == _ATTENTION_INPUTS)
        for place, (layer, base) in enumerate(zip(layers, bases, strict=True)):
            del base.weight
            layer.forward = partial(siblings.forward, place) if layers[1:] else product
