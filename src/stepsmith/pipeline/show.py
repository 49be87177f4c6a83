"""What the student will be trained on and what the teachers will be sent, from the code that does each."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from stepsmith.errors import UserError
from stepsmith.models.inference.endpoints.protocol import request_body
from stepsmith.models.tokenizer import load_renderer
from stepsmith.pipeline.fitting import Fit
from stepsmith.pipeline.inputs import TrainInputs
from stepsmith.pipeline.plan import foresee
from stepsmith.pipeline.rows import kept_traces, rows_of
from stepsmith.tables import read_table
from stepsmith.workspace import Workspace


def trained_rows(workspace: Workspace, count: int | None) -> Iterator[dict[str, Any]]:
    """The first rows, decoded with their control tokens. Only `response` is trained."""
    if not workspace.kept.is_file():
        raise UserError(f"{workspace.kept} is missing; `dvc repro clean` writes it. `--teacher` needs no run")
    inputs = TrainInputs.read(workspace)
    student = Fit.read(workspace).student(inputs.student)
    if student.endpoint:
        raise UserError("the student is behind an endpoint, so it has no rows to train on")
    renderer = load_renderer(student)
    kept, probes = (read_table(path).slice(0, count) for path in (workspace.kept, workspace.probes("train")))
    if not (kept.num_rows or probes.num_rows):
        cause = "rl trains on the student's own samples" if inputs.rl else f"{workspace.rejected} says why"
        raise UserError(f"no trace was kept; {cause}")
    questions, rows = rows_of(kept_traces(kept), probes, student, inputs.train, renderer)
    for question, (prompt, response) in islice(zip(questions, rows, strict=True), count):
        yield {
            "problem_id": question,
            "prompt": renderer.decode(prompt),
            "response": renderer.decode(response),
            "prompt_tokens": len(prompt),
            "response_tokens": len(response),
        }


def teacher_requests(workspace: Workspace, count: int | None) -> Iterator[dict[str, Any]]:
    """Each model teacher's first request about its first problems. A local one's also has its `prompt`."""
    foreseen = foresee(workspace)
    if not foreseen.askers:
        raise UserError("no teacher in params.yaml is a model, so nothing is sent")
    for asker, problems in foreseen.askers:
        teacher = asker.teacher
        renderer = None if teacher.endpoint else load_renderer(teacher)
        for problem in problems[:count]:
            request = next(asker.requests(problem))
            sent = request_body(teacher.model, request, teacher.extra_body, set(), stream=False)
            prompt = {"prompt": renderer.prompt(request.messages)} if renderer else {}
            yield {"teacher": asker.name, "problem_id": problem.id, **sent, **prompt}
