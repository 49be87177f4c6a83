"""The kept table as the gates read it, and the schema suite: its shape, and that it refers to real problems.

Rows are read from their own columns, trusting nothing that they refer to.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from stepsmith.cleaning.clean import KEPT, PROBLEM_COLUMNS
from stepsmith.gates.checkpoint import Gate
from stepsmith.records import KINDS, Problem, Trace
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


_OPTIONAL = ("temperature", "reasoning", "version", "choices", "history")


def columns_gate(kept: pa.Table) -> Gate:
    """What the other gates need before they can read the table."""
    faults = [_column_fault(kept, field) for field in KEPT]
    requires = "Every column is there, with its type and no missing value."
    return Gate(
        "schema", "columns", requires, faults, KEPT.names.__getitem__, "{valid} are as expected", unit="columns"
    )


def _column_fault(kept: pa.Table, field: pa.Field) -> str | None:
    if field.name not in kept.column_names:
        return "missing"
    try:
        column = kept[field.name].cast(field.type)  # pandas, for one, writes wider types.
    except pa.ArrowException:
        return f"is {kept[field.name].type}, not {field.type}"
    if column.null_count and field.name not in _OPTIONAL:
        return f"null in {column.null_count} rows, first in row {pc.index(column.is_null(), True).as_py() + 1}"
    if field.name == "kind" and (unknown := set(column.unique().to_pylist()) - set(KINDS)):
        return f"holds {min(unknown)!r}"
    return None


def problems_gate(rows: Rows, train: Sequence[Problem]) -> Gate:
    known = {problem.id: problem for problem in train}

    def fault(stated: Problem) -> str | None:
        if stated.id not in known:
            return "no training problem has this id"
        differing = (n for n in PROBLEM_COLUMNS if getattr(stated, n) != getattr(known[stated.id], n))
        return next((f"its {name} is not its problem's" for name in differing), None)

    requires = "Every trace belongs to a training problem, and states it unchanged."
    return Gate(
        "schema",
        "problems",
        requires,
        [fault(problem) for problem in rows.problems],
        rows.label,
        "{valid} state their problem unchanged",
    )
