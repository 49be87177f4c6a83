"""Cleaning a file of traces that were collected elsewhere."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from stepsmith.answers.grading import infer_kind
from stepsmith.cleaning.clean import judge
from stepsmith.cleaning.lengths import RowTokens
from stepsmith.cleaning.settings import CleaningSettings
from stepsmith.errors import UserError
from stepsmith.hashing import digest
from stepsmith.plugins import load_attribute
from stepsmith.records import Choice, Problem, Trace
from stepsmith.tasks.files.columns import find_column, option_columns, require_column, text_column
from stepsmith.tasks.files.golds import with_golds
from stepsmith.tasks.files.loading import read_questions
from stepsmith.tasks.files.names import USUAL_NAMES
from stepsmith.tasks.files.reading import read_rows
from stepsmith.tasks.files.rows import read_columns
from stepsmith.tasks.files.settings import SourceSettings


def clean_file(
    path: Path,
    against: Sequence[Path],
    settings: CleaningSettings,
    *,
    sections: bool,
    grader: Path | None,
    row_tokens: RowTokens,
    max_tokens: int,
) -> pa.Table:
    """The rows of `path`, with `kept`, `reason` and `detail` from this cleaning."""
    table = read_rows(path)
    if not table.num_rows:
        raise UserError(f"{path} has no rows")
    problems = _problems(table, path, grader)
    traces = _traces(table, path, problems, "steps" if sections else "template")
    held_out = [
        _held_out(file, number, question, choices)
        for file in against
        for number, (question, choices) in enumerate(read_questions(file), 1)
    ]
    graders = {path.name: load_attribute(grader, "grade")} if grader else {}
    rejections = judge(
        traces, problems, held_out, settings, graders=graders, row_tokens=row_tokens, max_tokens=max_tokens
    )
    found = [rejections.get(row) for row in range(table.num_rows)]
    added = {
        "kept": pa.array([rejection is None for rejection in found], pa.bool_()),
        "reason": pa.array([rejection and rejection.reason for rejection in found], pa.string()),
        "detail": pa.array([rejection and rejection.detail for rejection in found], pa.string()),
    }
    # An earlier cleaning's columns are replaced, but never a user's own.
    if "kept" not in table.column_names:
        for name in ("reason", "detail"):
            if name in table.column_names:
                raise UserError(f"{path} has a column '{name}', which cleaning would overwrite; rename it")
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | added)


def _problems(table: pa.Table, path: Path, grader: Path | None) -> list[Problem]:
    optional = (find_column(table, USUAL_NAMES[role], path) for role in ("kind", "choices"))
    names = [require_column(table, "question", path), require_column(table, "gold", path)]
    names += [*filter(None, optional), *option_columns(table).values()]
    for number, gold in enumerate(text_column(table, "gold", path), 1):
        if not (gold or "").strip():
            raise UserError(f"{path}, row {number}: no gold answer")
    source = SourceSettings(grader=grader)
    # A set of traces may mix tasks, so each gold shows its own kind.
    rows = [
        row if row.kind or row.choices else replace(row, kind=infer_kind([row.answer]))
        for row in read_columns(table.select(names), path, source)
    ]
    problems = []
    for row in with_golds(rows, source):
        key = digest(row.question, [choice.text for choice in row.choices])
        problems.append(
            Problem(key, path.name, "train", 1, row.question, row.answer, row.kind or "text", key, row.choices)
        )
    return problems


def _held_out(path: Path, number: int, question: str, choices: tuple[Choice, ...]) -> Problem:
    where = f"{path.name}, row {number}"
    return Problem(where, str(path), "test", 1, question, "", "text", where, choices)


def _traces(table: pa.Table, path: Path, problems: Sequence[Problem], style: str) -> list[Trace]:
    def optional(*names: str) -> list[str | None]:
        name = find_column(table, names, path)
        return text_column(table, name, path) if name else [None] * table.num_rows

    teachers, reasons = optional("teacher", "model"), optional("finish_reason")
    temperatures = optional("temperature")
    return [
        Trace(
            problem_id=problems[row].id,
            teacher=teachers[row] or path.name,
            style=style,
            sample=row + 1,
            temperature=_temperature(temperatures[row], f"{path}, row {row + 1}"),
            text=(text or "").replace("\r\n", "\n"),
            finish_reason=(reasons[row] or "stop").strip().lower(),
        )
        for row, text in enumerate(text_column(table, "response", path))
    ]


def _temperature(cell: str | None, where: str) -> float | None:
    try:
        return float(cell) if cell else None
    except ValueError as error:
        raise UserError(f"{where}: the temperature '{cell:.40}' is not a number") from error
