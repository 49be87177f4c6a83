"""The grader that a file was imported with.

A data file must not be able to run code. So it holds no path, only a token, and the token leads to a grader only
on a machine whose user has named that grader to `stepsmith import`.
"""

import json
import re
from collections.abc import Iterable
from pathlib import Path

import pyarrow.parquet as pq
from platformdirs import user_state_path

from stepsmith.errors import UserError
from stepsmith.hashing import digest
from stepsmith.importing.settings import SourceSettings
from stepsmith.tables import read_table, replacing

COLUMN = "grader"
_MARK = re.compile(r"([^/\\\n]{1,255})#([0-9a-f]{32})")
_FIRST_LINE_BYTES = 2**26


def _note(token: str) -> Path:
    return user_state_path("stepsmith") / "graders" / token


def remember(grader: Path) -> str:
    """The mark for the column `grader` of a file that is graded by it."""
    token = digest("grader", str(grader.resolve()))
    with replacing(_note(token)) as note:
        note.write_text(str(grader.resolve()), encoding="utf-8")
    return f"{grader.name}#{token}"


def recall(marks: Iterable[object], origin: object, *, local: bool = True) -> Path | None:
    """The grader that the cells of a column `grader` stand for. Anything else in such a column is data."""
    found = {match.groups() for mark in marks if isinstance(mark, str) and (match := _MARK.fullmatch(mark))}
    if not found:
        return None
    (name, token), *others = sorted(found)
    if others or not local or not _note(token).is_file():
        raise UserError(
            f"{origin} was imported with the grader {name!r}{' and others' * bool(others)}, and Stepsmith runs only "
            "code that you have named. If you trust that file, name it with `grader` or --grader"
        )
    grader = Path(_note(token).read_text(encoding="utf-8"))
    if not grader.is_file():
        raise UserError(f"{origin} was imported with {grader}, which is gone; name it with `grader` or --grader")
    return grader.relative_to(Path.cwd()) if grader.is_relative_to(Path.cwd()) else grader


def grader_of(source: SourceSettings) -> Path | None:
    """The grader that the settings name, else the one that their files were imported with. It reads little of them."""
    return source.grader or recall((mark for _, file in source.data() for mark in _marks(file)), source.path)


def _marks(file: Path) -> list[object]:
    try:
        if file.suffix == ".parquet" and COLUMN in pq.read_schema(file).names:
            return read_table(file, [COLUMN])[COLUMN][:1].to_pylist()
        if file.suffix == ".jsonl":
            with file.open("rb") as lines:
                return [json.loads(lines.readline(_FIRST_LINE_BYTES)).get(COLUMN)]
    except ValueError, AttributeError, RecursionError:
        pass  # Not as `import` writes it. The reader says what is wrong with it, if anything is.
    return []
