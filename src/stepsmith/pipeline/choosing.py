"""`train.keep: best`: scoring the weights of several steps on the validation problems, and choosing among them."""

import shutil
from collections.abc import Mapping
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory

from stepsmith.evaluation.evaluate import EvaluationSet, evaluate
from stepsmith.evaluation.results import summarise
from stepsmith.evaluation.settings import EvaluatedModel
from stepsmith.models.sources import record_origin
from stepsmith.models.tokenizer import load_renderer
from stepsmith.pipeline.fitting import Fit
from stepsmith.pipeline.inputs import TrainInputs
from stepsmith.pipeline.opening import open_graders, open_services
from stepsmith.records import Problem
from stepsmith.tables import read_records
from stepsmith.training.job import Steps
from stepsmith.workspace import Workspace


def _accuracy(
    workspace: Workspace, inputs: TrainInputs, evaluation_set: EvaluationSet, step: int, weights: Path
) -> float | None:
    """Of greedy answers, so that no setting of `evaluate` has a bearing on training."""
    fit = Fit.read(workspace)
    student = fit.student(inputs.student)
    with TemporaryDirectory(dir=workspace.student) as scratch, open_services(workspace) as services:
        folder = shutil.copytree(weights, Path(scratch, "student"))
        record_origin(student, folder, fit.max_tokens)
        load_renderer(student).tokenizer.save_pretrained(folder)
        own = {"model": folder.as_posix(), "revision": None, "temperature": 0, "max_tokens": fit.max_tokens}
        model = EvaluatedModel.model_validate(student.model_dump() | own)
        scores = evaluate(f"step {step}", model, evaluation_set, services, Path(scratch)).scores
        return summarise(scores).get("accuracy")


def best_step(workspace: Workspace, inputs: TrainInputs, weights: Mapping[int, Path], history: Steps) -> int:
    """The most accurate, then that of the lowest loss, then the latest. `history` is told what was found."""
    problems = read_records(workspace.problems("validation"), Problem)
    evaluation_set = EvaluationSet(problems, inputs.methods, graders=open_graders(inputs.graders))
    records = [history[step - 1] for step in sorted(weights)]
    for record in records if problems else ():
        step = record["step"]
        if (accuracy := _accuracy(workspace, inputs, evaluation_set, step, weights[step])) is not None:
            record["validation_accuracy"] = accuracy
    best = max(records, key=lambda r: (r.get("validation_accuracy", 0), -r.get("validation_loss", inf), r["step"]))
    best["kept_step"] = best["step"]
    return best["step"]
