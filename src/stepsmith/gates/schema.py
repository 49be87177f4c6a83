"""The schema suite: the kept table has the shape that training expects, and refers to real problems."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from stepsmith.cleaning.clean import KEPT, PROBLEM_COLUMNS
from stepsmith.gates.checkpoint import Gate
from stepsmith.gates.rows import Rows
from stepsmith.records import KINDS, Problem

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
