"""Loading a model and its tokenizer through transformers."""

from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.utils import logging

from stepsmith.errors import UserError
from stepsmith.models.rendering import Renderer
from stepsmith.models.settings import ModelSettings
from stepsmith.models.sources import lineage
from stepsmith.plugins import load_attribute


def load_renderer(settings: ModelSettings) -> Renderer:
    folder = lineage(settings.model, settings.revision, weights=False)[0]
    try:
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=settings.trust_remote_code)
    except (OSError, ValueError) as error:
        raise UserError(f"the tokenizer of {settings.model} cannot be loaded: {error}") from error
    return Renderer(tokenizer, settings.template, settings.template_options)


def load_model(settings: ModelSettings, dtype: torch.dtype) -> Any:
    """The model in eval mode on the CPU, with any adapters merged into it."""
    logging.disable_progress_bar()
    whole, *adapters = lineage(settings.model, settings.revision)
    if settings.code:
        model = load_attribute(settings.code, "load")(whole, dtype)
    else:
        try:
            model = AutoModelForCausalLM.from_pretrained(
                whole, dtype=dtype, trust_remote_code=settings.trust_remote_code
            )
        except (OSError, ValueError) as error:
            raise UserError(f"{settings.model} cannot be loaded: {error}") from error
    for adapter in adapters:
        from peft import PeftModel  # Takes seconds to import.

        model = PeftModel.from_pretrained(model, adapter).merge_and_unload()
    return model.eval()


def context_length(config: Any) -> int:
    """The most tokens that a model reads. Recurrent architectures state no limit."""
    return getattr(config.get_text_config(), "max_position_embeddings", None) or 2**31
