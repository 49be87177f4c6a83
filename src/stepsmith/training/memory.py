"""Rough estimates of the memory that training takes."""

from typing import Any

import psutil
import torch
from transformers import AutoConfig

from stepsmith.models.hardware import best_device, dtype_for
from stepsmith.models.settings import ModelSettings
from stepsmith.models.sources import lineage
from stepsmith.training.settings import TrainSettings


def _inner_size(config: Any) -> int:
    return getattr(config, "intermediate_size", None) or 4 * config.hidden_size


def _activation_bytes(config: Any, tokens: int, dtype: torch.dtype) -> int:
    layer = 16 * config.hidden_size + 4 * _inner_size(config)
    return tokens * (config.num_hidden_layers * layer + 2 * config.vocab_size) * dtype.itemsize


def activations_fit(config: Any, tokens: int, dtype: torch.dtype, device: torch.device) -> bool:
    """Whether a pass over `tokens` can keep its activations in half of the free memory."""
    free = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else psutil.virtual_memory().available
    return _activation_bytes(config, tokens, dtype) < free / 2


def worker_memory_gb(student: ModelSettings, settings: TrainSettings) -> float:
    """Weights, optimizer state and a full pack's activations, from a dense model's configuration alone."""
    folder = lineage(student.model, student.revision, weights=False)[0]
    config = AutoConfig.from_pretrained(folder, trust_remote_code=student.trust_remote_code).get_text_config()
    dtype, hidden, inner = dtype_for(student.precision, best_device()), config.hidden_size, _inner_size(config)
    weights = config.num_hidden_layers * hidden * (3 * hidden + 3 * inner) + config.vocab_size * hidden
    trained = config.num_hidden_layers * settings.lora.rank * (11 * hidden + 3 * inner) if settings.lora else weights
    total = weights * dtype.itemsize / (settings.workers if settings.zero == 3 else 1)
    total += 16 * trained / (settings.workers if settings.zero else 1)
    return (total + _activation_bytes(config, settings.pack_tokens, dtype)) / 2**30
