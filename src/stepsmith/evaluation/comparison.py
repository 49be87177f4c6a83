"""Paired comparisons of models that faced the same problems."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from tabulate import tabulate

from stepsmith.errors import UserError
from stepsmith.evaluation.results import Evaluation, Score, by_task, summarise, without_sizes
from stepsmith.evaluation.statistics import paired_gain, paired_p_value

ALL_TASKS = "all tasks"


def gain(before: Sequence[Score], after: Sequence[Score]) -> dict[str, float] | None:
    """The change in accuracy over the problems that both were scored on, or None if there are none."""
    pairs = [
        (old["correct"], new["correct"])
        for old, new in zip(*(sorted(s, key=lambda score: score["content"]) for s in (before, after)), strict=True)
        if old["correct"] is not None and new["correct"] is not None
    ]
    if not pairs:
        return None
    gained, lost = pairs.count((False, True)), pairs.count((True, False))
    interval = paired_gain(gained, lost, len(pairs))._asdict()
    return interval | {"p_value": paired_p_value(gained, lost), "gained": gained, "lost": lost}


def finding(change: Mapping[str, float]) -> Literal["better", "worse", "unclear"]:
    """The one test of a difference, for every page, command and promotion."""
    return "better" if change["low"] > 0 else "worse" if change["high"] < 0 else "unclear"


def ranking(change: Mapping[str, float]) -> str:
    """The finding, as the words between two models' names."""
    return {"better": "is better than", "worse": "is worse than", "unclear": "cannot be told from"}[finding(change)]


def leaderboard(evaluations: Sequence[Evaluation]) -> dict[str, dict[str, dict[str, Any]]]:
    """For each task, the models from best to worst, each with its paired gain over the first one given."""
    first = evaluations[0]
    for other in evaluations:
        if other.problem_set != first.problem_set:
            common = {s["content"] for s in first.scores} & {s["content"] for s in other.scores}
            raise UserError(
                f"{first.name} and {other.name} were scored on different problems ({len(first.scores)} and "
                f"{len(other.scores)}, with {len(common)} in common), so they cannot be compared"
            )
    tasks = by_task(first.scores)
    if len(tasks) > 1:
        # A mean over all tasks compares models only on the problems that every one of them ran.
        skipped = {s["content"] for e in evaluations for s in e.scores if s["correct"] is None}
        usual = without_sizes(first.scores) or first.scores
        tasks = {ALL_TASKS: [score for score in usual if score["content"] not in skipped], **tasks}
    found = [{score["content"]: score for score in evaluation.scores} for evaluation in evaluations]
    board = {}
    for task, baseline in tasks.items():
        entries: dict[str, dict[str, Any]] = {}
        for evaluation, by_content in zip(evaluations, found, strict=True):
            scores = [by_content[score["content"]] for score in baseline]
            entries[evaluation.name] = dict(summarise(scores))
            if evaluation is not first and (change := gain(baseline, scores)):
                entries[evaluation.name]["gain"] = change
        board[task] = dict(sorted(entries.items(), key=lambda entry: -entry[1].get("accuracy", -1)))
    return board


def percent(summary: dict[str, Any], measure: str = "accuracy") -> str:
    """A measure with its interval, as `41.7 (33.2 to 50.6)`."""
    if measure not in summary:
        return "not run" if measure == "accuracy" else ""
    mean, low, high = (100 * summary[measure + end] for end in ("", "_low", "_high"))
    return f"{mean:.1f} ({low:.1f} to {high:.1f})"


def signed(difference: float) -> str:
    """In points. Only zero reads as zero, so that an interval's ends agree with its finding."""
    if not difference:
        return "0.0"
    return f"{100 * difference:+.1f}" if abs(difference) >= 0.001 else f"{100 * difference:+.1g}"


def points(change: dict[str, float] | None) -> str:
    return f"{signed(change['mean'])} ({signed(change['low'])} to {signed(change['high'])})" if change else ""


def leaderboard_rows(board: dict[str, dict[str, dict[str, Any]]]) -> list[dict[str, str]]:
    """The leaderboard as rows of text, without the columns that nobody has a value in."""
    optional = {"acc": "acc %", "acc_norm": "acc_norm %", "pass_at_1": "pass@1 %", "pass_at_k": "pass@k %"}
    rows = [
        {
            "task": task,
            "model": name,
            "problems": str(entry["problems"] - entry["not_run"]),
            "accuracy %": percent(entry),
            "difference": points(entry.get("gain")),
            "p": f"{entry['gain']['p_value']:.2g}" if "gain" in entry else "",
            "finding": finding(entry["gain"]) if "gain" in entry else "",
            **{title: percent(entry, measure) for measure, title in optional.items() if task != ALL_TASKS},
            **{f"{m.replace('_', ' ')} %": f"{100 * entry[m]:.1f}" for m in ("no_answer", "cut_off") if m in entry},
        }
        for task, entries in board.items()
        for name, entry in entries.items()
    ]
    order = [
        "task",
        "model",
        "problems",
        "accuracy %",
        "difference",
        "p",
        "finding",
        *optional.values(),
        "no answer %",
        "cut off %",
    ]
    used = [column for column in order if any(row.get(column) for row in rows)]
    return [{column: row.get(column, "") for column in used} for row in rows]


def as_text(rows: list[dict[str, str]]) -> str:
    return tabulate(rows, headers="keys", disable_numparse=True)
