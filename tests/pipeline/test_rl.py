"""Reinforcement learning through the stages, with a tiny student and a user's verifier."""

import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from stepsmith.errors import UserError
from stepsmith.experiments.scoring import trained_levels
from stepsmith.pipeline.inputs import ReferenceInputs, StudentInputs
from stepsmith.records import Problem
from stepsmith.tables import read_json, read_records, write_records
from stepsmith.tracking.settings import TrackingSettings
from stepsmith.tracking.store import Tracker
from stepsmith.workspace import Workspace
from tests.pipeline.conftest import dvc, dvc_command, edit_params, run_stages, stages_run
from tests.tiny import CHANCY_VERIFIER, brief_model

UP_TO_THE_GATES = ("resolve", "generate", "teach", "clean", "validate")


def test_its_problems_need_no_teacher_and_a_held_out_one_among_them_fails_the_gates(folder):
    edit_params(folder, teachers=None, rl={"problems": {"probe-arith": {1: 5, 2: 7}}})
    run_stages(*UP_TO_THE_GATES)
    path = Workspace().problems("rl")
    practised = read_records(path, Problem)
    assert [(problem.level, problem.split) for problem in practised] == [(1, "train")] * 5 + [(2, "train")] * 7

    write_records(path, Problem, [*practised, read_records(Workspace().problems("test"), Problem)[0]])
    with pytest.raises(UserError, match=r"leakage/rl_problems.*1 of 13 problems match"):
        run_stages("validate")


def test_a_files_problem_that_repeats_a_test_problem_is_never_drawn(folder):
    asked = "A baker sells {} loaves on Monday and twice as many on Tuesday. How many loaves are sold in all?"
    others = ["What is the third prime?", "How many legs have two spiders?"]
    for name, questions in {"train": [asked.format(4).upper(), *others], "test": [asked.format(4)]}.items():
        Path(f"{name}.jsonl").write_text("".join(json.dumps({"question": q, "answer": "12"}) + "\n" for q in questions))
    own = {"path": {"train": "train.jsonl", "test": "test.jsonl"}, "test": "all"}
    edit_params(folder, tasks={"own": own}, teachers=None, rl={"problems": {"own": "all"}})
    run_stages("resolve", "generate")
    assert sorted(problem.question for problem in read_records(Workspace().problems("rl"), Problem)) == sorted(others)


@pytest.mark.parametrize(
    ("rl", "message"),
    [
        ({"problems": {"probe-arit": 4}}, "rl.problems: 'probe-arit' is not in `tasks`; the nearest is 'probe-arith'"),
        ({"objective": "distill"}, "`distill` needs a `teacher`"),
        ({"samples": 1}, "`samples` must be 2 or more"),
    ],
)
def test_a_mistake_is_named_before_any_work(folder, rl, message):
    edit_params(folder, rl=rl)
    with pytest.raises(UserError, match=message):
        run_stages("resolve")


@pytest.mark.parametrize(("given", "expected"), [(None, 900), (4, 4)])
def test_evaluation_has_the_room_that_samples_had_unless_it_was_given_a_limit(folder, given, expected):
    edit_params(folder, rl={"max_tokens": 900}, evaluate={"max_tokens": given})
    run_stages("resolve")
    models = StudentInputs.read(Workspace()).models | ReferenceInputs.read(Workspace()).models
    assert {name: model.max_tokens for name, model in models.items()} == {"student": expected, "base": expected}


def test_the_plan_counts_its_samples(folder, cli):
    edit_params(folder, rl={"steps": 10, "max_tokens": 100})
    assert ["grpo", "10", "1,280", "100", "128,000"] in [line.split()[:5] for line in cli("plan").stdout.splitlines()]


def saved_rl_steps(root):
    steps = [0]
    for path in root.glob(".cache/checkpoints/*/checkpoint_*/history.json"):
        with suppress(OSError, ValueError):
            steps.append(sum("reward" in step for step in json.loads(path.read_bytes())))
    return max(steps)


@pytest.mark.slow
def test_traces_then_rewards_resume_after_a_kill_and_are_reported_apart(workspace, tokenizer, cli, monkeypatch):
    monkeypatch.chdir(workspace)
    brief_model(workspace / "brief", tokenizer)
    Path("chancy.py").write_text(CHANCY_VERIFIER)
    Path("own.jsonl").write_text("".join(json.dumps({"question": f"Say {'ab' * n} x{n}"}) + "\n" for n in range(60)))
    own = {"path": "own.jsonl", "grader": "chancy.py", "validation": 2, "test": 2}
    rl = {"problems": {"own": 8, "probe-arith": {2: 4}}, "steps": 12, "batch_size": 4, "samples": 4, "max_tokens": 8}
    edit_params(
        workspace,
        tasks={"own": own, "probe-arith": {"train": 8, "test": {1: 2, 2: 2}}},
        student={"model": "brief"},
        rl=rl | {"curriculum": False},
        cluster={"checkpoint_seconds": 0},
    )
    process = subprocess.Popen(dvc_command("repro"), process_group=0)
    while saved_rl_steps(workspace) < 3:
        assert process.poll() is None
        time.sleep(0.05)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert 0 < saved_rl_steps(workspace) < 12
    assert stages_run(dvc(workspace, "repro"))[:2] == ["resolve", "train"]

    run, metrics = Workspace(), read_json(Path("reports/metrics.json"))
    history = read_json(run.history)
    assert (len(history["steps"]), [step["step"] for step in history["rl"]]) == (2, list(range(1, 13)))
    assert trained_levels(run) == {("own", 1), ("probe-arith", 1), ("probe-arith", 2)}
    assert not metrics["untrained_levels"]
    parts = [metrics[part]["gain"]["mean"] for part in ("from_traces", "from_rl")]
    assert sum(parts) == pytest.approx(metrics["gain"]["mean"])
    page = Path("reports/index.html").read_text()
    for words in ("Traces account for", "Entropy", "The first samples of step 1<", "The first samples of step 12<"):
        assert words in page
    store = Tracker(run.mlruns, TrackingSettings())
    (logged,) = store.runs(training=history["key"])
    rewards = store.client.get_metric_history(logged.info.run_id, "rl.reward")
    assert sorted((m.step, m.value) for m in rewards) == [(2 + step["step"], step["reward"]) for step in history["rl"]]
    assert logged.data.metrics["gain_from_rl.mean"] == metrics["from_rl"]["gain"]["mean"]
    assert any(other.info.run_name.startswith("before_rl") for other in store.runs(published="true"))
    assert cli("export", "release", "--model", logged.data.tags["stepsmith.model"]).exit_code == 0
    card = Path("release/model/README.md").read_text()
    assert "and then on its own samples and their rewards" in card
    assert "Its own samples were of own level 1, probe-arith level 2." in card

    # The checkpoint of the steps on traces is still there, so this repeats only those on rewards.
    weights = (run.student / "adapter_model.safetensors").read_bytes()
    assert weights != (run.before_rl / "adapter_model.safetensors").read_bytes()
    shutil.rmtree(run.student)
    run_stages("train")
    assert (run.student / "adapter_model.safetensors").read_bytes() == weights
    assert read_json(run.history)["steps"] == history["steps"]
