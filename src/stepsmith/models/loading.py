"""Loading and saving a model through transformers."""

import os
from pathlib import Path
from typing import Any

import torch
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
)
from transformers.utils import logging

from stepsmith.errors import UserError
from stepsmith.importing.plugins import load_attribute
from stepsmith.models.hardware import best_device
from stepsmith.models.rendering import Renderer
from stepsmith.models.settings import ModelSettings
from stepsmith.models.sources import lineage


def load_model(settings: ModelSettings, dtype: torch.dtype) -> Any:
    """The model in eval mode on the CPU, with any adapters merged into it."""
    logging.disable_progress_bar()
    whole, *adapters = lineage(settings.model, settings.revision)
    if settings.code:
        model = load_attribute(settings.code, "load")(whole, dtype)
    else:
        try:
            model = _from_pretrained(whole, dtype, settings.trust_remote_code)
        except (OSError, ValueError) as error:
            raise UserError(f"{settings.model} cannot be loaded: {error}") from error
    for adapter in adapters:
        from peft import PeftModel  # Takes seconds to import.

        model = PeftModel.from_pretrained(model, adapter).merge_and_unload()
    return model.eval()


def save_model(model: Any, renderer: Renderer, folder: Path) -> None:
    # Saving imports DeepSpeed, which warns if it is left to find out that there is no GPU.
    os.environ.setdefault("DS_ACCELERATOR", best_device().type)
    model.save_pretrained(folder)
    renderer.tokenizer.save_pretrained(folder)


def _from_pretrained(folder: Path, dtype: torch.dtype, trust_remote_code: bool) -> Any:
    config = AutoConfig.from_pretrained(folder, trust_remote_code=trust_remote_code)
    # gpt-oss and Ministral 3 are published in these forms, in which they can be neither trained nor merged.
    stored = getattr(config, "quantization_config", None) or {}
    if stored.get("quant_method") in ("mxfp4", "fp8"):
        stored["dequantize"] = True
    kind = type(config)
    # Some composite models, such as Mistral 3, are known only as readers of images and text.
    composite = kind not in MODEL_FOR_CAUSAL_LM_MAPPING and kind in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
    loader = AutoModelForImageTextToText if composite else AutoModelForCausalLM
    return loader.from_pretrained(folder, config=config, dtype=dtype, trust_remote_code=trust_remote_code)
