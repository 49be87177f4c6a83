"""A sweep's closing tables: each setting's headline figure, and its paired difference from the first."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from stepsmith.evaluation.comparison import finding, percent, points, ranking
from stepsmith.evaluation.results import Score
from stepsmith.evaluation.statistics import Table, accuracy_over_seeds, gain_over_seeds
from stepsmith.reporting.outcome import Outcome, Rows
from stepsmith.tracking.entries import headline

Marks = dict[tuple[str, int], bool]
"""Whether each problem that was run was solved, by its content and the number of its copy."""


def _marks(scores: Sequence[Score]) -> Marks:
    copies: Counter[str] = Counter()
    marks = {}
    for score in scores:
        copies[score["content"]] += 1
        if score["correct"] is not None:
            marks[score["content"], copies[score["content"]]] = score["correct"]
    return marks


@dataclass(frozen=True)
class Result:
    """What is kept of one run, whose traces and responses may be large."""

    setting: str
    label: str
    folder: str
    seed: int | None
    """None if nothing was trained."""
    split: str
    traces: int
    base: Marks
    marks: Marks

    @classmethod
    def of(cls, outcome: Outcome, setting: str, label: str, folder: str) -> Self:
        base = outcome.references[0]
        seed = outcome.params["train"]["seed"] if outcome.student else None
        marks = (_marks(headline(outcome, model)) for model in (base, outcome.student or base))
        return cls(setting, label, folder, seed, outcome.params["evaluate"]["split"], outcome.kept.num_rows, *marks)


def _tables(*sides: Sequence[Marks]) -> list[Table]:
    """Each side's marks, on the problems that all of them have."""
    shared = sorted(set.intersection(*(set(marks) for side in sides for marks in side)))
    return [np.array([[marks[problem] for problem in shared] for marks in side], dtype=float) for side in sides]


def _change(before: Sequence[Marks], after: Sequence[Marks]) -> tuple[dict[str, float] | None, int]:
    old, new = _tables(before, after)
    return gain_over_seeds(old, new)._asdict() if new.size else None, new.shape[1]


def _paired(first: Sequence[Result], runs: Sequence[Result], repeated: bool) -> tuple[list[Result], list[Result]]:
    """Runs meet seed by seed. An untrained model meets them all."""
    if not repeated or first[0].seed is None or runs[0].seed is None:
        return list(first), list(runs)
    shared = {run.seed for run in first} & {run.seed for run in runs}
    # Settings with seeds of their own are independent, so that any pairing holds.
    ours, theirs = ([run for run in side if run.seed in shared] if len(shared) > 1 else side for side in (first, runs))
    return list(ours[: len(theirs)]), list(theirs[: len(ours)])


def _difference(first: Sequence[Result], runs: Sequence[Result], repeated: bool) -> dict[str, str]:
    before, after = _paired(first, runs, repeated)
    change, problems = _change([run.marks for run in before], [run.marks for run in after])
    if not change:
        return {"difference from the first": "other problems", "finding": ""}
    fewer = f" on {problems:,} shared problems" * (problems < max(len(run.marks) for run in (*before, *after)))
    if repeated and any(len(side) == 1 and side[0].seed is not None for side in (before, after)):
        return {"difference from the first": points(change) + fewer, "finding": "only one seed"}
    return {"difference from the first": points(change) + fewer, "finding": finding(change)}


def _scores(runs: Sequence[Result]) -> dict[str, str]:
    marks = [run.marks for run in runs]
    (table,) = _tables(marks)
    interval = accuracy_over_seeds(table) if table.size else ()
    over_base = _change([run.base for run in runs], marks)[0] if runs[0].seed is not None else None
    return {
        "traces": f"{runs[0].traces:,}",
        "problems": f"{table.shape[1]:,}",
        "accuracy %": percent(dict(zip(("accuracy", "accuracy_low", "accuracy_high"), interval, strict=False))),
        "gain over its base": points(over_base),
    }


def _by_setting(results: Sequence[Result]) -> list[list[Result]]:
    found: dict[str, list[Result]] = {}
    for result in results:
        found.setdefault(result.setting, []).append(result)
    return list(found.values())


def _is_repeated(results: Sequence[Result]) -> bool:
    return any(result.label != result.setting for result in results)


def standings(results: Sequence[Result]) -> dict[str, Rows]:
    if not results:
        return {}
    settings, repeated = _by_setting(results), _is_repeated(results)
    blank = {"difference from the first": "", "finding": ""} if len(settings) > 1 else {}
    differences = [blank, *(_difference(settings[0], runs, repeated) for runs in settings[1:])]
    runs = [{"run": result.label, **_scores([result])} for result in results]
    folders = [{"folder": result.folder} for result in results]
    title = "Runs, on their trained tasks, with 95% intervals over problems"
    if not repeated:
        return {title: [run | more | folder for run, more, folder in zip(runs, differences, folders, strict=True)]}
    return {
        title: [run | folder for run, folder in zip(runs, folders, strict=True)],
        "Settings, with 95% intervals over problems and seeds": [
            {"setting": own[0].setting, "seeds": str(len(own)), **_scores(own), **difference}
            for own, difference in zip(settings, differences, strict=True)
        ],
    }


def conclusion(results: Sequence[Result], failed: Sequence[str]) -> str:
    sentences = [f"{len(failed)} of {len(failed) + len(results)} runs failed: {'; '.join(failed)}."] * bool(failed)
    settings = _by_setting(results)
    if len(settings) > 1:
        sentences.append(f"Differences are paired, from {results[0].setting}, and not corrected for their number.")
        if not _is_repeated(results) and any(result.seed is not None for result in results):
            sentences.append("Each student was trained once: `--seeds` shows if a difference holds for other seeds.")
        if any(result.split == "test" for result in results):
            sentences.append("These are test problems: to choose among the runs, set evaluate.split to validation.")
    elif len(results) > 1:
        over = _change([result.base for result in results], [result.marks for result in results])[0]
        sentences += [f"Over {len(results)} seeds, the student {ranking(over)} its base."] if over else []
    return " ".join(sentences) or "There was one run, so nothing is compared."
