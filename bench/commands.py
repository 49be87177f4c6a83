"""Every stage, command and Python entry point as a fresh process, on a small input and on ten times the usual size.

The model is tiny and has random weights, so these times are mostly what Stepsmith adds to a model's arithmetic, which
the other benchmarks time. There is no peer: each value is how much cheaper a row is in the large input.
"""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from ruamel.yaml import YAML
from tabulate import tabulate

from bench import public_data
from bench._timing import MODEL
from stepsmith.errors import UserError
from stepsmith.workspace import create

# Thousandths of the large input, which has 9,000 training problems, 1,500 test problems and files of 100,000 rows.
_SIZES = {"small": 4, "large": 1000}
_STEPSMITH = str(Path(sys.executable).with_name("stepsmith"))
_GIVEN = (
    "from stepsmith import hub; from stepsmith.tasks import catalog, generation; FILE = 'rows.jsonl'; "
    "PROBLEM = next(generation.generate(catalog.get_task('probe-bind'), 1))"
)
_TINY = """
import sys, transformers
tokenizer = transformers.AutoTokenizer.from_pretrained(sys.argv[1])
tokenizer.train_new_from_iterator(open(sys.argv[2]), 2048).save_pretrained(sys.argv[3])
sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=2048, **sizes)).save_pretrained(sys.argv[3])
"""


def _measure(command: Sequence[object], folder: Path) -> tuple[float, float]:
    """Seconds, and the gigabytes of the largest process that it waited for."""
    with TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen([*map(str, command)], cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            raise UserError(f"{command} failed:\n{log.read()[-2000:]}")
        return time.perf_counter() - start, usage.ru_maxrss / 2**20


def _ui_seconds(folder: Path) -> float:
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        ports = [f"--prefect-port={one.getsockname()[1]}", f"--mlflow-port={other.getsockname()[1]}"]
    start = time.perf_counter()
    with subprocess.Popen([_STEPSMITH, "ui", *ports], cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        ready = any("Ctrl-C stops" in line for line in process.stdout or ())
        seconds = time.perf_counter() - start
        process.terminate()
        process.communicate()
    if not ready:
        raise UserError("stepsmith ui did not start")
    return seconds


def _lay_out(root: Path, model: Path, size: int) -> None:
    """A level that no recipe trains on, and chat models' real responses, numbered so that no two rows are the same."""
    create(root)
    counts = {"train": {3: 3 * size}, "validation": {3: 2}, "test": {3: size // 2}}
    params = {
        "tasks": dict.fromkeys(("probe-props", "probe-bits", "sequence-2d"), counts),
        "teachers": {"solver": {"backend": "solver"}},
        "student": {"model": str(model)},
        "evaluate": {"votes": 4, "max_tokens": 16},
    }
    (root / "params.yaml").write_text(json.dumps(params), encoding="utf-8")
    real = (public_data() / "responses/gsm8k_chat_models.jsonl").read_bytes().splitlines()
    with (root / "rows.jsonl").open("w", encoding="utf-8") as file:
        for number, row in zip(range(100 * size), cycle(map(json.loads, real)), strict=False):
            own = {"question": f"{number}. {row['question']}", "response": f"{number}. {row['response']}"}
            print(json.dumps(own | {"gold": row["gold"]}), file=file)
    _measure([sys.executable, "-m", "dvc", "remote", "add", "--default", "team", f"{root}-remote"], root)
    harness = {
        "task": "own",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(public_data() / "arc/test.jsonl")}},
        "test_split": "test",
        "output_type": "multiple_choice",
        "doc_to_text": "question",
        "doc_to_choice": "{{choices.text}}",
        "doc_to_target": "{{choices.label.index(answerKey)}}",
    }
    (root / "harness").mkdir()
    (root / "harness/own.yaml").write_text(json.dumps(harness), encoding="utf-8")


def _cases(root: Path, model: Path, size: int) -> Iterator[tuple[str, list[object]]]:
    dvc, rows, data = [sys.executable, "-m", "dvc"], 100 * size, public_data()
    for stage in YAML().load(root / "dvc.yaml")["stages"]:
        yield f"stage {stage}", [*dvc, "repro", "--single-item", stage]
    yield "dvc repro, unchanged", [*dvc, "repro"]
    commands: list[list[object]] = [
        ["plan"],
        ["publish"],
        ["export", "release"],
        ["push"],
        ["pull"],
        ["evaluate", "models/student", "data/problems/test.parquet", "--max-tokens=16", "--seed=1", "--out=scored"],
        ["compare", "evaluations/references/base", "evaluations/student"],
        ["lm-eval", "models/student", "own", "--include-path=harness", f"--limit={size}", "--out=harness.json"],
        ["generate", "numeric-3d", "--level=4", f"--count={rows}", "--out=generated.parquet"],
        ["probes", "props", f"--tokenizer={MODEL}", f"--scale={'full' if size > 100 else 'pilot'}", "--out=probes"],
        ["import", "rows.jsonl", "--out=imported.parquet"],
        ["grade", "rows.jsonl", "--out=graded.jsonl"],
        ["clean", "rows.jsonl", f"--against={data / 'arc/test.jsonl'}", "--out=cleaned.jsonl"],
    ]
    if size == _SIZES["small"]:
        commands += [["--help"], ["tasks"], ["puzzle", "physics", "3d"], ["init", f"{root}-new"], ["promote"]]
        commands += [["ask", "What is 2 + 3?", "--max-tokens=16"], ["sweep", "-S", "train.learning_rate=1e-3,2e-3"]]
    for command in commands:
        yield f"stepsmith {command[0]}", [_STEPSMITH, *command]
    calls = {
        "answers.grading.grade": "[grade(r['response'], r['gold'], 'number') for r in map(json.loads, open(FILE))]",
        "importing.loading.load_file": "load_file(Path(FILE))",
        "tasks.generation.generate": f"list(generate(catalog.get_task('numeric-3d'), {rows}, level=4))",
        "tasks.probes.build.build_rows": f"build_rows('bind', hub.download({MODEL!r}), {{4096: {10 * size}}})",
        "tasks.probes.padding.pad_problem": f"pad_problem(PROBLEM, {2000 * size})",
    }
    for name, call in calls.items():
        module, _, function = name.rpartition(".")
        imports = f"import json; from pathlib import Path; from stepsmith.{module} import {function}"
        code = f"{imports}; {_GIVEN}; {call}"
        yield f"{function}()", [sys.executable, "-c", code]


def run() -> dict[str, float]:
    found: dict[str, dict[str, tuple[float, float]]] = {}
    with TemporaryDirectory() as scratch:
        model = Path(scratch, "tiny")
        _measure([sys.executable, "-c", _TINY, MODEL, public_data() / "arc/train.jsonl", model], Path(scratch))
        for label, size in _SIZES.items():
            _lay_out(root := Path(scratch, label), model, size)
            for name, command in _cases(root, model, size):
                found.setdefault(name, {})[label] = measured = _measure(command, root)
                print(f"{label}: {name}, {measured[0]:.2f} s", file=sys.stderr)
        found["stepsmith ui, until ready"] = {"small": (_ui_seconds(Path(scratch, "small")), 0)}
    rows = [(name, runs["small"][0], *runs.get("large", ())) for name, runs in found.items()]
    print(tabulate(rows, ("", "small, s", "large, s", "large, GB"), floatfmt=".2f"))
    growth = _SIZES["large"] / _SIZES["small"]
    return {name: growth * runs["small"][0] / runs["large"][0] for name, runs in found.items() if "large" in runs}
