"""A finished run of a tiny model. Its student is a real adapter that no one trained, which spares starting Ray."""

import shutil
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pytest
from click.testing import CliRunner

from bench._fake_endpoint import FakeEndpoint
from stepsmith.evaluation.results import read_evaluation
from stepsmith.pipeline.inputs import TrainInputs
from stepsmith.pipeline.report import read_outcome
from stepsmith.pipeline.timing import timed
from stepsmith.tables import write_json
from stepsmith.tracking.settings import TrackingSettings
from stepsmith.tracking.store import Tracker
from stepsmith.workspace import Workspace
from tests.pipeline.conftest import edit_params, run_stages

SETTINGS = TrackingSettings()
SECRET = "sk-in-an-address"
HOSTILE = (
    '</div></details></script><script>document.title = "owned"</script>'
    '<img src=x onerror="document.title = `owned`"> {{ 7 * 7 }} <!-- ]]> "\' &amp;'
)


def make_student(seed):
    import torch
    from peft import LoraConfig, get_peft_model

    from stepsmith.models.loading import load_model
    from stepsmith.models.sources import record_origin

    workspace = Workspace()
    student = TrainInputs.read(workspace).student
    torch.manual_seed(seed)
    config = LoraConfig(r=2, target_modules=["q_proj"], init_lora_weights=False)
    get_peft_model(load_model(student, torch.float32), config).save_pretrained(workspace.student)
    record_origin(student, workspace.student, 512)
    steps = [{"step": step, "loss": 1 / step, "tokens_per_second": 9.0, "memory_gb": 1.0} for step in (1, 2, 3)]
    write_json(workspace.history, {"key": f"training-{seed}", "steps": steps})


def run_timed(*stages):
    for stage in stages:
        with timed(stage, Workspace()):
            make_student(seed=0) if stage == "train" else run_stages(stage)


def open_store(root=Path()):
    return Tracker(root / "mlruns", SETTINGS)


def runs_of(store):
    return store.client.search_runs([store.experiment])


def mark(folder, correct):
    """The tiny model solves nothing, so this says which problems it did."""
    scored(read_evaluation(folder), *correct).write(folder)


def purge(store, run_ids, database="mlruns/mlflow.db"):
    """Delete runs, and then `mlflow gc`."""
    from mlflow.cli import gc

    for run_id in run_ids:
        store.client.delete_run(run_id)
    options = ["--backend-store-uri", f"sqlite:///{Path(database).resolve()}"]
    done = CliRunner().invoke(gc, options, env={"MLFLOW_TRACKING_URI": store.client.tracking_uri})
    assert done.output.count("permanently deleted") == len(run_ids), (done.output, done.exception)


def derive(name, overrides):
    """A run with overrides, all of whose stages came from DVC's cache."""
    root = Path("runs") / name
    shutil.copytree(".", root, ignore=shutil.ignore_patterns("runs", "mlruns", ".cache", ".git"))
    for shared in ("mlruns", ".cache"):
        (root / shared).symlink_to(f"../../{shared}")
    write_json(root / "run.json", {"name": name, "overrides": overrides})
    return Workspace(root)


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium, which reaches nothing beyond this machine."""
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    hosts = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    quiet = ["--disable-gpu", "--disable-background-networking", hosts]
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=quiet) as launched:
        yield launched


@pytest.fixture(scope="session")
def finished_run(tmp_path_factory, tiny_folder):
    """Everything but the report, with an empty MLflow store. The teacher's replies are hostile and wrong."""
    root = tmp_path_factory.mktemp("finished")
    shutil.copy(Path(__file__).parents[1] / "dvc.yaml", root)
    with chdir(root), FakeEndpoint(lambda body: f"{HOSTILE}\n#### Final Answer : 123456") as server:
        paid = {"url": server.url, "prompt_price": 1000, "completion_price": 2000}
        edit_params(
            root,
            tasks={"probe-arith": {"train": 24, "validation": 2, "test": {1: 3, 2: 2}}},
            probes={"bits": {"family": "bits", "lengths": [256, 4096], "test": 2}},
            endpoints={"paid": paid, "spare": {"url": f"http://127.0.0.1:9/{SECRET}/v1"}},
            teachers={"hired": {"model": "served", "endpoint": "paid", "problems": 4}, "solver": {"backend": "solver"}},
            student={"model": str(tiny_folder), "precision": "fp32"},
            evaluate={"votes": 2, "max_tokens": 4, "references": {"remote": {"model": "served", "endpoint": "paid"}}},
        )
        with (root / "params.yaml").open("a") as params:
            params.write(f"# The key is {SECRET}\n")
        run_timed("resolve", "generate", "teach", "clean", "validate", "train")
        run_timed("evaluate_references", "evaluate_student")
    open_store(root)
    return root


@pytest.fixture
def run(finished_run, tmp_path, monkeypatch):
    """A copy of it, as the current folder."""
    monkeypatch.chdir(shutil.copytree(finished_run, tmp_path / "my work"))
    return Workspace()


def scored(evaluation, *correct):
    scores = [score | {"correct": right} for score, right in zip(evaluation.scores, correct, strict=True)]
    return replace(evaluation, scores=scores)


def with_columns(table, **columns):
    for name, values in columns.items():
        table = table.set_column(table.column_names.index(name), name, pa.array(values))
    return table


@pytest.fixture
def outcome(run):
    """Of three trained problems the student gains two and loses one, and it fails the two of the next level."""
    found = read_outcome(run)
    base = scored(found.references[0], False, False, True, False, False)
    student = scored(found.student, True, True, False, False, False)
    return replace(found, references=[base, *found.references[1:]], student=student)
