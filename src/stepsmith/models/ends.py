"""The tokens at which a model's reply ends."""

from typing import Any

from stepsmith.models.rendering import Renderer


def end_ids(model: Any, renderer: Renderer) -> list[int]:
    """The token that closes a turn in training, then any others that the tokenizer and the model declare."""
    declared = model.generation_config.eos_token_id
    ends = [renderer.end_id, renderer.tokenizer.eos_token_id, *(declared if isinstance(declared, list) else [declared])]
    return [token for token in dict.fromkeys(ends) if token is not None]
