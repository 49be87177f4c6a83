"""One entry of the `teachers` section of params.yaml."""

from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, NonNegativeFloat, NonNegativeInt, PositiveInt, Tag, model_validator

from stepsmith.models.settings import ModelSettings
from stepsmith.settings import Section


class _Assignment(Section):
    tasks: tuple[str, ...] | None = None
    """The tasks to teach. By default, all."""
    problems: PositiveInt | None = None
    """Teach only the first so many problems of each task."""
    only_unsolved: bool = False
    """Take only problems for which no earlier teacher has a right answer."""


class WrittenTeacher(_Assignment):
    backend: Literal["solver", "reference"]
    """A generated task's own solver, or the solutions that came with a benchmark or file."""


class ModelTeacher(_Assignment, ModelSettings):
    backend: Literal["model"] = "model"
    """A language model, local or behind an endpoint."""
    model: str = "HuggingFaceTB/SmolLM2-360M-Instruct"
    """A hub name, a model's or adapter's folder, or the name that an endpoint serves."""
    samples: PositiveInt = 1
    """Traces per problem."""
    enough: PositiveInt | None = None
    """Stop sampling a problem once this many of its traces are right."""
    temperature: tuple[NonNegativeFloat, NonNegativeFloat] = (0.1, 0.9)
    """Each trace's temperature is drawn, by its seed, from this range."""
    top_p: float = Field(default=1.0, gt=0, le=1)
    """Draw from the likeliest tokens that together have this probability."""
    style: Literal["steps", "tree", "template"] = "steps"
    """Step by step, several approaches weighed, or your own `prompt`."""
    prompt: str | None = None
    """For style `template`: the message to send, with `{question}` where the question goes."""
    system: str | None = None
    """For style `template`: the system message."""
    persona: str = "a careful teacher of reasoning"
    """Completes "You are ..."."""
    shots: NonNegativeInt = 2
    """Worked examples from the training split to show."""
    max_tokens: PositiveInt | None = None
    """By default 512, or 1,024 for style `tree`."""
    stop: bool = True
    """End a trace after its first complete answer."""
    min_yield: float = Field(default=0.02, ge=0, le=1)
    """Stop the stage if fewer than this share of the first 100 traces are right."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.temperature[0] > self.temperature[1]:
            raise ValueError("`temperature` must give the lower end first")
        if (self.style == "template") != (self.prompt is not None):
            raise ValueError("`prompt` and `style: template` go together")
        if self.system is not None and self.prompt is None:
            raise ValueError("`system` needs `style: template`; the other styles take a `persona`")
        if self.prompt is not None and "{question}" not in self.prompt:
            raise ValueError("`prompt` must contain {question}")
        return self

    @property
    def token_limit(self) -> int:
        return self.max_tokens or (1024 if self.style == "tree" else 512)


def _form(teacher: Any) -> str:
    backend = teacher.get("backend") if isinstance(teacher, dict) else getattr(teacher, "backend", None)
    return "[model]" if backend in (None, "model") else "[written]"


Teacher = Annotated[
    Annotated[WrittenTeacher, Tag("[written]")] | Annotated[ModelTeacher, Tag("[model]")],
    Discriminator(_form),
]
