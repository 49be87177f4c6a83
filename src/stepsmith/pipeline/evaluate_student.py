"""evaluate_student: score the student with the base's prompt, decoding and grader."""

from stepsmith.evaluation.evaluate import evaluate
from stepsmith.pipeline.evaluation_set import read_evaluation_set
from stepsmith.pipeline.fitting import Fit
from stepsmith.pipeline.inputs import StudentInputs
from stepsmith.pipeline.opening import open_services
from stepsmith.workspace import Workspace


def run(workspace: Workspace) -> None:
    inputs, out = StudentInputs.read(workspace), workspace.student_evaluation
    out.mkdir(parents=True, exist_ok=True)
    if student := inputs.models.get("student"):
        student = Fit.read(workspace).scored("student", student, inputs.follows)
        with open_services(workspace) as services:
            evaluate("student", student, read_evaluation_set(workspace, inputs), services, out)
