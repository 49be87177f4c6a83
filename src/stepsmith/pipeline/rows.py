"""The student's rows as ids: what `train` learns from and `stepsmith show` prints."""

from collections.abc import Sequence

import pyarrow as pa

from stepsmith.models.packing import Row
from stepsmith.models.rendering import Renderer, conversation
from stepsmith.models.settings import PromptedModel
from stepsmith.reasoning import split
from stepsmith.records import Problem, Trace, closing_line
from stepsmith.tables import stated_problems, to_records
from stepsmith.tasks.probes.rows import answer_spans
from stepsmith.training.settings import TrainSettings


def kept_traces(kept: pa.Table) -> list[tuple[Problem, str]]:
    """The rows just as the gates saw them, each with its own copy of the question."""
    return list(zip(stated_problems(kept), (trace.whole for trace in to_records(Trace, kept)), strict=True))


def rows_of(
    traces: Sequence[tuple[Problem, str]],
    probes: pa.Table,
    student: PromptedModel,
    settings: TrainSettings,
    renderer: Renderer,
) -> tuple[list[str], list[Row]]:
    """Each row's question, and its prompt and response."""
    if settings.objective == "answers":
        traces = [(problem, closing_line(problem.answer)) for problem, _ in traces if problem.verifiable]
    prompts = renderer.prompt_ids([conversation(p, student.instruction, student.system) for p, _ in traces])
    responses = renderer.response_ids([text if settings.reasoning else split(text).reply for _, text in traces])
    questions = [problem.id for problem, _ in traces] + probes["id"].to_pylist()
    return questions, [*zip(prompts, responses, strict=True), *answer_spans(probes)]
