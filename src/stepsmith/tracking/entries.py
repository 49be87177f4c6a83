"""What each model's MLflow run holds, as plain values."""

import json
from collections import Counter
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from pyarrow.parquet import read_metadata

from stepsmith.evaluation.results import Evaluation, Score, by_task, summarise
from stepsmith.hashing import digest, digest_path
from stepsmith.models.rendering import question_text
from stepsmith.reporting.conclusion import conclusion
from stepsmith.reporting.costs import Costs
from stepsmith.reporting.method import commit_of
from stepsmith.reporting.outcome import GAINS, Metrics, Outcome, deciding_texts, level_summaries, scopes
from stepsmith.reporting.summary import gate_rows
from stepsmith.workspace import Workspace


class Data(NamedTuple):
    context: str
    path: str
    digest: str
    rows: int


@dataclass
class Entry:
    folder: Path
    """The evaluation's."""
    params: dict[str, Any]
    numbers: dict[str, float]
    tags: dict[str, str]
    datasets: list[Data]
    tables: dict[str, list[dict[str, Any]]] = field(default_factory=dict)


def _flatten(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def _git_tags(root: Path) -> dict[str, str]:
    if not (commit := commit_of(root)):
        return {}
    source = {"name": "dvc.yaml", "type": "LOCAL", "git.commit": commit.name, "git.dirty": str(commit.dirty).lower()}
    return {f"mlflow.source.{key}": value for key, value in source.items()}


def _data(workspace: Workspace, context: str, *files: Path) -> list[Data]:
    return [
        Data(context, file.relative_to(workspace.root).as_posix(), digest_path(file), rows)
        for file in files
        if (rows := read_metadata(file).num_rows)
    ]


def headline(outcome: Outcome, model: Evaluation) -> list[Score]:
    """The model's scores on the problems that the report's conclusion is about: trained ones that both sides ran."""
    trained = [position for group in scopes(outcome)["tasks"].values() for position in group]
    sides = [outcome.references[0], outcome.student] if outcome.student else []
    both = [at for at in trained if all(side.scores[at]["correct"] is not None for side in sides)]
    return [model.scores[position] for position in both or trained]


def headline_set(scores: list[Score]) -> str:
    """The same for any two models whose headlines can be compared."""
    return digest(sorted(score["content"] for score in scores if score["correct"] is not None))


def _scores(evaluation: Evaluation, outcome: Outcome) -> dict[str, Any]:
    scores: dict[str, Any] = dict(summarise(headline(outcome, evaluation)))
    scores["task"] = {task: summarise(group) for task, group in by_task(evaluation.scores).items()}
    for (task, level), summary in level_summaries(evaluation).items():
        scores[f"level.{task}.{level}"] = {k: v for k, v in summary.items() if k.startswith("accuracy")}
    for probe in evaluation.probes:
        name = ".".join(str(probe[part]) for part in ("name", "task", "variant", "seq_len"))
        for measure in ("token_accuracy", "exact_match", "recovered_bits") if probe["full"] else ():
            scores[f"probe.{name}.{measure}"] = probe["full"][measure]["mean"]
    return scores


def model_entry(evaluation: Evaluation, folder: Path, outcome: Outcome, workspace: Workspace) -> Entry:
    """What every model has, under the same names."""
    split = outcome.params["evaluate"]["split"]
    # The problems' hash leaves out their order and ids, so it is the same wherever models can be compared.
    problems = [d._replace(digest=evaluation.problem_set) for d in _data(workspace, split, workspace.problems(split))]
    probes = _data(workspace, split, workspace.probes(split))
    tags = {
        "stepsmith.role": evaluation.name if evaluation.name in ("base", "student") else "reference",
        "stepsmith.split": split,
        "stepsmith.problem_set": evaluation.problem_set,
        "stepsmith.version": version("stepsmith"),
        **({"stepsmith.probe_set": probes[0].digest} if probes else {}),
        **_git_tags(workspace.root),
    }
    rows = [
        {
            "problem": problem.id,
            "task": problem.task,
            "level": problem.level,
            "question": question_text(problem),
            "right answer": problem.answer,
            "answer": score["answer"],
            "correct": score["correct"],
            "response": text,
        }
        for problem, score, text in zip(outcome.problems, evaluation.scores, deciding_texts(evaluation), strict=True)
    ]
    params = _flatten({"model": evaluation.settings})
    return Entry(folder, params, _flatten(_scores(evaluation, outcome)), tags, problems + probes, {"problems": rows})


def _spending(costs: Costs) -> dict[str, Any]:
    """A stage that was not timed here has no figure, and then there is no total."""
    spent = {f"stage.{name}": cost for name, cost in costs.stages.items()} | {"spend": costs.total}
    numbers = {name: {"seconds": cost.seconds, **cost.charged._asdict()} for name, cost in spent.items() if cost}
    if costs.total:
        numbers["spend"] |= {"new_tokens": costs.new.tokens, "new_money": costs.new.money}
    for name, teacher in costs.teachers.items():
        numbers[f"teacher.{name}"] = {unit: value for unit, value in asdict(teacher).items() if value is not None}
    return numbers


def student_entry(student: Evaluation, outcome: Outcome, metrics: Metrics, costs: Costs, workspace: Workspace) -> Entry:
    """That, and how the student was made."""
    entry = model_entry(student, workspace.student_evaluation, outcome, workspace)
    gates = gate_rows(outcome.gates)
    entry.params |= _flatten(outcome.params)
    entry.numbers |= _flatten(
        {name: metrics[name] for name in ("base", "gain") if name in metrics}
        | {f"gain_{name}": metrics[name].get("gain", {}) for name in GAINS if name in metrics}
        | {"gates": Counter(gate["result"].replace(" ", "_") for gate in gates)}
        | {"traces": {"kept": outcome.kept.num_rows, "rejected": outcome.rejected.num_rows}}
        | _spending(costs)
    )
    entry.tags["stepsmith.account"] = costs.account
    entry.tags["mlflow.note.content"] = conclusion(outcome, metrics)
    trained_on = [workspace.problems("train"), workspace.kept, workspace.probes("train")]
    trained_on += [workspace.problems("rl")] * bool(outcome.rl_steps)
    entry.datasets += _data(workspace, "train", *trained_on)
    entry.tables["gates"] = gates
    entry.tables["lineage"] = [earlier | {"tasks": json.dumps(earlier["tasks"])} for earlier in outcome.lineage]
    return entry
