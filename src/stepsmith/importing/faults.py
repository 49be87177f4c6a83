"""Rows that cannot be read: a few are set aside with their reasons, and more stop the loading."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa

from stepsmith.errors import UserError

log = logging.getLogger(__name__)

_ROWS_SHOWN = 10


class BadRow(UserError):
    """What is wrong with one row. Whoever catches it knows which."""


class SetAside(NamedTuple):
    file: str
    row: int
    reason: str

    def __str__(self) -> str:
        return f"{self.file}, row {self.row}: {self.reason}"


def as_table(bad: Sequence[SetAside]) -> pa.Table:
    schema = pa.schema({"file": pa.string(), "row": pa.int64(), "reason": pa.string()})
    return pa.Table.from_pylist([row._asdict() for row in bad], schema)


def tolerate(bad: Sequence[SetAside], rows: int, share: float) -> None:
    """One message for all bad rows, so that mending a file takes one pass."""
    if not bad:
        return
    listed = list(map(str, bad[:_ROWS_SHOWN]))
    listed += [f"and {len(bad) - _ROWS_SHOWN:,} more rows"] * (len(bad) > _ROWS_SHOWN)
    counted = f"{len(bad):,} of {rows:,} rows"
    if len(bad) / rows > share or len(bad) == rows:
        limit = f"{counted} cannot be used, and `max_bad_share` (--max-bad-share) sets aside at most {share * 100:g}%"
        raise UserError("\n".join([*listed, limit]))
    log.warning("%s", "\n".join([*listed, f"{counted} are set aside"]))
