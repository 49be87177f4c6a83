"""The kept table as the gates read it: from its own columns, trusting nothing that it refers to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import pyarrow as pa

from stepsmith.records import Problem, Trace
from stepsmith.tables import stated_problems, to_records


@dataclass(frozen=True)
class Rows:
    traces: list[Trace]
    problems: list[Problem]
    """Each trace's problem, as the row states it."""

    @classmethod
    def of(cls, kept: pa.Table, train: Sequence[Problem]) -> Self:
        known = {problem.id: problem for problem in train}

        @cache
        def completed(stated: Problem) -> Problem:
            """A generated problem is spared near-matching only if the row really holds it."""
            source = known.get(stated.id)
            if source is None or source.question != stated.question:
                return stated
            return replace(stated, solution=source.solution, meta=source.meta)

        return cls(to_records(Trace, kept), list(map(completed, stated_problems(kept))))

    def label(self, place: int) -> str:
        trace = self.traces[place]
        return f"row {place + 1} ({trace.problem_id}, {trace.teacher}, sample {trace.sample})"
