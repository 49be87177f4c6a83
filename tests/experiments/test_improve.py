"""A tiny model on a task that it can learn: to name its level."""

import shutil
from contextlib import chdir

import pytest

from stepsmith.experiments.improve import improve, series_name, to_practise
from stepsmith.experiments.promotion import challenge, champion_of
from stepsmith.experiments.sweep import sweep_name
from stepsmith.hashing import digest_path
from stepsmith.tables import read_table
from stepsmith.workspace import Workspace
from tests.pipeline.conftest import STAGES, edit_params, run_stages

TASK = """
from stepsmith.tasks.task import Draw, Task, worked

WORDS = ["ant", "whale"]

def draw(rng, level):
    question = " ".join([str(rng.randrange(10**4)), *[WORDS[level - 1]] * 12])
    return Draw(question, str(level), question)

def solve(question):
    level = str(1 + WORDS.index(question.split()[-1]))
    return worked("An animal is named.", ["Look it up."], "That is its number.", level)

TASK = Task(name="animals", summary="Name an animal's number", kind="number", levels=(1, 2), draw=draw, solve=solve)
"""


def test_a_level_is_practised_if_it_is_weak_and_within_reach():
    accuracies = {("a", 1): 0.9, ("a", 2): 0.0, ("b", 1): 0.3, ("b", 2): 0.0, ("c", 1): 0.0, ("c", 2): 0.1}
    assert to_practise(accuracies, mastered=0.8) == {("a", 2), ("b", 1), ("c", 2)}


class Runner:
    """Runs each stage once, in this process, and crashes the first time that it has finished `crash_after`."""

    def __init__(self, crash_after):
        self.finished, self.crash_after = [], crash_after

    def __call__(self, workspace, stage):
        if workspace.root not in self.finished:
            with chdir(workspace.root):
                run_stages(*(STAGES if stage == "report" else ["resolve", "generate", stage]))
            self.finished.append(workspace.root)
            if workspace.root.name.endswith(self.crash_after):
                raise KeyboardInterrupt


@pytest.mark.slow
def test_a_round_climbs_a_level_across_a_crash_and_a_worse_challenger_is_refused(
    workspace, tiny_params, tiny_folder, cli, monkeypatch
):
    monkeypatch.chdir(workspace)
    (workspace / "animals.py").write_text(TASK)
    (workspace / "params.yaml").unlink()
    edit_params(workspace, **tiny_params | {"tasks": {"animals": {"code": "animals.py", "train": 48, "test": 2}}})
    edit_params(
        workspace,
        # Rounds take their seeds from the params, so these hold no path that varies.
        student={"model": shutil.copytree(tiny_folder, "tiny"), "instruction": "", "template": "plain"},
        train={"objective": "answers", "lora": {"rank": 16}, "learning_rate": 0.01, "epochs": 8, "batch_size": 8},
        evaluate={"temperature": 0, "max_tokens": 10},
        improve={"rounds": 1, "survey": 4, "problems": 48, "samples": 1, "replay": 40, "validation": 24, "test": 12},
    )
    parent, run = Workspace(), Runner(crash_after="round-1")
    with pytest.raises(KeyboardInterrupt):
        improve(parent, run)
    assert digest_path(champion_of(parent).student) == digest_path(parent.student)

    findings = improve(parent, run)
    (round_,), test = findings.tables.values()
    assert round_["levels practised (champion's score)"] == "animals 2 (0%)"
    assert findings.conclusion == "1 of 1 challengers became champion."
    (kept_before, kept_after), (new_before, new_after) = (
        [float(row[column].split()[0]) for column in ("before %", "after %")] for row in test
    )
    assert (kept_before, new_before) == (100, 0)
    assert kept_after > 75
    assert new_after > 50
    champion = champion_of(parent)
    kept = read_table(champion.kept).group_by(["level", "teacher"]).aggregate([([], "count_all")])
    assert sorted(zip(*kept.to_pydict().values(), strict=True)) == [(1, "solver", 40), (2, "solver", 48)]

    # The first student knows only the first level.
    decision = challenge(parent, parent, run)
    assert not decision.promoted
    assert "animals clearly worsened" in decision.reason
    assert champion_of(parent) == champion
    assert challenge(parent, parent, run=None) == decision
    assert "champion already" in cli("promote", f"runs/{findings.folder.name}-round-1").stdout

    edit_params(workspace, improve={"mastered": 0.1, "survey": 16})
    assert improve(parent, run).conclusion.startswith("0 of 0 challengers became champion. No level is left")


def test_raising_a_cap_goes_on_with_a_series_or_sweep_and_another_setting_begins_one(tmp_path):
    def series(cap, rate):
        endpoints = {"lab": {"url": "http://127.0.0.1:1/v1", "run_cap": {"tokens": cap}}}
        train = {"enabled": False, "learning_rate": rate}
        edit_params(tmp_path, tasks={"probe-arith": {"test": 1}}, endpoints=endpoints, train=train)
        return series_name(Workspace(tmp_path)), sweep_name(Workspace(tmp_path), [], [{"seed": 1}])

    assert series(10, 0.1) == series(20, 0.1)
    assert not set(series(20, 0.1)) & set(series(20, 0.2))
