"""Everything that a finished run found, and from it reports/metrics.json and DVC's plots."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pyarrow as pa

from stepsmith.evaluation.comparison import gain, leaderboard
from stepsmith.evaluation.mistakes import Reading, count_mistakes, read_responses
from stepsmith.evaluation.results import NOT_RUN, Evaluation, by_level, summarise
from stepsmith.records import Problem
from stepsmith.reporting.sizes import Sizes
from stepsmith.tasks.shortcuts import shortcut_baselines
from stepsmith.training.lineage import Lineage, levels_by_task, levels_in
from stepsmith.training.rl.history import levels_practised

Rows = list[dict[str, str]]
"""A table as text."""
Metrics = dict[str, Any]
ALL_TRAINED = "all trained tasks"
GAINS = ("from_traces", "from_rl")
SCOPES = {"tasks": "trained", "untrained_levels": "untrained level", "untrained_tasks": "untrained task"}


@dataclass(frozen=True)
class Outcome:
    params: dict[str, Any]
    problems: list[Problem]
    """Those that the models were scored on, in the order of every evaluation's scores."""
    references: list[Evaluation]
    """The baseline first."""
    student: Evaluation | None
    training_key: str | None
    steps: list[dict[str, Any]]
    kept: pa.Table
    rejected: pa.Table
    gates: list[dict[str, Any]]
    lineage: Lineage = field(default_factory=list)
    """The students that this one was continued from, oldest first."""
    with_examples: Evaluation | None = None
    """The base with worked examples in its prompt. It skips tasks that have none, and so is in no leaderboard."""
    rl_steps: list[dict[str, Any]] = field(default_factory=list)
    before_rl: Evaluation | None = None
    """The student as traces left it, if it then learnt from its own samples."""
    sizes: dict[str, Sizes] = field(default_factory=dict)
    """Of the tasks that are scored at chosen sizes."""

    @cached_property
    def readings(self) -> dict[str, list[Reading]]:
        """Each model's samples beside the solvers' traces."""
        return {evaluation.name: read_responses(self.problems, evaluation.responses) for evaluation in self.shown}

    @property
    def trained(self) -> dict[str, list[int]]:
        """The levels of each task that this run trained on."""
        return levels_by_task(self.kept, levels_practised(self.rl_steps))

    @property
    def with_reasoning(self) -> int:
        """Kept traces that hold thinking as well as a reply."""
        return sum(map(bool, self.kept["reasoning"].to_pylist()))

    @property
    def unverified(self) -> int:
        """Kept traces that had neither a gold answer nor a verifier."""
        return self.kept["verified"].to_pylist().count(False) if "verified" in self.kept.column_names else 0

    @property
    def evaluations(self) -> list[Evaluation]:
        return [*self.references, self.student] if self.student else self.references

    @property
    def shown(self) -> list[Evaluation]:
        return [*self.references, *filter(None, [self.with_examples, self.before_rl, self.student])]


def deciding_texts(evaluation: Evaluation) -> list[str | None]:
    """For each problem, the first response that gave the vote's answer. Scoring by likelihood has none."""
    texts = {
        (r.problem_id, r.extracted): r.text for r in reversed(evaluation.responses) if r.finish_reason not in NOT_RUN
    }
    return [texts.get((score["problem_id"], score["answer"])) for score in evaluation.scores]


def level_summaries(evaluation: Evaluation) -> dict[tuple[str, int], dict[str, float]]:
    """Of the tasks that have several levels."""
    groups = by_level(evaluation.scores)
    levels = Counter(task for task, _ in groups)
    return {key: summarise(scores) for key, scores in groups.items() if levels[key[0]] > 1}


def scopes(outcome: Outcome) -> dict[str, dict[str, list[int]]]:
    """The problems' positions by group, apart for what the student or its lineage was and was not trained on.

    Those of a chosen size are in `by_size` instead.
    """
    trained = levels_in([{"tasks": outcome.trained}, *outcome.lineage])
    tasks = {task for task, _ in trained}
    found: dict[str, dict[str, list[int]]] = {scope: {} for scope in SCOPES}
    for position, problem in enumerate(outcome.problems):
        if problem.size is not None:
            continue
        if not outcome.student or (problem.task, problem.level) in trained:
            scope, group = "tasks", problem.task
        elif problem.task in tasks:
            scope, group = "untrained_levels", f"{problem.task} level {problem.level}"
        else:
            scope, group = "untrained_tasks", problem.task
        found[scope].setdefault(group, []).append(position)
    return found


def by_size(outcome: Outcome) -> dict[str, dict[int, list[int]]]:
    found: dict[str, dict[int, list[int]]] = {}
    for position, problem in enumerate(outcome.problems):
        if problem.size is not None:
            found.setdefault(problem.task, {}).setdefault(problem.size, []).append(position)
    return found


def _comparison(baseline: Evaluation, model: Evaluation | None, positions: Sequence[int]) -> Metrics:
    """A problem that only one of the two ran counts for neither, so that their accuracies differ by the gain."""
    before = [baseline.scores[position] for position in positions]
    if not model:
        return {"base": summarise(before)}
    after = [model.scores[position] for position in positions]
    if not (change := gain(before, after)):
        return {"base": summarise(before), "student": summarise(after)}
    both = [pair for pair in zip(before, after, strict=True) if all(score["correct"] is not None for score in pair)]
    counts = {"problems": len(positions), "not_run": len(positions) - len(both)}
    base, student = (summarise(scores) | counts for scores in zip(*both, strict=True))
    return {"base": base, "student": student, "gain": change}


def compute_metrics(outcome: Outcome) -> Metrics:
    """Base, student and gain over the trained tasks' problems, then by task. Transfer stands apart."""
    found, baseline = scopes(outcome), outcome.references[0]
    trained = [at for group in found["tasks"].values() for at in group]
    metrics = _comparison(baseline, outcome.student, trained)

    def entry(positions: list[int]) -> Metrics:
        shortcuts = shortcut_baselines([outcome.problems[at] for at in positions])
        return _comparison(baseline, outcome.student, positions) | {"shortcuts": shortcuts}

    for scope, groups in found.items():
        metrics[scope] = {name: entry(positions) for name, positions in groups.items()}
    for task, sizes in by_size(outcome).items():
        metrics.setdefault("sizes", {})[task] = {
            str(size): entry(positions) | {"beyond_training": outcome.sizes[task].is_beyond(size)}
            for size, positions in sizes.items()
        }
    if mistakes := {name: count_mistakes(readings) for name, readings in outcome.readings.items() if readings}:
        metrics["mistakes"] = mistakes
    if outcome.before_rl:
        metrics["from_traces"] = _comparison(baseline, outcome.before_rl, trained)
        metrics["from_rl"] = _comparison(outcome.before_rl, outcome.student, trained)
    if outcome.with_examples:
        metrics["with_examples"] = _comparison(outcome.with_examples, outcome.student, trained)
    if outcome.problems and (len(outcome.references) > 1 or not outcome.student):
        metrics["leaderboard"] = leaderboard(outcome.evaluations)
    probes = {e.name: e.probes or e.probes_as_text for e in outcome.evaluations if e.probes or e.probes_as_text}
    return metrics | ({"probes": probes} if probes else {})


def scope_name(outcome: Outcome, scope: str, group: str) -> str:
    """A task that only an earlier student was trained on says so."""
    own = {ALL_TRAINED, *outcome.trained}
    return "trained earlier" if scope == "tasks" and group not in own else SCOPES[scope]


def groups(metrics: Metrics) -> list[tuple[str, str, Metrics]]:
    """Each group of problems with its scope and its scores, after their total if there are several."""
    total = [(ALL_TRAINED, "tasks", metrics)] if len(metrics["tasks"]) > 1 else []
    return total + [(name, scope, entry) for scope in SCOPES for name, entry in metrics[scope].items()]


def plot_rows(outcome: Outcome, metrics: Metrics) -> dict[str, list[dict[str, Any]]]:
    accuracy = [
        {"scored": f"{name}: {model}", "accuracy": entry[model]["accuracy"]}
        for scope in SCOPES
        for name, entry in metrics[scope].items()
        for model in ("base", "student")
        if "accuracy" in entry.get(model, {})
    ]
    return {
        "loss": [{"step": s["step"], "loss": s["loss"]} for s in outcome.steps or outcome.rl_steps],
        "accuracy": accuracy,
    }
