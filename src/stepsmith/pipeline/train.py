"""train: the student, from the kept traces and the probes' training rows, and then from its own samples."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from stepsmith.answers.verifiers import needs_gold
from stepsmith.errors import UserError
from stepsmith.hashing import digest
from stepsmith.models.rendering import Renderer, known_solution
from stepsmith.models.settings import PromptedModel
from stepsmith.models.sources import lineage, pin, record_origin
from stepsmith.models.tokenizer import load_renderer
from stepsmith.pipeline.choosing import best_step
from stepsmith.pipeline.fitting import Fit
from stepsmith.pipeline.inputs import Runtime, TrainInputs
from stepsmith.pipeline.opening import open_graders
from stepsmith.pipeline.rows import kept_traces, rows_of
from stepsmith.records import Problem
from stepsmith.tables import read_json, read_records, read_table, write_json
from stepsmith.tracking.live import live_view
from stepsmith.training.continuing import starting_weights
from stepsmith.training.job import Steps, TrainingJob, kept_step, row_table
from stepsmith.training.launch import train
from stepsmith.training.lineage import levels_by_task, lineage_of, record_training
from stepsmith.training.rl.history import Level, levels_practised
from stepsmith.training.rl.practice import Practice, practice, require_same_vocabulary
from stepsmith.workspace import Workspace, leave_unused


def _practice(
    workspace: Workspace, inputs: TrainInputs, student: PromptedModel, renderer: Renderer, fit: Fit
) -> Practice | None:
    if not (rl := inputs.rl):
        return None
    graders = open_graders(inputs.graders)

    def gradable(name: str) -> list[Problem]:
        problems = read_records(workspace.problems(name), Problem)
        return [problem for problem in problems if problem.verifiable or not needs_gold(graders.get(problem.task))]

    if rl.teacher:
        require_same_vocabulary(renderer, load_renderer(rl.teacher), rl.teacher.model)
    listed = read_records(workspace.problems("rl"), Problem)
    if not (problems := listed if rl.teacher else gradable("rl")):
        cause = "none of its problems has a gold answer or a verifier" if listed else "it has no problems to draw from"
        raise UserError(f"rl: nothing can be learnt, since {cause}")
    if len(problems) < len(listed):
        print(f"rl leaves out {len(listed) - len(problems):,} problems that have no gold answer and no verifier.")
    assert inputs.train.max_tokens
    limits = {"max_tokens": rl.max_tokens or fit.max_tokens, "row_limit": inputs.train.max_tokens}
    return practice(rl, problems, gradable("validation"), inputs.graders, student, renderer, **limits)


def _going_on(job: TrainingJob, folder: Path) -> TrainingJob:
    """The job again, from the weights that it left in `folder`."""
    if job.settings.lora:
        return replace(job, start=(folder / "adapter_model.safetensors").read_bytes())
    return replace(job, student=pin(job.student.model_copy(update={"model": folder.as_posix(), "revision": None})))


def run(workspace: Workspace) -> None:
    inputs, runtime = TrainInputs.read(workspace), Runtime.read(workspace)
    fit = Fit.read(workspace)
    student, settings = fit.student(inputs.student), inputs.train
    workspace.student.mkdir(parents=True, exist_ok=True)
    if not settings.enabled:
        leave_unused(workspace.before_rl)
        write_json(workspace.history, {"key": None, "steps": []})
        print("Training is switched off.")
        return
    if not read_json(workspace.gate_report)["passed"]:
        raise UserError(f"{workspace.gate_report} records a failed gate, so nothing is trained")

    start, earlier = starting_weights(student, settings), lineage_of(student, settings)
    kept, renderer = read_table(workspace.kept), load_renderer(student)
    rows = row_table(*rows_of(kept_traces(kept), read_table(workspace.probes("train")), student, settings, renderer))
    if not (rows.num_rows or inputs.rl):
        raise UserError(f"no trace was kept, so there is nothing to train on; {workspace.rejected} says why")
    held_out = read_records(workspace.problems("validation"), Problem)
    solved = [(problem, solution) for problem in held_out if (solution := known_solution(problem))]
    validation = row_table(*rows_of(solved, read_table(workspace.probes("validation")), student, settings, renderer))
    job = TrainingJob(student, settings, inputs.seed, rows, validation, start, digest(inputs.code, inputs.files))
    whole = replace(job, practice=_practice(workspace, inputs, student, renderer, fit))
    if not runtime.cluster.address:
        for model in filter(None, [student, inputs.rl.teacher if inputs.rl else None]):
            lineage(model.model, model.revision)  # Downloads here, where its progress shows.

    def record(folder: Path, practised: Iterable[Level] = ()) -> None:
        record_origin(student, folder, max(fit.max_tokens, whole.practice.max_tokens if whole.practice else 0))
        record_training(folder, student, settings, levels_by_task(kept, practised), earlier)
        renderer.tokenizer.save_pretrained(folder)

    if not (rows.num_rows and whole.practice):
        leave_unused(workspace.before_rl)
    steps: Steps = []
    rl_steps: Steps = []
    with live_view(whole, workspace.mlruns, runtime.tracking) as watch:
        if rows.num_rows:
            out = workspace.before_rl if whole.practice else workspace.student
            choose = partial(best_step, workspace, inputs) if settings.keep == "best" else None
            steps = train(job, runtime.cluster, workspace.checkpoints, out, watch, choose, keep=bool(whole.practice))
            record(out)
        if whole.practice:
            rewarded = replace(_going_on(whole, out) if steps else whole, rows=rows[:0], validation=rows[:0])
            rl_steps = train(rewarded, runtime.cluster, workspace.checkpoints, workspace.student, watch)
            record(workspace.student, levels_practised(rl_steps))
    write_json(workspace.history, {"key": whole.key(), "steps": steps} | ({"rl": rl_steps} if rl_steps else {}))
    if steps:
        print(f"Trained on {rows.num_rows:,} rows in {len(steps):,} steps; the last loss is {steps[-1]['loss']:.3f}.")
    if step := kept_step(steps):
        print(f"Kept the weights of step {step:,}, which did best on the validation problems.")
    if rl_steps:
        first, last = (rl_steps[at]["reward"] for at in (0, -1))
        print(f"In {len(rl_steps):,} steps on its own samples, the reward went from {first:.2f} to {last:.2f}.")
        if stopped := rl_steps[-1].get("stopped"):
            print(stopped)
