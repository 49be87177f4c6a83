"""Switching a model to shared attention, if that leaves its logits as they are."""

from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface

from stepsmith.models.attention import SharedAttention
from stepsmith.models.packing import TreeAttention, pack_rows

_IMPLEMENTATION = "stepsmith"
# Relative error of a typical position's logits that rounding alone explains.
_TOLERANCE = {torch.float32: 1e-3, torch.bfloat16: 0.1}
_ROWS = [([5, 6, 7], list(range(8, 20))), ([5, 6, 7], list(range(30, 36)))]


class _UnsupportedAttention(Exception):
    """The model's attention is more than a masked softmax."""


def _delegate(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    shared_attention: SharedAttention | None = None,
    scaling: float | None = None,
    sliding_window: int | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    extras = (attention_mask, options.get("softcap"), options.get("s_aux"))
    if shared_attention is None or any(extra is not None for extra in extras) or value.shape != key.shape:
        raise _UnsupportedAttention
    query = query.squeeze(0) * (scaling or query.shape[-1] ** -0.5)
    return shared_attention(module.layer_idx, query, key.squeeze(0), value.squeeze(0), sliding_window)[None], None


AttentionInterface.register(_IMPLEMENTATION, _delegate)


def _is_plain_softmax_stack(model: Any) -> bool:
    """Rules out what a short trial could not reveal."""
    config = model.config
    rope = getattr(config, "rope_parameters", None) or {}
    rope_types = {part.get("rope_type") for part in (rope, *rope.values()) if isinstance(part, dict)}
    return (
        getattr(model, "_supports_attention_backend", False)
        and not getattr(model, "_is_stateful", False)
        and set(getattr(config, "layer_types", None) or ()) <= {"full_attention", "sliding_attention"}
        # These rescale every position by the length of the longest row.
        and not rope_types & {"dynamic", "longrope"}
    )


def _declares_window(config: Any) -> bool:
    layer_types = getattr(config, "layer_types", None)
    return "sliding_attention" in layer_types if layer_types else bool(getattr(config, "sliding_window", None))


@torch.no_grad()
def enable_sharing(model: Any) -> bool:
    """Switch `model`, in eval mode, to shared attention if a trial shows that its logits stay the same."""
    if not _is_plain_softmax_stack(model):
        return False

    def batch(ids: list[int]) -> Tensor:
        return torch.tensor([ids], device=model.device)

    (pack,) = pack_rows(_ROWS, limit=100)
    prompt, response = _ROWS[-1]
    own = model.config._attn_implementation
    # Eager attention rounds as shared attention does. In bf16, a fused kernel's logits can lie far from both.
    model.set_attn_implementation("eager")
    expected = model(input_ids=batch(prompt + response[:-1]), use_cache=False).logits[0, -len(response) :].float()
    tree = TreeAttention(pack, model.device)
    calls = []

    def observed(layer: int, query: Tensor, key: Tensor, value: Tensor, window: int | None) -> Tensor:
        calls.append((layer, window))
        return tree(layer, query, key, value, window)

    model.set_attn_implementation(_IMPLEMENTATION)
    try:
        logits = model(
            input_ids=batch(pack.tokens),
            position_ids=batch(pack.positions),
            logits_to_keep=batch(pack.sources[-len(response) :])[0],
            shared_attention=observed,
            use_cache=False,
        ).logits[0]
        same = (
            [layer for layer, _ in calls] == list(range(model.config.num_hidden_layers))
            # Some architectures put their window in the mask alone, where shared attention cannot see it.
            and any(window for _, window in calls) == _declares_window(model.config)
            and logits.shape == expected.shape
            and bool(((logits - expected).norm(dim=1) / expected.norm(dim=1)).median() <= _TOLERANCE[model.dtype])
        )
    except _UnsupportedAttention:
        same = False
    if not same:
        model.set_attn_implementation(own)
    return same
