"""`stepsmith ui` with a tiny model, in headless Chromium. The tests share its servers, and go in order."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from urllib.parse import quote, urlsplit

import httpx2
import psutil
import pytest
from playwright.sync_api import expect, sync_playwright
from ruamel.yaml import YAML

from stepsmith.tracking.settings import TrackingSettings
from stepsmith.tracking.store import Tracker
from stepsmith.workspace import create
from tests.orchestration.serving import served, until, without_servers
from tests.pipeline.conftest import STAGES, edit_params
from tests.pipeline.processes import working_in

pytestmark = pytest.mark.slow
PATIENCE = 180_000
YEARLY = {"schedule": {"cron": "0 0 4 1 *"}}
SET_BY_HAND = {"paused": True, "tags": ["mine"], "parameters": {"push": True}}
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="module")
def ui(tmp_path_factory, tiny_folder):
    root = create(tmp_path_factory.mktemp("ui") / "my work").root
    (root / "params.yaml").unlink()
    edit_params(
        root,
        tasks={"probe-arith": {"train": 8, "test": 3}},
        teachers={"_solver_": {"backend": "solver"}},
        student={"model": str(tiny_folder), "precision": "fp32"},
        train={"batch_size": 4, "lora": {"rank": 2}},
        evaluate={"votes": 1, "max_tokens": 4},
    )
    with served(root) as running:
        yield running


@pytest.fixture
def stranger(ui):
    """A page in a new browser that has only MLflow's login. It must ask for nothing beyond this machine."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert chromium, "this test needs Chromium on PATH"
    asked = []
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=QUIET) as browser:
        login = dict(zip(["username", "password"], ui.login.split(":"), strict=True), origin=ui.mlflow)
        context = browser.new_context(viewport={"width": 1400, "height": 1000}, http_credentials=login)
        context.set_default_timeout(PATIENCE)
        expect.set_options(timeout=PATIENCE)
        context.on("request", lambda request: asked.append(request.url))
        yield context.new_page()
    assert {urlsplit(url).hostname for url in asked if url.startswith("http")} == {"127.0.0.1"}


@pytest.fixture
def page(ui, stranger):
    stranger.context.add_init_script(f"localStorage['prefect-password'] = btoa('{ui.login}')")
    return stranger


def scheduled_runs(ui, *states):
    runs = ui.api("flow_runs/filter", sort="EXPECTED_START_TIME_ASC")
    return [run for run in runs if run["auto_scheduled"] and (not states or run["state_type"] in states)]


def open_artifact(page, ui, run_id, key):
    page.goto(f"{ui.prefect}/runs/flow-run/{run_id}?tab=Artifacts")
    page.get_by_role("heading", name=key).click()


def press(page, button, route):
    """Prefect's pages, unlike its client, leave it to the user to try again when its database is busy."""

    def accepted():
        with page.expect_response(f"**/{route}") as sent:
            page.get_by_role("button", name=button).click()
        return sent.value.status != 503

    until(accepted)


def test_a_run_started_from_the_form_completes_while_a_new_schedule_fires_and_waits_its_turn(ui, stranger):
    page = stranger
    page.goto(ui.printed("Prefect"))
    page.get_by_role("textbox", name="admin:pass").fill(ui.login)
    page.get_by_role("button", name="Login").click()
    page.get_by_role("link", name="pipeline@my-work").click()
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_text("Custom run").click()
    expect(page.get_by_text("Changes to params.yaml for this run alone")).to_be_visible()
    page.get_by_label("Run Name").fill("by hand")
    page.get_by_role("button", name="Add item").click()
    page.get_by_role("tabpanel", name="Form").get_by_role("textbox").fill("train.learning_rate=2e-3")
    press(page, "Submit", "create_flow_run")
    (manual,) = until(lambda: ui.api("flow_runs/filter"))
    # The page's live graph would take a core from the run.
    page.goto("about:blank")

    edit_params(ui.root, schedules={"often": {"cron": "* * * * *", "overrides": {"train.learning_rate": 0.005}}})
    written = (ui.root / "params.yaml").read_bytes()
    assert ui.ended(manual["id"])["type"] == "COMPLETED", ui.log.read_text()
    fired, *_ = until(lambda: scheduled_runs(ui, "RUNNING"))
    assert fired["start_time"] > ui.run(manual["id"])["end_time"]
    assert (ui.root / "params.yaml").read_bytes() == written
    assert not (ui.root / "dvc.lock").exists()

    edit_params(ui.root, schedules=None)
    until(lambda: not ui.deployment()["schedules"])
    page.goto(f"{ui.prefect}/runs/flow-run/{manual['id']}")
    expect(page.get_by_role("main").get_by_text("Completed", exact=True).first).to_be_visible()
    expect(page.get_by_text("Running stage 'generate'")).to_be_visible()
    assert sorted(task["name"].split()[0] for task in ui.of_run("task_runs", manual["id"])) == sorted(STAGES)


def test_the_scheduled_run_reuses_shared_stages_and_its_removed_schedule_fires_no_more(ui):
    fired, *_ = scheduled_runs(ui)
    assert ui.ended(fired["id"])["type"] == "COMPLETED", ui.log.read_text()
    states = {task["name"].split()[0]: task["state_name"] for task in ui.of_run("task_runs", fired["id"])}
    assert (states["teach"], states["evaluate_references"], states["train"]) == ("Cached", "Cached", "Completed")
    assert len(scheduled_runs(ui)) == 1


def test_a_runs_page_has_the_funnel_gates_and_scores_and_its_links_open(ui, page):
    (manual,) = ui.api("flow_runs/filter", flow_runs={"name": {"any_": ["by hand"]}})
    (report,) = ui.root.glob(f"runs/*-{manual['id'][-6:]}/reports/index.html")
    assert f"This run's report: {report}" in ui.logs(manual["id"])
    open_artifact(page, ui, manual["id"], "funnel-and-gates")
    expect(page.get_by_role("row", name="_solver_ kept 8 100.0")).to_be_visible()
    expect(page.get_by_role("row", name="leakage fingerprints passed")).to_be_visible()
    open_artifact(page, ui, manual["id"], "scores")
    expect(page.get_by_role("row", name="probe-arith trained 3")).to_be_visible()
    scores = page.url
    page.get_by_role("link", name="Open the MLflow run").click()
    expect(page.get_by_text("learning_rate=2e-3 · student").first).to_be_visible()
    page.goto(scores)
    page.get_by_role("link", name="Open the report").click()
    expect(page.frame_locator("iframe").get_by_text("on 3 test problems").first).to_be_visible()


def test_mlflows_address_opens_on_the_runs_and_compare_shows_two_students(ui, page, monkeypatch):
    page.goto(ui.printed("MLflow"))
    expect(page.get_by_role("link", name="learning_rate=2e-3").first).to_be_visible()
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    store = Tracker(ui.root / "mlruns", TrackingSettings())
    runs = [run for run in store.client.search_runs([store.experiment]) if "student of" in run.info.run_name]
    ids, experiments = (quote(json.dumps(each)) for each in ([run.info.run_id for run in runs], [store.experiment]))
    page.goto(f"{ui.mlflow}/#/compare-runs?runs={ids}&experiments={experiments}")
    expect(page.get_by_text("Comparing 2 Runs").first).to_be_visible()
    rates = page.get_by_role("row").filter(has=page.get_by_text("train.learning_rate", exact=True))
    for rate in ("0.002", "0.005"):
        expect(rates).to_contain_text(rate)
    expect(page.get_by_role("link", name="accuracy", exact=True)).to_be_attached()


def test_only_this_machine_and_prefects_own_pages_can_reach_the_servers(ui):
    family = psutil.Process(ui.process.pid).children(recursive=True)
    listening = [c.laddr for process in family for c in process.net_connections() if c.status == psutil.CONN_LISTEN]
    assert {address.ip for address in listening} == {"127.0.0.1"}
    for origin, allowed in [(ui.prefect, True), ("https://elsewhere.invalid", False)]:
        asking = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        assert httpx2.options(f"{ui.prefect}/api/flow_runs/filter", headers=asking).is_success == allowed


def test_neither_server_obeys_without_the_login(ui):
    own = tuple(ui.login.split(":"))
    champion = f"{ui.mlflow}/api/2.0/mlflow/registered-models/alias"
    for url in (f"{ui.prefect}/api/deployments/{ui.deployment()['id']}/create_flow_run", champion):
        assert [httpx2.post(url, json={}, auth=auth).status_code for auth in (None, ("admin", "admin"))] == [401, 401]
    assert "Missing value for required parameter" in httpx2.post(champion, json={}, auth=own).text
    assert httpx2.post(champion, json={}, auth=own, headers={"Origin": ui.prefect}).status_code == 403


def test_a_failed_gate_is_shown_and_not_retried(ui):
    run = ui.start(overrides=["clean.min_characters=9999"])
    state = ui.ended(run)
    assert state["type"] == "FAILED"
    assert re.match(r"Stage validate failed: \d of \d+ gates failed", state["message"])
    (artifact,) = ui.of_run("artifacts", run)
    assert "| failed |" in artifact["data"]
    assert re.search(r"\d+ of \d+ gates failed", state["message"])[0] in artifact["description"]
    (failed,) = until(lambda: [task for task in ui.of_run("task_runs", run) if task["state_type"] == "FAILED"])
    assert failed["run_count"] == 1
    assert "Traceback" not in ui.log.read_text()


def start_endless_run(ui):
    """Its one stage meets an outage the first time that it is ever tried."""
    command = "test -e tried || { touch tried; exit 75; }; touch working; sleep 3600"
    (ui.root / "dvc.yaml").write_text(json.dumps({"stages": {"endless": {"cmd": command}}}))
    (ui.root / "working").unlink(missing_ok=True)
    run = ui.start()
    until(lambda: (ui.root / "working").exists() or ui.run(run)["end_time"])
    assert working_in(ui.root, wait=0), ui.log.read_text()
    return run


def states(ui, run):
    """Of the run and its tasks."""
    return [ui.run(run)["state_type"], *(task["state_type"] for task in ui.of_run("task_runs", run))]


def schedules(ui, flow="pipeline"):
    return {each["slug"]: (each["id"], each["active"]) for each in ui.deployment(flow)["schedules"]}


def write_schedules(ui, wanted):
    file = ui.root / "params.yaml"
    YAML().dump({**YAML().load(file), "schedules": wanted}, file)


def test_an_outage_is_retried_and_a_waiting_run_outlasts_changes_to_other_schedules(ui):
    write_schedules(ui, {"yearly": {"cron": "0 0 1 1 *"}, "doomed": {"cron": "0 0 2 1 *"}})
    until(lambda: "params:doomed" in schedules(ui))
    route = f"{ui.prefect}/api/deployments/{ui.deployment()['id']}"
    run = start_endless_run(ui)
    until(lambda: "Retry 1/2" in ui.logs(run))
    (often,) = ui.client.post(f"{route}/schedules", json=[{"schedule": {"interval": 3}}]).json()
    ui.client.patch(route, json={})

    def waiting():
        runs = ui.api("flow_runs/filter", flow_runs={"state": {"name": {"any_": ["AwaitingConcurrencySlot"]}}})
        return {run["id"] for run in runs}

    before = until(waiting)
    write_schedules(ui, {"yearly": {"cron": "0 0 3 1 *"}})
    until(lambda: "'0 0 3 1 *'" in ui.log.read_text())
    ui.client.delete(f"{route}/schedules/{ui.client.post(f'{route}/schedules', json=[YEARLY]).json()[0]['id']}")
    assert before <= waiting()
    ui.client.delete(f"{route}/schedules/{often['id']}")
    until(lambda: not waiting())


def test_cancel_stops_the_stages_processes_and_is_no_crash(ui, page):
    (run,) = (each["id"] for each in ui.api("flow_runs/filter", flow_runs={"state": {"type": {"any_": ["RUNNING"]}}}))
    page.goto(f"{ui.prefect}/runs/flow-run/{run}")
    page.get_by_role("button", name="Open menu").first.click()
    page.get_by_role("menuitem", name="Cancel").click()
    page.get_by_role("button", name="Cancel Flow Run").click()
    assert ui.ended(run)["type"] == "CANCELLED"
    assert working_in(ui.root) == []
    page.reload()
    expect(page.get_by_text("The run was stopped.").first).to_be_visible()
    until(lambda: "RUNNING" not in states(ui, run))
    assert states(ui, run) == ["CANCELLED", "CANCELLED"]
    assert "crash" not in ui.log.read_text().lower()


def test_a_flow_that_runs_alone_logs_in_and_when_killed_leaves_nothing_running(ui):
    (ui.root / "working").unlink()
    environ = without_servers(PREFECT_API_URL=f"{ui.prefect}/api")
    with subprocess.Popen([sys.executable, ui.root / "flows/pipeline.py"], env=environ) as alone:
        until(lambda: (ui.root / "working").exists() or alone.poll() is not None)
        (run,) = (each["id"] for each in ui.api("flow_runs/filter") if not each["deployment_id"])
        until(lambda: states(ui, run) == ["RUNNING", "RUNNING"])
        alone.kill()
    assert ui.ended(run)["type"] == "CRASHED"
    assert states(ui, run) == ["CRASHED", "CRASHED"]
    assert working_in(ui.root) == []


def test_the_password_is_in_no_log_record_or_command_line(ui):
    password = ui.login.partition(":")[2]
    files = [ui.log, *(path for path in ui.root.rglob("*") if path.is_file() and "pages" not in path.parts)]
    assert [path.name for path in files if password.encode() in path.read_bytes()] == ["ui-login"]
    family = psutil.Process(ui.process.pid).children(recursive=True)
    assert password not in str([process.as_dict(["cmdline"]) for process in family])


def test_ctrl_c_stops_everything_and_what_was_set_in_the_pages_outlasts_it(ui, page):
    page.goto(f"{ui.prefect}/deployments/deployment/{ui.deployment()['id']}")
    page.get_by_role("switch", name="toggle").click()
    until(lambda: not schedules(ui)["params:yearly"][1])
    page.get_by_role("button", name="Schedule", exact=True).click()
    page.get_by_role("textbox", name="Value").fill("100000")
    page.get_by_role("switch", name="Active").click()
    press(page, "Save", "schedules")
    page.goto("about:blank")
    ui.client.patch(f"{ui.prefect}/api/deployments/{ui.deployment('sweep')['id']}", json=SET_BY_HAND)
    before = schedules(ui)
    assert len(before) == 2

    run = start_endless_run(ui)
    family = psutil.Process(ui.process.pid).children(recursive=True)
    os.killpg(ui.process.pid, signal.SIGINT)
    assert ui.process.wait(200) == 0
    assert [process for process in family if process.is_running() and process.status() != psutil.STATUS_ZOMBIE] == []
    assert not re.search("traceback|crash", ui.log.read_text(), re.IGNORECASE), ui.log.read_text()

    ui.launch()
    assert states(ui, run) == ["CANCELLED", "CANCELLED"]
    assert (schedules(ui), ui.deployment()["paused"]) == (before, False)
    assert SET_BY_HAND.items() <= ui.deployment("sweep").items()
    page.goto(f"{ui.prefect}/deployments/deployment/{ui.deployment()['id']}")
    expect(page.get_by_role("switch", name="toggle", checked=False)).to_have_count(2)


def test_a_run_whose_server_was_killed_has_crashed_at_the_next_start(ui, page):
    run = start_endless_run(ui)
    until(lambda: states(ui, run) == ["RUNNING", "RUNNING"])
    before, leader = schedules(ui), psutil.Process(ui.process.pid)
    # Frozen first, so that none can tidy up after another, as in a power cut.
    family = [leader, *leader.children(recursive=True)]
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)
    ui.process.wait()

    ui.launch()
    assert states(ui, run) == ["CRASHED", "CRASHED"]
    assert (schedules(ui), ui.deployment()["paused"], ui.deployment("sweep")["paused"]) == (before, False, True)
    page.goto(f"{ui.prefect}/runs/flow-run/{run}")
    expect(page.get_by_role("main").get_by_text("Crashed", exact=True).first).to_be_visible()
