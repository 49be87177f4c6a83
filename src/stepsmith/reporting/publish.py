"""Mirroring a finished run to MLflow: one run for each model. Publishing twice adds nothing."""

import subprocess
from pathlib import Path
from typing import Any

from stepsmith.evaluation.results import Evaluation, by_task, summarise
from stepsmith.hashing import digest, digest_path
from stepsmith.reporting.metrics import Metrics
from stepsmith.reporting.outcome import Outcome
from stepsmith.tracking import Tracker, TrackingSettings, student_run_name, tracker
from stepsmith.workspace import Workspace


def _flatten(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def _log(store: Tracker, run_id: str, evaluation: Evaluation, params: dict[str, Any], numbers: Metrics) -> None:
    from mlflow.entities import Metric, Param
    from mlflow.utils.time import get_current_time_millis
    from mlflow.utils.validation import MAX_PARAM_VAL_LENGTH

    scores = {"all": summarise(evaluation.scores)}
    scores |= {f"task.{task}": summarise(group) for task, group in by_task(evaluation.scores).items()}
    store.client.log_batch(
        run_id,
        metrics=[Metric(k, v, get_current_time_millis(), 0) for k, v in _flatten(scores | numbers).items()],
        # Only a chat template is that long, and summary.json holds it whole.
        params=[Param(key, str(value)[:MAX_PARAM_VAL_LENGTH]) for key, value in _flatten(params).items()],
    )


def _finish(store: Tracker, run_id: str, evaluation: Evaluation, key: str, folder: Path, root: Path) -> None:
    commit = subprocess.run(["git", "rev-parse", "--verify", "-q", "HEAD"], cwd=root, capture_output=True, text=True)
    store.client.log_artifacts(run_id, str(folder), "evaluation")
    store.client.set_tag(run_id, "stepsmith.problem_set", evaluation.problem_set)
    if commit.stdout:
        store.client.set_tag(run_id, "mlflow.source.git.commit", commit.stdout.strip())
    # This comes last, so that a run cut short is filled in by the next publishing.
    store.client.set_tag(run_id, "stepsmith.published", key)
    store.client.set_terminated(run_id)


def _publish_student(
    store: Tracker, outcome: Outcome, student: Evaluation, metrics: Metrics, workspace: Workspace
) -> None:
    training = str(outcome.training_key)
    key = digest(training, digest_path(workspace.student_evaluation), outcome.params)
    if store.find(published=key):
        return
    # Training logged its history live. That run is this one, unless another evaluation has claimed it.
    run = store.find(training=training)
    if not run or run.data.tags.get("stepsmith.evaluation", key) != key:
        run = store.start(student_run_name(outcome.params["student"]["model"], training), training=training)
    run_id = run.info.run_id
    store.client.set_tag(run_id, "stepsmith.evaluation", key)
    store.log_steps(run_id, outcome.steps, after=store.last_step(run_id))
    headline: Metrics = {name: metrics[name] for name in ("base", "student", "gain") if name in metrics}
    _log(store, run_id, student, outcome.params | {"model": student.settings}, headline)
    store.client.log_artifacts(run_id, str(workspace.student), "student")
    store.client.log_artifacts(run_id, str(workspace.reports), "reports")
    store.client.log_artifact(run_id, str(workspace.verdict), "reports")
    _finish(store, run_id, student, key, workspace.student_evaluation, workspace.root)


def publish(outcome: Outcome, metrics: Metrics, workspace: Workspace, settings: TrackingSettings) -> None:
    with tracker(workspace.mlruns, settings) as store:
        for reference in outcome.references:
            folder = workspace.references / reference.name
            key = digest_path(folder)
            if not store.find(published=key):
                name = f"{reference.name}: {Path(reference.settings['model']).name}"
                run_id = (store.find(evaluation=key) or store.start(name, evaluation=key)).info.run_id
                _log(store, run_id, reference, {"model": reference.settings}, {})
                _finish(store, run_id, reference, key, folder, workspace.root)
        if outcome.student:
            _publish_student(store, outcome, outcome.student, metrics, workspace)
