import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import chdir
from pathlib import Path

import pytest

from stepsmith.errors import UserError
from stepsmith.hashing import digest_path
from stepsmith.params import load_params
from stepsmith.pipeline.report import publish_run
from stepsmith.registry import crown, fetch
from stepsmith.tables import read_json
from stepsmith.tracking import TrackingSettings, TrackingUnavailable
from stepsmith.workspace import Workspace
from tests.pipeline.conftest import edit_params, run_stages
from tests.reporting.conftest import SECRET, SETTINGS, derive, make_student, open_store


@pytest.fixture
def champion(run):
    publish_run(run)
    crown(run, SETTINGS, "the first")
    return run


def test_only_crowning_moves_the_alias_and_it_records_why(champion):
    challenger = derive("challenger", {})
    with chdir(challenger.root):
        make_student(seed=1)
    with pytest.raises(UserError, match="is not registered"):
        crown(challenger, SETTINGS, "too early")
    publish_run(challenger)
    first = fetch("champion", champion, SETTINGS)
    assert first.root == Path(f"runs/student-{digest_path(champion.student)[:12]}")

    crown(challenger, SETTINGS, "it is better")
    crown(challenger, SETTINGS, "once more")
    assert digest_path(fetch("champion", champion, SETTINGS).student) == digest_path(challenger.student)
    tags = open_store().client.get_model_version_by_alias("stepsmith", "champion").tags
    assert (tags["stepsmith.crowned"], tags["stepsmith.replaced"]) == ("it is better", "1")

    crown(first, SETTINGS, "going back")
    assert fetch("champion", champion, SETTINGS) == first


def test_a_fetched_student_has_its_data_and_params_but_no_key(champion):
    fetched = fetch("champion", champion, SETTINGS)
    for part in ("student", "kept"):
        assert digest_path(getattr(fetched, part)) == digest_path(getattr(champion, part))
    assert fetched.problems("train").read_bytes() == champion.problems("train").read_bytes()
    assert SECRET not in fetched.params.read_text()
    params = load_params(fetched.params)
    assert params.tasks == load_params(champion.params).tasks
    assert params.evaluate.contestant(params.evaluate.references["remote"]).votes == 2
    shutil.rmtree("mlruns/artifacts")
    assert fetch("champion", champion, SETTINGS) == fetched
    assert fetch("runner-up", champion, SETTINGS) is None


def test_a_moved_workspace_keeps_its_registered_students(champion, tmp_path, monkeypatch):
    monkeypatch.chdir(Path.cwd().rename(tmp_path / "moved"))
    assert digest_path(fetch("champion", champion, SETTINGS).student) == digest_path(champion.student)
    assert open_store().client.get_model_version_download_uri("stepsmith", "1").startswith(Path.cwd().as_uri())


def test_a_damaged_download_leaves_nothing_behind(champion):
    next(Path("mlruns").rglob("adapter_model.safetensors")).write_bytes(b"cut short")
    with pytest.raises(UserError, match="have changed"):
        fetch("champion", champion, SETTINGS)
    assert not [path for path in Path("runs").iterdir() if path.is_dir()]


def test_each_experiment_has_a_model_of_its_own_whatever_its_name(champion):
    other = TrackingSettings(experiment="/team/ann's: trials")
    edit_params(Path(), tracking={"experiment": other.experiment})
    run_stages("resolve")
    publish_run(champion)
    assert fetch("champion", champion, other) is None
    crown(champion, other, "here too")
    assert fetch("champion", champion, other)


def test_commands_say_how_to_get_a_champion_and_prefer_a_folder_aloud(run, cli):
    for command in (["ask", "1 + 1?", "--model"], ["export", "out", "--model"], ["evaluate", "--out", "out"]):
        refused = cli(*command, "champion", *["problems.csv"] * (command[0] == "evaluate"))
        assert (refused.exit_code, "stepsmith promote" in refused.output) == (1, True)
    shutil.copytree(run.student, "champion")
    asked = cli("ask", "1 + 1?", "--max-tokens", 1, "--model", "champion")
    assert (asked.exit_code, "Using the folder champion" in asked.stderr) == (0, True)
    assert "stepsmith promote" in cli("ask", "1 + 1?", "--model", "@champion").output


def test_any_alias_can_be_evaluated_and_exported_once_the_workspace_has_moved_on(champion, cli):
    open_store().client.set_registered_model_alias("stepsmith", "staging", "1")
    scored = read_json(champion.student_evaluation / "summary.json")["settings"]["revision"]
    shutil.rmtree("models")
    options = ["--out", "scored", "--votes", 1, "--max-tokens", 1, "--limit", 1]
    assert cli("evaluate", "staging", champion.problems("test"), *options).exit_code == 0
    summary = read_json(Path("scored/summary.json"))
    assert (summary["name"], summary["settings"]["revision"]) == ("staging", scored)
    assert cli("export", "out", "--model", "models:/stepsmith@staging").exit_code == 0
    assert "3 test problems" in Path("out/model/README.md").read_text()


def test_a_server_that_is_down_is_not_taken_for_one_without_a_champion(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(TrackingUnavailable):
            fetch("champion", Workspace(tmp_path), SETTINGS)


@pytest.fixture
def server(finished_run, tmp_path, monkeypatch):
    """A team's MLflow, which keeps the artifacts itself."""
    store = shutil.copy(finished_run / "mlruns/mlflow.db", tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--backend-store-uri", f"sqlite:///{store}", "--artifacts-destination", tmp_path / "kept"]
    command = [sys.executable, "-m", "mlflow", "server", "--workers", "1", "--port", str(port), *options]
    environ = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with subprocess.Popen(command, cwd=tmp_path, env=environ, start_new_session=True) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.2)
            monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
            yield
        finally:
            os.killpg(process.pid, signal.SIGKILL)


@pytest.mark.slow
def test_a_colleague_with_only_the_server_asks_and_exports_the_champion(server, champion, cli, tmp_path, monkeypatch):
    publish_run(champion)
    assert len(open_store().client.search_model_versions()) == 1
    (tmp_path / "colleague").mkdir()
    monkeypatch.chdir(tmp_path / "colleague")
    shutil.rmtree(tmp_path / "my work")
    assert cli("ask", "1 + 1?", "--max-tokens", 2, "--model", "champion").exit_code == 0
    assert cli("export", "out", "--model", "champion").exit_code == 0
    assert Path("out/model/model.safetensors").is_file()
    assert Path("out/traces/train.parquet").is_file()
