"""The `train` section of params.yaml."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from stepsmith.settings import Section


class LoraSettings(Section):
    rank: PositiveInt = 16
    """The adapter's inner size."""
    alpha: PositiveInt = 32
    """The adapter's product is scaled by alpha / rank."""
    dropout: float = Field(default=0.0, ge=0, lt=1)
    """Above 0, rows cannot share their computation and train unpacked."""
    targets: Literal["all-linear"] | tuple[str, ...] = "all-linear"
    """The names of the layers to adapt, such as `q_proj`."""


class TrainSettings(Section):
    enabled: bool = True
    """Without training, the run is a benchmark of the listed models."""
    collect_traces: bool = False
    """Without training, still have teachers that are models write their traces."""
    objective: Literal["traces", "answers"] = "traces"
    """Learn whole traces, or only their closing line."""
    reasoning: bool = True
    """Learn a teacher's reasoning as well as its reply. While this is true, a gate fails if any would be left out."""
    seed: int | None = None
    """Chooses only the adapter's first weights, the rows' order and dropout. By default, the run's `seed`."""
    start_from: Path | None = None
    """An earlier adapter, of the same model and shape, to go on training."""
    lora: LoraSettings | None = LoraSettings()
    """null trains every weight."""
    epochs: PositiveInt = 1
    """Passes over the rows."""
    batch_size: PositiveInt = 16
    """Traces per optimizer step, over all workers."""
    per_question: PositiveInt = 4
    """The most traces of one question in one step."""
    learning_rate: PositiveFloat = 1e-3
    """AdamW's highest rate."""
    schedule: Literal["cosine", "linear", "constant"] = "cosine"
    """How the rate falls after the warm-up."""
    warmup: float = Field(default=0.1, ge=0, le=1)
    """The share of steps over which the learning rate rises."""
    weight_decay: NonNegativeFloat = 0.0
    """AdamW's weight decay."""
    max_grad_norm: NonNegativeFloat = 1.0
    """0 switches clipping off."""
    max_tokens: PositiveInt | None = None
    """The longest prompt with its trace: the student's context, up to 32,768. Longer ones are rejected, never cut."""
    pack_tokens: Literal["auto"] | PositiveInt = "auto"
    """The most tokens in a pass, unless one row is longer. `auto` is 2,048, or on a GPU up to 16,384 if they fit."""
    validations: int = Field(default=4, ge=0)
    """How many times the loss on validation problems' solutions is measured."""
    keep: Literal["last", "best"] = "last"
    """`best` keeps the weights from whichever of those times solve the most validation problems."""
    activation_checkpointing: Literal["auto"] | bool = "auto"
    """`auto` recomputes activations only if they would not fit in memory."""
    compile: bool = False
    """Compile the norms and, on a GPU, use FlexAttention. It needs a C++ compiler, and pays back on long runs."""
    workers: PositiveInt = 1
    """Ray Train's workers. They need not divide the batch."""
    gpus_per_worker: Literal["auto", 0, 1] = "auto"
    """`auto` is 1 if torch can use this machine's GPUs, or if the cluster has any. Each GPU has a worker."""
    zero: Literal[0, 1, 2, 3] = 0
    """DeepSpeed's ZeRO stage: 1 shards optimizer state, 2 gradients too, 3 weights too."""
    offload: bool = False
    """Keep what ZeRO shards in CPU memory."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.offload and not self.zero:
            raise ValueError("`offload` needs `zero` of 1 or more")
        if self.start_from and not self.lora:
            raise ValueError("`start_from` names an adapter, so it needs `lora`")
        if self.keep == "best" and self.validations < 2:
            raise ValueError("`keep: best` needs `validations` of 2 or more, to have weights to choose among")
        return self
