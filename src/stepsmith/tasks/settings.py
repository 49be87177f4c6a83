"""One entry of the `tasks` section of params.yaml."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, NonNegativeInt, PositiveInt, Tag, model_validator

from stepsmith.importing.settings import BENCHMARKS, SourceSettings
from stepsmith.records import SPLITS, Split

Method = Literal["generation", "likelihood"]


def _form(count: Any) -> str:
    return "[levels]" if isinstance(count, dict) else "[all]" if count in ("all", "any") else "[number]"


Count = Annotated[
    Annotated[NonNegativeInt, Tag("[number]")]
    | Annotated[Literal["all", "any"], Tag("[all]")]
    | Annotated[dict[int, NonNegativeInt], Tag("[levels]")],
    Discriminator(_form),
]


def whole(given: dict[str, Any], name: str = "") -> dict[str, Any]:
    """An entry that has no counts, with those that take all of its problems."""
    splits = SPLITS if name not in BENCHMARKS or BENCHMARKS[name].trains else ("test",)
    return given if any(split in given for split in SPLITS) else given | dict.fromkeys(splits, "any")


class TaskSettings(SourceSettings):
    train: Count = 0
    """Problems to train on: a number, a number for each level, as `{1: 200, 2: 50}`, `all` of a file's, or `any`, which
    is all of them and may be none. A file or benchmark without any count has `any` for each split."""
    validation: Count = 0
    """Problems for the validation loss and for choosing among settings, counted likewise."""
    test: Count = 0
    """Problems that the report scores, counted likewise."""
    sizes: dict[Split, dict[PositiveInt, NonNegativeInt]] = {}
    """More problems of a generated task, counted for each size, as `{train: {3: 100}, test: {6: 40}}`. They keep the
    rules of level 1, and are scored apart."""
    offset: dict[Split, NonNegativeInt] = {}
    """Problems to skip at the start of a split, so that a later run gets fresh ones."""
    examples: NonNegativeInt = 8
    """Training problems that prompts may show as worked examples."""
    generator: str | None = None
    """The built-in task to draw from, if the entry has another name."""
    code: Path | None = None
    """A Python file that defines a generated task of your own, as `TASK`."""
    pad_to: PositiveInt | None = None
    """Pad a probe's text view with filler to this many words."""
    score_by: tuple[Method, ...] | None = Field(default=None, min_length=1)
    """By default `likelihood` for HellaSwag and `generation` for the rest."""

    @model_validator(mode="before")
    @classmethod
    def _a_file_is_used_whole(cls, given: Any) -> Any:
        return whole(given) if isinstance(given, dict) and (given.get("path") or given.get("hub")) else given

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(source is not None for source in (self.path, self.hub, self.code, self.generator)) > 1:
            raise ValueError("give only one of `path`, `hub`, `code` and `generator`")
        if isinstance(self.path, Path) and self.path.suffix == ".py":
            raise ValueError("`path` is for files of problems; a Python file that defines a task goes under `code`")
        return self

    def is_generated(self, name: str) -> bool:
        return bool(self.code or self.generator) or not (self.path or self.hub or name in BENCHMARKS)

    def methods(self, name: str) -> tuple[Method, ...]:
        return self.score_by or (("likelihood",) if name == "hellaswag" else ("generation",))

    def wants(self, split: Split) -> bool:
        count = getattr(self, split)
        counts = count.values() if isinstance(count, dict) else [count]
        return any((*counts, *self.sizes.get(split, {}).values()))
