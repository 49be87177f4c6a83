"""lm-eval's own ARC-Challenge and HellaSwag tasks, reading local files in place of the hub."""

import json
from itertools import islice
from pathlib import Path
from typing import Any

import lm_eval.tasks

FILES = {"hellaswag": "hellaswag/validation_1000.jsonl", "arc": "arc/test.jsonl"}
_TASKS = {"hellaswag": "hellaswag/hellaswag.yaml", "arc": "arc/arc_challenge.yaml"}


def local_task(name: str, data: Path, rows: int, folder: Path) -> Path:
    """Define the task `local_NAME` in `folder`, on the file's first rows. Returns the file of those rows."""
    sample = folder / f"{name}.jsonl"
    sample.write_bytes(b"".join(islice((data / FILES[name]).read_bytes().splitlines(keepends=True), rows)))
    task = {
        "include": str(Path(lm_eval.__file__).parent / "tasks" / _TASKS[name]),
        "task": f"local_{name}",
        "dataset_path": "json",
        "dataset_name": None,
        "dataset_kwargs": {"data_files": {"test": str(sample)}, "cache_dir": str(folder / "cache")},
        "training_split": None,
        "validation_split": None,
        "test_split": "test",
    }
    (folder / f"{name}.yaml").write_text(json.dumps(task), encoding="utf-8")
    return sample


def requests_of(name: str, folder: Path) -> list[Any]:
    manager = lm_eval.tasks.TaskManager(include_path=folder, include_defaults=False)
    (task,) = manager.load([f"local_{name}"])["tasks"].values()
    task.set_config(key="num_fewshot", value=0)
    task.build_all_requests()
    return task.instances
