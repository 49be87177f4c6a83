import shutil
from random import Random

import pytest

from stepsmith.errors import UserError
from stepsmith.experiments.promotion import _used, challenge, decide
from stepsmith.params import load_params
from stepsmith.pipeline.inputs import ReferenceInputs
from stepsmith.workspace import Workspace
from tests.finished import make_student
from tests.pipeline.conftest import edit_params, run_stages


def scores(**marks):
    """Each argument, as `task1="0110"`, gives a task's level and which of its problems are right."""
    return [
        {"problem_id": f"{name}-{n}", "content": f"{name}-{n}", "task": name[:-1], "level": int(name[-1])}
        | {"correct": mark == "1"}
        for name, row in marks.items()
        for n, mark in enumerate(row)
    ]


def test_a_significant_gain_promotes():
    assert decide(scores(a1="0" * 20), scores(a1="1" * 6 + "0" * 14)).promoted


def test_a_gain_that_could_be_luck_is_refused():
    decision = decide(scores(a1="0" * 20), scores(a1="1" * 5 + "0" * 15))
    assert not decision.promoted
    assert "no significant gain" in decision.reason


def test_a_large_gain_does_not_excuse_a_task_or_level_that_has_worsened():
    decision = decide(scores(a1="0" * 60, b1="1" * 20), scores(a1="1" * 60, b1="01" * 10))
    assert (decision.promoted, decision.reason[:29]) == (False, "Refused: b clearly worsened, ")
    decision = decide(scores(a1="1" * 20, a2="0" * 60), scores(a1="01" * 10, a2="1" * 60))
    assert not decision.promoted
    assert "a level 1 clearly worsened" in decision.reason


def test_used_problems_show_no_gain_but_still_show_a_loss():
    used = {f"a1-{n}" for n in range(20)}
    assert "add new ones" in decide(scores(a1="0" * 20), scores(a1="1" * 20), used).reason
    assert not decide(scores(a1="0" * 20, b1="00"), scores(a1="1" * 20, b1="11"), used).promoted
    assert not decide(scores(a1="1" * 20, b1="0" * 60), scores(a1="0" * 20, b1="1" * 60), used).promoted


def test_an_equal_challenger_is_rarely_promoted():
    random = Random(0)

    def student():
        return scores(**{name: random.choices("01", k=32) for name in ("a1", "a2", "b1")})

    assert 0 < sum(decide(student(), student()).promoted for _ in range(400)) < 0.03 * 400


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
