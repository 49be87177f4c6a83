"""reports/metrics.json and DVC's plots."""

from collections.abc import Sequence
from typing import Any

from stepsmith.evaluation.comparison import gain, leaderboard
from stepsmith.evaluation.results import Evaluation, summarise
from stepsmith.reporting.outcome import Outcome
from stepsmith.tasks.shortcuts import shortcut_baselines

Metrics = dict[str, Any]
SCOPES = {"tasks": "trained", "untrained_levels": "untrained level", "untrained_tasks": "untrained task"}


def scopes(outcome: Outcome) -> dict[str, dict[str, list[int]]]:
    """The problems' positions by group, apart for what the student was and was not trained on."""
    trained = set(zip(outcome.kept["task"].to_pylist(), outcome.kept["level"].to_pylist(), strict=True))
    tasks = {task for task, _ in trained}
    found: dict[str, dict[str, list[int]]] = {scope: {} for scope in SCOPES}
    for position, problem in enumerate(outcome.problems):
        if not outcome.student or (problem.task, problem.level) in trained:
            scope, group = "tasks", problem.task
        elif problem.task in tasks:
            scope, group = "untrained_levels", f"{problem.task} level {problem.level}"
        else:
            scope, group = "untrained_tasks", problem.task
        found[scope].setdefault(group, []).append(position)
    return found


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
    found = scopes(outcome)
    metrics = _comparison(outcome, outcome.student, [at for group in found["tasks"].values() for at in group])
    for scope, groups in found.items():
        metrics[scope] = {
            name: _comparison(outcome, outcome.student, positions)
            | {"shortcuts": shortcut_baselines([outcome.problems[at] for at in positions])}
            for name, positions in groups.items()
        }
    if outcome.problems and (len(outcome.references) > 1 or not outcome.student):
        metrics["leaderboard"] = leaderboard(outcome.evaluations)
    probes = {e.name: e.probes or e.probes_as_text for e in outcome.evaluations if e.probes or e.probes_as_text}
    return metrics | ({"probes": probes} if probes else {})


def groups(metrics: Metrics) -> list[tuple[str, str, Metrics]]:
    """Each group of problems with its scope and its scores, after their total if there are several."""
    total = [("all trained tasks", "trained", metrics)] if len(metrics["tasks"]) > 1 else []
    return total + [(name, label, entry) for scope, label in SCOPES.items() for name, entry in metrics[scope].items()]


def plot_rows(outcome: Outcome, metrics: Metrics) -> dict[str, list[dict[str, Any]]]:
    accuracy = [
        {"scored": f"{name}: {model}", "accuracy": entry[model]["accuracy"]}
        for scope in SCOPES
        for name, entry in metrics[scope].items()
        for model in ("base", "student")
        if "accuracy" in entry.get(model, {})
    ]
    return {"loss": [{"step": s["step"], "loss": s["loss"]} for s in outcome.steps], "accuracy": accuracy}
