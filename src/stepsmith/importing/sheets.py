"""CSV, TSV and Excel sheets as spreadsheets save them. Every cell stays text.

The header decides the delimiter. Sniffers that go by the body take a row with a stray delimiter for the
start of the table, and drop the rows above it without a word.
"""

import csv
import io
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from datetime import datetime, time
from functools import reduce
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from stepsmith.errors import UserError
from stepsmith.importing.columns import HEADER_NAMES, as_text, name_key

log = logging.getLogger(__name__)

HEADER_WITHIN = 30
_TOTALS = re.compile(r"(?:(?:grand )?total|sum):?(?:\t[-\d.,%$ ]{1,40})+", re.IGNORECASE)

DELIMITER_KEY = b"stepsmith.delimiter"
_DELIMITERS = "\t,;|"
_MAX_HEADER_CHARS = 100_000
_BLOCK_BYTES = 2**24


def is_header(cells: Sequence[str]) -> bool:
    return len(HEADER_NAMES.intersection(map(name_key, cells))) > 1


def header_row(top: Sequence[Sequence[str]], path: Path, header: bool) -> int | None:
    """The first row with two usual names; failing that, the first that is no title above an empty row.

    `top` has the filled cells of the first rows. Without a `header`, the table starts at the first that has any.
    """
    filled = {at: cells for at, cells in enumerate(top) if cells}
    named = (at for at, cells in filled.items() if is_header(cells))
    plain = (
        at for at, cells in filled.items() if len(cells) > 1 or at + 1 in filled or name_key(cells[0]) in HEADER_NAMES
    )
    start = next(chain(named, plain, filled) if header else iter(filled), None)
    if start and any(top[:start]):
        log.warning("%s: the header is on line %d; the lines above it are not data", path, start + 1)
    return start


def tabulated(columns: Sequence[pa.Array | pa.ChunkedArray], path: Path, header: bool) -> pa.Table:
    """Columns of text under their names. Rows with nothing in them, and repeats of the header, are not rows."""
    written = [pc.fill_null(column, "") for column in columns]
    filled = [pc.match_substring_regex(column, r"[^\s\pZ]") for column in written]
    wanted = reduce(pc.or_, filled)
    if header:
        wanted = pc.and_(wanted, reduce(pc.or_, (pc.not_equal(column, column[0]) for column in written)))
    named: dict[str, pa.Array | pa.ChunkedArray] = {}
    for position, column in enumerate(columns):
        name = written[position][0].as_py().strip() if header else ""
        if name in named:
            raise UserError(f"{path}: two columns are named '{name}'")
        if name or pc.any(filled[position]).as_py():
            named[name or f"column_{position + 1}"] = column
    table, wanted = pa.table(named)[header:], wanted[header:]
    table = table if pc.all(wanted, min_count=0).as_py() else table.filter(wanted)
    last = table[-1:].to_pylist()[0].values() if table.num_rows > 1 else ()
    if _TOTALS.fullmatch("\t".join(cell.strip() for cell in last if cell)):
        log.warning("%s: the last row holds totals, and is not data", path)
        return table[:-1]
    return table


def read_workbook(path: Path, sheet: str | None, header: bool) -> pa.Table:
    import openpyxl  # Slow to import, which other files should not pay.

    try:
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
            rows = _sheet_rows(_chosen(book.worksheets, sheet, path))
    except (BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise UserError(f"{path}: not a workbook that can be read ({error}); save it again as .xlsx") from error
    start = header_row(_filled(rows[:HEADER_WITHIN]), path, header)
    if start is None:
        return pa.table({})
    return tabulated([pa.array(column, pa.string()) for column in zip_longest(*rows[start:])], path, header)


def _chosen(sheets: list[Any], name: str | None, path: Path) -> Any:
    """The sheet of that name, else the only one with anything on it, else the only one with usual names."""
    tops = {sheet: _filled(_sheet_rows(sheet, HEADER_WITHIN)) for sheet in sheets}
    used = [sheet for sheet in sheets if any(tops[sheet])] or sheets[:1]
    if name:
        found = [sheet for sheet in sheets if sheet.title == name]
    else:
        found = used if len(used) == 1 else [sheet for sheet in used if any(map(is_header, tops[sheet]))]
    if len(found) != 1:
        titles = ", ".join(repr(sheet.title) for sheet in used)
        raise UserError(f"{path} has the sheets {titles}; name one with `sheet` or --sheet")
    if len(used) > 1 and not name:
        log.warning("%s: of %d sheets, only '%s' is read; --sheet names another", path, len(used), found[0].title)
    return found[0]


def _sheet_rows(sheet: Any, limit: int | None = None) -> list[list[str]]:
    sheet.reset_dimensions()  # Some programs record a size that would cut the sheet short.
    return [list(map(_text, row)) for row in islice(sheet.iter_rows(), limit)]


def _filled(rows: list[list[str]]) -> list[list[str]]:
    return [[cell for cell in row if cell.strip()] for row in rows]


def _text(cell: Any) -> str:
    """A number has the 15 digits that Excel shows, and its percent sign or leading zeros."""
    from openpyxl.utils.escape import unescape

    value = cell.value
    if isinstance(value, str):
        return unescape(value)
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if type(value) in (int, float):
        shown = cell.number_format or ""
        percent = shown.endswith("%")
        digits = as_text(float(f"{value * 100 if percent else value:.15g}") if percent or value % 1 else value)
        return f"{digits}%" if percent else str(digits).zfill(len(shown) * (set(shown) == {"0"}))
    return as_text(value) or ""


def read_delimited(
    lines: Callable[[], Iterator[str]], utf8: Callable[[], bytes], path: Path, *, header: bool, max_cell: int
) -> pa.Table:
    """The table in a file, which is offered both line by line and whole."""
    csv.field_size_limit(max(max_cell, csv.field_size_limit()))
    top = list(islice(lines(), HEADER_WITHIN))
    start = header_row([[] if line[:4] == "sep=" else _cells(line) for line in top], path, header)
    if start is None:
        return pa.table({})
    delimiter = max(_DELIMITERS, key=top[start].count) if header else _steadiest(top[start:])
    if delimiter not in "".join(top[start : start + 1 if header else None]):
        delimiter = "," if ".csv" in path.name.lower() else "\t"
    padded = header and top[start].count(delimiter) == top[start].count(delimiter + " ") > 0

    def rows() -> Iterator[list[str]]:
        return _rows(islice(lines(), start, None), start, delimiter, padded, header, path)

    width = len(next(rows()))
    columns = None if padded else _regular(utf8(), start, delimiter, width, max_cell)
    columns = columns or [pa.array(column, pa.string()) for column in islice(zip_longest(*rows()), width)]
    return tabulated(columns, path, header).replace_schema_metadata({DELIMITER_KEY: delimiter})


def _cells(line: str) -> list[str]:
    cells = (cell.strip().strip('"') for cell in re.split(f"[{_DELIMITERS}]", line[:_MAX_HEADER_CHARS]))
    return [cell for cell in cells if cell]


def _steadiest(lines: list[str]) -> str:
    """Without a header, the delimiter is the first that cuts each row into as many cells. Prose has commas too."""

    def steady(delimiter: str) -> bool:
        widths = [len(row) for row in csv.reader(lines, delimiter=delimiter) if row]
        return min(widths) > 1 and len(set(widths[: -1 if len(lines) >= HEADER_WITHIN else None])) == 1

    return next(filter(steady, "\t;,|"), max(_DELIMITERS, key="".join(lines).count))


def _regular(data: bytes, start: int, delimiter: str, width: int, max_cell: int) -> list[pa.ChunkedArray] | None:
    """Arrow is several times as fast as `csv`, but refuses short rows and lets broken quoting pass.

    So it gets only the files about which the two cannot differ, and `_rows` mends or refuses the others.
    """
    offset = sum(map(len, islice(io.BytesIO(data), start)))
    if data[:offset].count(b"\r") > data[:offset].count(b"\r\n"):
        return None
    offset = offset or 3 * data.startswith("\ufeff".encode())
    # A plain cell starts with no quote, nor with a byte-order mark or ^Z, which are dropped from lines.
    quoted, plain = r'"(?:[^"]*+"")*+[^"]*+"', rf'(?!"|\xef\xbb\xbf|\x1a)[^{delimiter}\r\n]*+'
    well_quoted = rf"(?:(?:{quoted}|{plain})(?:[{delimiter}\r\n]|\Z))*+"
    if not re.compile(well_quoted.encode()).fullmatch(data, offset):
        return None
    names = list(map(str, range(width)))
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(memoryview(data)[offset:]),
            pyarrow.csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    longest = sum(pc.max(pc.binary_length(column)).as_py() or 0 for column in table.columns)
    return table.columns if longest < max_cell else None


def _rows(
    lines: Iterator[str], start: int, delimiter: str, padded: bool, header: bool, path: Path
) -> Iterator[list[str]]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=padded, strict=True)
    line, width, first = start + 1, 0, "under a header" if header else "after a first row"
    try:
        for row in reader:
            width = width or len(row)
            if any(cell.strip() for cell in row[width:]):
                raise UserError(
                    f"{path}, line {line}: {len(row)} cells {first} of {width}; "
                    f"put a cell that contains {delimiter!r} in double quotes"
                )
            yield row
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{path}, line {line}: {error}; a cell that opens with a double quote must close with one, "
            "and double those inside it"
        ) from error
