"""The smoke recipe with real models, from an installed wheel. The tests share one run, and go in order."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import datasets
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from peft import AutoPeftModelForCausalLM
from transformers import AutoModelForCausalLM, AutoTokenizer

from stepsmith import hub
from stepsmith.tracking.registry import fetch
from stepsmith.tracking.settings import TrackingSettings
from stepsmith.tracking.store import Tracker
from stepsmith.workspace import Workspace
from tests.conftest import STUDENT
from tests.pipeline.conftest import STAGES, dvc, stages_run
from tests.pipeline.processes import working_in
from tests.wheel import install_wheel


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return install_wheel(tmp_path_factory.mktemp("the wheel"))


@pytest.fixture(scope="module")
def smoke(tmp_path_factory, installed):
    hub.download(STUDENT)
    root = tmp_path_factory.mktemp("smoke") / "my work"
    subprocess.run([installed / "stepsmith", "init", root, "--recipe", "smoke"], check=True)
    strace = shutil.which("strace")
    calls = "trace=connect,bind,sendto,sendmsg,sendmmsg"
    wrapper = [strace, "-f", "--seccomp-bpf", "-e", calls, "-o", str(root.parent / "network")] if strace else []
    return root, dvc(root, "repro", wrapper=wrapper, program=[installed / "python", "-m", "dvc"])


def test_the_wheels_environment_uses_its_own_copy(installed):
    code = "import stepsmith; print(stepsmith.__file__)"
    assert Path(subprocess.check_output([installed / "python", "-Pc", code], text=True)).is_relative_to(
        installed.parent
    )


def test_the_wheel_lays_out_the_checkouts_own_workspace(installed, tmp_path):
    subprocess.run([installed / "stepsmith", "init", tmp_path], check=True)
    assert (tmp_path / "dvc.yaml").read_bytes() == (Path(__file__).parents[2] / "dvc.yaml").read_bytes()


def test_every_stage_runs_and_the_run_ends_with_its_table(smoke):
    root, result = smoke
    assert sorted(stages_run(result)) == sorted(STAGES)
    assert all(words in result.stdout for words in ("Before and after", "untrained task", "reports/index.html"))
    assert "without prefix sharing" not in result.stdout
    assert "is empty" not in result.stdout
    assert not re.search("nanobind|Warning", result.stdout)
    metrics = json.loads((root / "reports/metrics.json").read_text())
    assert metrics["gain"]["mean"] == pytest.approx(metrics["student"]["accuracy"] - metrics["base"]["accuracy"])
    assert metrics["gain"]["low"] <= metrics["gain"]["mean"] <= metrics["gain"]["high"]
    assert metrics["base"]["problems"] == 4
    assert [list(metrics[scope]) for scope in ("tasks", "untrained_levels", "untrained_tasks")] == [
        ["probe-arith"],
        ["probe-arith level 2"],
        ["probe-bind"],
    ]
    assert "gain.mean" in dvc(root, "metrics", "show").stdout
    assert "accuracy.json" in dvc(root, "plots", "show", "--json").stdout


def test_nothing_is_reached_or_offered_beyond_loopback_and_no_process_is_left(smoke):
    root, _ = smoke
    assert working_in(root) == []
    if not (root.parent / "network").exists():
        pytest.skip("strace is not installed")
    addresses = set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]*)"', (root.parent / "network").read_text()))
    assert "127.0.0.1" in addresses
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_the_student_is_an_adapter_that_peft_loads_and_it_has_learnt(smoke):
    root, _ = smoke
    model = AutoPeftModelForCausalLM.from_pretrained(root / "models/student")
    assert model.peft_config["default"].base_model_name_or_path == STUDENT
    assert all(weight.any() for name, weight in model.named_parameters() if "lora_B" in name)
    steps = json.loads((root / "models/history.json").read_text())["steps"]
    assert steps[-1]["validation_loss"] < steps[0]["loss"] / 1.5


def test_records_open_with_the_datasets_library(smoke, tmp_path):
    root, _ = smoke
    for name in ("data/problems/test", "data/traces", "data/cleaned/kept", "evaluations/student/responses"):
        assert len(datasets.Dataset.from_parquet(str(root / f"{name}.parquet"), cache_dir=str(tmp_path)))


def test_the_export_is_the_student_for_plain_transformers_with_its_traces(smoke, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(smoke[0])
    assert cli("export", tmp_path).exit_code == 0
    ids = AutoTokenizer.from_pretrained(tmp_path / "model")("What is 2 + 3?", return_tensors="pt").input_ids
    merged = AutoModelForCausalLM.from_pretrained(tmp_path / "model", dtype=torch.float32)(ids).logits
    adapted = AutoPeftModelForCausalLM.from_pretrained("models/student", dtype=torch.float32)
    student = adapted(ids).logits
    with adapted.disable_adapter():
        assert (merged - student).norm() < (adapted(ids).logits - student).norm() / 5
    assert "no safety guardrails" in (tmp_path / "model/README.md").read_text()
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    traces = datasets.load_dataset(str(tmp_path / "traces"), cache_dir=str(tmp_path / "cache"))["train"]
    assert list(traces["text"]) == pq.read_table("data/cleaned/kept.parquet")["text"].to_pylist()
    assert "already exists" in cli("export", tmp_path).output


def test_a_second_run_only_resolves(smoke):
    assert stages_run(dvc(smoke[0], "repro")) == ["resolve"]


def test_mlflow_has_one_run_for_each_model_even_after_a_move_and_a_second_publishing(smoke, cli, tmp_path, monkeypatch):
    moved = smoke[0].rename(tmp_path / "moved")
    try:
        monkeypatch.chdir(moved)
        assert cli("publish").exit_code == 0
        store = Tracker(Path("mlruns"), TrackingSettings())
        (student,), (base,) = store.runs(role="student"), store.runs(role="base")
        assert student.data.tags["stepsmith.problem_set"] == base.data.tags["stepsmith.problem_set"]
        assert "task.probe-arith.accuracy" in student.data.metrics.keys() & base.data.metrics.keys()
        assert student.data.params["train.learning_rate"] == "0.0015"
        steps = json.loads(Path("models/history.json").read_text())["steps"]
        losses = store.client.get_metric_history(student.info.run_id, "loss")
        assert sorted((m.step, m.value) for m in losses) == [(step["step"], step["loss"]) for step in steps]
        assert fetch("1", Workspace(), TrackingSettings(), by_alias=False)
        shutil.rmtree("runs")
        assert cli("ask", "What is 2 + 3?", "--max-tokens", 8).stdout.strip()
    finally:
        moved.rename(smoke[0])


def test_a_test_problem_planted_in_the_cleaned_data_fails_the_gates_and_nothing_trains(smoke):
    root, _ = smoke
    path = root / "data/cleaned/kept.parquet"
    kept, test = pq.read_table(path), pq.read_table(root / "data/problems/test.parquet").to_pylist()[0]
    planted = kept.to_pylist()[0] | {"question": test["question"], "answer": test["answer"], "text": test["solution"]}
    pq.write_table(pa.Table.from_pylist([*kept.to_pylist(), planted], kept.schema), path)
    dvc(root, "commit", "--force", "clean")
    result = dvc(root, "repro", check=False)
    assert result.returncode
    assert stages_run(result) == ["resolve", "validate"]
    assert "leakage" in result.stdout
    assert planted["problem_id"] in result.stdout
    assert "Traceback" not in result.stdout
