"""Whole runs of a tiny model: interrupted, repeated, through Prefect, and from the built wheel."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from random import Random

import pyarrow.parquet as pq
import pytest

from bench._fake_endpoint import FakeEndpoint
from stepsmith.importing.loading import load_problems
from stepsmith.importing.settings import SourceSettings
from stepsmith.models.rendering import question_text
from stepsmith.params import load_params
from stepsmith.tasks.task import worked
from tests.pipeline.conftest import STAGES, dvc, dvc_command, edit_params, stages_run
from tests.pipeline.processes import working_in

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
WORDS = re.findall(
    r"\w+", "first we count each thing then add what is left and take away all that was given to find how many remain"
)


def saved_step(root):
    steps = [0]
    for path in root.glob(".cache/checkpoints/*/checkpoint_*/history.json"):
        with suppress(OSError, ValueError):
            steps.append(len(json.loads(path.read_bytes())))
    return max(steps)


def train_a_little(root):
    """Starts training, and returns once it has saved three more steps."""
    wanted = saved_step(root) + 3
    process = subprocess.Popen(dvc_command("repro", "train"), cwd=root, process_group=0)
    while saved_step(root) < wanted:
        assert process.poll() is None, "training ended before that step"
        time.sleep(0.05)
    return process


def test_ctrl_c_a_killed_run_and_a_killed_worker_all_end_with_the_uninterrupted_weights(workspace, capfd):
    edit_params(workspace, train={"epochs": 8, "keep": "best", "validations": 6}, cluster={"checkpoint_seconds": 0})
    twin = Path(shutil.copytree(workspace, workspace.with_name("twin")))
    dvc(twin, "repro", "train")

    for ending in (signal.SIGINT, signal.SIGKILL):
        process = train_a_little(workspace)
        os.killpg(process.pid, ending)
        assert process.wait(60)
        assert working_in(workspace) == []

    def kill(actor):
        process = train_a_little(workspace)
        (victim,) = [p for p in working_in(workspace, wait=0) if f"ray::{actor}" in "".join(p.info["cmdline"] or ())]
        assert victim.nice() == os.nice(0)
        victim.kill()
        return process.wait(200)

    capfd.readouterr()
    assert kill("TrainController")
    said = capfd.readouterr().err
    assert "goes on from its checkpoint" in said
    assert "Traceback" not in said
    assert kill("RayTrainWorker") == 0

    for name in ("data/problems/train.parquet", "data/traces.parquet", "models/student/adapter_model.safetensors"):
        assert (workspace / name).read_bytes() == (twin / name).read_bytes()
    steps = json.loads((workspace / "models/history.json").read_text())["steps"]
    assert [step["step"] for step in steps if "validation_accuracy" in step] == [8, 16, 24, 32, 40, 48]
    assert [step["kept_step"] for step in steps if "kept_step" in step] == [48]
    assert not list(workspace.glob(".cache/checkpoints/*"))


def test_the_flow_runs_every_stage_and_a_new_learning_rate_reruns_only_what_follows(workspace):
    shutil.copy(ROOT / "docs/examples/clock_task.py", workspace / "own.py")
    probes = {"bits": {"family": "bits", "lengths": [256], "train": 3, "test": 2}}
    edit_params(workspace, tasks={"own": {"code": "own.py", "train": 5, "test": 2}}, probes=probes)
    flow = subprocess.run([sys.executable, "flows/pipeline.py"], cwd=workspace, capture_output=True, text=True)
    assert flow.returncode == 0, flow.stderr
    assert sorted(re.findall(r"Task run '(\w+)' - Finished in state Completed", flow.stderr)) == sorted(STAGES)
    assert "Trained on 32 rows" in flow.stderr
    metrics = json.loads((workspace / "reports/metrics.json").read_text())
    assert (set(metrics["tasks"]), set(metrics["probes"])) == ({"own", "probe-arith"}, {"base", "student"})

    edit_params(workspace, train={"learning_rate": 0.005})
    assert stages_run(dvc(workspace, "repro")) == ["resolve", "train", "evaluate_student", "report"]


def test_divergence_stops_the_run_with_its_reason(workspace):
    edit_params(workspace, train={"learning_rate": 1e30, "workers": 2, "zero": 2})
    result = dvc(workspace, "repro", "train", check=False)
    assert "training diverged at step" in result.stdout
    assert "Traceback" not in result.stdout
    assert not (workspace / "models/history.json").exists()


def test_the_sam_recipe_runs_with_only_its_models_paths_sizes_and_hardware_replaced(
    workspace, tiny_folder, public_data
):
    params = load_params(ROOT / "recipes/sam-7b.yaml").model_dump(mode="json", exclude_unset=True)
    golds = {}
    for name, task in params["tasks"].items():
        task["path"] = str(public_data / name.removesuffix("-challenge"))
        task |= {split: 9 if split == "train" else 2 for split in ("train", "validation", "test") if split in task}
        golds |= {question_text(p): p.answer for p in load_problems(name, SourceSettings(path=task["path"]))}
    for model in (params["student"], *params["evaluate"]["references"].values()):
        model |= {"model": str(tiny_folder), "cache_gb": 0.1}
    for teacher in params["teachers"].values():
        teacher |= {"samples": 2, "engine": None, "engine_args": [], "template": None, "endpoint": "teachers"}
    params["train"] |= {"workers": 3, "gpus_per_worker": 0}
    params["evaluate"]["max_tokens"] = 4

    def explain(body):
        answer, words = golds[body["messages"][-1]["content"]], Random(body["seed"]).sample(WORDS, 12)
        return worked("We read the problem.", [" ".join(words)], f"It is {answer}.", answer).trace

    with FakeEndpoint(explain) as server:
        params["endpoints"] = {"teachers": {"url": server.url}}
        (workspace / "params.yaml").write_text(json.dumps(params))
        dvc(workspace, "repro")
    metrics = json.loads((workspace / "reports/metrics.json").read_text())
    assert set(metrics["tasks"]) == {"gsm8k", "arc-challenge"}
    assert "acc_norm" in metrics["leaderboard"]["hellaswag"]["orca-2-7b"]
    assert len(set(pq.read_table(workspace / "data/cleaned/kept.parquet")["teacher"].to_pylist())) == 6
