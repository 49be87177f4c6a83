"""Records on disk: their Arrow schemas, and atomic reads and writes."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import batched
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from stepsmith.errors import UserError, require_known_format
from stepsmith.records import Choice, Message, Problem, Response, Trace

FORMAT_VERSION = 1
_VERSION_KEY = b"stepsmith.format"
_BATCH_ROWS = 8192

_TEXT, _COUNT = pa.string(), pa.int64()
SCHEMAS: dict[type, pa.Schema] = {
    Problem: pa.schema(
        {
            "id": _TEXT,
            "task": _TEXT,
            "split": _TEXT,
            "level": _COUNT,
            "question": _TEXT,
            "answer": _TEXT,
            "kind": _TEXT,
            "choices": pa.list_(pa.struct({"label": _TEXT, "text": _TEXT})),
            "fingerprint": _TEXT,
            "meta": _TEXT,
            "solution": _TEXT,
            "references": pa.list_(_TEXT),
            "history": pa.list_(pa.struct({"role": _TEXT, "content": _TEXT})),
            "line_kinds": pa.list_(_TEXT),
            "size": _COUNT,
        }
    ),
    Trace: pa.schema(
        {
            "problem_id": _TEXT,
            "teacher": _TEXT,
            "style": _TEXT,
            "sample": _COUNT,
            "temperature": pa.float64(),
            "text": _TEXT,
            "reasoning": _TEXT,
            "finish_reason": _TEXT,
            "prompt_tokens": _COUNT,
            "tokens": _COUNT,
            "version": _TEXT,
            "reasoning_tokens": _COUNT,
        }
    ),
    Response: pa.schema(
        {
            "problem_id": _TEXT,
            "model": _TEXT,
            "sample": _COUNT,
            "text": _TEXT,
            "finish_reason": _TEXT,
            "tokens": _COUNT,
            "extracted": _TEXT,
            "correct": pa.bool_(),
            "score": pa.float64(),
        }
    ),
}


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path` if the block succeeds, so a failure never leaves half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(value, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write_tables(path: Path, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    """Stream `tables` into one file, Parquet or JSON Lines by its extension."""
    if path.suffix not in (".parquet", ".jsonl"):
        raise UserError(f"{path}: the output's name must end in .parquet or .jsonl")
    with replacing(path) as scratch:
        if path.suffix == ".parquet":
            versioned = schema.with_metadata({_VERSION_KEY: str(FORMAT_VERSION)})
            with pq.ParquetWriter(scratch, versioned, compression="zstd") as writer:
                for table in tables:
                    if table.num_rows:
                        writer.write_table(table, row_group_size=_BATCH_ROWS)
        else:
            with scratch.open("w", encoding="utf-8", newline="\n") as file:
                for batch in (batch for table in tables for batch in table.to_batches(_BATCH_ROWS)):
                    file.writelines(
                        json.dumps(row, ensure_ascii=False, default=str) + "\n" for row in batch.to_pylist()
                    )


def write_table(path: Path, table: pa.Table) -> None:
    write_tables(path, table.schema, [table])


def read_table(path: Path, columns: list[str] | None = None) -> pa.Table:
    """A Parquet file that Stepsmith wrote."""
    try:
        with pq.ParquetFile(path) as file:
            version = int((file.schema_arrow.metadata or {}).get(_VERSION_KEY, FORMAT_VERSION))
            require_known_format(path, version, FORMAT_VERSION)
            return file.read(columns)
    except (FileNotFoundError, pa.ArrowInvalid) as error:
        raise UserError(f"{path}: {error}") from error


def to_table[Record: (Problem, Trace, Response)](kind: type[Record], records: Sequence[Record]) -> pa.Table:
    schema = SCHEMAS[kind]
    columns = {name: [getattr(record, name) for record in records] for name in schema.names}
    if kind is Problem:
        columns["choices"] = [[(c.label, c.text) for c in choices] for choices in columns["choices"]]
        columns["history"] = [[tuple(message) for message in history] for history in columns["history"]]
    return pa.table(columns, schema=schema)


def to_records[Record: (Problem, Trace, Response)](kind: type[Record], table: pa.Table) -> list[Record]:
    """The rows of `table` as records. Columns that the record lacks are left out."""
    rows = table.select([name for name in SCHEMAS[kind].names if name in table.column_names]).to_pylist()
    if kind is Problem:
        for row in rows:
            row["choices"] = tuple(Choice(**choice) for choice in row.get("choices") or ())
            row["references"] = tuple(row.get("references") or ())
            row["line_kinds"] = tuple(row.get("line_kinds") or ())
            row["history"] = tuple(Message(**message) for message in row.get("history") or ())
    return [kind(**row) for row in rows]


def write_records[Record: (Problem, Trace, Response)](
    path: Path, kind: type[Record], records: Iterable[Record]
) -> None:
    """Stream `records` into one file. No records give an empty, typed table."""
    batches = batched(records, _BATCH_ROWS, strict=False)
    write_tables(path, SCHEMAS[kind], (to_table(kind, batch) for batch in batches))


def read_records[Record: (Problem, Trace, Response)](path: Path, kind: type[Record]) -> list[Record]:
    return to_records(kind, read_table(path))


def stated_problems(traces: pa.Table) -> list[Problem]:
    """The problem of each cleaned trace, as the trace's own row states it. Equal ones are one object."""
    stated = traces.rename_columns({"problem_id": "id"}).append_column("split", pa.repeat("train", traces.num_rows))
    shared: dict[Problem, Problem] = {}
    batches = (stated.slice(start, _BATCH_ROWS) for start in range(0, stated.num_rows, _BATCH_ROWS))
    return [shared.setdefault(problem, problem) for batch in batches for problem in to_records(Problem, batch)]
