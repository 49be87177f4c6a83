"""Opening what several stages use: users' graders, the models' services and the student's tokenizer."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from stepsmith.answers.verifiers import Grader
from stepsmith.distributed.work import distributing
from stepsmith.importing.plugins import load_grader
from stepsmith.models.inference.serving import Services
from stepsmith.models.rendering import Renderer, conversation
from stepsmith.models.settings import PromptedModel
from stepsmith.pipeline.inputs import Runtime
from stepsmith.reasoning import split
from stepsmith.records import Problem
from stepsmith.workspace import Workspace


def open_graders(paths: Mapping[str, Path]) -> dict[str, Grader]:
    return {task: load_grader(path) for task, path in paths.items()}


@contextmanager
def open_services(workspace: Workspace) -> Iterator[Services]:
    runtime = Runtime.read(workspace)
    with distributing(runtime.cluster) as distributor:
        yield (services := Services(workspace.responses, workspace.ledger, runtime.endpoints, runtime.run, distributor))
    services.editions.finish()


def row_counter(student: PromptedModel, reasoning: bool) -> Callable[[Sequence[Problem], Sequence[str]], list[int]]:
    """Counts the tokens of each problem with its trace, as the student would train on them."""
    renderer = cache(lambda: open_renderer(student))

    def count(problems: Sequence[Problem], texts: Sequence[str]) -> list[int]:
        if student.endpoint or not texts:  # An endpoint has no tokenizer here, and is never trained.
            return [0] * len(texts)
        asked = [conversation(problem, student.instruction, student.system) for problem in problems]
        return renderer().row_tokens(asked, texts if reasoning else [split(text).reply for text in texts])

    return count


def open_renderer(student: PromptedModel) -> Renderer:
    from stepsmith.models.loading import load_renderer  # Takes seconds to import.

    return load_renderer(student)
