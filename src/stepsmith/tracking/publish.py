"""Mirroring a finished run to MLflow: one run for each evaluated model. Publishing twice adds nothing."""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from stepsmith.evaluation.results import Evaluation
from stepsmith.hashing import digest, digest_path
from stepsmith.models.inference.endpoints.ledger import Spend
from stepsmith.reporting.costs import Costs
from stepsmith.reporting.outcome import Metrics, Outcome
from stepsmith.reporting.page import with_linked_pages
from stepsmith.tracking.entries import Entry, headline, headline_set, model_entry, student_entry
from stepsmith.tracking.registry import CONTINUES, LOGGED_MODEL, address, register, version_of
from stepsmith.tracking.store import LOSSES, Tracker, labels, student_labels
from stepsmith.training.rl.history import as_metrics
from stepsmith.workspace import Workspace

if TYPE_CHECKING:
    from mlflow.entities import Run
    from mlflow.entities.model_registry import ModelVersion

_BESIDE_THE_REPORT = ("metrics.json", "plots/*.json")


def _is_whole(run: Run) -> bool:
    return "stepsmith.published" in run.data.tags


def _fill(store: Tracker, run: Run, entry: Entry) -> None:
    """Log what `run` lacks of `entry`. What it has is never changed."""
    from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag
    from mlflow.utils.time import get_current_time_millis
    from mlflow.utils.validation import MAX_PARAM_VAL_LENGTH

    client, run_id, has = store.client, run.info.run_id, run.data
    tables = {f"tables/{name}.json": rows for name, rows in entry.tables.items() if rows}
    # `log_table` would append to a table that an interrupted publishing left, so this does its work.
    tags = entry.tags | {"mlflow.loggedArtifacts": json.dumps([{"path": path, "type": "table"} for path in tables])}
    if "mlflow.source.git.commit" in has.tags:
        tags.pop("mlflow.source.git.dirty", None)  # It would describe today's commit, not that one.
    for path, rows in tables.items():
        client.log_text(run_id, json.dumps({"columns": list(rows[0]), "data": [[*r.values()] for r in rows]}), path)
    client.log_batch(
        run_id,
        metrics=[Metric(k, v, get_current_time_millis(), 0) for k, v in entry.numbers.items() if k not in has.metrics],
        # Only a chat template is that long, and summary.json holds it whole.
        params=[Param(k, str(v)[:MAX_PARAM_VAL_LENGTH]) for k, v in entry.params.items() if k not in has.params],
        tags=[RunTag(key, value) for key, value in tags.items() if key not in has.tags],
    )
    datasets = [
        DatasetInput(
            Dataset(d.path, d.digest, "local", json.dumps({"uri": d.path}), profile=json.dumps({"num_rows": d.rows})),
            [InputTag("mlflow.data.context", d.context)],
        )
        for d in entry.datasets
    ]
    client.log_inputs(run_id, datasets)
    client.log_artifacts(run_id, str(entry.folder), "evaluation")
    if run.info.status != "FINISHED":
        client.set_terminated(run_id)
    # This comes last, so that a run cut short is filled in by the next publishing.
    client.set_tag(run_id, "stepsmith.published", "true")
    store.done.append(f"Added the run '{run.info.run_name}'.")


def _relabel(store: Tracker, run: Run, name: str, tags: dict[str, str]) -> Run:
    """A run that a sweep shares with earlier work takes the sweep's name for it, unless the user has named it."""
    key = name[name.rindex(" (") :]
    if tags and str(run.info.run_name).endswith(key):
        tags = tags | {"mlflow.runName": name}
    for tag, value in tags.items() - run.data.tags.items():
        store.client.set_tag(run.info.run_id, tag, value)
    return store.client.get_run(run.info.run_id)


def _reference_run(store: Tracker, reference: Evaluation, outcome: Outcome, workspace: Workspace) -> Run:
    """Its headline is over the student's trained tasks, so students of other tasks do not share the run."""
    folder = workspace.before_rl_evaluation if reference is outcome.before_rl else workspace.references / reference.name
    keys = {"evaluation": digest_path(folder), "headline_set": headline_set(headline(outcome, reference))}
    # A fetched student's folder is `runs/student-DIGEST/models/student`.
    usual = f"{reference.name}: {Path(reference.settings['model'].removesuffix('/models/student')).name}"
    run = store.find(**keys) or store.start(f"{usual} ({keys['evaluation'][:6]})", **keys)
    if not outcome.student and reference is outcome.references[0]:
        run = _relabel(store, run, *labels(workspace.root, usual, keys["evaluation"]))
    if not _is_whole(run):
        _fill(store, run, model_entry(reference, folder, outcome, workspace))
    return run


def _parent(store: Tracker, outcome: Outcome) -> str:
    """The student that this one was continued from: its registered version, or else its path."""
    parent = outcome.lineage[-1]
    version = parent["hash"] and version_of(store, parent["hash"])
    return address(version) if version else parent["adapter"]


def _student_run(store: Tracker, student: Evaluation, outcome: Outcome, workspace: Workspace) -> Run:
    """The run of this training, evaluation and baseline, whichever params led to them."""
    training, scores = str(outcome.training_key), digest_path(workspace.student_evaluation)
    key = digest(training, scores, digest_path(workspace.references / outcome.references[0].name))
    keys = {"headline_set": headline_set(headline(outcome, student)), "evaluation": key}
    name, tags = student_labels(workspace.root, outcome.params["student"]["model"], training, bool(outcome.lineage))
    if outcome.lineage:
        tags[CONTINUES] = _parent(store, outcome)
    if not (run := store.find(**keys)):
        # Training logged its history live. That run is this one, unless another evaluation has claimed it.
        unclaimed = (run for run in store.runs(training=training) if "stepsmith.evaluation" not in run.data.tags)
        run = next(unclaimed, None) or store.start(name, training=training)
        for kind, value in keys.items():
            store.client.set_tag(run.info.run_id, f"stepsmith.{kind}", value)
    return _relabel(store, run, name, tags)


def _add_history(store: Tracker, run: Run, outcome: Outcome) -> None:
    """A student that is only evaluated anew has its history in an earlier run, while that is there."""
    logged = store.last_step(run.info.run_id)
    if logged or not any(LOSSES & set(other.data.metrics) for other in store.runs(training=str(outcome.training_key))):
        store.log_steps(run.info.run_id, outcome.steps + as_metrics(outcome.rl_steps, len(outcome.steps)), after=logged)
        # Choosing the best weights adds to steps that training has sent already.
        late = [{k: v for k, v in step.items() if k not in run.data.metrics} for step in outcome.steps[:logged]]
        store.log_steps(run.info.run_id, late, after=0)


def _uncounted(store: Tracker, costs: Costs) -> Costs:
    """Without the charges that other runs have shown as new, so that a sweep's add up to what it cost."""
    counted = [run.data.metrics for run in store.runs(account=costs.account)]
    tokens, money = (sum(found.get(f"spend.new_{unit}", 0) for found in counted) for unit in Spend._fields)
    return replace(costs, new=Spend(max(0, costs.new.tokens - int(tokens)), max(0, round(costs.new.money - money, 9))))


def _link(store: Tracker, run: Run, version: ModelVersion) -> None:
    from mlflow.entities import LoggedModelOutput

    if run.data.tags.get("stepsmith.model") != address(version):
        linked = [output.model_id for output in run.outputs.model_outputs] if run.outputs else []
        if (model := version.tags[LOGGED_MODEL]) not in linked:
            store.client.log_outputs(run.info.run_id, [LoggedModelOutput(model, 0)])
        store.client.set_tag(run.info.run_id, "stepsmith.model", address(version))


def _attach_report(store: Tracker, run: Run, workspace: Workspace) -> None:
    """Whatever else the user keeps in `reports/` stays there."""
    if not (workspace.reports / "index.html").is_file():
        return
    page = with_linked_pages(workspace.reports)
    files = [file for part in _BESIDE_THE_REPORT for file in sorted(workspace.reports.glob(part))]
    key = digest(page, [digest_path(file) for file in files])
    if run.data.tags.get("stepsmith.report") != key:
        store.client.log_text(run.info.run_id, page, "reports/index.html")
        for file in files:
            store.client.log_artifact(run.info.run_id, str(file), file.parent.relative_to(workspace.root).as_posix())
        store.client.log_artifact(run.info.run_id, str(workspace.gate_report), "reports")
        store.client.set_tag(run.info.run_id, "stepsmith.report", key)
        store.done.append(f"Attached the report to '{run.info.run_name}'.")


def publish(store: Tracker, outcome: Outcome, metrics: Metrics, costs: Costs, workspace: Workspace, params: str) -> str:
    """The id of the run that has the report: the student's, or else the baseline's. `params` goes with the student."""
    with store.alone("publishing"):
        others = [model for model in outcome.shown if model is not outcome.student]
        run, *_ = [_reference_run(store, model, outcome, workspace) for model in others]
        if outcome.student:
            run = _student_run(store, outcome.student, outcome, workspace)
            _add_history(store, run, outcome)
            if not _is_whole(run):
                entry = student_entry(outcome.student, outcome, metrics, _uncounted(store, costs), workspace)
                _fill(store, run, entry)
            _link(store, run, register(store, run, workspace, params))
        _attach_report(store, run, workspace)
        return run.info.run_id
