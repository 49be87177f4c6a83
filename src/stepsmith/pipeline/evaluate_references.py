"""evaluate_references: score the base and any other listed models. Training has no bearing on this."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from stepsmith.evaluation.evaluate import evaluate
from stepsmith.evaluation.settings import WITH_EXAMPLES, EvaluatedModel
from stepsmith.pipeline.evaluation_set import read_evaluation_set
from stepsmith.pipeline.fitting import Fit
from stepsmith.pipeline.inputs import ReferenceInputs
from stepsmith.pipeline.opening import open_services
from stepsmith.pipeline.responses import keep_responses
from stepsmith.records import Problem
from stepsmith.tasks.settings import Method
from stepsmith.workspace import Workspace

_GENERATION: tuple[Method, ...] = ("generation",)


def base_with_examples(
    inputs: ReferenceInputs, fit: Fit, problems: Sequence[Problem], examples: Sequence[Problem]
) -> tuple[EvaluatedModel, list[Problem]] | None:
    """What could have been had without training: the base, and the problems of the tasks that have worked examples.

    It gets no more shots than each of those tasks can show.
    """
    counts = Counter(example.task for example in examples)
    asked = [problem for problem in problems if counts[problem.task]]
    if not (inputs.with_examples and asked):
        return None
    base = fit.scored("base", inputs.with_examples, inputs.follows)
    return base.model_copy(update={"shots": min(base.shots, *(counts[problem.task] for problem in asked))}), asked


def run(workspace: Workspace) -> None:
    inputs = ReferenceInputs.read(workspace)
    evaluation_set, fit = read_evaluation_set(workspace, inputs), Fit.read(workspace)
    with open_services(workspace) as services:
        for name, model in inputs.models.items():
            scored = fit.scored(name, model, inputs.follows)
            evaluate(name, scored, evaluation_set, services, workspace.references / name)
        if prompted := base_with_examples(inputs, fit, evaluation_set.scored_by("generation"), evaluation_set.examples):
            base, asked = prompted
            # The other tasks stay in the set as not run, so that its scores pair with every other model's.
            methods = dict.fromkeys(evaluation_set.methods, ()) | {problem.task: _GENERATION for problem in asked}
            narrowed = replace(evaluation_set, methods=methods, probes=None)
            evaluate(WITH_EXAMPLES, base, narrowed, services, workspace.references / WITH_EXAMPLES)
    keep_responses(workspace, "evaluate_references", services.cache)
