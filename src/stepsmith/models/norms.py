"""RMS norms in few passes over their input. transformers writes one as eight kernels, and its gradient as more."""

from copy import copy
from functools import partial
from inspect import signature
from typing import Any

import torch
from torch import Tensor, nn


def _normed(states: Tensor, weight: Tensor, epsilon: float) -> tuple[Tensor, Tensor]:
    """The result, and each row's scale."""
    wide = states.float()
    scales = torch.linalg.vector_norm(wide, dim=-1, keepdim=True)
    scales = scales.square_().div_(len(weight)).add_(epsilon).rsqrt_()
    return torch.mul(wide, scales, out=None if wide is states else wide).to(states.dtype).mul_(weight), scales


class _CpuNorm(torch.autograd.Function):
    """On a CPU, torch fuses only a layer norm. With a mean of zero, that one's gradient differs by a constant a row."""

    @staticmethod
    def forward(ctx: Any, states: Tensor, weight: Tensor, epsilon: float) -> Tensor:
        result, scales = _normed(states, weight, epsilon)
        ctx.save_for_backward(states, weight, scales)
        return result

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        states, weight, scales = ctx.saved_tensors
        gradient, means = outer[0].contiguous(), torch.zeros_like(scales)
        to_states, _, _ = torch.ops.aten.native_layer_norm_backward(
            gradient, states, weight.shape, means, scales.contiguous(), weight.float(), None, [True, False, False]
        )
        to_states += ((gradient @ weight)[..., None] * scales / len(weight)).to(states.dtype)
        if not ctx.needs_input_grad[1]:
            return to_states, None, None
        # That kernel would sum this in bf16.
        return to_states, (states * scales).mul_(gradient).flatten(0, -2).sum(0), None


def _fused_norm(norm: Any, epsilon: float, states: Tensor) -> Tensor:
    weight = norm.weight.to(states.dtype)
    if not states.is_cpu:
        return nn.functional.rms_norm(states, states.shape[-1:], weight, epsilon)
    return _CpuNorm.apply(states, weight, epsilon) if torch.is_grad_enabled() else _normed(states, weight, epsilon)[0]


@torch.no_grad()
def _is_plain_norm(norm: Any, epsilon: float) -> bool:
    """Norms of one name differ: Gemma's add 1 to their weights, and some have gates or groups."""
    # Under ZeRO-3 the weight is elsewhere.
    width, *further = getattr(norm.weight, "ds_shape", norm.weight.shape)
    if further or len(signature(norm.forward).parameters) > 1:
        return False
    trial, states = copy(norm), torch.linspace(-1e-2, 3e-2, 2 * width).view(1, 2, width)
    trial._parameters = {"weight": torch.linspace(-1, 2, width)}
    return torch.allclose(type(norm).forward(trial, states), _fused_norm(trial, epsilon, states), atol=1e-5)


def fuse_norms(model: Any) -> None:
    for norm in model.modules():
        epsilon = getattr(norm, "variance_epsilon", None)
        held = [name for name, _ in (*norm.named_parameters(), *norm.named_buffers())] if epsilon else []
        if epsilon and held == ["weight"] and _is_plain_norm(norm, epsilon):
            norm.forward = partial(_fused_norm, norm, epsilon)
