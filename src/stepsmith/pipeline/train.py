"""train: the student, from the kept traces and the probes' training rows."""

from functools import partial

from stepsmith.errors import UserError
from stepsmith.hashing import digest
from stepsmith.models.loading import load_renderer
from stepsmith.models.rendering import known_solution
from stepsmith.models.sources import lineage, record_origin
from stepsmith.pipeline.choosing import best_step
from stepsmith.pipeline.fitting import Fit
from stepsmith.pipeline.inputs import Runtime, TrainInputs
from stepsmith.pipeline.rows import kept_traces, rows_of
from stepsmith.records import Problem
from stepsmith.tables import read_json, read_records, read_table, write_json
from stepsmith.tracking.live import live_view
from stepsmith.training.continuing import starting_weights
from stepsmith.training.job import TrainingJob, kept_step, row_table
from stepsmith.training.launch import train
from stepsmith.training.lineage import lineage_of, record_training
from stepsmith.workspace import Workspace


def run(workspace: Workspace) -> None:
    inputs, runtime = TrainInputs.read(workspace), Runtime.read(workspace)
    fit = Fit.read(workspace)
    student, settings = fit.student(inputs.student), inputs.train
    workspace.student.mkdir(parents=True, exist_ok=True)
    if not settings.enabled:
        write_json(workspace.history, {"key": None, "steps": []})
        print("Training is switched off.")
        return
    if not read_json(workspace.gate_report)["passed"]:
        raise UserError(f"{workspace.gate_report} records a failed gate, so nothing is trained")

    start, earlier = starting_weights(student, settings), lineage_of(student, settings)
    kept = read_table(workspace.kept)
    renderer, traces = load_renderer(student), kept_traces(kept)
    rows = row_table(*rows_of(traces, read_table(workspace.probes("train")), student, settings, renderer))
    if not rows.num_rows:
        raise UserError(f"no trace was kept, so there is nothing to train on; {workspace.rejected} says why")
    held_out = read_records(workspace.problems("validation"), Problem)
    solved = [(problem, solution) for problem in held_out if (solution := known_solution(problem))]
    validation = row_table(*rows_of(solved, read_table(workspace.probes("validation")), student, settings, renderer))
    if not runtime.cluster.address:
        lineage(student.model, student.revision)  # Downloads here, where its progress shows.

    code = digest(inputs.code, inputs.files)
    job = TrainingJob(student, settings, inputs.seed, rows, validation, start, code)
    choose = partial(best_step, workspace, inputs) if settings.keep == "best" else None
    with live_view(job, workspace.mlruns, runtime.tracking) as watch:
        steps = train(job, runtime.cluster, workspace.checkpoints, workspace.student, watch, choose)
    record_origin(student, workspace.student, fit.max_tokens)
    record_training(workspace.student, student, settings, kept, earlier)
    renderer.tokenizer.save_pretrained(workspace.student)
    write_json(workspace.history, {"key": job.key(), "steps": steps})
    print(f"Trained on {rows.num_rows:,} rows in {len(steps):,} steps; the last loss is {steps[-1]['loss']:.3f}.")
    if step := kept_step(steps):
        print(f"Kept the weights of step {step:,}, which did best on the validation problems.")
