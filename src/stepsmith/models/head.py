"""A model's output head, found by trial, so that logits can be made a chunk at a time."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

CHUNK_LOGITS = 2**26
"""The most logits that exist at once."""

_TINY, _HUGE = 2.0**-20, 2.0**40


@dataclass(frozen=True)
class Head:
    """Logits are `layer`'s output times `scale`, softly held within `cap`."""

    layer: Any
    scale: float = 1.0
    cap: float | None = None

    @property
    def chunk(self) -> int:
        """Labels in a chunk."""
        return max(1, CHUNK_LOGITS // self.layer.out_features)

    def tempered(self, temperature: float) -> Head:
        """With its logits divided by `temperature`."""
        return Head(self.layer, self.scale / temperature, self.cap and self.cap / temperature)

    def finish(self, outputs: Tensor) -> Tensor:
        if self.cap:
            return (outputs.float() * (self.scale / self.cap)).tanh_().mul_(self.cap)
        return outputs if self.scale == 1 else outputs.float() * self.scale

    def replace(self, forward: Callable[[], object], work: Callable[[Tensor], Tensor]) -> Tensor:
        """Run the model's `forward`, and return `work` of the layer's input [tokens, hidden] in place of its logits.

        The work is done inside the layer's own call, which is when ZeRO-3 has gathered its weights.
        """
        results = []

        def keep(layer: nn.Module, inputs: tuple[Tensor, ...], result: Tensor) -> Tensor:
            results.append(result)
            return inputs[0].new_zeros(*inputs[0].shape[:-1], 1)

        own = self.layer.forward
        self.layer.forward = lambda states: work(states.flatten(0, -2))
        try:
            with self.layer.register_forward_hook(keep):
                forward()
        finally:
            self.layer.forward = own
        return results[0]


def _is_linear(module: Any) -> bool:
    return type(getattr(module, "base_layer", module)) is nn.Linear


def output_layer(model: Any) -> Any:
    """The linear layer that probably makes the logits, with its adapter if it has one."""
    layer = model.get_output_embeddings()
    if layer is None:
        layer = max(filter(_is_linear, model.modules()), key=lambda linear: linear.out_features, default=None)
    return layer if _is_linear(layer) else None


@torch.no_grad()
def find_head(model: Any) -> Head | None:
    """Architectures name their scale and cap in many ways, so both are read from what the model does to known numbers.

    None if it does anything else to them.
    """
    layer = output_layer(model)
    if layer is None:
        return None
    ids = torch.tensor([[5, 6, 7], [8, 9, 10]], device=model.device)
    probe = torch.linspace(-100, 100, ids.numel() * layer.out_features, device=model.device).view(*ids.shape, -1)
    probe[0, 0, :2] = torch.tensor([_TINY, _HUGE])
    seen = []

    def substitute(layer: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
        seen.append(len(inputs) == 1 and output.shape == probe.shape)
        return probe.clone() if seen == [True] else output

    def forward() -> Tensor:
        return model(input_ids=ids, use_cache=False).logits

    try:
        with layer.register_forward_hook(substitute):
            logits = forward().float()
        if seen != [True] or logits.shape != probe.shape:
            return None
        small, large = logits[0, 0, :2].tolist()
        scale = small / _TINY
        head = Head(layer, scale, None if math.isclose(large, scale * _HUGE, rel_tol=1e-3) else large)
        head.replace(forward, lambda states: states)
    except RuntimeError, IndexError:  # What follows the layer needs its very shape or type.
        return None
    return head if torch.allclose(head.finish(probe), logits, rtol=1e-5, atol=1e-5) else None
