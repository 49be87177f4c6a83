"""reports/metrics.json and DVC's plots."""

from collections.abc import Sequence
from typing import Any

from stepsmith.evaluation.comparison import gain, leaderboard
from stepsmith.evaluation.results import Evaluation, summarise
from stepsmith.reporting.outcome import Outcome
from stepsmith.tasks.shortcuts import shortcut_baselines

Metrics = dict[str, Any]


def _scopes(outcome: Outcome) -> dict[str, dict[str, list[int]]]:
    """The problems' positions by group, apart for what the student was and was not trained on."""
    trained = set(zip(outcome.kept["task"].to_pylist(), outcome.kept["level"].to_pylist(), strict=True))
    tasks = {task for task, _ in trained}
    scopes: dict[str, dict[str, list[int]]] = {"tasks": {}, "untrained_levels": {}, "untrained_tasks": {}}
    for position, problem in enumerate(outcome.problems):
        if not outcome.student or (problem.task, problem.level) in trained:
            scope, group = "tasks", problem.task
        elif problem.task in tasks:
            scope, group = "untrained_levels", f"{problem.task} level {problem.level}"
        else:
            scope, group = "untrained_tasks", problem.task
        scopes[scope].setdefault(group, []).append(position)
    return scopes


def _comparison(outcome: Outcome, model: Evaluation | None, positions: Sequence[int]) -> Metrics:
    before = [outcome.references[0].scores[position] for position in positions]
    entry: Metrics = {"base": summarise(before)}
    if model:
        after = [model.scores[position] for position in positions]
        entry["student"] = summarise(after)
        if change := gain(before, after):
            entry["gain"] = change
    return entry


def compute_metrics(outcome: Outcome) -> Metrics:
    """Base, student and gain over the trained tasks' problems, then by task. Transfer stands apart."""
    scopes = _scopes(outcome)
    metrics = _comparison(outcome, outcome.student, [at for group in scopes["tasks"].values() for at in group])
    for scope, groups in scopes.items():
        metrics[scope] = {
            name: _comparison(outcome, outcome.student, positions)
            | {"shortcuts": shortcut_baselines([outcome.problems[at] for at in positions])}
            for name, positions in groups.items()
        }
    if outcome.problems and (len(outcome.references) > 1 or not outcome.student):
        metrics["leaderboard"] = leaderboard(outcome.evaluations)
    probes = {e.name: e.probes or e.probes_as_text for e in outcome.evaluations if e.probes or e.probes_as_text}
    return metrics | ({"probes": probes} if probes else {})


def plot_rows(outcome: Outcome, metrics: Metrics) -> dict[str, list[dict[str, Any]]]:
    accuracy = [
        {"scored": f"{name}: {model}", "accuracy": entry[model]["accuracy"]}
        for scope in ("tasks", "untrained_levels", "untrained_tasks")
        for name, entry in metrics[scope].items()
        for model in ("base", "student")
        if "accuracy" in entry.get(model, {})
    ]
    return {"loss": [{"step": s["step"], "loss": s["loss"]} for s in outcome.steps], "accuracy": accuracy}
