"""One entry of the `probes` section of params.yaml."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from stepsmith.importing.settings import SourceSettings
from stepsmith.records import SPLITS, Split
from stepsmith.settings import Section

MOST_TOKENS = 200_000_000
"""A split of one entry is held in memory, at about 25 bytes a token."""

Count = NonNegativeInt | tuple[NonNegativeInt, ...]


class ProbeSettings(Section):
    """Token rows from exactly one of `family`, `path` and `hub`."""

    family: Literal["arith", "bits", "bind", "props"] | None = None
    """A family to build for the student's tokenizer."""
    path: Path | None = None
    """A Parquet or JSON Lines file of rows in the dataset card's schema, or a folder of such files."""
    hub: str | None = None
    """A hub dataset in that schema, such as ksopyla/cogito-probe-arith."""
    revision: str | None = None
    """The hub dataset's commit, branch or tag."""
    lengths: tuple[Annotated[int, Field(ge=64, le=2**20)], ...] = Field((1024,), min_length=1)
    """The rows' lengths in tokens."""
    asked: int | None = Field(None, ge=1, le=8)
    """The values that a row of `family` asks for, if not its usual number."""
    train: Count = 0
    """Rows to train on at each length: one number for all lengths, or a list with one for each."""
    validation: Count = 0
    """Validation rows at each length."""
    test: Count = 64
    """Test rows at each length."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(source is not None for source in (self.family, self.path, self.hub)) != 1:
            raise ValueError("give exactly one of 'family', 'path' and 'hub'")
        if self.revision and not self.hub:
            raise ValueError("'revision' needs 'hub'")
        if self.asked and not self.family:
            raise ValueError("'asked' needs 'family'")
        if len(set(self.lengths)) < len(self.lengths):
            raise ValueError("'lengths' names a length twice")
        for split in SPLITS:
            count = getattr(self, split)
            if isinstance(count, tuple) and len(count) != len(self.lengths):
                raise ValueError(f"'{split}' lists {len(count)} counts for {len(self.lengths)} lengths")
            tokens = sum(length * rows for length, rows in self.counts(split).items())
            if tokens > MOST_TOKENS:
                raise ValueError(f"'{split}' comes to {tokens:,} tokens, and the limit is {MOST_TOKENS:,}")
        return self

    def counts(self, split: Split) -> dict[int, int]:
        """Rows by length, without the lengths that get none."""
        count = getattr(self, split)
        counts = count if isinstance(count, tuple) else [count] * len(self.lengths)
        return {length: rows for length, rows in zip(self.lengths, counts, strict=True) if rows}

    def source(self) -> SourceSettings:
        return SourceSettings(path=self.path, hub=self.hub, revision=self.revision)

    def files(self) -> list[Path]:
        """The local files that the rows come from."""
        return self.source().files()
