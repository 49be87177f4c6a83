"""A grid of runs that share their common stages through DVC's cache, and end in one comparison."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import product
from math import prod
from typing import Any

from stepsmith.errors import UserError
from stepsmith.evaluation.comparison import gain, percent, points
from stepsmith.evaluation.results import summarise
from stepsmith.hashing import digest
from stepsmith.params import load_params
from stepsmith.pipeline.report import publish_run, read_outcome
from stepsmith.reporting.outcome import Outcome
from stepsmith.runs.derive import derive, overridden
from stepsmith.runs.findings import Findings, Rows
from stepsmith.runs.overrides import Overrides
from stepsmith.runs.repro import Runner
from stepsmith.series import SweepSettings
from stepsmith.settings import checked
from stepsmith.tracking import TrackingUnavailable
from stepsmith.workspace import Workspace

MOST_RUNS = 256


def arms(settings: SweepSettings) -> dict[str, Overrides]:
    """Each run's overrides, by a label."""
    if not (settings.grid or settings.cases):
        raise UserError("there is nothing to sweep; give a grid, or a `sweep` section in params.yaml")
    if (count := prod(map(len, settings.grid.values())) * max(1, len(settings.cases))) > MOST_RUNS:
        raise UserError(f"the sweep has {count:,} runs, and the limit is {MOST_RUNS}")
    found: dict[str, Overrides] = {}
    for (case, overrides), *values in product((settings.cases or {"": {}}).items(), *settings.grid.values()):
        point = dict(zip(settings.grid, values, strict=True))
        shown = [f"{key}={value if isinstance(value, str) else json.dumps(value)}" for key, value in point.items()]
        found[", ".join(filter(None, [case, *shown]))] = overrides | point
    return found


def _comparison(outcomes: Mapping[str, Outcome]) -> Rows:
    leader = next(iter(outcomes.values()))
    first = leader.student or leader.references[0]
    rows: Rows = []
    for label, outcome in outcomes.items():
        baseline, scored = outcome.references[0], outcome.student or outcome.references[0]
        change = gain(first.scores, scored.scores) if scored.problem_set == first.problem_set else None
        rows.append(
            {
                "run": label,
                "traces": f"{outcome.kept.num_rows:,}",
                "problems": f"{len(scored.scores):,}",
                "accuracy %": percent(summarise(scored.scores)),
                "gain over its base": points(gain(baseline.scores, scored.scores)) if outcome.student else "",
                "difference from the first": (points(change) or "other problems") if rows else "",
                "p": f"{change['p_value']:.2g}" if change and rows else "",
            }
        )
    return rows


def _verdict(outcomes: Mapping[str, Outcome], failed: Sequence[str]) -> str:
    sentences = [f"{len(failed)} of {len(failed) + len(outcomes)} runs failed: {'; '.join(failed)}."] * bool(failed)
    if len(outcomes) > 1:
        sentences.append(f"Differences are paired, from {next(iter(outcomes))}, and not corrected for their number.")
        if any(outcome.params["evaluate"]["split"] == "test" for outcome in outcomes.values()):
            sentences.append("These are test problems: to choose among the runs, set evaluate.split to validation.")
    return " ".join(sentences) or "There was one run, so nothing is compared."


def sweep(parent: Workspace, run: Runner, grid: Mapping[str, Sequence[Any]] | None = None) -> Findings:
    """Run `grid`, or else params.yaml's sweep. A run that fails leaves the others to finish."""
    settings = checked(SweepSettings, {"grid": grid}, "the sweep") if grid else load_params(parent.params).sweep
    planned = arms(settings)
    # Every run's params are checked before any of them works.
    name = "sweep-" + digest(list(planned), [repr(overridden(parent, arm)) for arm in planned.values()])[:8]
    runs = {label: derive(parent, f"{name}-{n}", arm, label) for n, (label, arm) in enumerate(planned.items(), 1)}
    outcomes, failed = {}, []
    for label, workspace in runs.items():
        try:
            run(workspace, "report")
        except UserError:
            failed.append(f"{label} ({workspace.root})")
            continue
        with suppress(TrackingUnavailable):  # The report stage has said so.
            publish_run(workspace)
        outcomes[label] = read_outcome(workspace)
    rows = _comparison(outcomes) if outcomes else []
    rows = [row | {"folder": runs[row["run"]].root.name} for row in rows]
    tables = {"Runs, on all their problems, with 95% intervals": rows} if rows else {}
    findings = Findings(parent.runs / name, tables, _verdict(outcomes, failed), complete=not failed)
    findings.write()
    return findings
