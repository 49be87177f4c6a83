"""Everything that a finished run found."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from stepsmith.evaluation.results import Evaluation
from stepsmith.records import Problem


@dataclass(frozen=True)
class Outcome:
    params: dict[str, Any]
    problems: list[Problem]
    """Those that the models were scored on, in the order of every evaluation's scores."""
    references: list[Evaluation]
    """The baseline first."""
    student: Evaluation | None
    training_key: str | None
    steps: list[dict[str, Any]]
    kept: pa.Table
    rejected: pa.Table
    gates: list[dict[str, Any]]

    @property
    def evaluations(self) -> list[Evaluation]:
        return [*self.references, self.student] if self.student else self.references
