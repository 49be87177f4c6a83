"""The module that DeepSpeed is given."""

from typing import Any

import torch
from torch import Tensor, nn

from stepsmith.models.packing import Pack
from stepsmith.models.reading import Reader
from stepsmith.training.step import Objective, summed_loss


class Loss(nn.Module):
    """DeepSpeed watches for the backward pass of its module's output, so that must be the loss."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, pack: Pack, device: torch.device, reader: Reader, objective: Objective | None) -> Tensor:
        return summed_loss(self.model, pack, device, reader, objective)

    def collect_gradients(self) -> None:
        """Call it before each step of the optimizer."""


class JoinedLoss(Loss):
    """Shows DeepSpeed a single weight, of which the model's trained weights are views.

    DeepSpeed checks, measures, clips and copies each weight by itself, waiting for the device as it goes. For an
    adapter's hundreds of small matrices that takes as long as a pass.
    """

    def __init__(self, model: Any, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__(None)
        vars(self)["model"] = model.to(device)  # It is no submodule.
        for weight in model.parameters():
            weight.data = weight.data.to(dtype) if weight.is_floating_point() else weight.data
        self._parts = [weight for weight in model.parameters() if weight.requires_grad]
        self.weights = nn.Parameter(nn.utils.parameters_to_vector(self._parts).detach())
        nn.utils.vector_to_parameters(self.weights.data, self._parts)

    def collect_gradients(self) -> None:
        found = (torch.zeros_like(part) if part.grad is None else part.grad for part in self._parts)
        self.weights.grad = nn.utils.parameters_to_vector(found)
        for part in self._parts:
            part.grad = None
