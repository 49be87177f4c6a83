"""CSV and TSV as spreadsheets save them. Every cell stays text.

The header decides the delimiter. Sniffers that go by the body take a row with a stray delimiter for the
start of the table, and drop the rows above it without a word.
"""

import csv
import logging
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from stepsmith.errors import UserError
from stepsmith.tasks.files.names import USUAL_NAMES, name_key

log = logging.getLogger(__name__)

_DELIMITERS = "\t,;|"
_HEADER_WITHIN = 30
_MAX_HEADER_CHARS = 100_000
_USUAL = {name_key(name) for names in USUAL_NAMES.values() for name in names}


def read_delimited(lines: Iterator[str], path: Path, max_cell: int) -> dict[str, list[str | None]]:
    """The columns of a delimited file. Rows with nothing in them, and repeats of the header, are not rows."""
    csv.field_size_limit(max(max_cell, csv.field_size_limit()))
    top = list(islice(lines, _HEADER_WITHIN))
    start = _header_line(top)
    if start is None:
        return {}
    if any(_cells(line) and line[:4] != "sep=" for line in top[:start]):
        log.warning("%s: the header is on line %d; the lines above it are not data", path, start + 1)
    delimiter = max(_DELIMITERS, key=top[start].count)
    if delimiter not in top[start]:
        delimiter = "," if path.suffix.lower() == ".csv" else "\t"
    padded = top[start].count(delimiter) == top[start].count(delimiter + " ") > 0
    reader = csv.reader(chain(top[start:], lines), delimiter=delimiter, skipinitialspace=padded, strict=True)
    rows, line = [], start + 1
    try:
        header = next(reader)
        line = start + reader.line_num + 1
        for row in reader:
            if any(cell.strip() for cell in row[len(header) :]):
                raise UserError(
                    f"{path}, line {line}: {len(row)} cells under a header of {len(header)}; "
                    f"put a cell that contains {delimiter!r} in double quotes"
                )
            if any(cell.strip() for cell in row) and row != header:
                rows.append(row)
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{path}, line {line}: {error}; a cell that opens with a double quote must close with one, "
            "and double those inside it"
        ) from error
    return _columns(header, rows, path)


def _cells(line: str) -> list[str]:
    cells = (cell.strip().strip('"') for cell in re.split(f"[{_DELIMITERS}]", line[:_MAX_HEADER_CHARS]))
    return [cell for cell in cells if cell]


def _header_line(lines: list[str]) -> int | None:
    """The first line with two usual names; failing that, the first that is no title above an empty row."""
    filled = {at: _cells(line) for at, line in enumerate(lines) if _cells(line) and line[:4] != "sep="}
    named = (at for at, cells in filled.items() if len(_USUAL.intersection(map(name_key, cells))) > 1)
    plain = (at for at, cells in filled.items() if len(cells) > 1 or at + 1 in filled or name_key(cells[0]) in _USUAL)
    return next(chain(named, plain, filled), None)


def _columns(header: list[str], rows: list[list[str]], path: Path) -> dict[str, list[str | None]]:
    columns: dict[str, list[str | None]] = {}
    for position, name in enumerate(cell.strip() for cell in header):
        cells = [row[position] if position < len(row) else None for row in rows]
        if name in columns:
            raise UserError(f"{path}: two columns are named '{name}'")
        if name or any(cells):
            columns[name or f"column_{position + 1}"] = cells
    return columns
