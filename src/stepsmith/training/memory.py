"""Rough estimates of the memory that training takes."""

from collections.abc import Callable
from typing import Any

import torch
from transformers import AutoConfig

from stepsmith.models.architecture import Sizes, context_length, sizes
from stepsmith.models.hardware import best_device, dtype_for, free_bytes
from stepsmith.models.head import CHUNK_LOGITS
from stepsmith.models.settings import ModelSettings
from stepsmith.models.sources import lineage
from stepsmith.models.tree import KEPT_SCORES
from stepsmith.training.settings import TrainSettings

LEAST_PACK = 2048
_GPU_PACKS = (16_384, 12_288, 8192, 6144, 4096, 3072)


def _activation_bytes(size: Sizes, tokens: int, dtype: torch.dtype, recompute: bool = False) -> int:
    token = (11 * size.hidden + 3 * size.queries + 3 * size.inner) * dtype.itemsize
    # Recurrent layers work in fp32.
    token += 80 * size.recurrent
    # A pack's rows see little of each other, so it keeps about half of the scores that it may.
    layer = tokens * token + size.heads * min(tokens**2 // 2, KEPT_SCORES) // 2 * dtype.itemsize
    kept = layer + size.layers * tokens * size.hidden * dtype.itemsize if recompute else size.layers * layer
    return kept + min(tokens * size.vocabulary, CHUNK_LOGITS) * dtype.itemsize


def _share(device: torch.device) -> float:
    """Of the free memory, what activations may take. A CPU's is also other workers' and other programs'."""
    return 1 / 2 if device.type == "cpu" else 2 / 3


def activations_fit(config: Any, tokens: int, dtype: torch.dtype, device: torch.device) -> bool:
    """Whether a pass over `tokens` can keep its activations in the free memory."""
    return _activation_bytes(sizes(config), tokens, dtype) < _share(device) * free_bytes(device)


def _optimizer_bytes(trained: int, settings: TrainSettings) -> float:
    """A gradient, an fp32 copy of it and of the weight, and Adam's two moments."""
    return 16 * trained / (settings.workers if settings.zero else 1)


def pack_size(settings: TrainSettings, model: Any, total: Callable[..., list[float]]) -> int:
    """`settings.pack_tokens` as a number, on which all workers agree. `total` sums over them."""
    if settings.pack_tokens != "auto":
        return settings.pack_tokens
    size = sizes(model.config)
    if model.device.type == "cpu" or not size.layers:
        return LEAST_PACK
    # The optimizer has yet to take its memory. Under ZeRO-3 a weight only states its size.
    trained = sum(getattr(weight, "ds_numel", weight.numel()) for weight in model.parameters() if weight.requires_grad)
    room = _share(model.device) * (free_bytes(model.device) - _optimizer_bytes(trained, settings))
    # Python launches as many kernels for a small pack as for a large one, so the largest that fits is the fastest.
    tight = total(*(_activation_bytes(size, tokens, model.dtype) >= room for tokens in _GPU_PACKS))
    return next((tokens for tokens, workers in zip(_GPU_PACKS, tight, strict=True) if not workers), LEAST_PACK)


def _config(model: ModelSettings) -> Any:
    folder = lineage(model.model, model.revision, weights=False)[0]
    return AutoConfig.from_pretrained(folder, trust_remote_code=model.trust_remote_code)


def _weights(size: Sizes) -> int:
    return size.hidden * (size.layers * (2 * (size.queries + size.keys) + 3 * size.all_inner) + size.vocabulary)


def weights_gb(model: ModelSettings) -> float:
    return _weights(sizes(_config(model))) * dtype_for(model.precision, best_device()).itemsize / 2**30


def worker_memory_gb(student: ModelSettings, settings: TrainSettings, longest_row: int | None = None) -> float:
    """Weights, optimizer state and the activations of a full pack or the longest row, from the configuration alone."""
    config = _config(student)
    dtype, size = dtype_for(student.precision, best_device()), sizes(config)
    attention, weights = 2 * (size.queries + size.keys), _weights(size)
    adapted = size.layers * (7 * size.hidden + attention + 3 * size.all_inner)
    trained = settings.lora.rank * adapted if settings.lora else weights
    total = weights * dtype.itemsize / (settings.workers if settings.zero == 3 else 1)
    total += _optimizer_bytes(trained, settings)
    longest = min(longest_row or settings.max_tokens or 0, context_length(config))
    recompute = settings.activation_checkpointing
    # Under `auto`, a long row needs only as much as recomputing it takes.
    tokens = LEAST_PACK if settings.pack_tokens == "auto" else settings.pack_tokens
    pack = _activation_bytes(size, tokens, dtype, recompute is True)
    return (total + max(pack, _activation_bytes(size, longest, dtype, bool(recompute)))) / 2**30
