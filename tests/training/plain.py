"""Training as plain torch does it, one row at a time."""

import torch

from stepsmith.training.settings import LoraSettings
from stepsmith.training.student import add_adapter

LORA = LoraSettings(rank=4, alpha=8)


def with_adapter(model, lora=LORA):
    """Both of its matrices are random, so that both have gradients."""
    torch.manual_seed(1)
    adapted = add_adapter(model, lora, None).eval()
    for name, parameter in adapted.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(parameter, std=0.1)
    return adapted


def plain_loss(model, rows):
    losses = []
    for prompt, response in rows:
        ids = torch.tensor(prompt + response, device=model.device)
        logits = model(input_ids=ids[None, :-1]).logits[0, len(prompt) - 1 :].float()
        losses.append(torch.nn.functional.cross_entropy(logits, ids[len(prompt) :], reduction="none"))
    return torch.cat(losses).mean()
