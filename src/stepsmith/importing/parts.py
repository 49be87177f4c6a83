"""One table as Rows. Every command that takes a user's file reads it through this."""

from pathlib import Path

from stepsmith.errors import UserError
from stepsmith.importing import graders
from stepsmith.importing.benchmarks import gsm8k_row, hellaswag_rows, recognise
from stepsmith.importing.columns import cells, locate
from stepsmith.importing.layouts import find_roles
from stepsmith.importing.roles import Purpose, Roles
from stepsmith.importing.rows import Row, read_columns, set_aside
from stepsmith.importing.settings import SourceSettings, benchmark_name
from stepsmith.importing.sheets import DELIMITER_KEY
from stepsmith.importing.sources import Part, read_parts
from stepsmith.records import Problem


def part_rows(part: Part, layout: str | None, source: SourceSettings, purpose: Purpose) -> tuple[list[Row], Roles]:
    """`layout` is the benchmark that was recognised in the table, if any."""
    if layout == "hellaswag" and purpose in ("problems", "questions"):
        return hellaswag_rows(part.table, part.path), Roles(part.table, part.path)
    roles = find_roles(part.table, part.path, source, purpose)
    # Published scores are of a benchmark's text as it stands, stray spaces and all.
    rows = read_columns(roles, source, verbatim=layout is not None)
    return list(map(gsm8k_row, rows)) if layout == "gsm8k" and purpose != "questions" else rows, roles


def has_semicolons(part: Part) -> bool:
    return (part.table.schema.metadata or {}).get(DELIMITER_KEY) == b";"


def with_grader(source: SourceSettings, parts: list[Part]) -> SourceSettings:
    """The settings, with the grader that the tables were imported with if they name none."""
    if source.grader:
        return source
    marked = [part for part in parts if graders.COLUMN in part.table.column_names]
    marks = (mark for part in marked for mark in cells(part.table, graders.COLUMN))
    grader = graders.recall(marks, marked[0].path, local=source.path is not None) if marked else None
    return source.model_copy(update={"grader": grader})


def read_questions(path: Path, source: SourceSettings | None = None) -> list[Problem]:
    """Every row of a file, or those outside the train split of a folder or a benchmark. Each id says where it stands.

    The columns that `source` names count where the file has them.
    """
    task = None if path.exists() else benchmark_name(str(path))
    source = (source or SourceSettings()).model_copy(update={"path": None if task else path, "group": None})
    parts = read_parts(task, source)
    rows = [row for part in [p for p in parts if p.split != "train"] or parts for row in _rows(part, source)]
    if not rows:
        raise UserError(f"{path} has no rows")
    set_aside(rows, source)
    return [_held_out(row) for row in rows if not row.fault]


def read_against(path: Path, own: SourceSettings, beside: SourceSettings) -> list[Problem]:
    """An evaluation set by its `own` options. Without any, it may need those of the file that it stands `beside`."""
    shared = {"max_bad_share": beside.max_bad_share}
    if own != SourceSettings():
        return read_questions(path, own.model_copy(update=shared))
    try:
        return read_questions(
            path, own.model_copy(update=shared | {"columns": beside.columns if beside.header else {}})
        )
    except UserError:
        if beside.header and not (beside.encoding or beside.sheet):
            raise
        return read_questions(path, beside)


def _rows(part: Part, source: SourceSettings) -> list[Row]:
    columns = {
        role: names
        for role, names in source.columns.items()
        if role not in ("split", "kind", "trace", "reasoning")
        and all(locate(part.table, name, part.path) for name in ([names] if isinstance(names, str) else names))
    }
    layout = None if columns else recognise(part.table, part.path)
    return part_rows(part, layout, source.model_copy(update={"columns": columns}), "questions")[0]


def _held_out(row: Row) -> Problem:
    where = f"{row.path.name}, row {row.number}"
    return Problem(where, str(row.path), "test", 1, row.question, "", "text", where, row.choices, history=row.history)
