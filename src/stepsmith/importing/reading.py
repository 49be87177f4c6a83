"""The one reader of users' files. It guesses no types: what a file holds as text stays text."""

import gzip
import io
import json
import logging
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any, cast

import pyarrow as pa

from stepsmith.errors import UserError
from stepsmith.importing.columns import USUAL_NAMES, name_key
from stepsmith.importing.folders import FORMATS, suffix_of
from stepsmith.importing.settings import FormatSettings
from stepsmith.importing.sheets import read_delimited, read_workbook
from stepsmith.tables import read_table

_EXACT_IN_A_FLOAT = 2**53
_PLAIN = {str: pa.string(), bool: pa.bool_(), float: pa.float64()}

log = logging.getLogger(__name__)
MAX_ROW_CHARS = 10_000_000
MAX_COLUMNS = 2_000
_AS_USUAL = FormatSettings()
_SURROGATE = re.compile("[\ud800-\udfff]")
_VALUE_START = re.compile(r"\S")
_ROW_KEYS = {name_key(name) for name in (*USUAL_NAMES["question"], "messages", "conversations", "response")}


class _MixedScalar(pa.ExtensionScalar):
    def as_py(self, **_: Any) -> Any:
        stored = None if self.value is None else self.value.as_py()
        if isinstance(stored, str):
            return json.loads(stored)
        return int(stored) if stored is not None and stored.is_integer() else stored


class _Mixed(pa.ExtensionType):
    """Values of several types: stored as floats if they are integers and fractions, else as JSON text."""

    def __init__(self, storage: pa.DataType) -> None:
        super().__init__(storage, "stepsmith.mixed")

    def __arrow_ext_serialize__(self) -> bytes:
        return b""

    @classmethod
    def __arrow_ext_deserialize__(cls, storage: pa.DataType, serialized: bytes) -> _Mixed:
        return cls(storage)

    def __arrow_ext_scalar_class__(self) -> type:
        return _MixedScalar


pa.register_extension_type(_Mixed(pa.string()))


def json_column(values: list[Any]) -> pa.Array | pa.ChunkedArray:
    """A column whose `to_pylist()` is `values`, in one of Arrow's own types where that loses nothing."""
    types = set(map(type, values)) - {type(None)}
    if len(types) <= 1 and types <= _PLAIN.keys():
        return pa.array(values, _PLAIN[types.pop() if types else str])
    if types == {int, float} and all(map(_told_apart_as_float, values)):
        return _Mixed(pa.float64()).wrap_array(pa.array(values, pa.float64()))
    try:
        # Arrow fills in missing keys, reorders them and widens integers without saying so.
        column = pa.array(values)
        if "struct<>" not in str(column.type) and repr(column.to_pylist()) == repr(values):
            return column
    except pa.ArrowException, OverflowError:
        pass
    texts = [None if value is None else json.dumps(value, ensure_ascii=False) for value in values]
    return _Mixed(pa.string()).wrap_array(pa.array(texts, pa.string()))


def _told_apart_as_float(value: float | None) -> bool:
    if isinstance(value, float):
        return not value.is_integer()
    return value is None or abs(value) <= _EXACT_IN_A_FLOAT


def read_rows(path: Path, how: FormatSettings = _AS_USUAL) -> pa.Table:
    """The rows of a JSON Lines, JSON, CSV, TSV, Excel or Parquet file, in its order of rows and columns."""
    if not path.is_file():
        raise UserError(f"{path}: {'is a folder, not a file' if path.is_dir() else 'no such file'}")
    form = suffix_of(path)
    if form == ".parquet":
        return read_table(path)
    try:
        if form == ".xlsx":
            table = read_workbook(path, how.sheet, how.header)
        elif form.removesuffix(".gz") in (".jsonl", ".ndjson", ".json"):
            columns = _by_column(_json_rows(path, how.encoding), path)
            table = pa.table({name: _column(columns.pop(name), name, path) for name in list(columns)})
        elif form.removesuffix(".gz") in (".csv", ".tsv", ".tab", ".txt"):
            lines, whole = partial(_lines, path, how.encoding), partial(_as_utf8, path, how.encoding)
            table = read_delimited(lines, whole, path, header=how.header, max_cell=MAX_ROW_CHARS)
        else:
            raise UserError(f"{path}: cannot read this type of file; save it as one of {FORMATS}")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{path}: cannot be unpacked: {error}") from error
    if not table.num_columns:
        raise UserError(f"{path} is empty")
    return table


def _opened(path: Path, encoding: str | None) -> io.TextIOWrapper:
    file: Any = gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")  # noqa: SIM115
    return io.TextIOWrapper(file, encoding or json.detect_encoding(file.peek(4)[:4]), newline="")


def _as_utf8(path: Path, encoding: str | None) -> bytes:
    with _opened(path, encoding) as file:
        if file.encoding.startswith("utf-8"):
            return cast(bytes, file.buffer.read())
    return "".join(_lines(path, encoding)).encode()


def _lines(path: Path, encoding: str | None, limit: int = MAX_ROW_CHARS) -> Iterator[str]:
    number = 0
    with _opened(path, encoding) as file:
        try:
            for number, line in enumerate(iter(lambda: file.readline(limit + 1), ""), 1):
                if len(line) > limit:
                    raise UserError(f"{path}, line {number}: longer than the limit of {limit:,} characters")
                # Joined files have byte-order marks at the starts of lines, and DOS ends a file with ^Z.
                yield "" if line == "\x1a" else line.removeprefix("\ufeff")
        except UnicodeDecodeError as error:
            number += 1 + error.object.count(b"\n", 0, error.start)
            raise UserError(
                f"{path}, line {number}: the encoding is not {encoding or 'UTF-8'} "
                f"(byte {error.object[error.start]:#x}); name it with `encoding` or --encoding, as in cp1252 or gbk, "
                "or save the file as UTF-8, which spreadsheets call 'CSV UTF-8'"
            ) from error


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        keys = sorted(key for key, _ in pairs)
        raise ValueError(f"the key '{next(a for a, b in pairwise(keys) if a == b)}' appears twice")
    return result


_DECODER = json.JSONDecoder(object_pairs_hook=_object, strict=False)


def _json_rows(path: Path, encoding: str | None) -> Iterator[Any]:
    """The rows of a list, of an object that holds them, or of objects in a row, whatever the extension."""
    values = _json_values(path, encoding)
    first = list(islice(values, 2))
    if len(first) == 1 and isinstance(first[0], list | dict):
        first = first[0] if isinstance(first[0], list) else _rows_within(first[0], path)
    return chain(first, values)


def _json_values(path: Path, encoding: str | None) -> Iterator[Any]:
    """JSON Lines are decoded one at a time. A document, which may be one long line, is decoded whole."""
    whole = suffix_of(path).removesuffix(".gz") == ".json"
    lines = _lines(path, encoding, sys.maxsize - 1 if whole else MAX_ROW_CHARS)
    for number, text in enumerate(lines, 1):
        if whole or text.lstrip().startswith("[") or text.strip() == "{":
            text += "".join(lines)
        position = 0
        try:
            while start := _VALUE_START.search(text, position):
                value, position = _DECODER.raw_decode(text, start.start())
                yield value
        except json.JSONDecodeError as error:
            line = number + text.count("\n", 0, min(error.pos, len(text) - 1))
            raise UserError(
                f"{path}, line {line}: not valid JSON: {error.msg} at {text[error.pos : error.pos + 20]!r}"
            ) from error
        except (ValueError, RecursionError) as error:
            raise UserError(f"{path}, from line {number}: not valid JSON: {error}") from error


def _rows_within(document: dict[str, Any], path: Path) -> list[Any]:
    """A lone object is a wrapper of rows, pandas' column -> index -> cell, or itself a row."""
    columns = list(document.values())
    if columns and all(isinstance(c, dict) and c.keys() == columns[0].keys() and "".join(c).isdigit() for c in columns):
        return [{name: column[index] for name, column in document.items()} for index in columns[0]]
    if any(name_key(key) in _ROW_KEYS for key in document):
        return [document]
    lists = [key for key, rows in document.items() if isinstance(rows, list) and rows and isinstance(rows[0], dict)]
    if len(lists) > 1:
        raise UserError(f"{path} holds several lists of rows ({', '.join(lists)}); save each as its own file")
    return document[lists[0]] if lists else [document]


def _by_column(rows: Iterable[Any], path: Path) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {}
    for before, row in enumerate(rows):
        if not isinstance(row, dict):
            raise UserError(f"{path}, row {before + 1}: expected an object with named values, not {row!r:.40}")
        if not row.keys() <= columns.keys():
            if len(row.keys() | columns.keys()) > MAX_COLUMNS:
                raise UserError(f"{path}, row {before + 1}: more than the limit of {MAX_COLUMNS:,} columns")
            columns |= {name: [None] * before for name in row if name not in columns}
        for name, column in columns.items():
            column.append(row.get(name))
    return columns


def _column(values: list[Any], name: str, path: Path) -> pa.Array | pa.ChunkedArray:
    try:
        return json_column(values)
    except UnicodeEncodeError:
        # Models cut off inside an emoji leave half of it, which JSON can escape and UTF-8 cannot hold.
        mended, count = _SURROGATE.subn("\ufffd", json.dumps(values, ensure_ascii=False))
        log.warning("%s: %d half characters in column '%s' are read as U+FFFD", path, count, name)
        return json_column(json.loads(mended))
