"""report: metrics, plots and a page, mirrored to MLflow."""

import sys

from stepsmith.evaluation.results import read_evaluation
from stepsmith.pipeline.inputs import ReportInputs, Runtime
from stepsmith.records import Problem
from stepsmith.reporting.metrics import compute_metrics, plot_rows
from stepsmith.reporting.outcome import Outcome
from stepsmith.reporting.page import write_page
from stepsmith.reporting.publish import publish
from stepsmith.reporting.summary import closing_text
from stepsmith.tables import read_json, read_records, read_table, write_json
from stepsmith.tracking import TrackingUnavailable, store_uri
from stepsmith.workspace import Workspace


def read_outcome(workspace: Workspace) -> Outcome:
    inputs, history = ReportInputs.read(workspace), read_json(workspace.history)
    others = [name for name in ("base", *inputs.params["evaluate"]["references"]) if name != inputs.baseline]
    return Outcome(
        params=inputs.params,
        problems=read_records(workspace.problems(inputs.split), Problem),
        references=[read_evaluation(workspace.references / name) for name in (inputs.baseline, *others)],
        student=read_evaluation(workspace.student_evaluation) if history["steps"] else None,
        training_key=history["key"],
        steps=history["steps"],
        kept=read_table(workspace.kept),
        rejected=read_table(workspace.rejected),
        gates=read_json(workspace.verdict)["gates"],
    )


def run(workspace: Workspace) -> None:
    outcome = read_outcome(workspace)
    metrics = compute_metrics(outcome)
    write_json(workspace.reports / "metrics.json", metrics)
    for name, rows in plot_rows(outcome, metrics).items():
        write_json(workspace.reports / "plots" / f"{name}.json", rows)
    write_page(outcome, metrics, workspace.reports / "index.html")
    try:
        publish(outcome, metrics, workspace, Runtime.read(workspace).tracking)
    except TrackingUnavailable as error:
        print(error, file=sys.stderr)
    print(closing_text(outcome, metrics, workspace, store_uri(workspace.mlruns)))
