"""The loss of one pack. This needs only torch and transformers."""

from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

import torch
from torch import Tensor

from stepsmith.models.head import Head
from stepsmith.models.packing import Pack
from stepsmith.models.reading import Reader
from stepsmith.models.sharing import label_logits

_AS_THEY_ARE = Head(None)


class Objective(Protocol):
    """A loss other than cross-entropy. Its gradient is still cross-entropy's, with a weight for each token."""

    temperature: float
    tokens: int
    """What the sum of a step's losses is divided by."""

    def losses(self, pack: Pack, at: slice, logprobs: Tensor) -> Tensor:
        """The loss of each of the pack's labels `at`, from its log-probability."""


_Losses = Callable[[slice, Tensor], Tensor]


def _loss_for_gradient(
    outputs: Tensor, labels: Tensor, at: slice, head: Head, losses: _Losses | None, wanted: bool
) -> Tensor:
    """The summed loss of the head's `outputs`, which are overwritten with their gradient if that is `wanted`."""
    logprobs = _cross_entropy(outputs, labels[at], head, wanted)
    if not losses:
        return -logprobs.sum()
    with torch.enable_grad():
        loss = losses(at, logprobs.requires_grad_()).sum()
    (slopes,) = torch.autograd.grad(loss, logprobs)
    outputs.mul_(-slopes[:, None].to(outputs.dtype))
    return loss.detach()


def _cross_entropy(outputs: Tensor, labels: Tensor, head: Head, wanted: bool) -> Tensor:
    """The labels' log-probabilities. If it is `wanted`, `outputs` become the gradient of their negatives."""
    rows = 8 if outputs.device.type == "cpu" else 1024
    found = []
    for part, label in zip(outputs.split(rows), labels[:, None].split(rows), strict=True):
        logits = head.finish(part)
        logprobs = logits.log_softmax(-1, dtype=torch.float32)
        found.append(logprobs.gather(1, label))
        if wanted:
            gradient = logprobs.exp_().scatter_(1, label, found[-1].expm1())
            if head.cap:
                gradient *= logits.div_(head.cap).square_().neg_().add_(1)
            part.copy_(gradient if head.scale == 1 else gradient.mul_(head.scale))
    return torch.cat(found)[:, 0]


class _KnownGradients(torch.autograd.Function):
    """A loss whose gradients were worked out with it."""

    @staticmethod
    def forward(ctx: Any, loss: Tensor, gradients: list[Tensor], *inputs: Tensor) -> Tensor:
        ctx.gradients, ctx.dtypes = gradients, [tensor.dtype for tensor in inputs]
        return loss.clone()

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        gradients, ctx.gradients = ctx.gradients, None
        return None, None, *(g.mul_(outer[0]).to(dtype) for g, dtype in zip(gradients, ctx.dtypes, strict=True))


def _factors(layer: Any, states: Tensor) -> list[tuple[Tensor, Tensor]]:
    """Inputs and weights whose products add up to the layer's output, less its bias."""
    if not hasattr(layer, "base_layer"):
        return [(states, layer.weight)]
    a, b = (matrix["default"].weight.to(states.dtype) for matrix in (layer.lora_A, layer.lora_B))
    low = layer.lora_dropout["default"](states) @ a.T * layer.scaling["default"]
    return [(states, layer.base_layer.weight), (low, b)]


def _loss_in_chunks(head: Head, labels: Tensor, losses: _Losses | None, states: Tensor) -> Tensor:
    """Each chunk's logits become their gradient, which is at once taken back through the layer and dropped."""
    factors, bias = _factors(head.layer, states), head.layer.bias
    inputs = [tensor for pair in factors for tensor in pair] + ([] if bias is None else [bias])
    trained = [tensor for tensor in inputs if tensor.requires_grad and torch.is_grad_enabled()]
    with torch.no_grad():
        # Sums over chunks are kept in fp32.
        sums = {tensor: torch.zeros_like(tensor, dtype=torch.float32) for tensor in trained}
        loss = states.new_zeros((), dtype=torch.float32)
        room = states.new_empty(min(head.chunk, len(labels)), head.layer.out_features)
        for start in range(0, len(labels), head.chunk):
            at = slice(start, start + head.chunk)
            outputs = torch.mm(states[at], factors[0][1].T, out=room[: len(labels[at])])
            for x, weight in factors[1:]:
                outputs.addmm_(x[at], weight.T)
            if bias is not None:
                outputs += bias
            loss += _loss_for_gradient(outputs, labels, at, head, losses, bool(trained))
            for x, weight in factors:
                if x in sums:
                    sums[x][at] = outputs @ weight
                if weight in sums and outputs.dtype == torch.float32:
                    sums[weight].addmm_(outputs.T, x[at])
                elif weight in sums:
                    sums[weight] += outputs.T @ x[at]
            if bias in sums:
                sums[bias] += outputs.sum(0, dtype=torch.float32)
    return _KnownGradients.apply(loss, list(sums.values()), *sums)


def summed_loss(
    model: Any, pack: Pack, device: torch.device, reader: Reader, objective: Objective | None = None
) -> Tensor:
    """Cross-entropy, or `objective`'s loss, summed over the pack's labels."""
    labels = torch.tensor(pack.labels, device=device)
    losses = partial(objective.losses, pack) if objective else None
    head = (reader.head or _AS_THEY_ARE).tempered(objective.temperature if objective else 1)
    if reader.head:
        return reader.at_head(model, pack, device, partial(_loss_in_chunks, head, labels, losses))
    logits = label_logits(model, pack, device, reader.attention)
    gradient = logits.detach().clone()
    loss = _loss_for_gradient(gradient, labels, slice(0, len(labels)), head, losses, True)
    return _KnownGradients.apply(loss, [gradient], logits)
