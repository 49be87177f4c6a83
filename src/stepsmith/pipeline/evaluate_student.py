"""evaluate_student: score the student with the base's prompt, decoding and grader."""

from stepsmith.evaluation.evaluate import evaluate
from stepsmith.evaluation.settings import BEFORE_RL
from stepsmith.pipeline.evaluation_set import read_evaluation_set
from stepsmith.pipeline.fitting import Fit
from stepsmith.pipeline.inputs import StudentInputs
from stepsmith.pipeline.opening import open_services
from stepsmith.workspace import Workspace, leave_unused


def run(workspace: Workspace) -> None:
    inputs = StudentInputs.read(workspace)
    workspace.student_evaluation.mkdir(parents=True, exist_ok=True)
    if not (both := any(workspace.before_rl.glob("*.json"))):
        leave_unused(workspace.before_rl_evaluation)
    if student := inputs.models.get("student"):
        student = Fit.read(workspace).scored("student", student, inputs.follows)
        evaluation_set = read_evaluation_set(workspace, inputs)
        with open_services(workspace) as services:
            evaluate("student", student, evaluation_set, services, workspace.student_evaluation)
            if both:
                earlier = student.model_copy(update={"model": workspace.before_rl.as_posix()})
                evaluate(BEFORE_RL, earlier, evaluation_set, services, workspace.before_rl_evaluation)
