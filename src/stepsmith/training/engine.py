"""One worker's DeepSpeed engine: optimizer steps on rows of ids, checkpoints and the trained weights."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import deepspeed
import torch
import torch.distributed as dist
from torch import Tensor, nn
from transformers.integrations import HfDeepSpeedConfig

from stepsmith.errors import UserError
from stepsmith.models.architecture import context_length
from stepsmith.models.hardware import dtype_for, reuse_freed_memory
from stepsmith.models.head import output_layer
from stepsmith.models.loading import load_model
from stepsmith.models.packing import Pack, Row, pack_rows
from stepsmith.models.reading import prepare
from stepsmith.models.settings import ModelSettings
from stepsmith.training.adapted import fuse_adapters
from stepsmith.training.batches import divide
from stepsmith.training.compiled import FlexTreeAttention, compile_norms
from stepsmith.training.memory import activations_fit, pack_size
from stepsmith.training.settings import TrainSettings
from stepsmith.training.step import Objective
from stepsmith.training.student import add_adapter, begin_training, train_text_layers
from stepsmith.training.wrapping import JoinedLoss, Loss

# Workers must run equal numbers of passes, so one with fewer packs runs this one, with no weight.
(_IDLE,) = pack_rows([([0, 0], [0])], 0)


def learning_rate_at(step: int, steps: int, settings: TrainSettings) -> float:
    """The rate for `step`, counted from 0. No step gets a rate of zero, which would waste its rows."""
    warmup = math.ceil(settings.warmup * steps)
    if step < warmup:
        return settings.learning_rate * (step + 1) / warmup
    progress = (step - warmup) / (steps - warmup)
    factors = {"cosine": (1 + math.cos(math.pi * progress)) / 2, "linear": 1 - progress, "constant": 1.0}
    return settings.learning_rate * factors[settings.schedule]


def _config(settings: TrainSettings, dtype: torch.dtype) -> dict[str, Any]:
    zero: dict[str, Any] = {
        "stage": settings.zero,
        "reduce_bucket_size": 2**24,
        "allgather_bucket_size": 2**24,
    }
    if settings.offload:
        zero["offload_optimizer"] = {"device": "cpu"}
    if settings.offload and settings.zero == 3:
        zero["offload_param"] = {"device": "cpu"}
    return {
        "train_micro_batch_size_per_gpu": 1,
        # A step has as many passes as its rows need, and ends when we say so.
        "managed_gradient_accumulation": False,
        "gradient_clipping": settings.max_grad_norm,
        "bf16": {"enabled": dtype == torch.bfloat16},
        "zero_optimization": zero,
        "zero_force_ds_cpu_optimizer": False,
    }


def _gather_with_parents(model: Any) -> None:
    """ZeRO-3 gathers a weight when its own module is called. Convolutions and an adapted head's parts are only read."""
    head = output_layer(model)
    for parent in model.modules():
        for child in parent.children():
            if parent is head or isinstance(child, nn.Conv1d):
                for parameter in child.parameters():
                    deepspeed.zero.register_external_parameter(parent, parameter)


class Engine:
    """Every worker makes the same calls, with the same rows, and computes its share of them."""

    def __init__(
        self,
        student: ModelSettings,
        settings: TrainSettings,
        device: torch.device,
        seed: int,
        longest_row: int,
        start: dict[str, Tensor] | None = None,
    ) -> None:
        # Otherwise DeepSpeed compiles C++ at start-up.
        deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
        deepspeed.init_distributed(dist.get_backend(), verbose=False)
        self._settings, self._device = settings, device
        dtype = dtype_for(student.precision, device)
        config = _config(settings, dtype)
        # While this object lives, transformers loads each ZeRO-3 worker's shard alone.
        sharded_loading = HfDeepSpeedConfig(config)
        plain = load_model(student, dtype)
        del sharded_loading
        if longest_row > context_length(plain.config):
            raise UserError(f"{student.model} reads {context_length(plain.config)} tokens; a row has {longest_row}")
        torch.manual_seed(seed)
        self.model = add_adapter(plain, settings.lora, start) if settings.lora else train_text_layers(plain)
        # ZeRO joins weights in its own way.
        self._module = (
            JoinedLoss(self.model, device, dtype) if settings.lora and not settings.zero else Loss(self.model)
        )
        trained = [parameter for parameter in self._module.parameters() if parameter.requires_grad]
        optimizer = torch.optim.AdamW(trained, 0.0, weight_decay=settings.weight_decay, fused=True)
        self._engine = deepspeed.initialize(model=self._module, optimizer=optimizer, config=config)[0]
        # In bf16 DeepSpeed has now taken an empty step. At a rate of 0 it moved nothing, but Adam would count it.
        if not settings.zero:
            optimizer.state.clear()
        if settings.zero == 3:
            _gather_with_parents(plain)

        dropout = bool(settings.lora and settings.lora.dropout)
        self.model.eval()
        self.reader = prepare(plain)
        # Rows that shared a token would share its dropout.
        if dropout:
            self.reader = replace(self.reader, prefixes=False)
        # ZeRO-3 gathers a weight when its own module is called, which the fused product does not do.
        if not dropout and settings.zero < 3:
            fuse_adapters(self.model)
        if settings.compile:
            compile_norms(plain)
        # FlexAttention has no backward pass on a CPU.
        if settings.compile and device.type == "cuda" and self.reader.attention:
            self.reader = replace(self.reader, attention=FlexTreeAttention)
        self.pack_tokens = pack_size(settings, plain, self.total)
        recompute = settings.activation_checkpointing
        if recompute == "auto":
            tight = not activations_fit(plain.config, max(longest_row, self.pack_tokens), dtype, device)
            recompute = self.total(float(tight))[0] > 0 and plain.supports_gradient_checkpointing
        if recompute:
            plain.activation_checkpointing_enable({"use_reentrant": settings.zero == 3})
        begin_training(self.model)
        reuse_freed_memory()

    def total(self, *values: float) -> list[float]:
        """Sums over all workers."""
        sums = torch.tensor(values, dtype=torch.float64, device=self._device)
        dist.all_reduce(sums)
        return sums.tolist()

    def _my_packs(self, rows: Sequence[Row]) -> list[Pack]:
        shares = divide(rows, dist.get_world_size(), self.pack_tokens, self.reader)
        mine = shares[dist.get_rank()]
        return mine + [_IDLE] * (max(map(len, shares)) - len(mine))

    def _summed_loss(self, pack: Pack, objective: Objective | None = None) -> Tensor:
        busy = pack is not _IDLE
        return self._engine(pack, self._device, self.reader, objective if busy else None) * busy

    def step(
        self, rows: Sequence[Row], learning_rate: float, objective: Objective | None = None
    ) -> tuple[float, float]:
        """Update on the mean loss over all of the rows' labels. Returns that loss and the gradient's norm."""
        labels = objective.tokens if objective else sum(len(response) for _, response in rows)
        loss = torch.zeros((), device=self._device)
        for pack in self._my_packs(rows):
            part = self._summed_loss(pack, objective) / labels
            # DeepSpeed averages gradients over workers, and these parts are to be summed.
            self._engine.backward(part * dist.get_world_size())
            loss += part.detach()
        for group in self._engine.optimizer.param_groups:
            group["lr"] = learning_rate
        self._module.collect_gradients()
        self._engine.step()
        return self.total(float(loss))[0], float(self._engine.get_global_grad_norm() or 0)

    @torch.no_grad()
    def loss(self, rows: Sequence[Row]) -> float:
        self.model.eval()
        mine = sum(float(self._summed_loss(pack)) for pack in self._my_packs(rows))
        begin_training(self.model)
        return self.total(mine)[0] / sum(len(response) for _, response in rows)

    def save_checkpoint(self, folder: Path) -> None:
        self._engine.save_checkpoint(folder, "state", save_latest=False, exclude_frozen_parameters=True)

    def load_checkpoint(self, folder: Path) -> None:
        self._engine.load_checkpoint(str(folder), "state", load_module_strict=False)

    def trained_weights(self, frozen_too: bool = False) -> Iterator[tuple[str, Tensor]]:
        """Each by name, and whole only until the next is asked for. Every worker must read them all."""
        for name, parameter in self.model.named_parameters():
            if frozen_too or parameter.requires_grad:
                with deepspeed.zero.GatheredParameters([parameter]):
                    yield name, parameter.detach()

    def save_weights(self, folder: Path) -> None:
        """The first worker writes the adapter, or the whole model if there is none."""
        whole, buffers = not self._settings.lora, dict(self.model.named_buffers())
        state = {name: buffers[name].cpu() for name in self.model.state_dict() if whole and name in buffers}
        for name, weight in self.trained_weights(frozen_too=whole):
            if dist.get_rank() == 0:
                state[name] = weight.to("cpu", copy=True)
        if dist.get_rank() == 0:
            self.model.save_pretrained(folder, state_dict=state)
