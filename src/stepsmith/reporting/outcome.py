"""Everything that a finished run found."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from stepsmith.evaluation.results import NOT_RUN, Evaluation, by_level, summarise
from stepsmith.records import Problem
from stepsmith.training.lineage import Lineage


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
    lineage: Lineage = field(default_factory=list)
    """The students that this one was continued from, oldest first."""
    with_examples: Evaluation | None = None
    """The base with worked examples in its prompt. It skips tasks that have none, and so is in no leaderboard."""

    @property
    def with_reasoning(self) -> int:
        """Kept traces that hold thinking as well as a reply."""
        return sum(map(bool, self.kept["reasoning"].to_pylist()))

    @property
    def unverified(self) -> int:
        """Kept traces that had neither a gold answer nor a verifier."""
        return self.kept["verified"].to_pylist().count(False) if "verified" in self.kept.column_names else 0

    @property
    def evaluations(self) -> list[Evaluation]:
        return [*self.references, self.student] if self.student else self.references

    @property
    def shown(self) -> list[Evaluation]:
        return [*self.references, *filter(None, [self.with_examples, self.student])]


def deciding_texts(evaluation: Evaluation) -> list[str | None]:
    """For each problem, the first response that gave the vote's answer. Scoring by likelihood has none."""
    texts = {
        (r.problem_id, r.extracted): r.text for r in reversed(evaluation.responses) if r.finish_reason not in NOT_RUN
    }
    return [texts.get((score["problem_id"], score["answer"])) for score in evaluation.scores]


def level_summaries(evaluation: Evaluation) -> dict[tuple[str, int], dict[str, float]]:
    """Of the tasks that have several levels."""
    groups = by_level(evaluation.scores)
    levels = Counter(task for task, _ in groups)
    return {key: summarise(scores) for key, scores in groups.items() if levels[key[0]] > 1}
