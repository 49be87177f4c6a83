"""Cleaning a file of traces that were collected elsewhere."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from stepsmith.cleaning.clean import judge
from stepsmith.cleaning.lengths import RowTokens
from stepsmith.cleaning.settings import CleaningSettings
from stepsmith.errors import UserError
from stepsmith.importing.columns import as_text, cells, find_column
from stepsmith.importing.golds import has_verifier
from stepsmith.importing.plugins import load_grader
from stepsmith.importing.reading import read_rows
from stepsmith.importing.responses import ResponseFile, Written, read_responses
from stepsmith.importing.settings import SourceSettings
from stepsmith.records import Problem, Trace

_ADDED = ["kept", "reason", "detail"]


def clean_file(
    path: Path,
    source: SourceSettings,
    held_out: Sequence[Problem],
    settings: CleaningSettings,
    *,
    sections: bool,
    row_tokens: RowTokens,
    max_tokens: int,
) -> pa.Table:
    """The rows of `path`, with `kept`, `reason` and `detail` from this cleaning in place of an earlier one's."""
    table = read_rows(path, source)
    if set(_ADDED) <= set(table.column_names):
        table = table.drop_columns(_ADDED)
    found = read_responses(path, source, "cleaning", table)
    grader = found.source.grader
    problems = [written.problem for written in found.responses]
    rejections = judge(
        _traces(found, "steps" if sections else "template"),
        problems,
        held_out,
        settings,
        graders={path.name: load_grader(grader)} if grader else {},
        row_tokens=row_tokens,
        max_tokens=max_tokens,
    )
    rejected = [rejections.get(place) for place in range(len(problems))]
    added: dict[str, tuple[pa.DataType, Sequence[Any]]] = {
        "kept": (pa.bool_(), [rejection is None for rejection in rejected]),
        "reason": (pa.string(), [rejection and rejection.reason for rejection in rejected]),
        "detail": (pa.string(), [rejection and rejection.detail for rejection in rejected]),
    }
    checked = [problem.verifiable for problem in problems]
    if not all(checked) and not has_verifier(found.source) and "verified" not in table.column_names:
        added["verified"] = (pa.bool_(), checked)
    return found.with_verdicts(added, kept=False, reason="bad_row", detail=lambda row: row.fault)


def _traces(found: ResponseFile, style: str) -> list[Trace]:
    table, path = found.roles.table, found.roles.path

    def optional(*names: str) -> list[str | None]:
        """A value for each response. A row with several responses may have a list of as many values."""
        name = find_column(table, names, path)
        column = cells(table, name) if name else [None] * table.num_rows
        own = ((column[written.row], written.sample) for written in found.responses)
        return [as_text(dict(enumerate(cell)).get(at) if isinstance(cell, list) else cell) for cell, at in own]

    described = optional("teacher", "model"), optional("finish_reason", "finish_reasons"), optional("temperature")
    return [
        Trace(
            problem_id=written.problem.id,
            teacher=teacher or path.name,
            style=style,
            sample=written.row + 1,
            temperature=_temperature(temperature, path, written),
            text=written.text,
            finish_reason=(reason or "stop").strip().lower(),
        )
        for written, teacher, reason, temperature in zip(found.responses, *described, strict=True)
    ]


def _temperature(cell: str | None, path: Path, written: Written) -> float | None:
    try:
        return float(cell.replace(",", ".")) if cell and cell.strip() else None
    except ValueError as error:
        raise UserError(f"{path}, row {written.row + 1}: the temperature '{cell:.40}' is not a number") from error
