"""The `rl` section of params.yaml."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from stepsmith.models.settings import ModelSettings
from stepsmith.settings import Section
from stepsmith.tasks.settings import Count


class RlSettings(Section):
    objective: Literal["grpo", "distill"] = "grpo"
    """`grpo` learns from rewards, and `distill` from `teacher`'s likelihoods of the student's samples."""
    teacher: ModelSettings | None = None
    """For `distill`: a local model with the student's vocabulary."""
    problems: dict[str, Count] = {}
    """For entries of `tasks`, the training problems to draw from, as `{probe-bind: {1: 500, 2: 500}}`. By default,
    those that `tasks` asks for."""
    steps: PositiveInt = 64
    """Rounds of sampling and learning."""
    batch_size: PositiveInt = 16
    """Problems in a step, over all workers."""
    samples: PositiveInt | None = None
    """The size of a problem's group: by default 8 for `grpo`, and 2 for `distill`."""
    temperature: PositiveFloat = 1.0
    """Of the samples, and so of the likelihoods that are trained."""
    max_tokens: PositiveInt | None = None
    """The longest sample. By default, room for the longest kept trace, and at least 512. Evaluation allows as
    much, unless it has a limit of its own."""
    learning_rate: PositiveFloat | None = None
    """AdamW's rate, which stays constant: by default 3e-4 for `grpo`, and 1.5e-4 for `distill`."""
    updates: PositiveInt = 1
    """Optimizer steps on each step's samples."""
    clip: float | None = Field(default=0.2, gt=0, lt=1)
    """In later updates, a token is left alone once its likelihood has moved by this share. null never clips."""
    kl: NonNegativeFloat = 0.0
    """For `grpo`: the weight of the KL divergence from the starting weights. Above 0, every group is trained on."""
    curriculum: bool = True
    """For `grpo`: draw more from the tasks and levels whose groups have lately been mixed."""
    patience: PositiveInt = 8
    """`grpo` stops after this many steps in a row without a mixed group."""
    validations: NonNegativeInt = 4
    """How many times greedy accuracy on the validation problems is measured, after once at the start."""

    @property
    def group(self) -> int:
        return self.samples or (8 if self.objective == "grpo" else 2)

    @property
    def rate(self) -> float:
        return self.learning_rate or (3e-4 if self.objective == "grpo" else 1.5e-4)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.objective == "grpo" and self.group < 2:
            raise ValueError("`grpo` compares a problem's samples with each other, so `samples` must be 2 or more")
        if self.objective == "distill" and not self.teacher:
            raise ValueError("`distill` needs a `teacher`, as `{model: NAME}`")
        if self.objective == "distill" and self.teacher and self.teacher.endpoint:
            raise ValueError("`teacher` must be a local model: an endpoint gives no likelihoods of a student's tokens")
        if self.objective == "distill" and self.kl:
            raise ValueError("`kl` applies to `grpo`; `distill` is itself a divergence, from the teacher")
        return self
