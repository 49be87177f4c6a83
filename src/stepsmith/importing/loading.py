"""A benchmark or a user's files as Problems."""

import json
import logging
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow as pa
from pydantic import TypeAdapter, ValidationError

from stepsmith.errors import UserError
from stepsmith.importing.benchmarks import recognise
from stepsmith.importing.copies import by_problem
from stepsmith.importing.faults import SetAside
from stepsmith.importing.folders import split_in, stem_of
from stepsmith.importing.golds import has_verifier, with_golds, with_gradable
from stepsmith.importing.parts import has_semicolons, part_rows, with_grader
from stepsmith.importing.rows import Row, meta_text, set_aside, tidy
from stepsmith.importing.settings import BENCHMARKS, SourceSettings
from stepsmith.importing.sources import Part, read_parts
from stepsmith.importing.splits import families_of, split_of
from stepsmith.reasoning import split as split_reasoning
from stepsmith.records import SPLITS, Problem, Split

_ALWAYS_THERE = {"id", "task", "split", "level", "question", "answer", "kind", "fingerprint"}
_PROBLEM = TypeAdapter(Problem)

log = logging.getLogger(__name__)
_SMALL_FILE = 20


def is_stored(table: pa.Table) -> bool:
    return _ALWAYS_THERE.issubset(table.column_names)


def stored_problems(parts: list[Part], source: SourceSettings) -> list[Problem]:
    problems = []
    rows: dict[str, Row] = {}
    for part in parts:
        for number, cells in enumerate(part.table.to_pylist(), 1):
            problem = _validated(
                {name: cell for name, cell in cells.items() if cell is not None}, f"{part.path}, row {number}"
            )
            if part.split and isinstance(source.path, dict):
                problem = replace(problem, split=part.split)
            row = Row(part.path, number, problem.question, problem.answer, problem.choices, kind=problem.kind)
            row = replace(row, meta=json.loads(problem.meta))
            if problem.id in rows:
                raise UserError(f"{row.where} has the id '{problem.id}', as does {rows[problem.id].where}")
            rows[problem.id] = row
            problems.append(problem)
    set_aside(with_gradable(list(rows.values()), source), source.model_copy(update={"max_bad_share": 0}))
    return problems


def _validated(cells: dict[str, object], where: str) -> Problem:
    try:
        problem = _PROBLEM.validate_python(cells)
        json.loads(problem.meta).keys()
    except ValidationError as error:
        fault = error.errors()[0]
        raise UserError(f"{where}, column '{fault['loc'][0]}': {fault['msg']}") from error
    except (ValueError, AttributeError) as error:
        raise UserError(f"{where}, column 'meta': expected a JSON object, as text") from error
    return problem


@dataclass(frozen=True)
class Loaded:
    problems: list[Problem]
    """In the order of their rows."""
    source: SourceSettings
    """With the grader that the file was imported with, if the settings name none."""
    official: bool = True
    """Whether that order is a benchmark's own."""
    set_aside: list[SetAside] = field(default_factory=list)
    columns: str = ""
    """Which column played which role."""

    def ordered(self) -> list[Problem]:
        """A benchmark's problems in its own order, a user's in one that no shuffle changes."""
        return self.problems if self.official else sorted(self.problems, key=lambda problem: problem.fingerprint)

    def scorable(self, problems: list[Problem], *, quiet: bool = False) -> list[Problem]:
        """A problem without a gold can be scored only by a verifier."""
        wanted = problems if has_verifier(self.source) else [problem for problem in problems if problem.verifiable]
        if len(wanted) < len(problems) and not quiet:
            log.warning("%d problems have no gold answer, and are not scored", len(problems) - len(wanted))
        return wanted


def load_problems(task: str | None, source: SourceSettings, *, validation: bool = False) -> list[Problem]:
    return load(task, source, validation=validation).ordered()


def load_file(path: Path) -> list[Problem]:
    return load_problems(None, SourceSettings(path=path))


def import_problems(task: str | None, source: SourceSettings) -> list[Problem]:
    return load(task, source).problems


def load(
    task: str | None,
    source: SourceSettings,
    *,
    validation: bool = False,
    training: bool = False,
    name: str | None = None,
) -> Loaded:
    """The problems of all splits. Their `name` is by default the task's, the benchmark's or the file's.

    With `validation`, a source whose own splits include none gives up a share of train for one. With `training`,
    one that has only a test split is split as if it had none.
    """
    parts = read_parts(task, source)
    source = with_grader(source, parts)
    if all(is_stored(part.table) for part in parts):
        return Loaded(stored_problems(parts, source), source)
    layouts = [None if source.columns else recognise(part.table, part.path) for part in parts]
    benchmark = layouts[0] if len(set(layouts)) == 1 else None
    origin = source.path if isinstance(source.path, Path) else Path(source.hub or parts[0].path)
    name = name or task or benchmark or (stem_of(origin) if origin.is_file() else origin.absolute().stem)
    published = task in BENCHMARKS and not BENCHMARKS[str(task)].trains and not training
    if not benchmark and not isinstance(source.path, dict):
        parts = _as_published(parts, str(task)) if published else _unsplit(parts, training)

    read = [_rows(part, layout, task, source) for part, layout in zip(parts, layouts, strict=True)]
    rows = [row for found, _ in read for row in found]
    if not rows:
        raise UserError(f"{parts[0].path} has no rows" + " with labels" * (benchmark == "hellaswag"))
    official = (benchmark is not None or published) and all(row.split or row.fault for row in rows)
    rows = with_golds(rows, source, own_answers=True, semicolons=any(map(has_semicolons, parts)))
    copies = by_problem([row for row in rows if not row.fault], official)
    rows = [*(row for row in rows if row.fault), *(row for same in copies.values() for row in same)]
    bad = set_aside(sorted(rows, key=lambda row: (row.path, row.number)), source)
    copies = {key: same for key, same in copies.items() if not same[0].fault}
    splits = _splits(copies, source, official, validation)
    problems = [_problem(name, key, same, splits[key]) for key, same in copies.items()]
    return Loaded(problems, source, official, bad, next((columns for _, columns in read if columns), ""))


def _as_published(parts: list[Part], task: str) -> list[Part]:
    if BENCHMARKS[task].all_test:
        return [replace(part, split="test") for part in parts]
    return [replace(part, split=part.split or split_in(stem_of(part.path)) or "test") for part in parts]


def _unsplit(parts: list[Part], training: bool) -> list[Part]:
    """The hub calls all of an unsplit dataset `train`, or `test`."""
    given = {part.split for part in parts}
    if training and "test" in given and given.isdisjoint(("train", None)):
        log.warning(
            "%s: there is no train split, so the test split is divided, and scores are of a part", parts[0].path
        )
        return [replace(part, split=None) if part.split == "test" else part for part in parts]
    return [replace(part, split=None) for part in parts] if given == {"train"} else parts


def _rows(part: Part, layout: str | None, task: str | None, source: SourceSettings) -> tuple[list[Row], str]:
    if not part.table.num_rows:
        return [], ""
    rows, roles = part_rows(part, layout, source, "problems")
    columns = "" if layout else str(roles)
    if layout is None:
        return [replace(row, split=part.split) for row in rows] if part.split else rows, columns
    by_name = split_in(stem_of(part.path)) or ("test" if task in BENCHMARKS else None)
    rows = [replace(row, split=part.split or row.split or by_name) for row in rows]
    if layout != "hellaswag":
        return rows, columns
    if not any(row.answer for row in rows):
        return [], columns
    return [row if row.split == "train" else replace(row, split="test") for row in rows], columns


def _splits(copies: dict[str, list[Row]], source: SourceSettings, official: bool, validation: bool) -> dict[str, Split]:
    families = {key: key for key in copies} if official else families_of(copies, source)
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

    if not has_verifier(source):
        # What cannot be scored is of no use in a split that is held out.
        unscored = {key: given.get(key, "train") for key, same in copies.items() if not any(r.answer for r in same)}
        given, splits = given | unscored, splits | unscored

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
    row = min(same, key=lambda copy: (not copy.answer, len(copy.answer), copy.answer))
    # What differs between a question's rows describes their traces, not the problem.
    meta = {name: value for name, value in row.meta.items() if all(r.meta.get(name) == value for r in same)}
    traces = {tidy(trace) for copy in same for trace in (copy.worked, *copy.traces) if trace}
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
        meta=meta_text(meta),
        references=tuple(sorted({str(split_reasoning(trace)) for trace in traces} - {""})),
        history=row.history,
    )
