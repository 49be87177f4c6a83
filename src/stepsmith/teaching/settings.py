"""One entry of the `teachers` section of params.yaml."""

from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Discriminator, Field, NonNegativeFloat, NonNegativeInt, PositiveInt, Tag, model_validator

from stepsmith.models.settings import ROOM_TO_THINK, ModelSettings
from stepsmith.settings import Section


class _Assignment(Section):
    tasks: tuple[str, ...] | None = None
    """The tasks to teach. By default, all."""
    problems: PositiveInt | None = None
    """Teach only the first so many problems of each task."""
    only_unsolved: bool = False
    """Take only problems for which no earlier teacher has a trace that would survive cleaning."""


class WrittenTeacher(_Assignment):
    backend: Literal["solver", "reference"]
    """A generated task's own solver, or the solutions that came with a benchmark or file."""
    style: Literal["own", "small_steps"] = "own"
    """For `reference`: `small_steps` has each calculation follow its purpose, and go one easy step at a time."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.backend == "solver" and self.style != "own":
            raise ValueError("`style: small_steps` needs `backend: reference`")
        return self


class Manner(NamedTuple):
    """How a model teacher is asked."""

    thinks: bool
    style: str
    shots: int
    max_tokens: int
    temperature: tuple[float, float]
    stop: bool


class ModelTeacher(_Assignment, ModelSettings):
    backend: Literal["model"] = "model"
    """A language model, local or behind an endpoint."""
    model: str = "HuggingFaceTB/SmolLM2-360M-Instruct"
    """A hub name, a model's or adapter's folder, or the name that an endpoint serves."""
    reasoning: Literal["auto"] | bool = "auto"
    """Whether it thinks before it replies, which sets the defaults below. `auto` goes by name, template or replies."""
    samples: PositiveInt = 1
    """Traces per problem."""
    enough: PositiveInt | None = None
    """Stop sampling a problem once this many of its traces would survive cleaning."""
    temperature: tuple[NonNegativeFloat, NonNegativeFloat] | None = None
    """Each trace's temperature is drawn, by its seed, from this range: 0.1 to 0.9, or from 0.5 if it reasons."""
    top_p: float = Field(default=1.0, gt=0, le=1)
    """Draw from the likeliest tokens that together have this probability."""
    style: Literal["steps", "tree", "own", "template"] | None = None
    """Step by step, several approaches weighed, its own way, or your `prompt`. `steps`, or `own` if it reasons."""
    prompt: str | None = None
    """For style `template`: the message to send, with `{question}` where the question goes."""
    system: str | None = None
    """For styles `own` and `template`: the system message."""
    persona: str | None = None
    """Completes "You are ...". For styles `steps` and `tree`, by default "a careful teacher of reasoning"."""
    shots: NonNegativeInt | None = None
    """Worked examples from the training split to show: 2, or none if it reasons."""
    max_tokens: PositiveInt | None = None
    """512, 1,024 for style `tree`, or 16,384 if it reasons."""
    stop: bool | None = None
    """End a trace after its first complete answer: true, unless it reasons."""
    min_yield: float = Field(default=0.02, ge=0, le=1)
    """Stop the stage if fewer than this share of the first 100 traces would survive cleaning."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.temperature and self.temperature[0] > self.temperature[1]:
            raise ValueError("`temperature` must give the lower end first")
        if (self.style == "template") != (self.prompt is not None):
            raise ValueError("`prompt` and `style: template` go together")
        if self.system is not None and self.style not in ("own", "template"):
            raise ValueError("`system` needs `style: own` or `style: template`; the other styles take a `persona`")
        if self.prompt is not None and "{question}" not in self.prompt:
            raise ValueError("`prompt` must contain {question}")
        return self

    def manner(self, thinks: bool) -> Manner:
        """These settings, with the defaults that fit a teacher that reasons, or one that does not."""
        style = self.style or ("own" if thinks else "steps")
        return Manner(
            thinks=thinks,
            style=style,
            shots=(0 if thinks or style == "own" else 2) if self.shots is None else self.shots,
            max_tokens=self.max_tokens or (ROOM_TO_THINK if thinks else 1024 if style == "tree" else 512),
            # Reasoning models fall into loops at low temperatures.
            temperature=self.temperature or (0.5 if thinks else 0.1, 0.9),
            stop=not thinks if self.stop is None else self.stop,
        )


def _form(teacher: Any) -> str:
    backend = teacher.get("backend") if isinstance(teacher, dict) else getattr(teacher, "backend", None)
    return "[model]" if backend in (None, "model") else "[written]"


Teacher = Annotated[
    Annotated[WrittenTeacher, Tag("[written]")] | Annotated[ModelTeacher, Tag("[model]")],
    Discriminator(_form),
]
