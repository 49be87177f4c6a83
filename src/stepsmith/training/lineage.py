"""What a student's folder remembers of its training, and of the students that it was continued from."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa

from stepsmith.hashing import digest_path
from stepsmith.models.settings import ModelSettings
from stepsmith.tables import read_json, read_table, write_json
from stepsmith.training.settings import TrainSettings
from stepsmith.workspace import Workspace

TRAINING_FILE = "training.json"

Lineage = list[dict[str, Any]]
"""Earlier students, oldest first. Each has `adapter` (its path), `hash`, and `tasks`: the levels of each task that it
was trained on. `hash` and `tasks` are None where nothing recorded them."""


def levels_by_task(kept: pa.Table, practised: Iterable[tuple[str, int]] = ()) -> dict[str, list[int]]:
    """Those of the kept traces, and those `practised` in reinforcement learning."""
    found: dict[str, list[int]] = {}
    for task, level in sorted({*zip(kept["task"].to_pylist(), kept["level"].to_pylist(), strict=True), *practised}):
        found.setdefault(task, []).append(level)
    return found


def levels_in(lineage: Lineage) -> set[tuple[str, int]]:
    return {
        (task, level) for earlier in lineage for task, levels in (earlier["tasks"] or {}).items() for level in levels
    }


def read_training(student: Path) -> dict[str, Any]:
    """Empty for a folder that has no record."""
    return read_json(student / TRAINING_FILE) if (student / TRAINING_FILE).is_file() else {}


def read_lineage(student: Path, start_from: str | None = None) -> Lineage:
    """Of a student without a record, only its run's `start_from` is known."""
    unrecorded = [{"adapter": start_from, "hash": None, "tasks": None}] if start_from else []
    return read_training(student).get("lineage", unrecorded)


def _tasks(student: Path) -> dict[str, list[int]] | None:
    if record := read_training(student):
        return record["tasks"]
    home = Workspace(student.resolve().parent.parent)
    beside = home.student == student.resolve() and home.kept.is_file()
    return levels_by_task(read_table(home.kept, ["task", "level"])) if beside else None


def lineage_of(base: ModelSettings, settings: TrainSettings) -> Lineage:
    """That of the student about to be trained. Its base may be an earlier student too."""
    parent = settings.start_from or Path(base.model)
    if not (settings.start_from or read_training(parent)):
        return []
    return [*read_lineage(parent), {"adapter": parent.as_posix(), "hash": digest_path(parent), "tasks": _tasks(parent)}]


def record_training(
    student: Path, base: ModelSettings, settings: TrainSettings, tasks: dict[str, list[int]], lineage: Lineage
) -> None:
    record = {
        "base": {"model": base.model, "revision": base.revision},
        "targets": settings.lora and settings.lora.targets,
        "tasks": tasks,
        "lineage": lineage,
    }
    write_json(student / TRAINING_FILE, record)
