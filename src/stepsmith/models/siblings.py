"""Linear layers that are given the same input, so that one call can compute for all."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from torch import Tensor, nn

# Layers that their parents call. Others' weights may be read directly.
_CALLED_LAYER = re.compile(r"\w+_proj(_\w+)?|w[123]|lm_head")
ATTENTION_INPUTS, _MLP_INPUTS = ("q_proj", "k_proj", "v_proj"), ("gate_proj", "up_proj")

Products = Callable[[Tensor], Sequence[Tensor]]
"""From the input to each layer's output."""


def base_of(layer: Any) -> Any:
    return getattr(layer, "base_layer", layer)


def _groups(parent: nn.Module) -> Iterator[dict[str, Any]]:
    layers = {n: m for n, m in parent.named_children() if type(base_of(m)) is nn.Linear and _CALLED_LAYER.fullmatch(n)}
    for names in (ATTENTION_INPUTS, _MLP_INPUTS):
        found = [layers[name] for name in names if name in layers]
        makes = {(type(layer), layer.in_features, base_of(layer).bias is None) for layer in found}
        if len(found) == len(names) and len(makes) == 1:
            yield {name: layers.pop(name) for name in names}
    yield from ({name: layer} for name, layer in layers.items())


def groups(model: nn.Module) -> list[dict[str, Any]]:
    """The linear layers by name, with those together that share an input and are of one make."""
    return [group for parent in model.modules() for group in _groups(parent)]


def join(layers: Sequence[Any], products: Products) -> None:
    """The first of the layers to be called computes for all."""
    ready: dict[int, tuple[Tensor, Tensor]] = {}

    def forward(place: int, states: Tensor) -> Tensor:
        if place not in ready or ready[place][0] is not states:
            ready.update((at, (states, part)) for at, part in enumerate(products(states)))
        return ready.pop(place)[1]

    for place, layer in enumerate(layers):
        layer.forward = partial(forward, place)
