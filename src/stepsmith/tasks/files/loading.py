"""A benchmark or a user's files as Problems."""

import json
import logging
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from stepsmith.answers.grading import matches
from stepsmith.errors import UserError
from stepsmith.hashing import digest
from stepsmith.records import SPLITS, Choice, Problem, Split
from stepsmith.tasks.files.benchmarks import benchmark_rows, recognise
from stepsmith.tasks.files.columns import find_column
from stepsmith.tasks.files.folders import split_in
from stepsmith.tasks.files.golds import with_golds
from stepsmith.tasks.files.reading import read_rows
from stepsmith.tasks.files.rows import Row, read_columns, refuse
from stepsmith.tasks.files.settings import BENCHMARKS, SourceSettings
from stepsmith.tasks.files.sources import Part, read_parts
from stepsmith.tasks.files.splits import family, split_of
from stepsmith.tasks.files.stored import is_stored, stored_problems

log = logging.getLogger(__name__)

_SMALL_FILE = 20


def load_problems(task: str | None, source: SourceSettings, *, validation: bool = False) -> list[Problem]:
    """The problems of all splits: a benchmark's in its own order, a user's in one that no shuffle changes.

    With `validation`, a source whose own splits include none gives up a share of train for one.
    """
    problems, official = _load(task, source, validation)
    return problems if official else sorted(problems, key=lambda problem: problem.fingerprint)


def load_file(path: Path) -> list[Problem]:
    return load_problems(None, SourceSettings(path=path))


def import_problems(task: str | None, source: SourceSettings) -> list[Problem]:
    """The problems in the order of their rows. The task is by default the benchmark's or the file's name."""
    return _load(task, source, validation=False)[0]


def read_questions(path: Path) -> list[tuple[str, tuple[Choice, ...]]]:
    """Each row's question and options. The rows need no gold answers."""
    table, source = read_rows(path), SourceSettings()
    if recognise(table, path) == "hellaswag":
        rows = benchmark_rows("hellaswag", table, path, source)
    else:
        unneeded = (find_column(table, [name], path) for name in ("split", "kind"))
        rows = read_columns(table.drop_columns(list(filter(None, unneeded))), path, source)
    return [(row.question, row.choices) for row in rows]


def _load(task: str | None, source: SourceSettings, validation: bool) -> tuple[list[Problem], bool]:
    """The problems in the order of their rows, and whether that order is official."""
    parts = read_parts(task, source)
    if all(is_stored(part.table) for part in parts):
        return stored_problems(parts, source), True
    layouts = [None if source.columns else recognise(part.table, part.path) for part in parts]
    benchmark = layouts[0] if len(set(layouts)) == 1 else None
    origin = source.path if isinstance(source.path, Path) else Path(source.hub or parts[0].path)
    name = task or benchmark or origin.absolute().stem
    if not benchmark and not isinstance(source.path, dict) and all(part.split == "train" for part in parts):
        # The hub calls all of an unsplit dataset `train`.
        parts = [replace(part, split=None) for part in parts]

    rows = [row for part, layout in zip(parts, layouts, strict=True) for row in _rows(part, layout, task, source)]
    if not rows:
        raise UserError(f"{parts[0].path} has no rows" + " with labels" * (benchmark == "hellaswag"))
    official = benchmark is not None and all(row.split for row in rows)
    rows = with_golds(rows, source)
    copies = _copies(rows, official)
    splits = _splits(copies, source, official, validation)
    return [_problem(name, key, same, splits[key]) for key, same in copies.items()], official


def _rows(part: Part, layout: str | None, task: str | None, source: SourceSettings) -> list[Row]:
    if not part.table.num_rows:
        return []
    if layout is None:
        rows = read_columns(part.table, part.path, source)
        return [replace(row, split=part.split) for row in rows] if part.split else rows
    rows = benchmark_rows(layout, part.table, part.path, source)
    by_name = split_in(part.path.stem) or ("test" if task in BENCHMARKS else None)
    rows = [replace(row, split=part.split or row.split or by_name) for row in rows]
    if layout != "hellaswag":
        return rows
    if not any(row.answer for row in rows):
        return []
    return [row if row.split == "train" else replace(row, split="test") for row in rows]


def _copies(rows: list[Row], official: bool) -> dict[str, list[Row]]:
    """The rows of each problem, by its fingerprint."""
    copies: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        key = digest("question", row.question, [(choice.label, choice.text) for choice in row.choices])
        if official and key in copies and copies[key][0].meta.get("id") != row.meta.get("id"):
            # A benchmark that asks a question twice, under two ids, counts it twice.
            key = digest(key, str(row.meta.get("id")))
        copies[key].append(row)
    refuse(
        [
            f"{same[0].where} has the gold answer {same[0].answer!r:.80}, but {other.where} has {other.answer!r:.80}"
            for same in copies.values()
            if (other := next((row for row in same if not _agree(row, same[0])), None))
        ],
        "Rows with the same question must have the same gold answer.",
    )
    return copies


def _agree(row: Row, other: Row) -> bool:
    return row.answer == other.answer or matches(row.answer, other.answer, row.kind or "text", row.choices)


def _splits(copies: dict[str, list[Row]], source: SourceSettings, official: bool, validation: bool) -> dict[str, Split]:
    families = {key: key if official else min(map(family, same)) for key, same in copies.items()}
    given: dict[str, Split] = {}
    for key, same in copies.items():
        if named := {row.split for row in same if row.split}:
            given[key] = max(named, key=SPLITS.index)
            if len(named) > 1:
                log.warning("%s: the question is in several splits, and stays in %s", same[0].where, given[key])
    # Later entries win, so a row that resembles both a train row and a test row is held out.
    known = {families[key]: given[key] for key in sorted(given, key=lambda key: SPLITS.index(given[key]))}
    splits = {key: given.get(key) or known.get(families[key]) or split_of(families[key], source) for key in copies}
    if validation and "validation" not in given.values():
        for key, split in splits.items():
            if split == "train" and split_of(families[key], source) == "validation":
                splits[key] = "validation"

    drawn = Counter(families[key] for key in copies if key not in given)
    if drawn.total() >= _SMALL_FILE and (largest := max(drawn.values())) > drawn.total() / 4:
        log.warning(
            "%s: %d of %d problems are near-duplicates or one group, and share a split; "
            "to split them one by one, set `group` to the column of questions",
            next(iter(copies.values()))[0].path,
            largest,
            drawn.total(),
        )
    return splits


def _problem(task: str, fingerprint: str, same: list[Row], split: Split) -> Problem:
    row = min(same, key=lambda copy: (len(copy.answer), copy.answer))
    # What differs between a question's rows describes their traces, not the problem.
    meta = {name: value for name, value in row.meta.items() if all(r.meta.get(name) == value for r in same)}
    return Problem(
        id=f"{task}-{fingerprint[:16]}",
        task=task,
        split=split,
        level=1,
        question=row.question,
        answer=row.answer,
        kind=row.kind or "text",
        fingerprint=fingerprint,
        choices=row.choices,
        meta=json.dumps(dict(sorted(meta.items())), ensure_ascii=False, default=str),
        references=tuple(sorted({reference for copy in same for reference in copy.references})),
    )
