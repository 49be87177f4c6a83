import shutil

import pytest

from stepsmith.errors import UserError
from stepsmith.experiments.challenge import _used, challenge
from stepsmith.params import load_params
from stepsmith.pipeline.inputs import ReferenceInputs
from stepsmith.workspace import Workspace
from tests.finished import make_student
from tests.pipeline.conftest import edit_params, run_stages


def test_a_student_is_judged_under_its_runs_params_and_not_todays(workspace, tiny_folder, monkeypatch):
    monkeypatch.chdir(workspace)
    parent, base = Workspace(), shutil.copytree(tiny_folder, "base")
    edit_params(workspace, student={"model": base, "instruction": "Then."}, improve={"validation": 2})
    run_stages("resolve", "generate", "teach", "clean")
    make_student(seed=0)
    edit_params(
        workspace,
        student={"model": "someone/another", "instruction": "Now.", "system": "Be brief."},
        evaluate={"votes": 5, "temperature": 1.5, "max_tokens": 9, "shots": 1},
        tasks={"probe-arith": {"generator": "probe-bind", "train": 24, "test": 3}},
    )
    trials = []

    def run(trial, stage):
        trials.append(trial)
        with monkeypatch.context() as inside:
            inside.chdir(trial.root)
            run_stages("resolve", "generate", stage)

    (workspace / "base/notes.txt").write_text("Changed.")
    with pytest.raises(UserError, match="base has changed since"):
        challenge(parent, parent, run)
    (workspace / "base/notes.txt").unlink()
    assert "on 2 fresh validation problems" in challenge(parent, parent, run).reason
    inputs = ReferenceInputs.read(trials[0])
    assert (inputs.models["champion"].model, inputs.with_examples) == ("base", None)
    assert {
        (m.instruction, m.system, m.votes, m.temperature, m.max_tokens, m.shots) for m in inputs.models.values()
    } == {("Then.", None, 2, 0.6, 4, 0)}
    assert load_params(trials[0].params).tasks["probe-arith"].generator is None

    edit_params(workspace, student={"model": base}, tasks={"probe-arith": {"train": 24, "validation": 2, "test": 3}})
    run_stages("resolve")
    trial = trials[0]
    shutil.copyfile(trial.problems("validation"), parent.problems("validation"))
    assert not _used(parent, trial)
    edit_params(workspace, train={"keep": "best"})
    run_stages("resolve")
    assert len(_used(parent, trial)) == 2, "problems that chose a student's weights cannot also promote it"
