"""A file of responses, as `grade` and `clean` read it and write it back with their verdicts."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from stepsmith.answers.grading import extract
from stepsmith.errors import UserError
from stepsmith.hashing import digest
from stepsmith.importing.benchmarks import recognise
from stepsmith.importing.golds import with_golds
from stepsmith.importing.parts import has_semicolons, part_rows, with_grader
from stepsmith.importing.reading import read_rows
from stepsmith.importing.roles import Purpose, Roles, missing
from stepsmith.importing.rows import Row, meta_text, set_aside
from stepsmith.importing.settings import SourceSettings
from stepsmith.importing.sources import Part
from stepsmith.records import Problem

log = logging.getLogger(__name__)


class Written(NamedTuple):
    row: int
    """Counted from 0."""
    sample: int
    """Its place among the row's responses."""
    text: str
    """The whole response, reasoning included."""
    problem: Problem


@dataclass(frozen=True)
class ResponseFile:
    roles: Roles
    source: SourceSettings
    rows: list[Row]
    responses: list[Written]
    """Those of the rows that have no fault."""

    def with_verdicts(self, added: Mapping[str, tuple[pa.DataType, Sequence[Any]]], **bad: Any) -> pa.Table:
        """The file's table with a column more for each of `added`, which has a value for each response.

        Where some row has several responses, every row gets a list. A row with a fault gets null, or what `bad` has
        under the column's name, which may be a function of the row. A user's column of that name is kept under another.
        """
        table = self.roles.table
        columns = dict(zip(table.column_names, table.columns, strict=True))
        several = any(written.sample for written in self.responses)
        for name, (form, values) in added.items():
            instead = bad.get(name)
            by_row = [[instead(row) if callable(instead) else instead] if row.fault else [] for row in self.rows]
            for written, value in zip(self.responses, values, strict=True):
                by_row[written.row].append(value)
            if name in columns and columns[name].null_count < table.num_rows:
                kept = f"{name}_before"
                while kept in columns:
                    kept += "_before"
                log.warning("%s: its own column '%s' is kept as '%s'", self.roles.path, name, kept)
                columns = {kept if own == name else own: column for own, column in columns.items()}
            columns[name] = pa.array(by_row, pa.list_(form)) if several else pa.array([v for (v,) in by_row], form)
        return pa.table(columns)


def read_responses(
    path: Path, source: SourceSettings, purpose: Purpose = "grading", table: pa.Table | None = None
) -> ResponseFile:
    """Here the settings' `kind` is for rows that have none of their own, since such a file may mix tasks."""
    part = Part(path, None, read_rows(path, source) if table is None else table)
    if not part.table.num_rows:
        raise UserError(f"{path} has no rows")
    source = with_grader(source.model_copy(update={"path": path}), [part])
    layout = None if source.columns else recognise(part.table, path)
    rows, roles = part_rows(part, layout, source, purpose)
    if roles["answer"] and not (
        roles["messages"] or source.grader or any(row.answer or row.unverified for row in rows)
    ):
        rows = [row.faulted("no gold answer") for row in rows]
    if not (roles["trace"] or roles["answer"] or any(row.traces or row.fault for row in rows)):
        raise missing(roles, "response")
    rows = with_golds(rows, source, own_answers=False, semicolons=has_semicolons(part))
    set_aside(rows, source)
    written = roles["trace"] or any(row.traces for row in rows)
    if not (written or (purpose == "cleaning" and any(row.worked for row in rows))):
        raise missing(roles, "response")
    if roles["wrong"]:
        _refuse_letters(rows)
    responses: list[Written] = []
    for at, row in enumerate(rows):
        if not row.fault:
            problem = _problem(row)
            texts = (row.traces or [""]) if written else [row.worked]
            responses += (Written(at, place, text.replace("\r\n", "\n"), problem) for place, text in enumerate(texts))
    return ResponseFile(roles, source, rows, responses)


def _refuse_letters(rows: list[Row]) -> None:
    for row in rows:
        texts = {choice.text.casefold() for choice in row.choices}
        for answer in (extract(trace, "text") or "" for trace in row.traces):
            if answer not in texts and re.fullmatch(r"\(?[a-j](?:[).:].*)?", answer, re.IGNORECASE):
                raise UserError(
                    f"{row.where}: a response names its option by a letter, and the file does not say in which order "
                    "the model saw the options. Give them in that order, as `choices`, "
                    "or give the right letter as `gold`"
                )


def _problem(row: Row) -> Problem:
    key = digest(row.question, [choice.text for choice in row.choices], *row.history)
    kind, meta = row.kind or "text", meta_text(row.meta)
    return Problem(
        key, row.path.name, "train", 1, row.question, row.answer, kind, key, row.choices, meta, history=row.history
    )
