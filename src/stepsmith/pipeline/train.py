"""train: the student, from the kept traces and the probes' training rows."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from stepsmith.errors import UserError
from stepsmith.hashing import digest
from stepsmith.models.loading import load_renderer
from stepsmith.models.rendering import Renderer, conversation, known_solution
from stepsmith.models.settings import PromptedModel
from stepsmith.models.sources import lineage, record_origin
from stepsmith.pipeline.inputs import Runtime, TrainInputs
from stepsmith.records import Choice, Problem, closing_line
from stepsmith.tables import read_json, read_records, read_table, write_json
from stepsmith.tasks.probes.rows import answer_spans
from stepsmith.training.course import Course, row_table
from stepsmith.training.launch import train
from stepsmith.training.live import live_view
from stepsmith.workspace import Workspace


def kept_traces(workspace: Workspace) -> list[tuple[Problem, str]]:
    """The rows just as the gates saw them, each with its own copy of the question."""
    # The gates' own reader imports the grader, a change to which would then train again on the same rows.
    columns = ["problem_id", "task", "level", "question", "answer", "kind", "fingerprint", "choices", "text"]
    traces = []
    for row in read_table(workspace.kept, columns).to_pylist():
        text, choices = row.pop("text"), tuple(Choice(**choice) for choice in row.pop("choices") or ())
        traces.append((Problem(id=row.pop("problem_id"), split="train", choices=choices, **row), text))
    return traces


def _rows(
    traces: Sequence[tuple[Problem, str]],
    probes: pa.Table,
    student: PromptedModel,
    objective: str,
    renderer: Renderer,
) -> pa.Table:
    prompts = renderer.prompt_ids([conversation(p, student.instruction, student.system) for p, _ in traces])
    texts = [text if objective == "traces" else closing_line(problem.answer) for problem, text in traces]
    responses = renderer.response_ids(texts)
    questions = [problem.id for problem, _ in traces] + probes["id"].to_pylist()
    return row_table(questions, [*zip(prompts, responses, strict=True), *answer_spans(probes)])


def _adapter_file(folder: Path | None) -> bytes | None:
    if folder and not (folder / "adapter_model.safetensors").is_file():
        raise UserError(f"train.start_from: {folder} has no adapter_model.safetensors")
    return (folder / "adapter_model.safetensors").read_bytes() if folder else None


def run(workspace: Workspace) -> None:
    inputs, runtime = TrainInputs.read(workspace), Runtime.read(workspace)
    student, settings = inputs.student, inputs.train
    workspace.student.mkdir(parents=True, exist_ok=True)
    if not settings.enabled:
        write_json(workspace.history, {"key": None, "steps": []})
        print("Training is switched off.")
        return
    if not read_json(workspace.verdict)["passed"]:
        raise UserError(f"{workspace.verdict} records a failed gate, so nothing is trained")

    renderer = load_renderer(student)
    rows = _rows(kept_traces(workspace), read_table(workspace.probes("train")), student, settings.objective, renderer)
    if not rows.num_rows:
        raise UserError(f"no trace was kept, so there is nothing to train on; {workspace.rejected} says why")
    held_out = read_records(workspace.problems("validation"), Problem)
    solved = [(problem, solution) for problem in held_out if (solution := known_solution(problem))]
    validation = _rows(solved, read_table(workspace.probes("validation")), student, settings.objective, renderer)
    if not runtime.cluster.address:
        lineage(student.model, student.revision)  # Downloads here, where its progress shows.

    code = digest(inputs.code, inputs.files)
    course = Course(student, settings, inputs.seed, rows, validation, _adapter_file(settings.start_from), code)
    with live_view(course, workspace.mlruns, runtime.tracking) as watch:
        steps = train(course, runtime.cluster, workspace.checkpoints, workspace.student, watch)
    record_origin(student, workspace.student)
    renderer.tokenizer.save_pretrained(workspace.student)
    write_json(workspace.history, {"key": course.key(), "steps": steps})
    print(f"Trained on {rows.num_rows:,} rows in {len(steps):,} steps; the last loss is {steps[-1]['loss']:.3f}.")
