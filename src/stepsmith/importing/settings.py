"""Where a task's problems come from, and how its columns are read."""

from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from pydantic import Field, field_validator, model_validator

from stepsmith.errors import UserError
from stepsmith.importing.folders import data_files, split_files
from stepsmith.records import Kind, Split
from stepsmith.settings import Section

Role = Literal[
    "question", "context", "system", "history", "messages", "choices", "wrong", "answer", "trace", "reasoning",
    "split", "kind",
]  # fmt: skip
GoldIs = Literal["label", "text", "index0", "index1"]
_OTHER_WORDS = {"gold": "answer", "response": "trace"}
_MAY_BE_SEVERAL = ("context", "choices", "wrong", "trace", "reasoning")


class Benchmark(NamedTuple):
    dataset: str
    subset: str | None = None
    trains: bool = False
    """It has problems that are meant for training."""
    all_test: bool = False
    """Published scores are of all its rows, whatever the hub calls them."""


BENCHMARKS = {
    "gsm8k": Benchmark("openai/gsm8k", "main", trains=True),
    "arc-challenge": Benchmark("allenai/ai2_arc", "ARC-Challenge", trains=True),
    "hellaswag": Benchmark("Rowan/hellaswag", trains=True),
    **dict.fromkeys(("math-500", "math500"), Benchmark("HuggingFaceH4/MATH-500", all_test=True)),
    **dict.fromkeys(("aime24", "aime-2024"), Benchmark("HuggingFaceH4/aime_2024", all_test=True)),
    **dict.fromkeys(("aime25", "aime-2025"), Benchmark("math-ai/aime25", all_test=True)),
    **dict.fromkeys(("gpqa", "gpqa-diamond"), Benchmark("Idavidrein/gpqa", "gpqa_diamond", all_test=True)),
    "mmlu-pro": Benchmark("TIGER-Lab/MMLU-Pro"),
    "svamp": Benchmark("ChilleD/SVAMP", all_test=True),
}


def benchmark_name(given: str) -> str | None:
    """The benchmark that a user means by a name such as `MMLU_Pro`."""
    name = given.lower().replace("_", "-")
    return name if name in BENCHMARKS else None


class FormatSettings(Section):
    header: bool = True
    """Whether a CSV, TSV or Excel file starts with its columns' names."""
    encoding: str | None = None
    """A text file's encoding, if it is not Unicode: `cp1252`, `gbk`."""
    sheet: str | None = None
    """The sheet to read of an Excel workbook that has several."""

    @field_validator("encoding")
    @classmethod
    def _known(cls, encoding: str | None) -> str | None:
        try:
            "a".encode(encoding or "utf-8")
        except LookupError as error:
            raise ValueError(f"'{encoding}' is no encoding; usual ones are cp1252, cp1251, gbk, shift_jis") from error
        return encoding


class SourceSettings(FormatSettings):
    path: Path | dict[Split, Path] | None = None
    """A file, a folder of files named after their splits, or a file for each split."""
    hub: str | None = None
    """A dataset on the Hugging Face hub, instead of `path`."""
    subset: str | None = None
    """The hub dataset's configuration, or the subfolder of `path` that holds it."""
    revision: str | None = None
    """The hub dataset's branch, tag or commit. By default, the commit of `main` that this machine knows."""
    columns: dict[Role, str | tuple[str, ...]] = Field(default_factory=dict)
    """The names, or dotted paths, of columns that are not called by a usual name. `""` stands for no column."""
    kind: Kind | None = None
    """The kind of every answer. Inferred if left out."""
    gold_is: GoldIs | None = None
    """How a gold names its option: by label, by text, or counting from 0 or 1. Inferred if left out."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark of the golds. If left out, a gold that could be read both ways is refused."""
    group: str | None = None
    """A column whose equal values share a split, instead of near-duplicate questions."""
    grader: Path | None = None
    """A Python file that defines `grade` or `verify`."""
    max_bad_share: float = Field(default=0.01, ge=0, le=1)
    """The share of rows that may be set aside as unreadable. With more, loading stops."""
    validation_share: float = Field(default=0.1, ge=0, le=1)
    """The share of rows without a split that go to validation."""
    test_share: float = Field(default=0.1, ge=0, le=1)
    """The share of rows without a split that go to test."""

    @field_validator("columns", mode="before")
    @classmethod
    def _roles_by_any_word(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        roles = {_OTHER_WORDS.get(role, role): names for role, names in given.items()}
        for role, names in roles.items():
            if isinstance(names, list | tuple) and len(names) > 1 and role not in _MAY_BE_SEVERAL:
                raise ValueError(f"`{role}` takes one column; only {', '.join(_MAY_BE_SEVERAL)} take several")
        return roles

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
