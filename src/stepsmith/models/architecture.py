"""What a model's configuration says about its text layers. A composite one keeps that in a part of its own."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

UNLIMITED = 2**31
_ATTENDING = {"full_attention", "sliding_attention"}
_RECURRENT = {"conv", "linear_attention", "hybrid"}
_POINTWISE = {"mlp", "moe"}
_ORIGINAL_LENGTH = "original_max_position_embeddings"


def _stated(config: Any, *names: str) -> int:
    """The first of these sizes that is given, at its largest over the layers, or 0."""
    text = config.get_text_config()
    layers = text.per_layer_config if text.is_heterogeneous else [text]
    for name in names:
        values = [getattr(layer, name, None) or 0 for layer in layers]
        if size := max(max(value) if isinstance(value, list | tuple) else value for value in values):
            return size
    return 0


def context_length(config: Any) -> int:
    """The most tokens that a model reads. Recurrent architectures state no limit."""
    return _stated(config, "max_position_embeddings") or UNLIMITED


def _layer_types(config: Any) -> list[str]:
    text = config.get_text_config()
    if types := getattr(text, "layer_types", None):
        return list(types)
    kind = "sliding_attention" if _stated(config, "sliding_window") else "full_attention"
    return [kind] * _stated(config, "num_hidden_layers")


def has_known_layers(config: Any) -> bool:
    return set(_layer_types(config)) <= _ATTENDING | _RECURRENT | _POINTWISE


def is_recurrent(config: Any) -> bool:
    """Whether some layers carry a state from token to token, so that rows cannot lie end to end."""
    return bool(_RECURRENT.intersection(_layer_types(config)))


def attention_windows(config: Any) -> list[bool]:
    """For each layer that attends, whether it does so through a sliding window."""
    return [kind == "sliding_attention" for kind in _layer_types(config) if kind in {*_ATTENDING, "hybrid"}]


def _longropes(config: Any) -> list[dict[str, Any]]:
    rope = getattr(config.get_text_config(), "rope_parameters", None) or {}
    return [part for part in (rope, *rope.values()) if isinstance(part, dict) and part.get("rope_type") == "longrope"]


def short_length(config: Any) -> int:
    """LongRoPE turns every position of a longer text otherwise, so the two kinds of text never share a pass.

    Dynamic RoPE does likewise, but only beyond `context_length`, where no text goes.
    """
    return min((rope[_ORIGINAL_LENGTH] for rope in _longropes(config)), default=UNLIMITED)


@contextmanager
def as_long_text(config: Any) -> Iterator[None]:
    """Have LongRoPE take a pass for part of a long text, though it may hold only the text's beginning."""
    with ExitStack() as stack:
        for rope in _longropes(config):
            # transformers has no switch for this: each pass compares its length with the configuration's.
            stack.callback(rope.update, {_ORIGINAL_LENGTH: rope[_ORIGINAL_LENGTH]})
            rope[_ORIGINAL_LENGTH] = 0
        yield


@dataclass(frozen=True, slots=True)
class Sizes:
    """For estimates of memory. What an architecture of the user's own leaves unstated is 0."""

    layers: int
    hidden: int
    vocabulary: int
    heads: int
    queries: int
    """The width of a token's queries in one layer."""
    keys: int
    inner: int
    """The feed-forward width that one token passes through."""
    all_inner: int
    """The same over all experts."""
    recurrent: int
    """The width of a recurrent layer's values."""


def sizes(config: Any) -> Sizes:
    hidden, heads = _stated(config, "hidden_size"), _stated(config, "num_attention_heads")
    dim = _stated(config, "head_dim") or hidden // (heads or 1)
    dense = _stated(config, "intermediate_size") or 4 * hidden
    experts = _stated(config, "num_local_experts", "num_experts", "n_routed_experts")
    expert = (_stated(config, "moe_intermediate_size") or dense) if experts else dense
    always = _stated(config, "shared_expert_intermediate_size", "shared_intermediate_size")
    return Sizes(
        layers=_stated(config, "num_hidden_layers"),
        hidden=hidden,
        vocabulary=_stated(config, "vocab_size"),
        heads=heads,
        queries=heads * dim,
        keys=(_stated(config, "num_key_value_heads") or heads) * dim,
        inner=always + expert * ((experts and _stated(config, "num_experts_per_tok", "top_k_experts")) or 1),
        all_inner=always + expert * (experts or 1),
        recurrent=_stated(config, "linear_num_value_heads") * _stated(config, "linear_value_head_dim"),
    )
