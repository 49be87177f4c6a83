"""A grid of runs, and its closing tables: each setting's score and its difference from the first."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any, Self

import numpy as np

from stepsmith.errors import UserError
from stepsmith.evaluation.comparison import finding, percent, points, ranking
from stepsmith.evaluation.results import Score
from stepsmith.evaluation.statistics import Table, accuracy_over_seeds, gain_over_seeds
from stepsmith.experiments.derive import Overrides, derive, overridden
from stepsmith.experiments.series import Findings, Runner
from stepsmith.hashing import digest
from stepsmith.params import RUNTIME_SECTIONS, Params, load_params
from stepsmith.params.series import SweepSettings
from stepsmith.pipeline.report import publish_finished, read_outcome
from stepsmith.reporting.outcome import Outcome, Rows, scopes
from stepsmith.settings import checked
from stepsmith.tracking.addresses import directions
from stepsmith.tracking.entries import headline
from stepsmith.tracking.store import TrackingUnavailable
from stepsmith.workspace import Workspace

MOST_RUNS = 256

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
        others = [at for group in scopes(outcome)["untrained_levels"].values() for at in group]
        others = others or [at for at, problem in enumerate(outcome.problems) if problem.size is not None]
        models = base, outcome.student or base
        marks = (_marks(headline(outcome, model) or [model.scores[at] for at in others]) for model in models)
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


def _shown(point: Overrides) -> list[str]:
    return [f"{key}={value if isinstance(value, str) else json.dumps(value)}" for key, value in point.items()]


def arms(settings: SweepSettings) -> dict[str, Overrides]:
    """Each setting's overrides, by a label that names what differs among them."""
    if not (settings.grid or settings.cases or settings.seeds > 1):
        raise UserError("there is nothing to sweep; give a grid, seeds, or a `sweep` section in params.yaml")
    count = prod(map(len, settings.grid.values())) * max(1, len(settings.cases))
    if count * settings.seeds > MOST_RUNS:
        raise UserError(f"the sweep has {count * settings.seeds:,} runs, and the limit is {MOST_RUNS}")
    found: dict[str, Overrides] = {}
    for (case, overrides), *values in product((settings.cases or {"": {}}).items(), *settings.grid.values()):
        point = dict(zip(settings.grid, values, strict=True))
        differing = {key: value for key, value in point.items() if len(settings.grid[key]) > 1 or count == 1}
        found[", ".join(filter(None, [case, *_shown(differing)]))] = overrides | point
    return found


def _repeats(parent: Workspace, settings: SweepSettings) -> list[tuple[str, Overrides]]:
    """Each run's setting, with the seed that it adds. Every run's params are checked here, before any of them works."""
    planned = {label: Params.model_validate(overridden(parent, arm)) for label, arm in arms(settings).items()}
    if settings.seeds == 1:
        return [(label, {}) for label in planned]
    if len(settings.grid.get("train.seed", ())) > 1:
        raise UserError("give either several seeds or several values of train.seed, not both")
    if not any(params.train.enabled for params in planned.values()):
        raise UserError("seeds change only training, and train.enabled is false")
    return [
        (label, {"train.seed": params.training_seed + repeat} if params.train.enabled else {})
        for label, params in planned.items()
        for repeat in range(settings.seeds if params.train.enabled else 1)
    ]


def sweep_name(parent: Workspace, repeats: object, arms: Iterable[Mapping[str, Any]]) -> str:
    """The same for a sweep that goes on after a cap was raised."""
    results = [{k: v for k, v in overridden(parent, arm).items() if k not in RUNTIME_SECTIONS} for arm in arms]
    return "sweep-" + digest(repeats, repr(results), load_params(parent.params).extra_bodies())[:8]


def sweep(
    parent: Workspace, run: Runner, grid: Mapping[str, Sequence[Any]] | None = None, seeds: int | None = None
) -> Findings:
    """Run `grid`, or else params.yaml's sweep. A run that fails leaves the others to finish."""
    written = load_params(parent.params).sweep
    given = {"grid": grid} if grid else {"grid": written.grid, "cases": written.cases}
    settings = checked(SweepSettings, given | {"seeds": written.seeds if seeds is None else seeds}, "the sweep")
    planned, repeats = arms(settings), _repeats(parent, settings)
    name = sweep_name(parent, repeats, planned.values())
    runs = []
    for number, (setting, seed) in enumerate(repeats, 1):
        label = ", ".join(filter(None, [setting, *_shown(seed)]))
        runs.append((setting, label, derive(parent, f"{name}-{number}", {**planned[setting], **seed}, label)))
    results, failed, mlflow = [], [], ""
    for setting, label, workspace in runs:
        try:
            run(workspace, "report")
        except UserError:
            failed.append(f"{label} ({workspace.root})")
            continue
        with suppress(TrackingUnavailable):  # The report stage has said so.
            mlflow = directions(parent.mlruns, publish_finished(workspace).runs)
        results.append(Result.of(read_outcome(workspace), setting or "params.yaml", label, workspace.root.name))
    findings = Findings(parent.runs / name, standings(results), conclusion(results, failed), not failed, mlflow)
    findings.write()
    return findings
