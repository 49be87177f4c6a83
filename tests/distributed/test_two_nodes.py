"""The pipeline on a separately started cluster, whose second node sees neither the workspace nor Stepsmith's code."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import stepsmith
from stepsmith.workspace import create
from tests.distributed.nodes import BUCKET, HEAD, RAY_PORT, S3_PORT, SECOND, refusal, two_nodes
from tests.pipeline.conftest import dvc, edit_params

ROOT = Path(__file__).parents[2]
CLOCK = (ROOT / "docs/examples/clock_task.py").read_text()
MODEL = """
def load(folder, dtype):
    import os, torch, transformers

    work = f"rank-{torch.distributed.get_rank()}" if torch.distributed.is_initialized() else "copy"
    with open(WITNESSES, "a") as file:
        print(work, os.environ.get("TEST_NODE", "driver"), file=file)
    return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=dtype)
"""


def lay_out(root, tiny_folder, witnesses):
    """A workspace whose model, tasks and grader are all its own files, under relative paths."""
    create(root)
    shutil.copytree(tiny_folder, root / "tiny")
    (root / "model.py").write_text(MODEL.replace("WITNESSES", repr(str(witnesses))))
    (root / "clock.py").write_text(CLOCK)
    (root / "names.txt").write_text("Ada Bo Cy")
    (root / "homely.py").write_text(CLOCK.replace('["Ada", "Bo", "Cy"]', 'open("names.txt").read().split()'))
    (root / "grader.py").write_text("def grade(answer, gold):\n    return answer == gold and gold != '7'\n")
    quiz = [{"question": f"Is {n} even?", "choices": ["yes", "no"], "answer": "AB"[n % 2]} for n in range(600)]
    (root / "quiz.jsonl").write_text("".join(json.dumps(row | {"split": "test"}) + "\n" for row in quiz))
    model = {"model": "tiny", "code": "model.py", "precision": "fp32", "batch_size": 4, "cache_gb": 0.05}
    (root / "params.yaml").unlink()
    edit_params(
        root,
        tasks={
            "probe-arith": {"train": 1500, "validation": 2, "test": 8},
            "clock": {"code": "clock.py", "grader": "grader.py", "train": {2: 3000}, "test": {2: 8}},
            "homely": {"code": "homely.py", "train": {3: 300}},
            "quiz": {"path": "quiz.jsonl", "test": "all", "score_by": ["likelihood"]},
        },
        probes={"bits": {"family": "bits", "lengths": [256], "train": 2, "test": 6}},
        teachers={
            "tiny": {**model, "problems": 12, "samples": 4, "enough": 2, "max_tokens": 6, "shots": 0, "min_yield": 0},
            "solver": {"backend": "solver"},
        },
        clean={"max_per_task": 8},
        gates={"min_yield": 0, "min_coverage": 0},
        student=model,
        train={"batch_size": 9, "lora": {"rank": 2}, "workers": 2, "zero": 2, "gpus_per_worker": 0},
        evaluate={"votes": 4, "max_tokens": 6},
    )
    return root


@pytest.mark.slow
def test_two_nodes_and_s3_give_the_laptops_rows_and_weights_by_params_alone(tmp_path, tiny_folder):
    if reason := refusal():
        pytest.skip(f"a cluster needs namespaces of its own: {reason}")
    witnesses = tmp_path / "witnesses"
    laptop, driver = (lay_out(tmp_path / name, tiny_folder, witnesses) for name in ("laptop", "driver"))
    # One process loads the libraries once.
    stages = "'resolve', 'generate', 'teach', 'clean', 'validate', 'train', 'evaluate_student'"
    program = f"from tests.pipeline.conftest import *\nos.chdir({str(laptop)!r})\nrun_stages({stages})"
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True)
    witnesses.unlink()

    storage = f"s3://{BUCKET}/checkpoints?endpoint_override={HEAD}:{S3_PORT}&scheme=http"
    cluster = {"address": f"{HEAD}:{RAY_PORT}", "storage": storage, "checkpoint_seconds": 0, "min_rows": 1000}
    edit_params(driver, cluster=cluster)
    with two_nodes(tmp_path / "nodes", hidden=[laptop, driver, Path(stepsmith.__file__).parent]) as on_head:
        said = dvc(driver, "repro", "evaluate_student", wrapper=on_head).stdout
    print(said)

    distributed = re.findall(rf"(\w[\w /]*), in batches: (?:\d+ on {HEAD}, )?\d+ on {SECOND}", said)
    models = ["Scoring with models/student", "Sampling of models/student"]
    assert distributed == ["Generation", "Sampling of tiny", "Cleaning", *models]
    (failure,) = re.findall(r"(.*) goes on in the driver alone.*", said)
    assert failure == "Generation"
    assert "names.txt" in said

    loads = [line.split() for line in witnesses.read_text().splitlines()]
    assert sorted(node for work, node in loads if work.startswith("rank")) == [HEAD, SECOND]
    assert all(node != "driver" for _, node in loads)
    uploads = re.findall(rf"PUT /{BUCKET}/checkpoints/(\S+)", (tmp_path / "nodes/log").read_text())
    for name in ("zero_pp_rank_0", "zero_pp_rank_1", "adapter_model.safetensors"):
        assert any(name in upload for upload in uploads)
    assert not list(driver.glob(".cache/checkpoints/*"))

    tables = [path for part in ("data", "evaluations") for path in (laptop / part).rglob("*.parquet")]
    assert {"train", "traces", "kept", "rejected", "responses", "scores", "probes"} <= {path.stem for path in tables}
    for path in tables:
        assert pq.read_table(driver / path.relative_to(laptop)).equals(pq.read_table(path)), path
    for name in ("models/student/adapter_model.safetensors", "data/responses/teach.jsonl.gz"):
        assert (driver / name).read_bytes() == (laptop / name).read_bytes()
