"""Token rows made elsewhere in the card's schema: reading them, choosing some, and checking those."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from math import inf

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stepsmith.errors import UserError
from stepsmith.hashing import digest
from stepsmith.importing.folders import split_in
from stepsmith.importing.reading import read_rows
from stepsmith.importing.sources import Part, read_parts
from stepsmith.records import Split
from stepsmith.tables import read_table
from stepsmith.tasks.probes.rows import IGNORED, LEAST_FILLER, SCHEMA, Row, each_row
from stepsmith.tasks.probes.settings import ProbeSettings


def _parts(settings: ProbeSettings, split: Split, columns: list[str]) -> Iterator[Part]:
    """The tables that may hold rows of `split`. A full build is gigabytes, so no other file is opened."""
    source = settings.source()
    if settings.hub:
        yield from (part for part in read_parts(None, source) if part.split in (split, None))
        return
    for named, file in source.data():
        if named in (split, None):
            table = read_table(file, [*{*columns, "split"}]) if file.suffix == ".parquet" else read_rows(file)
            yield Part(file, named, table)


def read_split(name: str, settings: ProbeSettings, split: Split, columns: Sequence[str]) -> pa.Table:
    """Those columns of the rows in `split`, with the types of `SCHEMA`.

    A lone file's rows go by their `split` column, else by the file's name, else they are test rows.
    The card lists no `id` or `family`, so rows without them get a number and the entry's `name`.
    """
    schema = pa.schema(map(SCHEMA.field, columns))
    tables = [schema.empty_table()]
    for part in _parts(settings, split, schema.names):
        rows = part.table.num_rows
        found = {
            "id": pa.array([f"{part.path.stem}/{index:05d}" for index in range(rows)], pa.string()),
            "family": pa.repeat(name, rows),
            "split": pa.repeat(split_in(part.path.stem) or "test", rows),
        } | dict(zip(part.table.column_names, part.table.columns, strict=True))
        if part.split:
            found["split"] = pa.repeat(part.split, rows)
        if missing := [column for column in columns if column not in found]:
            raise UserError(f"{part.path}: token rows need the columns {', '.join(missing)}")
        typed = [_typed(found[field.name], field, part) for field in schema]
        table, wanted = pa.table(typed, schema), pc.equal(found["split"].cast(pa.string()), split)
        tables.append(table if pc.all(wanted).as_py() else table.filter(wanted))
    return pa.concat_tables(tables)


def _typed(column: pa.Array | pa.ChunkedArray, field: pa.Field, part: Part) -> pa.Array | pa.ChunkedArray:
    try:
        column = column.cast(field.type)
    except pa.ArrowException as error:
        raise UserError(f"{part.path}: column '{field.name}' should hold {field.type}: {error}") from error
    if column.null_count or (pa.types.is_list(field.type) and pc.list_flatten(column).null_count):
        raise UserError(f"{part.path}: column '{field.name}' has missing values")
    return column


def choose_rows(table: pa.Table, counts: Mapping[int, int], source: str) -> pa.Table:
    """The first `counts[seq_len]` rows of each length, from each variant in turn."""
    indices: dict[int, dict[str, list[int]]] = {}
    for index, row in enumerate(each_row(table, "seq_len", "variant")):
        indices.setdefault(row["seq_len"], {}).setdefault(row["variant"], []).append(index)
    chosen = np.zeros(table.num_rows, bool)
    for seq_len, count in counts.items():
        turns = zip_longest(*indices.get(seq_len, {}).values())
        available = [index for turn in turns for index in turn if index is not None]
        if len(available) < count:
            lengths = ", ".join(map(str, sorted(indices))) or "none"
            raise UserError(
                f"{source} has {len(available)} rows of length {seq_len}, and {count} are asked for "
                f"(its lengths: {lengths})"
            )
        chosen[available[:count]] = True
    return table.filter(chosen)


def _fault(row: Row) -> str | None:
    ids, start, end = row["input_ids"], row["answer_start"], row["answer_end"]
    if not len(ids) == len(row["labels"]) == row["seq_len"]:
        return "`input_ids` and `labels` must have `seq_len` entries"
    if not 0 <= row["evidence_end"] < start < end <= len(ids):
        return "expected 0 <= `evidence_end` < `answer_start` < `answer_end` <= `seq_len`"
    if row["gap"] != start - row["evidence_end"]:
        return "`gap` must be `answer_start` - `evidence_end`"
    if row["gap"] < len(row["query"].split()) + 1 + LEAST_FILLER:
        return f"the controls need at least {LEAST_FILLER} tokens of filler between evidence and query"
    labelled = np.flatnonzero(row["labels"] != IGNORED)
    if labelled.tolist() != [*range(start, end)] or (row["labels"][start:end] != ids[start:end]).any():
        return f"`labels` must repeat the answer's ids, and be {IGNORED} elsewhere"
    if len(row["answer"].split()) != end - start:
        return "`answer` must have one word for each of the answer's ids"
    if ids.min() < 0 or not 0 <= row["prize_bits"] < inf:
        return "ids and `prize_bits` must be finite and not negative"
    return None


def check_rows(table: pa.Table, source: str) -> None:
    """Refuse rows whose columns disagree, since their scores would be wrong without any sign of it."""
    for row in each_row(table, *(name for name in SCHEMA.names if name not in ("text", "context"))):
        if fault := _fault(row):
            raise UserError(f"{source}, row {row['id']}: {fault}")


def with_fingerprints(table: pa.Table, source: str) -> pa.Table:
    """`table` with each `meta`'s own `fingerprint`, or else the text's hash: the published rows have none."""
    metas = []
    for row in each_row(table, "id", "meta", "text"):
        try:
            metas.append(json.dumps({"fingerprint": digest(row["text"])} | json.loads(row["meta"])))
        except (ValueError, TypeError) as error:
            raise UserError(f"{source}, row {row['id']}: `meta` must be a JSON object") from error
    return table.set_column(SCHEMA.get_field_index("meta"), "meta", pa.array(metas, pa.string()))
