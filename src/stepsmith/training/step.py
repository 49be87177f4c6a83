"""The loss of one pack, and the adapter's products. This needs only torch, transformers and peft."""

from functools import partial
from typing import Any

import torch
from peft.tuners.lora import Linear as LoraLinear
from torch import Tensor, nn

from stepsmith.models.packing import Pack, PackAttention, TreeAttention, label_logits


class _CrossEntropy(torch.autograd.Function):
    """Summed cross-entropy in chunks, so that fp32 logits never exist for all labels at once."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, labels: Tensor) -> Tensor:
        chunk = 8 if logits.device.type == "cpu" else 1024
        gradient = torch.empty_like(logits)
        losses = []
        for part, wanted, out in zip(*(t.split(chunk) for t in (logits, labels[:, None], gradient)), strict=True):
            logprobs = part.log_softmax(-1, dtype=torch.float32)
            losses.append(logprobs.gather(1, wanted))
            out.copy_(logprobs.exp_().scatter_(1, wanted, losses[-1].expm1()))
        ctx.gradient = gradient
        return -torch.cat(losses).sum()

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor, None]:
        gradient, ctx.gradient = ctx.gradient, None
        return gradient.mul_(outer[0]), None


def summed_loss(
    model: Any, pack: Pack, device: torch.device, shared: bool, attention: PackAttention = TreeAttention
) -> Tensor:
    """Cross-entropy, summed over the pack's labels."""
    logits = label_logits(model, pack, device, shared, attention)
    return _CrossEntropy.apply(logits, torch.tensor(pack.labels, device=device))


class _AdaptedProduct(torch.autograd.Function):
    """x Wᵀ + scale · x Aᵀ Bᵀ for a frozen W, with each low-rank product added in place."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, a: Tensor, b: Tensor, scale: float) -> Tensor:
        low = (x @ a.T).mul_(scale)
        ctx.save_for_backward(x, weight, a, b, low)
        ctx.scale = scale
        return nn.functional.linear(x, weight, bias).addmm_(low, b.T)

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, a, b, low = ctx.saved_tensors
        gradient = outer[0].contiguous()
        inner = (gradient @ b).mul_(ctx.scale)
        to_x = (gradient @ weight).addmm_(inner, a) if ctx.needs_input_grad[0] else None
        return to_x, None, None, inner.T @ x, (low.T @ gradient).T.contiguous(), None


def _adapted(layer: Any, x: Tensor) -> Tensor:
    base, a, b = layer.base_layer, layer.lora_A["default"], layer.lora_B["default"]
    rows = x.reshape(-1, x.shape[-1])
    product = _AdaptedProduct.apply(rows, base.weight, base.bias, a.weight, b.weight, layer.scaling["default"])
    return product.view(*x.shape[:-1], -1)


def fuse_adapters(model: Any) -> None:
    """Give PEFT's LoRA layers the fused product. They must have no dropout, and whole weights of one dtype."""
    for layer in model.modules():
        if type(layer) is LoraLinear and type(layer.base_layer) is nn.Linear:
            layer.forward = partial(_adapted, layer)  # type: ignore[method-assign]
