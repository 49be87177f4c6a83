"""evaluate_student: score the student with the base's prompt, decoding and grader."""

from stepsmith.evaluation.evaluate import evaluate
from stepsmith.evaluation.settings import BEFORE_RL
from stepsmith.pipeline.evaluation_set import read_evaluation_set
from stepsmith.pipeline.fitting import Fit
from stepsmith.pipeline.inputs import StudentInputs
from stepsmith.pipeline.opening import open_services
from stepsmith.workspace import Workspace


def run(workspace: Workspace) -> None:
    inputs = StudentInputs.read(workspace)
    for out in (workspace.student_evaluation, workspace.before_rl_evaluation):
        out.mkdir(parents=True, exist_ok=True)
    if student := inputs.models.get("student"):
        student = Fit.read(workspace).scored("student", student, inputs.follows)
        evaluation_set = read_evaluation_set(workspace, inputs)
        with open_services(workspace) as services:
            evaluate("student", student, evaluation_set, services, workspace.student_evaluation)
            if any(workspace.before_rl.glob("*.json")):
                earlier = student.model_copy(update={"model": workspace.before_rl.as_posix()})
                evaluate(BEFORE_RL, earlier, evaluation_set, services, workspace.before_rl_evaluation)
