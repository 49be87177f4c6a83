"""Where a task's problems come from, and how its columns are read."""

from pathlib import Path
from typing import Literal, NamedTuple, Self

from pydantic import Field, model_validator

from stepsmith.errors import UserError
from stepsmith.records import Kind, Split
from stepsmith.settings import Section
from stepsmith.tasks.files.folders import data_files, split_files

Role = Literal["question", "context", "answer", "choices", "trace", "messages", "split", "kind"]
GoldIs = Literal["label", "text", "index0", "index1"]


class HubName(NamedTuple):
    dataset: str
    subset: str | None


BENCHMARKS = {
    "gsm8k": HubName("openai/gsm8k", "main"),
    "arc-challenge": HubName("allenai/ai2_arc", "ARC-Challenge"),
    "hellaswag": HubName("Rowan/hellaswag", None),
}


class SourceSettings(Section):
    path: Path | dict[Split, Path] | None = None
    """A file, a folder of files named after their splits, or a file for each split."""
    hub: str | None = None
    """A dataset on the Hugging Face hub, instead of `path`."""
    subset: str | None = None
    """The hub dataset's configuration, or the subfolder of `path` that holds it."""
    revision: str | None = None
    """The hub dataset's branch, tag or commit. By default, the commit of `main` that this machine knows."""
    columns: dict[Role, str] = Field(default_factory=dict)
    """The names of columns that are not called by a usual name."""
    kind: Kind | None = None
    """The kind of every answer. Inferred if left out."""
    gold_is: GoldIs | None = None
    """How a gold names its option: by label, by text, or counting from 0 or 1. Inferred if left out."""
    group: str | None = None
    """A column whose equal values share a split, instead of near-duplicate questions."""
    grader: Path | None = None
    """A Python file that defines `grade(answer, gold) -> bool`."""
    validation_share: float = Field(default=0.1, ge=0, le=1)
    """The share of rows without a split that go to validation."""
    test_share: float = Field(default=0.1, ge=0, le=1)
    """The share of rows without a split that go to test."""

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if self.path is not None and self.hub:
            raise ValueError("give `path` or `hub`, not both")
        if self.path is not None and self.revision:
            raise ValueError("`revision` belongs to a hub dataset, not to `path`")
        if self.path == {}:
            raise ValueError("`path` names no file")
        if self.validation_share + self.test_share > 1:
            raise ValueError("`validation_share` and `test_share` add up to more than 1")
        return self

    def data(self) -> list[tuple[Split | None, Path]]:
        """The files that `path` stands for, each with the split that its key or name in a folder gives."""
        if self.path is None:
            return []
        if isinstance(self.path, dict):
            return [(split, _existing(file)) for split, file in self.path.items()]
        if not self.path.is_dir():
            return [(None, _existing(self.path))]
        return split_files(self.path, self.subset, [name.subset for name in BENCHMARKS.values() if name.subset])

    def files(self) -> list[Path]:
        """Every local file that the problems depend on."""
        files = [file for _, file in self.data()]
        if self.hub and Path(self.hub).is_dir():
            files += [*data_files(Path(self.hub)), *Path(self.hub).glob("README.md")]
        return [*files, _existing(self.grader)] if self.grader else files


def _existing(file: Path) -> Path:
    if not file.is_file():
        raise UserError(f"{file}: no such file")
    return file
