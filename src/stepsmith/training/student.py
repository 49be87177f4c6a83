"""Making a model trainable: its adapter, and activation checkpointing where memory needs it."""

from typing import Any

from peft import LoraConfig, get_peft_model, set_peft_model_state_dict
from torch import Tensor, nn

from stepsmith.errors import UserError
from stepsmith.training.settings import LoraSettings


def add_adapter(model: Any, lora: LoraSettings, start: dict[str, Tensor] | None) -> Any:
    targets = lora.targets if isinstance(lora.targets, str) else list(lora.targets)
    config = LoraConfig(
        task_type="CAUSAL_LM",
        r=lora.rank,
        lora_alpha=lora.alpha,
        lora_dropout=lora.dropout,
        target_modules=targets,
    )
    try:
        adapted = get_peft_model(model, config)
    except ValueError as error:
        raise UserError(f"train.lora.targets: {error}") from error
    if start is not None:
        shapes = {n.replace(".default", ""): p.shape for n, p in adapted.named_parameters() if p.requires_grad}
        if shapes != {name: weight.shape for name, weight in start.items()}:
            raise UserError("train.start_from: that adapter's model, rank or targets differ from this run's")
        set_peft_model_state_dict(adapted, start)
    return adapted


def begin_training(model: Any) -> None:
    """Training mode, with no dropout but the adapter's."""
    model.train()
    for name, module in model.named_modules():
        drops = isinstance(module, nn.Dropout) or any(hasattr(module, f"{a}_dropout") for a in ("attention", "attn"))
        if drops and "lora_dropout" not in name:
            module.training = False
