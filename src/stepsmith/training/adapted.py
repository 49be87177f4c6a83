"""The products of layers with an adapter, in few passes over their inputs and gradients."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from peft.tuners.lora import Linear as LoraLinear
from torch import Tensor, nn

from stepsmith.models.siblings import groups, join


class _AdaptedProducts(torch.autograd.Function):
    """x Wᵀ + x Aᵀ Bᵀ for each of some frozen layers. Their A lie in one matrix, and every sum is made in place."""

    @staticmethod
    def forward(ctx: Any, bases: Sequence[nn.Linear], x: Tensor, a: Tensor, *bs: Tensor) -> tuple[Tensor, ...]:
        low = x @ a.T
        ctx.save_for_backward(x, a, low, *bs)
        ctx.bases, ctx.ranks = bases, [b.shape[1] for b in bs]
        parts = zip(bases, low.split(ctx.ranks, 1), bs, strict=True)
        return tuple(nn.functional.linear(x, base.weight, base.bias).addmm_(own, b.T) for base, own, b in parts)

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        x, a, low, *bs = ctx.saved_tensors
        gradients, to_x = [gradient.contiguous() for gradient in outer], None
        inner = torch.cat(list(map(torch.mm, gradients, bs, strict=True)), 1)
        if ctx.needs_input_grad[1]:
            to_x = inner @ a
            for gradient, base in zip(gradients, ctx.bases, strict=True):
                to_x.addmm_(gradient, base.weight)
        lows = zip(low.split(ctx.ranks, 1), gradients, strict=True)
        return None, to_x, inner.T @ x, *((own.T @ gradient).T.contiguous() for own, gradient in lows)


def _adapted(layers: Sequence[Any], x: Tensor) -> list[Tensor]:
    a = torch.cat([layer.lora_A["default"].weight * layer.scaling["default"] for layer in layers])
    bases, bs = [layer.base_layer for layer in layers], [layer.lora_B["default"].weight for layer in layers]
    return [part.view(*x.shape[:-1], -1) for part in _AdaptedProducts.apply(bases, x.reshape(-1, x.shape[-1]), a, *bs)]


def fuse_adapters(model: Any) -> None:
    """Give PEFT's LoRA layers the fused products. They must have no dropout, and whole weights of one dtype."""
    together = {layer: list(group.values()) for group in groups(model) for layer in group.values()}
    for layer in model.modules():
        layers = together.get(layer, [layer])
        if type(layer) is LoraLinear and type(layer.base_layer) is nn.Linear and layer is layers[0]:
            join(layers, partial(_adapted, layers))
