"""The quality suite: each kept trace is valid, and together they are enough and varied."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache

import pyarrow as pa
from scipy.special import betaincinv

from stepsmith.answers.grading import Grader
from stepsmith.cleaning.balance import grouped
from stepsmith.cleaning.filters import FILTERS, Attempt, each_trace
from stepsmith.cleaning.settings import SURPLUS, CleaningSettings, Fault, Filter
from stepsmith.gates.checkpoint import Gate
from stepsmith.gates.schema import Rows
from stepsmith.gates.settings import GateSettings
from stepsmith.records import Problem, Trace

_CORRECTNESS: tuple[Filter, ...] = ("no_answer", "wrong_answer", "false_step")
_REQUIRES: dict[Fault, str] = {
    "refused": "are a teacher's words, not an endpoint's refusal",
    "cut_off": "are complete",
    "looping": "are free of loops",
    "no_answer": "state an answer",
    "wrong_answer": "state no wrong answer",
    "false_step": "have no false step of arithmetic",
    "stray_characters": "have no stray script or broken character",
    "chatter": "are free of chatter",
    "missing_section": "have the sections that were asked for",
    "too_short": "show some reasoning",
}
_SPREAD_TRACES = 20


def trace_gates(
    rows: Rows, settings: GateSettings, cleaning: CleaningSettings, graders: Mapping[str, Grader]
) -> Iterator[Gate]:
    def faults_of(trace: Trace, problem: Problem) -> dict[Fault, str]:
        attempt = Attempt.of(trace, problem, cleaning, graders)
        return {name: fault for name, check in FILTERS.items() if (fault := check(attempt)) is not None}

    faults = each_trace("validate", faults_of, rows.traces, rows.problems, graders)
    for name in FILTERS:
        found = [row.get(name) for row in faults]
        share = settings.min_correct if name in _CORRECTNESS else settings.min_well_formed
        requires = f"{100 * share:g}% of traces {_REQUIRES[name]}."
        enforced = name not in cleaning.skip
        yield Gate(
            "quality",
            name,
            requires,
            found,
            rows.label,
            f"{{valid}} {_REQUIRES[name]}",
            mostly=share,
            enforced=enforced,
        )
    repeats: list[str | None] = [None] * len(rows.traces)
    for group in grouped(range(len(repeats)), lambda place: rows.problems[place].fingerprint):
        for first, *others in grouped(group, lambda place: rows.traces[place].whole):
            for place in others:
                repeats[place] = f"repeats row {first + 1}"
    requires = "No problem has the same trace twice."
    enforced = "duplicate" not in cleaning.skip
    yield Gate("quality", "duplicate", requires, repeats, rows.label, "{faulty} repeat another", enforced=enforced)


def length_gate(rows: Rows, lengths: list[int], max_tokens: int, cleaning: CleaningSettings) -> Gate:
    requires = f"Every trace, with its prompt, is at most {max_tokens} tokens."
    enforced = "too_long" not in cleaning.skip
    found = "{faulty} are longer"
    return Gate("quality", "too_long", requires, lengths, rows.label, found, bounds=(0, max_tokens), enforced=enforced)


def temperature_gates(rows: Rows, ranges: Mapping[str, tuple[float, float]], settings: GateSettings) -> Iterator[Gate]:
    outside: list[str | None] = [None] * len(rows.traces)
    used = defaultdict(list)
    for place, trace in enumerate(rows.traces):
        if trace.teacher in ranges and trace.temperature is not None:
            low, high = ranges[trace.teacher]
            used[trace.teacher].append(trace.temperature)
            if not low - 1e-6 <= trace.temperature <= high + 1e-6:
                outside[place] = f"{trace.temperature:g} is outside {low:g} to {high:g}"
    requires = "Every trace's temperature is in its teacher's range."
    yield Gate("quality", "temperature_range", requires, outside, rows.label, "{faulty} were drawn outside it")
    spreads = {
        teacher: (max(used[teacher]) - min(used[teacher])) / (high - low)
        for teacher, (low, high) in sorted(ranges.items())
        if high > low and len(used[teacher]) >= _SPREAD_TRACES
    }
    least = settings.min_temperature_spread
    yield Gate(
        "quality",
        "temperature_spread",
        f"The kept traces of each teacher with {_SPREAD_TRACES} or more span {least:g} of its range.",
        list(spreads.values()),
        lambda place: f"teacher {list(spreads)[place]}",
        "; ".join(f"those of {teacher} span {spread:.2f}" for teacher, spread in spreads.items()),
        unit="teachers with a range",
        bounds=(least, None),
    )


def supply_gates(rows: Rows, rejected: pa.Table, train: Sequence[Problem], settings: GateSettings) -> Iterator[Gate]:
    valid = Counter(trace.teacher for trace in rows.traces)
    written = valid.copy()
    covered = {(problem.task, problem.id) for problem in rows.problems}
    tried = set(covered)
    columns = (rejected[name].to_pylist() for name in ("teacher", "task", "problem_id", "reason"))
    for teacher, task, problem_id, reason in zip(*columns, strict=True):
        if reason != "contaminated":
            written[teacher] += 1
            valid[teacher] += reason in SURPLUS
            tried.add((task, problem_id))
            if reason in SURPLUS:
                covered.add((task, problem_id))
    yield _rate_gate("yield", "teacher", "traces are valid", valid, written, settings.min_yield)
    # Teachers may be given only some of a task's problems, so the rest count only if none was taught.
    totals = dict(Counter(problem.task for problem in train)) if tried else {}
    totals |= Counter(task for task, _ in tried)
    counts = Counter(task for task, _ in covered)
    yield _rate_gate("coverage", "task", "problems have a valid trace", counts, totals, settings.min_coverage)
    nothing = _all_rejected(rejected) if rejected.num_rows and not rows.traces else None
    requires = "If teachers wrote traces, some are kept."
    found = f"{len(rows.traces):,} of {len(rows.traces) + rejected.num_rows:,} traces were kept"
    yield Gate("quality", "not_empty", requires, [nothing], lambda _: "the kept table", found, unit="tables")


def _all_rejected(rejected: pa.Table) -> str:
    reasons = rejected["reason"].to_pylist()
    ((reason, count),) = Counter(reasons).most_common(1)
    text = rejected["text"][reasons.index(reason)].as_py()
    return f"all {len(reasons):,} traces were rejected, {count:,} as {reason}, such as {text!r:.120}"


def _rate_gate(name: str, noun: str, what: str, counts: Counter[str], totals: Mapping[str, int], least: float) -> Gate:
    """A rate is judged by its one-sided 95% Clopper-Pearson bound, so a few unlucky rows fail nothing."""
    keys = sorted(totals)
    hits = [(counts[key], totals[key]) for key in keys]
    return Gate(
        "quality",
        name,
        f"At least {100 * least:g}% of each {noun}'s {what}, as far as their number can tell.",
        [1.0 if k == n else float(betaincinv(k + 1, n - k, 0.95)) for k, n in hits],
        lambda place: "{} {} has {} of {}, so at best".format(noun, keys[place], *hits[place]),
        "; ".join(f"{key}: {k:,} of {n:,} {what}" for key, (k, n) in zip(keys, hits, strict=True)),
        unit=f"{noun}s",
        bounds=(least, None),
    )


def reasoning_gate(rows: Rows, can_think: Callable[[], bool] | None) -> Gate:
    has_room = cache(can_think or (lambda: True))

    def fault(trace: Trace) -> str | None:
        if trace.reasoning_tokens and not trace.reasoning:
            return f"its endpoint billed {trace.reasoning_tokens:,} tokens of reasoning, and returned none"
        if trace.reasoning and not has_room():
            return "the student's template, with its `template_options`, closes the think block before it begins"
        return None

    requires = "Every trace's reasoning is trained on, unless `train.reasoning` is false."
    found = "{faulty} have reasoning that would be left out"
    faults = list(map(fault, rows.traces))
    return Gate("quality", "reasoning_trained", requires, faults, rows.label, found, enforced=can_think is not None)
