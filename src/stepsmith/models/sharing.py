"""Switching a model to shared attention, if that leaves its logits as they are."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface

from stepsmith.models.architecture import attention_windows, has_known_layers, is_recurrent
from stepsmith.models.attention import SharedAttention, Weighing
from stepsmith.models.packing import Pack, pack_rows, pad_rows
from stepsmith.models.pages import PagePool, Span, last_logits
from stepsmith.models.states import States, gather
from stepsmith.models.tree import PackAttention, TreeAttention

_IMPLEMENTATION = "stepsmith"
# Relative error of a typical position's logits that rounding alone explains.
_TOLERANCE = {torch.float32: 1e-3, torch.bfloat16: 0.1}
_PROMPT, _RESPONSE = [5, 6, 7], list(range(30, 40))
_ROWS = [(_PROMPT, list(range(8, 20))), (_PROMPT, _RESPONSE)]


class _UnsupportedAttention(Exception):
    """The model's attention is more than `Weighing` describes."""


def _delegate(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    shared_attention: SharedAttention | None = None,
    scaling: float | None = None,
    sliding_window: int | None = None,
    softcap: float | None = None,
    s_aux: Tensor | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    if shared_attention is None or attention_mask is not None or value.shape != key.shape:
        raise _UnsupportedAttention
    # ZeRO-3 takes the sinks away after this call, so they are copied.
    weighing = Weighing(sliding_window, softcap, None if s_aux is None else s_aux.to(query.dtype, copy=True))
    lines, query = len(query), query * (scaling or query.shape[-1] ** -0.5)
    query, key, value = (states.transpose(0, 1).flatten(1, 2) for states in (query, key, value))
    return shared_attention(module.layer_idx, query, key, value, weighing).unflatten(0, (lines, -1)), None


AttentionInterface.register(_IMPLEMENTATION, _delegate)


def run_pack(model: Any, pack: Pack, device: torch.device, attention: PackAttention | None, **options: Any) -> Tensor:
    """The model's logits [lines, tokens, vocabulary]. Without `attention`, each line must be one row."""
    tokens, positions = (torch.tensor(ids, device=device).view(pack.lines, -1) for ids in (pack.tokens, pack.positions))
    if attention:
        options |= {"position_ids": positions, "shared_attention": attention(pack, device)}
    return model(input_ids=tokens, use_cache=False, **options).logits


def label_logits(model: Any, pack: Pack, device: torch.device, attention: PackAttention | None) -> Tensor:
    """Logits [labels, vocabulary] at the pack's labelled positions, all at once."""
    sources = torch.tensor(pack.sources, device=device)
    kept = {"logits_to_keep": sources} if pack.lines == 1 else {}
    logits = run_pack(model, pack, device, attention, **kept).flatten(0, 1)
    # An architecture that ignores `logits_to_keep` returns every position's.
    return logits if kept and len(logits) != len(pack.tokens) else logits[sources]


def agree(found: Tensor, expected: Tensor, dtype: torch.dtype) -> bool:
    """Whether logits [positions, vocabulary] differ by no more than rounding in `dtype` explains."""
    if found.shape != expected.shape:
        return False
    errors = (found.float() - expected.float()).norm(dim=1) / expected.float().norm(dim=1)
    return bool((errors.median() if dtype == torch.bfloat16 else errors.max()) <= _TOLERANCE[dtype])


def _trial(model: Any, packer: Callable[..., Any], attention: PackAttention | None, rows: int = 2) -> Tensor:
    """The logits that predict `_RESPONSE`."""
    (pack,) = packer(_ROWS[-rows:], limit=100)
    return label_logits(model, pack, model.device, attention)[-len(_RESPONSE) :]


def _continued(model: Any) -> Tensor:
    """The same as the sampler gets them: from states that are read in parts, and then gathered into a batch."""
    pool, states = PagePool(model, 0), States(config=model.config)
    pool.grow(1)
    ids, pages = _PROMPT + _RESPONSE, pool.fork([], 0, 1)
    found = [last_logits(model, pool, [], [Span(pages, at, ids[at : at + 3])], states) for at in (0, 3, 6)]
    states = gather([(states, 0)] * 2)
    found += [last_logits(model, pool, [Span(pages, at, ids[at : at + 1])] * 2, [], states)[1:] for at in (9, 10)]
    return torch.cat(found)


@torch.no_grad()
def can_batch(model: Any) -> bool:
    """Whether a row's logits stay the same when it is padded to lie beside another."""
    try:
        return agree(_trial(model, pad_rows, None), _trial(model, pad_rows, None, rows=1), model.dtype)
    except RuntimeError, IndexError, ValueError:
        return False


@torch.no_grad()
def enable_sharing(model: Any) -> bool:
    """Switch `model`, in eval mode, to shared attention if a trial shows that its logits stay the same."""
    config = model.config
    recurrent, windows = is_recurrent(config), attention_windows(config)
    # A short trial could not reveal what an unknown kind of layer does to a long text.
    known = has_known_layers(config) and (recurrent or not getattr(model, "_is_stateful", False))
    # Hybrids such as Qwen3.5 hand their options on to their attention without declaring that they do.
    if not (known and windows and (recurrent or getattr(model.get_decoder(), "_supports_attention_backend", False))):
        return False
    own = config.get_text_config()._attn_implementation
    # Eager attention rounds as shared attention does. In bf16, a fused kernel's logits can lie far from both.
    _set_attention(model, "eager")
    expected = _trial(model, pack_rows, None, rows=1)
    calls: list[tuple[int, bool]] = []

    def observed(pack: Pack, device: torch.device) -> SharedAttention:
        def attention(layer: int, query: Tensor, key: Tensor, value: Tensor, weighing: Weighing) -> Tensor:
            calls.append((layer, bool(weighing.window)))
            return TreeAttention(pack, device)(layer, query, key, value, weighing)

        return attention

    _set_attention(model, _IMPLEMENTATION)
    try:
        same = (
            agree(_trial(model, pad_rows if recurrent else pack_rows, observed), expected, model.dtype)
            and len(dict(calls)) == len(calls)
            # Some architectures put their window in the mask alone, where shared attention cannot see it.
            and [slides for _, slides in calls] == windows
            and (not recurrent or agree(_continued(model), expected[[0, 3, 6, 7, 8]], model.dtype))
        )
    except _UnsupportedAttention:
        same = False
    if not same:
        _set_attention(model, own)
    return same


def _set_attention(model: Any, implementation: str) -> None:
    """In a composite model, for the text layers alone."""
    composite = model.config.get_text_config() is not model.config
    (model.get_decoder() if composite else model).set_attn_implementation(implementation)
