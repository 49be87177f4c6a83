"""evaluate_references: score the base and any other listed models. Training has no bearing on this."""

from dataclasses import replace

from stepsmith.evaluation.evaluate import evaluate
from stepsmith.evaluation.examples import fit_to_examples
from stepsmith.evaluation.settings import WITH_EXAMPLES
from stepsmith.pipeline.evaluation_set import read_evaluation_set
from stepsmith.pipeline.fitting import Fit
from stepsmith.pipeline.inputs import ReferenceInputs
from stepsmith.pipeline.opening import open_services
from stepsmith.pipeline.responses import keep_responses
from stepsmith.tasks.settings import Method
from stepsmith.workspace import Workspace

_GENERATION: tuple[Method, ...] = ("generation",)


def run(workspace: Workspace) -> None:
    inputs = ReferenceInputs.read(workspace)
    evaluation_set, fit = read_evaluation_set(workspace, inputs), Fit.read(workspace)
    with open_services(workspace) as services:
        for name, model in inputs.models.items():
            evaluate(
                name, fit.scored(name, model, inputs.follows), evaluation_set, services, workspace.references / name
            )
        if inputs.with_examples:
            base = fit.scored("base", inputs.with_examples, inputs.follows)
            base, asked = fit_to_examples(base, evaluation_set.scored_by("generation"), evaluation_set.examples)
            if tasks := {problem.task for problem in asked}:
                # The other tasks stay in the set as not run, so that its scores pair with every other model's.
                methods = {**dict.fromkeys(evaluation_set.methods, ()), **dict.fromkeys(tasks, _GENERATION)}
                narrowed = replace(evaluation_set, methods=methods, probes=None)
                evaluate(WITH_EXAMPLES, base, narrowed, services, workspace.references / WITH_EXAMPLES)
    keep_responses(workspace, "evaluate_references", services.cache)
