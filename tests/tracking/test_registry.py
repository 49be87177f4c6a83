import os
import re
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import chdir, closing
from pathlib import Path

import pytest
from playwright.sync_api import expect

from stepsmith.errors import UserError
from stepsmith.hashing import digest_path
from stepsmith.params import load_params
from stepsmith.pipeline.report import publish_run
from stepsmith.tables import read_json
from stepsmith.tracking.registry import DIGEST, fetch, promote
from stepsmith.tracking.settings import TrackingSettings
from stepsmith.tracking.store import TrackingUnavailable
from stepsmith.tracking.upgrade import upgrade_store
from stepsmith.workspace import Workspace
from tests.finished import SECRET, SETTINGS, derive, make_student, mark, open_store, purge, runs_of
from tests.pipeline.conftest import edit_params, run_stages

PATIENCE = 90_000


@pytest.fixture
def champion(run):
    publish_run(run)
    promote(run, SETTINGS, "the first")
    return run


def test_only_promotion_moves_the_alias_and_it_records_why(champion):
    challenger = derive("challenger", {})
    with chdir(challenger.root):
        make_student(seed=1)
    with pytest.raises(UserError, match="is not registered"):
        promote(challenger, SETTINGS, "too early")
    publish_run(challenger)
    first = fetch("champion", champion, SETTINGS)
    assert first.root == Path(f"runs/student-{digest_path(champion.student)[:12]}")

    promote(challenger, SETTINGS, "it is better")
    promote(challenger, SETTINGS, "once more")
    assert digest_path(fetch("champion", champion, SETTINGS).student) == digest_path(challenger.student)
    tags = open_store().client.get_model_version_by_alias("stepsmith", "champion").tags
    assert (tags["stepsmith.crowned"], tags["stepsmith.replaced"]) == ("it is better", "1")

    promote(first, SETTINGS, "going back")
    assert fetch("champion", champion, SETTINGS) == first


def test_a_fetched_student_has_its_data_and_params_but_no_key(champion):
    fetched = fetch("champion", champion, SETTINGS)
    for part in ("student", "kept"):
        assert digest_path(getattr(fetched, part)) == digest_path(getattr(champion, part))
    assert fetched.problems("train").read_bytes() == champion.problems("train").read_bytes()
    assert SECRET not in fetched.params.read_text()
    params = load_params(fetched.params)
    assert params.tasks == load_params(champion.params).tasks
    assert params.evaluate.evaluated(params.evaluate.references["remote"]).votes == 2
    shutil.rmtree("mlruns/artifacts")
    assert fetch("champion", champion, SETTINGS) == fetched
    assert fetch("runner-up", champion, SETTINGS) is None


def test_a_moved_workspace_keeps_its_registered_students(champion, tmp_path, monkeypatch):
    monkeypatch.chdir(Path.cwd().rename(tmp_path / "moved"))
    assert digest_path(fetch("champion", champion, SETTINGS).student) == digest_path(champion.student)
    assert open_store().client.get_model_version_download_uri("stepsmith", "1").startswith(Path.cwd().as_uri())


def test_a_copied_store_holds_no_address_in_the_original(champion, tmp_path, monkeypatch):
    original = Path.cwd()
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "a copy", symlinks=True))
    open_store()
    with closing(sqlite3.connect("mlruns/mlflow.db")) as database:
        stored = "".join(database.iterdump())
    assert Path("mlruns/artifacts").resolve().as_uri() in stored
    assert (original / "mlruns").as_uri() not in stored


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
    promote(champion, other, "here too")
    assert fetch("champion", champion, other)


def test_commands_say_how_to_get_a_champion_and_prefer_a_folder_aloud(run, cli):
    Path("problems.csv").write_text("question,answer\n1 + 1?,2\n")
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


def answers_in_mlflow(address, monkeypatch):
    import mlflow.pyfunc

    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", open_store().client.tracking_uri)
        return mlflow.pyfunc.load_model(address).predict(["1 + 1?", "Name a colour."], {"max_tokens": 6})


def test_the_version_that_a_run_shows_gives_the_same_answers_in_stepsmith_and_in_mlflow(champion, cli, monkeypatch):
    store = open_store()
    (address,) = {run.data.tags.get("stepsmith.model") for run in runs_of(store)} - {None}
    asked = [cli("ask", q, "--max-tokens", 6, "--model", address).stdout.strip() for q in ("1 + 1?", "Name a colour.")]
    (logged,) = store.client.search_logged_models([store.experiment])
    assert all(asked)
    assert answers_in_mlflow(address, monkeypatch) == answers_in_mlflow(logged.model_uri, monkeypatch) == asked
    assert [file.name for file in champion.mlruns.rglob("*.safetensors")] == ["adapter_model.safetensors"]
    assert cli("export", "out", "--model", "models:/stepsmith/latest").exit_code == 0
    assert "has no student models:/stepsmith/2" in cli("ask", "1 + 1?", "--model", "models:/stepsmith/2").output
    assert "models:/NAME/VERSION" in cli("ask", "1 + 1?", "--model", "models:/stepsmith").output


def test_the_champion_outlives_its_run_and_is_stored_again_if_its_files_are_lost(champion):
    store = open_store()
    purge(store, [run.info.run_id for run in runs_of(store)])
    fetched = fetch("champion", champion, SETTINGS)
    assert digest_path(fetched.student) == digest_path(champion.student)
    shutil.rmtree(fetched.root)
    shutil.rmtree("mlruns/artifacts/models")
    with pytest.raises(UserError, match="stepsmith publish"):
        fetch("champion", champion, SETTINGS)
    publish_run(champion)
    assert digest_path(fetch("champion", champion, SETTINGS).student) == digest_path(champion.student)
    assert store.client.get_model_version_by_alias("stepsmith", "champion").tags["stepsmith.crowned"] == "the first"


def store_as_released(run):
    """Runs with a pooled figure, and a champion whose files are its run's and have no flavour."""
    store, ids = open_store(), {}
    for role, folder in (("base", run.references / "base"), ("student", run.student_evaluation)):
        ids[role] = store.start(role, role=role, problem_set="same", published="2").info.run_id
        store.client.log_metric(ids[role], "all.accuracy", 0.4)
        store.client.log_artifacts(ids[role], str(folder), "evaluation")
    for part, place in ((run.student, "student"), (run.kept.parent, "workspace/data/cleaned")):
        store.client.log_artifacts(ids["student"], str(part), place)
    for part in (run.history, run.references / "base/summary.json"):
        store.client.log_artifact(ids["student"], str(part), f"workspace/{part.parent}")
    store.client.set_tag(ids["student"], "stepsmith.model", "models:/stepsmith/1")
    store.client.create_registered_model("stepsmith")
    source = f"{store.client.get_run(ids['student']).info.artifact_uri}/student"
    store.client.create_model_version("stepsmith", source, ids["student"], {DIGEST: digest_path(run.student)})
    store.client.set_registered_model_alias("stepsmith", "champion", "1")
    return store, ids


def test_a_released_store_opens_as_it_is_and_is_upgraded_once(run, monkeypatch):
    mark(run.student_evaluation, [True, True, False, False, False])
    mark(run.references / "base", [False, False, False, True, True])
    store, ids = store_as_released(run)
    shutil.rmtree(fetch("champion", run, SETTINGS).root)
    assert upgrade_store(run.mlruns, SETTINGS)
    assert upgrade_store(run.mlruns, SETTINGS) == []
    figures = {role: store.client.get_run(run_id).data.metrics for role, run_id in ids.items()}
    assert [(found["accuracy"], found["all.accuracy"]) for found in figures.values()] == [(0, 0.4), (2 / 3, 0.4)]
    answers = answers_in_mlflow("models:/stepsmith/1", monkeypatch)
    purge(store, ids.values())
    assert answers_in_mlflow("models:/stepsmith@champion", monkeypatch) == answers
    assert digest_path(fetch("1", run, SETTINGS, by_alias=False).student) == digest_path(run.student)


def test_a_server_that_is_down_is_not_taken_for_one_without_a_champion(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(TrackingUnavailable):
            fetch("champion", Workspace(tmp_path), SETTINGS)


@pytest.fixture
def bucket(monkeypatch):
    """The keys with which MLflow's server, and no client, reaches an S3 bucket, and a function that lists it."""
    import boto3
    from moto.server import ThreadedMotoServer

    storage = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    storage.start()
    url = f"http://127.0.0.1:{storage.get_host_and_port()[1]}"
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    s3 = boto3.client("s3", "us-east-1", endpoint_url=url, aws_access_key_id="dummy", aws_secret_access_key="dummy")
    # All of a process's moto servers share their buckets.
    s3.create_bucket(Bucket="artifacts")
    keys = {"MLFLOW_S3_ENDPOINT_URL": url, "AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy"}
    yield keys, lambda: [found["Key"] for found in s3.list_objects_v2(Bucket="artifacts")["Contents"]]
    storage.stop()


@pytest.fixture
def server(finished_run, bucket, tmp_path, monkeypatch):
    """A team's MLflow, which keeps the artifacts in that bucket."""
    store = shutil.copy(finished_run / "mlruns/mlflow.db", tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--backend-store-uri", f"sqlite:///{store}", "--artifacts-destination", "s3://artifacts/mlflow"]
    command = [sys.executable, "-m", "mlflow", "server", "--workers", "1", "--port", str(port), *options]
    environ = os.environ | bucket[0] | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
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


def look_at_the_runs(page, address, student):
    page.set_viewport_size({"width": 1400, "height": 1000})
    page.set_default_timeout(PATIENCE)
    expect.set_options(timeout=PATIENCE)
    page.goto(address)
    expect(page.get_by_role("link", name="base: ").first).to_be_visible()
    page.get_by_role("link", name="student of").first.click()
    expect(page.get_by_text("models:/stepsmith/1").first).to_be_visible()
    page.goto(address.replace("/runs?", f"/runs/{student}/artifacts/reports/index.html?"))
    report = page.frame_locator("iframe")
    report.get_by_role("link", name="Time and cost").click()
    expect(report.get_by_role("heading", name="Time and cost")).to_be_in_viewport()
    report.get_by_role("link", name="Data Docs").click()
    report.get_by_role("link", name="leakage/").first.click()
    report.get_by_role("link", name="All gates").click()
    expect(report.get_by_role("heading", name="gates passed")).to_be_in_viewport()
    report.get_by_role("button", name="Back to the report").click()
    report.get_by_role("searchbox").fill("no such words")
    expect(report.locator("#matches")).to_contain_text("0 of the")


@pytest.mark.slow
def test_a_team_browses_the_runs_and_keeps_its_champion_when_they_are_collected(
    server, bucket, run, browser, cli, tmp_path, monkeypatch, capsys
):
    run_stages("report")
    (address,) = re.findall(r"MLflow: +(\S+)", capsys.readouterr().out)
    promote(run, SETTINGS, "the first")
    look_at_the_runs(browser.new_page(), address, publish_run(run).rpartition("/")[2])
    store = open_store()
    assert len(store.client.search_model_versions()) == 1
    purge(store, [found.info.run_id for found in runs_of(store)], tmp_path / "mlflow.db")
    assert [key for key in bucket[1]() if "/models/m-" not in key] == []

    (tmp_path / "colleague").mkdir()
    monkeypatch.chdir(tmp_path / "colleague")
    shutil.rmtree(tmp_path / "my work")
    asked = cli("ask", "1 + 1?", "--max-tokens", 6, "--model", "models:/stepsmith/1").stdout.strip()
    assert answers_in_mlflow("models:/stepsmith@champion", monkeypatch)[0] == asked
    assert cli("export", "out", "--model", "champion").exit_code == 0
    assert Path("out/model/model.safetensors").is_file()
    assert Path("out/traces/train.parquet").is_file()
