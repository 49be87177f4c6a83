import json
import shutil
import socket
import subprocess
from contextlib import chdir
from pathlib import Path
from types import SimpleNamespace

import pyarrow.parquet as pq
import pytest

from stepsmith.evaluation.comparison import percent, points
from stepsmith.experiments.sweep import Result, standings
from stepsmith.hashing import digest_path
from stepsmith.pipeline.report import publish_run, read_outcome
from stepsmith.pipeline.timing import timed
from stepsmith.tables import read_json, write_json
from stepsmith.tracking import live
from stepsmith.tracking.store import TrackingUnavailable
from stepsmith.workspace import Workspace
from tests.finished import (
    SECRET,
    SETTINGS,
    derive,
    make_student,
    mark,
    open_store,
    purge,
    runs_of,
    with_columns,
)
from tests.pipeline.conftest import dvc, edit_params, run_stages


def by_role(store):
    return {run.data.tags["stepsmith.role"]: run for run in runs_of(store)}


def everything_logged(store):
    histories = {
        run.info.run_id: {name: len(store.client.get_metric_history(run.info.run_id, name)) for name in names}
        for run in runs_of(store)
        for names in [("loss", "accuracy", "spend.money")]
    }
    datasets = sorted(len(run.inputs.dataset_inputs) for run in runs_of(store))
    files = sorted(path for path in Path("mlruns/artifacts").rglob("*") if path.is_file())
    return histories, datasets, files, len(store.client.search_model_versions())


def git(*arguments):
    command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.org", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def test_each_model_has_one_run_under_the_same_names(run):
    git("init")
    git("add", "params.yaml")
    git("commit", "-m", "Start")
    run_stages("report")
    store = open_store()
    runs = by_role(store)
    student = runs["student"]
    assert (len(runs_of(store)), set(runs)) == (4, {"base", "reference", "student"})
    assert publish_run(run) == f"#/experiments/{store.experiment}/runs/{student.info.run_id}"
    problem_set = read_outcome(run).student.problem_set
    for found in runs.values():
        assert {"accuracy", "task.probe-arith.accuracy", "level.probe-arith.2.accuracy"} <= set(found.data.metrics)
        assert found.data.tags["stepsmith.problem_set"] == problem_set
        assert found.data.tags["mlflow.source.git.commit"] == git("rev-parse", "HEAD")
        assert problem_set in {data.dataset.digest for data in found.inputs.dataset_inputs}
    assert student.data.params["student.revision"] == runs["base"].data.params["model.revision"] != "None"
    assert digest_path(run.kept) in {data.dataset.digest for data in student.inputs.dataset_inputs}
    assert student.data.metrics["gates.passed"] > 20
    ids, experiment = [student.info.run_id], store.experiment
    assert len(store.client.load_table(experiment, "tables/problems.json", ids)) == 5
    assert "leakage" in set(store.client.load_table(experiment, "tables/gates.json", ids)["suite"])
    assert "reports/index.html" in [file.path for file in store.client.list_artifacts(ids[0], "reports")]


def test_cached_stages_are_not_logged_again_whatever_else_changes(run):
    run_stages("report")
    before = everything_logged(open_store())
    publish_run(run)
    with chdir(derive("strict", {"gates.min_temperature_spread": 0.3}).root):
        edit_params(Path(), gates={"min_temperature_spread": 0.3})
        run_stages("resolve", "report")
    assert everything_logged(open_store()) == before


def test_a_student_that_is_evaluated_anew_gets_a_run_but_no_second_history_or_version(run):
    publish_run(run)
    (run.reports / "private.txt").write_text("Not for the team.")
    edit_params(Path(), evaluate={"votes": 1})
    run_stages("resolve", "evaluate_student", "report")
    store = open_store()
    second, first = (found for found in runs_of(store) if found.data.tags["stepsmith.role"] == "student")
    assert [store.last_step(found.info.run_id) for found in (first, second)] == [3, 0]
    assert first.data.tags["stepsmith.model"] == second.data.tags["stepsmith.model"] == "models:/stepsmith/1"
    assert len(list(run.mlruns.rglob("adapter_model.safetensors"))) == 1
    assert not list(run.mlruns.rglob("private.txt"))


def test_a_publishing_that_was_cut_short_is_completed_without_repeats(run, monkeypatch):
    store = open_store()
    with monkeypatch.context() as patch:
        patch.setattr(type(store.client), "set_terminated", lambda *_: 1 / 0)
        with pytest.raises(TrackingUnavailable):
            publish_run(run)
    publish_run(run)
    base = by_role(store)["base"]
    assert (len(runs_of(store)), base.info.status) == (4, "FINISHED")
    assert len(store.client.get_metric_history(base.info.run_id, "accuracy")) == 1
    assert len(store.client.load_table(store.experiment, "tables/problems.json", [base.info.run_id])) == 5


def test_an_arm_is_named_shares_the_base_and_shows_what_its_cached_traces_cost(run):
    publish_run(run)
    arm = derive("faster", {"train.learning_rate": 0.01, "endpoints.spare.url": f"http://127.0.0.1:9/{SECRET}"})
    with chdir(arm.root):
        edit_params(Path(), train={"learning_rate": 0.01})
        run_stages("resolve")
        with timed("train", Workspace()):
            make_student(seed=1)
        with timed("evaluate_student", Workspace()):
            run_stages("evaluate_student")
        run_stages("report")
    runs = runs_of(open_store())
    second, first = (found for found in runs if found.data.tags["stepsmith.role"] == "student")
    assert len(runs) == 5
    assert "faster" in second.info.run_name
    assert second.data.tags["override.train.learning_rate"] == "0.01"
    paid = first.data.metrics
    assert paid["spend.new_money"] == pytest.approx(paid["spend.money"])
    assert paid["spend.money"] > paid["stage.teach.money"] == pytest.approx(paid["teacher.hired.money"])
    assert paid["stage.teach.money"] > 0 == second.data.metrics["spend.new_money"]
    for name in ("stage.teach.money", "stage.teach.seconds", "teacher.hired.money"):
        assert second.data.metrics[name] == paid[name]
    assert not [file for file in Path("mlruns").rglob("*") if file.is_file() and SECRET.encode() in file.read_bytes()]


def test_every_run_has_the_reports_headline_and_no_figure_that_pools_untrained_problems(run):
    mark(run.student_evaluation, [True, True, False, False, False])
    mark(run.references / "base", [True, False, False, True, True])
    run_stages("report")
    store, reported = open_store(), read_json(run.reports / "metrics.json")
    runs = by_role(store)
    for role, expected in (("base", 1 / 3), ("student", 2 / 3)):
        figures = runs[role].data.metrics
        assert figures["accuracy"] == reported[role]["accuracy"] == expected
        assert figures["accuracy_low"] == reported[role]["accuracy_low"]
        assert not [name for name in figures if name.startswith(("all.", "student."))]

    ((swept,),) = standings([Result.of(read_outcome(run), "only", "only", "folder")]).values()
    assert (swept["accuracy %"], swept["gain over its base"]) == (
        percent(reported["student"]),
        points(reported["gain"]),
    )

    both = derive("both levels", {})
    kept = pq.read_table(both.kept)
    pq.write_table(with_columns(kept, level=[1 + row % 2 for row in range(kept.num_rows)]), both.kept)
    publish_run(both)
    sets = {}
    for found in runs_of(store):
        if found.data.tags["stepsmith.role"] in ("base", "student"):
            sets.setdefault(found.data.tags["stepsmith.headline_set"], []).append(found.data.metrics["accuracy"])
    assert sorted(map(sorted, sets.values())) == [[1 / 3, 2 / 3], [2 / 5, 3 / 5]]


def test_a_sweep_renames_the_run_that_it_shares_unless_the_user_has_named_it(run):
    run_id, store = publish_run(run).rpartition("/")[2], open_store()
    publish_run(derive("train.epochs=1", {"train.epochs": 1}))
    assert store.client.get_run(run_id).info.run_name.startswith("epochs=1 · student of")
    store.client.update_run(run_id, name="For the paper")
    publish_run(derive("train.warmup=0.1", {"train.warmup": 0.1}))
    assert store.client.get_run(run_id).info.run_name == "For the paper"


def test_publishing_says_what_it_brought_back_after_a_run_was_deleted(run, cli, capsys):
    run_stages("report")
    store = open_store()
    assert f"/#/experiments/{store.experiment}/runs?workflowType=machine_learning" in capsys.readouterr().out
    assert "was up to date" in cli("publish").output
    deleted = by_role(store)["student"].info.run_id
    store.client.delete_run(deleted)
    said = cli("publish").output
    assert ("Restored the run 'student of" in said, "up to date" in said) == (True, False)
    assert f"http://127.0.0.1:5000/#/experiments/{store.experiment}/runs/{deleted}?workflowType=" in said
    assert by_role(store)["student"].info.run_id == deleted

    purge(store, [deleted])
    assert "Added the run 'student of" in cli("publish").output
    again = by_role(store)["student"]
    assert (store.last_step(again.info.run_id), again.data.tags["stepsmith.model"]) == (3, "models:/stepsmith/1")
    assert store.client.list_artifacts(again.info.run_id, "reports")


def test_a_continued_student_names_the_version_that_it_came_from(run):
    publish_run(run)
    later = derive("later", {})
    shutil.rmtree(later.student)
    with chdir(later.root):
        make_student(seed=1)
    earlier = {"adapter": "first", "hash": digest_path(run.student), "tasks": {"probe-arith": [2]}}
    write_json(later.student / "training.json", {"lineage": [earlier]})
    run_id, store = publish_run(later).rpartition("/")[2], open_store()
    found = store.client.get_run(run_id)
    assert "continued student of" in found.info.run_name
    for tags in (found.data.tags, store.client.get_model_version("stepsmith", "2").tags):
        assert tags["stepsmith.continues"] == "models:/stepsmith/1"
    assert list(store.client.load_table(store.experiment, "tables/lineage.json", [run_id])["hash"]) == [earlier["hash"]]


def test_without_training_the_baseline_has_the_report_and_nothing_is_registered(run):
    edit_params(Path(), train={"enabled": False}, evaluate={"base": False, "baseline": "remote"})
    run_stages("resolve", "train", "report")
    store = open_store()
    (only,) = runs_of(store)
    assert only.info.run_name.startswith("remote: served")
    assert publish_run(run).endswith(only.info.run_id)
    assert "reports/index.html" in [file.path for file in store.client.list_artifacts(only.info.run_id, "reports")]
    assert not store.client.search_model_versions()


@pytest.fixture
def hanging_server(monkeypatch):
    """It takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:{SECRET}@127.0.0.1:{server.getsockname()[1]}")
        monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        yield


def test_a_hanging_server_costs_no_report_and_its_password_is_not_shown(run, hanging_server, monkeypatch, capsys):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "1")
    run_stages("report")
    shown = capsys.readouterr()
    assert "stepsmith publish" in shown.err
    assert SECRET not in shown.out + shown.err
    assert (run.reports / "index.html").is_file()


def test_training_ends_while_a_server_still_hangs(tmp_path, hanging_server, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "600")
    monkeypatch.setattr(live, "_PATIENCE_SECONDS", 0.1)
    threads = []
    monkeypatch.setattr(live, "Thread", lambda *, make=live.Thread, **how: threads.append(make(**how)) or threads[0])
    job = SimpleNamespace(key=lambda: "key", steps=lambda: [1], student=SimpleNamespace(model="tiny"), practice=None)
    with live.live_view(job, tmp_path / "mlruns", SETTINGS) as watch:
        watch([{"step": 1, "loss": 1.0, "tokens_per_second": 1.0}])
    assert threads[0].is_alive()
    assert threads[0].daemon


def test_a_damaged_store_is_an_outage_like_any_other(run):
    (run.mlruns / "mlflow.db").unlink()
    (run.mlruns / "mlflow.db").write_text("This is no database. " * 100)
    with pytest.raises(TrackingUnavailable, match=r"mlflow\.db"):
        publish_run(run)


@pytest.mark.slow
def test_a_rerun_that_stopped_halfway_is_neither_published_nor_exported(run, cli):
    stage = {"cmd": "true", "deps": ["resolved/report.json", "stages/report.py"]}
    Path("stages").mkdir()
    Path("stages/report.py").touch()
    Path("dvc.yaml").write_text(json.dumps({"stages": {"report": stage}}))
    dvc(Path(), "init", "--no-scm")
    dvc(Path(), "repro")
    Path("stages/report.py").write_text("# Upgraded.")
    assert cli("publish").exit_code == 0
    edit_params(Path(), train={"learning_rate": 0.01})
    run_stages("resolve")
    for command in (["publish"], ["export", "out"]):
        assert "has not finished (report" in cli(*command).output
