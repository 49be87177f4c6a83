"""Sorting traces into the kept and the rejected, each of those with its reason."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

import pyarrow as pa
from tqdm import tqdm

from stepsmith.answers.grading import Grader
from stepsmith.cleaning.balance import grouped, varied, varied_across
from stepsmith.cleaning.contamination import HeldOut
from stepsmith.cleaning.duplicates import find_duplicates
from stepsmith.cleaning.filters import Attempt, each_trace, first_fault
from stepsmith.cleaning.lengths import RowTokens, count_tokens
from stepsmith.cleaning.settings import CleaningSettings, Reason
from stepsmith.errors import UserError
from stepsmith.records import Problem, Trace
from stepsmith.tables import SCHEMAS, to_records, to_table

PROBLEM_COLUMNS = ["task", "level", "question", "answer", "kind", "choices", "fingerprint", "history"]
KEPT = pa.schema(
    [
        *SCHEMAS[Trace],
        *map(SCHEMAS[Problem].field, PROBLEM_COLUMNS),
        ("row_tokens", pa.int64()),
        ("verified", pa.bool_()),
    ]
)
_DETAIL_CHARACTERS = 200
_BATCH_TRACES = 1024


class Rejection(NamedTuple):
    reason: Reason
    detail: str


class Batch(NamedTuple):
    """Every trace of some problems, each with its row in the whole table and its problem."""

    rows: Sequence[int]
    traces: Sequence[Trace]
    problems: Sequence[Problem]


Judged = tuple[dict[int, Rejection], list[int]]
"""A batch's rejections, by their rows in the whole table, and the tokens of each of its traces."""


@dataclass(frozen=True)
class BatchJudge:
    """Applies every rule but the cap for a task, which alone looks beyond one problem."""

    held_out: HeldOut
    settings: CleaningSettings
    row_tokens: RowTokens
    max_tokens: int
    graders: Mapping[str, Grader]

    def __call__(self, batch: Batch) -> Judged:
        rows, traces, problems = batch
        found = _faults(traces, problems, self.held_out, self.settings, self.graders)
        lengths = count_tokens(self.row_tokens, problems, [trace.whole for trace in traces])
        found = _with_surplus(traces, problems, found, self.settings, lengths, self.max_tokens)
        return {rows[place]: rejection for place, rejection in found.items()}, lengths


def _batches(traces: Sequence[Trace], problems: Sequence[Problem]) -> Iterator[Batch]:
    groups = grouped(range(len(traces)), lambda row: problems[row].fingerprint)
    rows: list[int] = []
    for group in tqdm(groups, desc="clean", unit=" problems", delay=2):
        rows += group
        if len(rows) >= _BATCH_TRACES or group is groups[-1]:
            yield Batch(rows, [traces[row] for row in rows], [problems[row] for row in rows])
            rows = []


def clean_traces(
    traces: pa.Table,
    problems: Sequence[Problem],
    held_out: Sequence[Problem],
    settings: CleaningSettings,
    *,
    row_tokens: RowTokens,
    max_tokens: int,
    graders: Mapping[str, Grader],
    templated: Container[str] = (),
    share_out: Callable[[Iterable[Batch], BatchJudge], Iterable[tuple[Batch, Judged]]] | None = None,
) -> tuple[pa.Table, pa.Table]:
    """The kept and the rejected traces, in their order, each with its problem's columns.

    `templated` is as for `HeldOut`. `share_out` has batches judged elsewhere, in any order, as the judge that it is
    given would.
    """
    records = to_records(Trace, traces)
    place_of = {problem.id: place for place, problem in enumerate(problems)}
    for trace in records:
        if trace.problem_id not in place_of:
            raise UserError(f"teacher {trace.teacher} has a trace of an unknown problem, {trace.problem_id}")
    places = [place_of[trace.problem_id] for trace in records]
    own = [problems[place] for place in places]
    judge_batch = BatchJudge(HeldOut(held_out, templated=templated), settings, row_tokens, max_tokens, graders)
    if share_out:
        rejections: dict[int, Rejection] = {}
        lengths = [0] * len(records)
        for batch, (found, tokens) in share_out(_batches(records, own), judge_batch):
            rejections |= found
            for row, count in zip(batch.rows, tokens, strict=True):
                lengths[row] = count
    else:
        rejections, lengths = judge_batch(Batch(range(len(records)), records, own))
    rejections |= _over_task_cap(records, own, rejections, settings.max_per_task)
    counts = pa.array(lengths, pa.int64())
    described = to_table(Problem, problems).select(PROBLEM_COLUMNS).take(pa.array(places, pa.int64()))
    verified = pa.array([problem.verifiable or problem.task in graders for problem in own], pa.bool_())
    if not set(SCHEMAS[Trace].names) <= set(traces.column_names):  # Records fill in the columns that are optional.
        traces = to_table(Trace, records)
    columns = [*traces.select(SCHEMAS[Trace].names).columns, *described.columns, counts, verified]
    table = pa.Table.from_arrays(columns, schema=KEPT)
    rows = sorted(rejections)
    rejected = table.take(pa.array(rows, pa.int64()))
    for name in Rejection._fields:
        values = [getattr(rejections[row], name) for row in rows]
        rejected = rejected.append_column(name, pa.array(values, pa.string()))
    return table.filter(pa.array([row not in rejections for row in range(len(own))], pa.bool_())), rejected


def judge(
    traces: Sequence[Trace],
    problems: Sequence[Problem],
    held_out: Sequence[Problem],
    settings: CleaningSettings,
    *,
    graders: Mapping[str, Grader],
    row_tokens: RowTokens,
    max_tokens: int,
) -> dict[int, Rejection]:
    """The rows to reject. `problems` has each row's problem."""
    judge_batch = BatchJudge(HeldOut(held_out), settings, row_tokens, max_tokens, graders)
    rejections, _ = judge_batch(Batch(range(len(traces)), traces, problems))
    return rejections | _over_task_cap(traces, problems, rejections, settings.max_per_task)


def _standing(problems: Sequence[Problem], rejections: Mapping[int, Rejection]) -> list[list[int]]:
    """Each problem's rows that are not rejected yet."""
    remaining = (row for row in range(len(problems)) if row not in rejections)
    return grouped(remaining, lambda row: problems[row].fingerprint)


def _with_surplus(
    traces: Sequence[Trace],
    problems: Sequence[Problem],
    faults: Mapping[int, Rejection],
    settings: CleaningSettings,
    lengths: Sequence[int],
    max_tokens: int,
) -> dict[int, Rejection]:
    """`faults`, and the traces that are too long, repeated or over a problem's cap."""
    rejections = dict(faults)
    if "too_long" not in settings.skip:
        for row, count in enumerate(lengths):
            if count > max_tokens and row not in rejections:
                rejections[row] = Rejection("too_long", f"{count} tokens with its prompt, over {max_tokens}")
    for rows in _standing(problems, rejections):
        if len(rows) > 1:
            # A solver's trace is exact, so it is the original when a teacher says the same.
            rows.sort(key=lambda row: traces[row].style != "solver")
            for row, reason, first in find_duplicates(((row, traces[row].whole) for row in rows), settings):
                rejections[row] = Rejection(reason, f"of {traces[first].teacher}, sample {traces[first].sample}")
    if cap := settings.max_per_problem:
        over = Rejection("problem_cap", f"{cap} other traces of its problem are kept")
        for rows in _standing(problems, rejections):
            rejections.update((row, over) for row in (varied(rows, traces)[cap:] if len(rows) > cap else ()))
    return rejections


def _over_task_cap(
    traces: Sequence[Trace], problems: Sequence[Problem], rejections: Mapping[int, Rejection], cap: int | None
) -> dict[int, Rejection]:
    if not cap:
        return {}
    over = Rejection("task_cap", f"{cap} other traces of its task are kept")
    groups = _standing(problems, rejections)
    tasks = grouped(range(len(groups)), lambda group: problems[groups[group][0]].task)
    return {row: over for task in tasks for row in varied_across((groups[g] for g in task), traces)[cap:]}


def _faults(
    traces: Sequence[Trace],
    problems: Sequence[Problem],
    held_out: HeldOut,
    settings: CleaningSettings,
    graders: Mapping[str, Grader],
) -> dict[int, Rejection]:
    """Each trace that is unfit whatever the others are, with its first fault."""
    matches: dict[Problem, str | None] = {}

    def fault(trace: Trace, problem: Problem) -> Rejection | None:
        if problem not in matches:
            matches[problem] = held_out.match(problem)
        attempt = Attempt.of(trace, problem, settings, graders)
        if trace.finish_reason != "refused" and (match := matches[problem] or held_out.quoted(attempt.text, problem)):
            return Rejection("contaminated", f"repeats {match}")
        found = first_fault(attempt)
        return Rejection(found[0], found[1][:_DETAIL_CHARACTERS]) if found else None

    return {row: found for row, found in enumerate(each_trace("clean", fault, traces, problems, graders)) if found}


def funnel(kept: pa.Table, rejected: pa.Table) -> list[dict[str, Any]]:
    """How many traces of each teacher and task were kept, and how many fell for each reason."""
    order = ["kept", *get_args(Reason)]
    counts: Counter[tuple[str, str, int]] = Counter()
    for table, reasons in ((kept, ["kept"] * kept.num_rows), (rejected, rejected["reason"].to_pylist())):
        teachers, tasks = table["teacher"].to_pylist(), table["task"].to_pylist()
        counts.update(zip(teachers, tasks, map(order.index, reasons), strict=True))
    return [
        {"teacher": teacher, "task": task, "reason": order[place], "count": count}
        for (teacher, task, place), count in sorted(counts.items())
    ]
