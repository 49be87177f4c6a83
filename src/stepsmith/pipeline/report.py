"""report: metrics, plots and a page, mirrored to MLflow."""

import sys
from dataclasses import replace
from io import StringIO
from typing import Any, NamedTuple

from ruamel.yaml import YAML

from stepsmith.errors import UserError
from stepsmith.evaluation.results import read_evaluation
from stepsmith.evaluation.settings import WITH_EXAMPLES
from stepsmith.hashing import digest
from stepsmith.models.inference.endpoints.ledger import Ledger
from stepsmith.pipeline.inputs import ReferenceInputs, ReportInputs, Runtime
from stepsmith.pipeline.timing import finished_attempts
from stepsmith.records import Problem
from stepsmith.reporting.costs import Costs, StageCost, teacher_costs
from stepsmith.reporting.method import stamp
from stepsmith.reporting.outcome import Metrics, Outcome, by_size, compute_metrics, plot_rows
from stepsmith.reporting.page import write_page
from stepsmith.reporting.sizes import Part, Sizes, sizes_of
from stepsmith.reporting.summary import closing_text
from stepsmith.tables import read_json, read_records, read_table, write_json
from stepsmith.tracking.addresses import directions
from stepsmith.tracking.publish import publish
from stepsmith.tracking.store import TrackingUnavailable, tracker
from stepsmith.training.lineage import read_lineage
from stepsmith.workspace import Workspace


def read_outcome(workspace: Workspace) -> Outcome:
    inputs = ReportInputs.read(workspace)
    if not workspace.history.is_file():
        raise UserError(f"{workspace.history} is missing; `dvc repro` writes it")
    history, evaluate = read_json(workspace.history), inputs.params["evaluate"]
    scored = [*["base"] * evaluate.get("base", True), *evaluate["references"]]
    prompted = workspace.references / WITH_EXAMPLES
    rl_steps = history.get("rl", [])
    trained = history["steps"] or rl_steps
    outcome = Outcome(
        params=inputs.params,
        problems=read_records(workspace.problems(inputs.split), Problem),
        references=[read_evaluation(workspace.references / name) for name in dict.fromkeys([inputs.baseline, *scored])],
        student=read_evaluation(workspace.student_evaluation) if trained else None,
        training_key=history["key"],
        steps=history["steps"],
        kept=read_table(workspace.kept),
        rejected=read_table(workspace.rejected),
        gates=read_json(workspace.gate_report)["gates"],
        lineage=read_lineage(workspace.student, inputs.params["train"]["start_from"]) if trained else [],
        with_examples=read_evaluation(prompted) if trained and prompted.is_dir() else None,
        rl_steps=rl_steps,
        before_rl=read_evaluation(workspace.before_rl_evaluation) if history["steps"] and rl_steps else None,
    )
    return replace(outcome, sizes=_sizes(workspace, outcome))


def _sizes(workspace: Workspace, outcome: Outcome) -> dict[str, Sizes]:
    if not (scored := by_size(outcome)):
        return {}

    def drawn(name: str) -> list[dict[str, Any]]:
        return read_table(workspace.problems(name), ["id", "task", "level", "size"]).to_pylist()

    taught = set(outcome.kept["problem_id"].to_pylist())
    learnt = [row for row in drawn("train") if row["id"] in taught] if outcome.steps else []
    learnt += drawn("rl") if outcome.rl_steps else []
    parts = {Part(row["task"], row["level"], row["size"]) for row in learnt}
    known = read_json(workspace.sizes)
    return {task: sizes_of(task, known[task], parts, outcome.params["tasks"], outcome.lineage) for task in scored}


def read_costs(workspace: Workspace, outcome: Outcome) -> Costs:
    runtime = Runtime.read(workspace)
    ledger = Ledger(workspace.ledger, runtime.run)
    stages = {
        stage: StageCost(found[1], ledger.of_work(found[0])) if found else None
        for stage, found in finished_attempts(workspace).items()
    }
    account = digest(runtime.run, str(workspace.ledger.resolve()))
    return Costs(stages, teacher_costs(outcome, runtime.endpoints), ledger.of_run(), account)


def _shareable_params(workspace: Workspace) -> str:
    """The params as they ran. The user's file may have changed since, and may hold keys in addresses or comments."""
    params, models = ReportInputs.read(workspace).params, ReferenceInputs.read(workspace).models
    references = params["evaluate"]["references"]
    # Written out whole, a reference would no longer take its decoding from the section around it.
    references |= {name: models[name].model_dump(mode="json") for name in references}
    params["endpoints"] = {name: {"url": "https://withheld.invalid"} for name in Runtime.read(workspace).endpoints}
    YAML().dump(params, text := StringIO())
    return text.getvalue()


class Published(NamedTuple):
    runs: str
    run: str
    """The paths, in MLflow's UI, of the experiment's runs and of the one that has the report."""
    done: list[str]


def _publish(workspace: Workspace, outcome: Outcome, metrics: Metrics, costs: Costs) -> Published:
    params = _shareable_params(workspace)
    with tracker(workspace.mlruns, Runtime.read(workspace).tracking) as store:
        run_id = publish(store, outcome, metrics, costs, workspace, params)
        return Published(store.runs_page, f"{store.runs_page}/{run_id}", store.done)


def publish_finished(workspace: Workspace) -> Published:
    """Add to MLflow whatever it lacks of a finished run."""
    outcome = read_outcome(workspace)
    return _publish(workspace, outcome, compute_metrics(outcome), read_costs(workspace, outcome))


def publish_run(workspace: Workspace) -> str:
    """The path of the finished run's page in MLflow's UI, once that is whole."""
    return publish_finished(workspace).run


def run(workspace: Workspace) -> None:
    outcome = read_outcome(workspace)
    metrics, costs = compute_metrics(outcome), read_costs(workspace, outcome)
    write_json(workspace.reports / "metrics.json", metrics)
    for name, rows in plot_rows(outcome, metrics).items():
        write_json(workspace.reports / "plots" / f"{name}.json", rows)
    write_page(outcome, metrics, costs, stamp(workspace.root), workspace.reports / "index.html")
    try:
        mlflow = directions(workspace.mlruns, _publish(workspace, outcome, metrics, costs).runs)
    except TrackingUnavailable as error:
        mlflow = "not published"
        print(f"{error}. Nothing is lost: `stepsmith publish` tries again.", file=sys.stderr)
    print(closing_text(outcome, metrics, workspace, mlflow))
